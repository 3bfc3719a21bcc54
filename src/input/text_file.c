#include "input/text_file.h"

#include "base/utf8.h"

#include <inttypes.h>

#define STEP (256 * KIB)

bool text_file_open(TextFile *file, const char *path, Error *err) {
    *file = (TextFile){.path = path};
    if (!stream_open(path, &file->stream, err) || !text_file_want(file, STEP, err)) return false;
    if (str_starts_with(text_file_ahead(file), STR(UTF8_BOM))) file->at = strlen(UTF8_BOM);
    return true;
}

bool text_file_want(TextFile *file, size_t len, Error *err) {
    Buf *window = &file->window;
    while (window->len - file->at < len && !file->ended) {
        window->len -= file->at;
        if (file->at) memmove(window->data, window->data + file->at, window->len);
        file->at = 0;
        size_t got;
        char *end = buf_reserve(window, STEP);
        if (!end) return FAIL_MEMORY(err);
        if (!stream_read(file->stream, end, STEP, &got, err)) return false;
        window->len += got;
        file->ended = got < STEP;
    }
    return true;
}

bool text_file_blame(const TextFile *file, uint64_t line, Error *err) {
    error_context(err, "could not read \"%s\", line %" PRIu64, file->path, line);
    return false;
}

void text_file_close(TextFile *file) {
    stream_close(file->stream);
    buf_free(&file->window);
    *file = (TextFile){0};
}

bool check_utf8(Str text, Error *err) {
    return (utf8_valid_length(text) == text.len && !(text.len && memchr(text.ptr, 0, text.len))) ||
           FAIL(err,
                "Save it as UTF-8 (in Excel, as \"CSV UTF-8\"), or convert it, as with "
                "`iconv -f gb18030 -t utf-8`.",
                "it is not UTF-8 text");
}
