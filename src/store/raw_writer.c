#include "store/raw_writer.h"

#include "comm/comm.h"
#include "store/raw_codec.h"

/* Withdrawing one log copies the rest of its file, and a reader holds a piece whole. */
#define FILE_BYTES (512 * MIB)
#define PIECE_BYTES (8 * MIB)
#define WRITE_BACK_STEP (8 * MIB)

bool raw_output_create(RawOutput *output, Commit *commit, const char *table, Day day,
                       const char *suffix, RawLogs *raw, Error *err) {
    *output = (RawOutput){.commit = commit};
    XXH3_128bits_reset(&output->checksum);
    if (!commit_create_file(commit, table, day, suffix, &output->file, err)) return false;
    output->path = arena_copy(&raw->arena, str_of(output->file.path)).ptr;
    return memory_check(err);
}

bool raw_output_write(RawOutput *output, Str bytes, Piece *piece, Error *err) {
    *piece = (Piece){output->path,      output->bytes,      bytes.len,
                     piece->text_bytes, wide_hash64(bytes), piece->first_line};
    wide_hash_update(&output->checksum, bytes);
    if (!file_write(&output->file, bytes, err)) return false;
    output->bytes += bytes.len;
    if (output->bytes - output->bytes_sent >= WRITE_BACK_STEP) {
        file_start_sync(&output->file);
        output->bytes_sent = output->bytes;
    }
    return true;
}

bool raw_output_finish(RawOutput *output, RawLogs *raw, Error *err) {
    if (!output->file.path) return true;
    raw_add_file(raw, output->path, (StoredFile){output->bytes, hash_so_far(&output->checksum)});
    return commit_keep_file(output->commit, &output->file, err) && memory_check(err);
}

bool raw_writer_prepare(RawWriter *writer, Day day, Error *err) {
    RawOutput *output = &writer->output;
    if (output->file.path && day == writer->day && output->bytes < FILE_BYTES) return true;
    if (!raw_writer_end_piece(writer, err) || !raw_output_finish(output, writer->raw, err))
        return false;
    writer->day = day;
    Path suffix = path_format("%04d-%04u.zst", comm_rank(), writer->file_count++);
    return raw_output_create(output, writer->commit, writer->table, day, suffix.text, writer->raw,
                             err);
}

static void end_frame(RawWriter *writer) {
    raw_compress(buf_str(&writer->text), &writer->frames);
    writer->text.len = 0;
}

/* Call it between frames. A frame ends a little short of FRAME_TEXT, where a line does. */
static bool end_piece_if_full(RawWriter *writer, Error *err) {
    const uint64_t enough = writer->piece_text - writer->piece_text / 8;
    const bool is_full = writer->text_bytes >= enough || writer->frames.len >= PIECE_BYTES;
    return !is_full || raw_writer_end_piece(writer, err);
}

bool raw_writer_add(RawWriter *writer, Str text, Error *err) {
    for (size_t at = 0; at < text.len; at += FRAME_TEXT) {
        const Str part = {text.ptr + at, min_size(text.len - at, FRAME_TEXT)};
        if (writer->text.len + part.len > FRAME_TEXT) end_frame(writer);
        if (!writer->text.len && !end_piece_if_full(writer, err)) return false;
        buf_append_str(&writer->text, part);
        writer->text_bytes += part.len;
    }
    return memory_check(err);
}

bool raw_writer_add_frames(RawWriter *writer, Str frames, uint64_t text_bytes, Error *err) {
    end_frame(writer);
    if (!end_piece_if_full(writer, err)) return false;
    buf_append_str(&writer->frames, frames);
    writer->text_bytes += text_bytes;
    return memory_check(err);
}

void raw_writer_pad(RawWriter *writer, Str line_end) { buf_append_str(&writer->text, line_end); }

static bool write_piece(RawWriter *writer, Piece piece, Error *err) {
    if (!raw_output_write(&writer->output, buf_str(&writer->frames), &piece, err)) return false;
    buf_append(&writer->pieces, &piece, sizeof piece);
    writer->frames.len = writer->text_bytes = 0;
    return true;
}

bool raw_writer_end_piece(RawWriter *writer, Error *err) {
    end_frame(writer);
    if (!memory_check(err)) return false;
    if (!writer->frames.len) return true;
    return write_piece(writer, (Piece){.text_bytes = writer->text_bytes}, err);
}

bool raw_writer_add_numbers(RawWriter *writer, LineNumbering *numbering, Error *err) {
    if (!raw_writer_end_piece(writer, err)) return false;
    const Piece piece = {.first_line = line_numbering_take(numbering, &writer->frames)};
    return write_piece(writer, piece, err);
}

void raw_writer_close(RawWriter *writer) {
    file_close(&writer->output.file);
    buf_free(&writer->pieces);
    buf_free(&writer->frames);
    buf_free(&writer->text);
}
