#include "base/buf.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

char *buf_grow(Buf *buf, size_t more) {
    size_t needed = min_size(more, SIZE_MAX / 4) + buf->len + 1;
    size_t capacity = max_size(needed, max_size(buf->capacity + buf->capacity / 2, 192));
    char *data = memory_resize(buf->data, capacity + PADDING);
    if (!data) return NULL;
    buf->data = data;
    buf->capacity = capacity;
    return data + buf->len;
}

void *buf_resize(Buf *buf, size_t count, size_t size) {
    size_t len;
    if (__builtin_mul_overflow(count, size, &len)) len = SIZE_MAX;
    if (!buf_reserve(buf, len > buf->len ? len - buf->len : 0)) return NULL;
    buf->len = len;
    return buf->data;
}

void *buf_zeroed(Buf *buf, size_t count, size_t size) {
    void *items = buf_resize(buf, count, size);
    return items ? memset(items, 0, buf->len) : NULL;
}

void buf_printf(Buf *buf, const char *format, ...) {
    for (size_t room = 128;;) {
        char *end = buf_reserve(buf, room);
        if (!end) return;
        va_list args;
        va_start(args, format);
        int len = vsnprintf(end, room + 1, format, args);
        va_end(args);
        if (len < 0) return;
        if ((size_t)len <= room) {
            buf->len += (size_t)len;
            return;
        }
        room = (size_t)len;
    }
}

void buf_append_hex(Buf *buf, Str bytes) {
    for (size_t i = 0; i < bytes.len; i++) buf_printf(buf, "%02X", (unsigned char)bytes.ptr[i]);
}

const char *buf_text(Buf *buf) {
    if (!buf->data) return "";
    buf->data[buf->len] = '\0';
    return buf->data;
}

void buf_free(Buf *buf) {
    free(buf->data);
    *buf = (Buf){0};
}
