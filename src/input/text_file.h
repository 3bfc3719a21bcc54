/* text_file.h: a window that moves through a user's file, for readers that need to look ahead.
 * The file may be compressed. A UTF-8 byte-order mark is passed over. */
#ifndef DAYBOOK_TEXT_FILE_H
#define DAYBOOK_TEXT_FILE_H
#include "base/buf.h"
#include "input/charset.h"
#include "input/stream.h"

typedef struct {
    const char *path;
    Stream *stream;
    Buf window;
    size_t at; /* in `window`. Readers move it on */
    bool ended;
    uint64_t passed; /* the bytes of text before `window` */
    Charset charset;
    Buf unconverted;
} TextFile;

/* Reads the first part too. `path` must outlive the file. Close it even after a failure. */
MUST_USE bool text_file_open(TextFile *file, const char *path, Error *err);
/* The same for a file in any encoding, which is converted as far as it is valid. */
MUST_USE bool text_file_open_as(TextFile *file, const char *path, const char *encoding, Error *err);
static inline uint64_t text_file_offset(const TextFile *file) { return file->passed + file->at; }
/* What has been read and not yet passed. It is padded, and valid until the next text_file_want. */
static inline Str text_file_ahead(const TextFile *file) {
    return (Str){file->window.data + file->at, file->window.len - file->at};
}
/* Reads on until `len` bytes are ahead, or the file has ended. */
MUST_USE bool text_file_want(TextFile *file, size_t len, Error *err);
/* Says where in the file the failure in `err` is, and is false. */
bool text_file_blame(const TextFile *file, uint64_t line, Error *err);
/* Safe on `TextFile file = {0}`. */
void text_file_close(TextFile *file);

/* Whether it is UTF-8, with no NUL. */
bool is_utf8_text(Str text);
/* Fails, with the way to convert the file, unless `text` is UTF-8. */
MUST_USE bool check_utf8(Str text, Error *err);
#endif
