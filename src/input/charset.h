/* charset.h: a text encoding: where its lines end, and its conversion to UTF-8. */
#ifndef DAYBOOK_CHARSET_H
#define DAYBOOK_CHARSET_H
#include "base/buf.h"

#include <iconv.h>

/* `Charset charset = {0}` is closed. */
typedef struct {
    bool converts; /* false for UTF-8 */
    size_t width;  /* of a line feed: 1, or 2 or 4 as in UTF-16 and UTF-32 */
    char line_feed[4], carriage_return[4];
    bool order_by_mark; /* the name leaves the byte order to each file */
    iconv_t converter;
} Charset;

MUST_USE bool charset_open(Charset *charset, const char *name, Error *err);
/* Takes the byte order from a file's first bytes, if the name left it open. */
MUST_USE bool charset_start_file(Charset *charset, Str start, Error *err);
void charset_close(Charset *charset);

/* Whether a line's start can be found from any byte, so that ranks can share a file. */
static inline bool charset_allows_ranges(const Charset *charset) { return charset->width == 1; }

/* These take text that starts at a character. Each length includes the line feed; 0 if none. */
size_t charset_first_line(const Charset *charset, Str text);
size_t charset_whole_lines(const Charset *charset, Str text);
/* The line without its LF or CRLF. */
Str charset_strip_line_end(const Charset *charset, Str line);

/* Appends `text` in UTF-8 as far as it is valid, and returns how many of its bytes that took. */
size_t charset_convert(Charset *charset, Str text, Buf *out);
/* The same for all of it: bytes that cannot be converted stay as they are. */
void charset_convert_loosely(Charset *charset, Str text, Buf *out);
#endif
