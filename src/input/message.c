#include "input/message.h"

void pack_text(Buf *message, const char *text) { pack(message, (Str){text, strlen(text) + 1}); }

void pack_pieces(Buf *message, const Piece *pieces, size_t count) {
    PACK_FIXED(message, count);
    for (size_t i = 0; i < count; i++) {
        PACK_FIXED(message, pieces[i]);
        if (i && pieces[i].path == pieces[i - 1].path)
            pack(message, STR("")); /* the same path again */
        else
            pack_text(message, pieces[i].path);
    }
}

void unpack_pieces(const char **at, Buf *pieces) {
    const char *path = NULL;
    size_t count;
    UNPACK_INTO(at, count);
    for (size_t i = 0; i < count; i++) {
        Piece piece;
        UNPACK_INTO(at, piece);
        Str other_path = unpack(at);
        piece.path = path = other_path.len ? other_path.ptr : path;
        buf_append(pieces, &piece, sizeof piece);
    }
}

void pack_file(Buf *message, const InputFile *file) {
    PACK_FIXED(message, *file);
    pack_text(message, file->name);
    pack_text(message, file->path);
    pack_pieces(message, file->pieces, file->piece_count);
}

InputFile unpack_file(const char **at, Buf *pieces) {
    InputFile file;
    UNPACK_INTO(at, file);
    file.name = unpack(at).ptr;
    file.path = unpack(at).ptr;
    pieces->len = 0;
    unpack_pieces(at, pieces);
    file.pieces = BUF_ITEMS(pieces, Piece);
    file.piece_count = BUF_COUNT(pieces, Piece);
    return file;
}
