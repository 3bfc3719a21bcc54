/* message.h: structs and pieces in the messages that ranks send about their files. */
#ifndef DAYBOOK_MESSAGE_H
#define DAYBOOK_MESSAGE_H
#include "base/packed.h"
#include "input/input.h"

/* A number or a struct among packed values. Both sides know its size, so none is sent. */
#define PACK_FIXED(message, value) buf_append(message, &(value), sizeof(value))
#define UNPACK_INTO(at, value) (memcpy(&(value), *(at), sizeof(value)), *(at) += sizeof(value))

/* With its NUL, so that it unpacks as a C string. */
void pack_text(Buf *message, const char *text);
void pack_pieces(Buf *message, const Piece *pieces, size_t count);
/* Appends pieces whose paths lie in the message. */
void unpack_pieces(const char **at, Buf *pieces);
void pack_file(Buf *message, const InputFile *file);
/* The file borrows from the message, and from `pieces`, whose content is replaced. */
InputFile unpack_file(const char **at, Buf *pieces);
#endif
