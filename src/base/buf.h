/* buf.h: a growing run of bytes that owns its memory. `Buf buf = {0}` is empty and ready.
 * An append that finds no memory does nothing: see memory.h for why that is safe. */
#ifndef DAYBOOK_BUF_H
#define DAYBOOK_BUF_H
#include "base/memory.h"
#include "base/str.h"

typedef struct {
    char *data; /* padded */
    size_t len, capacity;
} Buf;

/* A Buf also serves as a growing array. */
#define BUF_ITEMS(buf, Type) ((Type *)(void *)(buf)->data)
#define BUF_COUNT(buf, Type) ((buf)->len / sizeof(Type))
#define BUF_PUSH(buf, Type, ...) buf_append(buf, &(Type){__VA_ARGS__}, sizeof(Type))

char *buf_grow(Buf *buf, size_t more);
/* Room for `more` bytes at the end, or NULL. The caller adds what it used to `len`. */
static inline char *buf_reserve(Buf *buf, size_t more) {
    return LIKELY(buf->capacity - buf->len > more) ? buf->data + buf->len : buf_grow(buf, more);
}
static inline void buf_append(Buf *buf, const void *bytes, size_t len) {
    char *end = buf_reserve(buf, len);
    if (UNLIKELY(!end) || !len) return;
    memcpy(end, bytes, len);
    buf->len += len;
}
static inline void buf_append_str(Buf *buf, Str s) { buf_append(buf, s.ptr, s.len); }
static inline void buf_append_char(Buf *buf, char c) { buf_append(buf, &c, 1); }
static inline Str buf_str(const Buf *buf) { return (Str){buf->data ? buf->data : "", buf->len}; }

/* Sets the length to `count` items and returns them, or NULL. New bytes are not cleared. */
void *buf_resize(Buf *buf, size_t count, size_t size);
/* The same, with every byte zero. */
void *buf_zeroed(Buf *buf, size_t count, size_t size);
PRINTF_LIKE(2) void buf_printf(Buf *buf, const char *format, ...);
/* Two upper-case digits for each byte. */
void buf_append_hex(Buf *buf, Str bytes);
/* The bytes as a C string, valid until the next change. */
const char *buf_text(Buf *buf);
void buf_free(Buf *buf);
#endif
