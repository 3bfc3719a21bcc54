/* stream.h: the bytes of a file, decompressed if need be. */
#ifndef DAYBOOK_STREAM_H
#define DAYBOOK_STREAM_H
#include "base/error.h"

#include <stddef.h>

typedef struct Stream Stream;

/* "-" is standard input. The compression is told from the first bytes. */
MUST_USE bool stream_open(const char *path, Stream **out, Error *err);
/* `*got` is less than `len` only at the end. Damaged data is an error that names the file. */
MUST_USE bool stream_read(Stream *stream, char *to, size_t len, size_t *got, Error *err);
/* Takes NULL too. */
void stream_close(Stream *stream);
#endif
