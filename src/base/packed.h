/* packed.h: a list of values as one run of bytes, for rows in flight and for messages.
 * Each value is a length byte and its bytes. The byte 254 is NULL; 255 puts a 32-bit length next.
 */
#ifndef DAYBOOK_PACKED_H
#define DAYBOOK_PACKED_H
#include "base/buf.h"

enum { PACKED_NULL = 254, PACKED_LONG = 255, PACKED_OVERHEAD = 5 };

static inline char *pack_length(char *to, Str value) {
    if (LIKELY(value.len < PACKED_NULL)) {
        *to = (char)(value.ptr ? value.len : PACKED_NULL);
        return to + 1;
    }
    uint32_t len = (uint32_t)value.len;
    *to = (char)PACKED_LONG;
    memcpy(to + 1, &len, sizeof len);
    return to + PACKED_OVERHEAD;
}

/* Writes a padded value to padded memory, and returns the end of it. */
static inline char *pack_padded(char *to, Str value) {
    to = pack_length(to, value);
    if (LIKELY(value.ptr)) copy_padded(to, value.ptr, value.len);
    return to + value.len;
}

static inline void pack(Buf *buf, Str value) {
    char *to = buf_reserve(buf, value.len + PACKED_OVERHEAD);
    if (UNLIKELY(!to)) return;
    to = pack_length(to, value);
    if (value.len) memcpy(to, value.ptr, value.len);
    buf->len = (size_t)(to - buf->data) + value.len;
}

/* Reads the value at `*at`, and moves past it. The list is trusted: it never comes from a file. */
static inline Str unpack(const char **at) {
    uint32_t len = (unsigned char)**at;
    const char *from = *at + 1;
    if (UNLIKELY(len >= PACKED_NULL)) {
        *at = from;
        if (len == PACKED_NULL) return STR_NULL;
        memcpy(&len, from, sizeof len);
        from += sizeof len;
    }
    *at = from + len;
    return (Str){from, len};
}

/* Points each value at a padded copy in `copies`. If memory runs out, they become NULL. */
static inline void pad_all(Str *values, size_t count, Buf *copies) {
    size_t room = count * PACKED_OVERHEAD;
    for (size_t i = 0; i < count; i++) room += values[i].len;
    copies->len = 0;
    const char *at = buf_reserve(copies, room);
    for (size_t i = 0; i < count; i++) {
        if (at) pack(copies, values[i]);
        values[i] = at ? unpack(&at) : STR_NULL;
    }
}

/* A number or a struct as one value. */
#define BYTES_OF(value) ((Str){(const char *)&(value), sizeof(value)})
static inline int64_t integer_in(Str bytes) {
    int64_t value;
    memcpy(&value, bytes.ptr, sizeof value);
    return value;
}

/* The first 16 of `len` padded bytes, with zeros in place of whatever follows them. */
static inline void load_padded(uint64_t words[2], const char *from, size_t len) {
    static const uint64_t ones_then_zeros[4] = {UINT64_MAX, UINT64_MAX, 0, 0};
    uint64_t mask[2];
    memcpy(mask, (const char *)ones_then_zeros + 16 - min_size(len, 16), sizeof mask);
    memcpy(words, from, sizeof mask);
    words[0] &= mask[0];
    words[1] &= mask[1];
}

/* Equality of short padded runs, without a call. */
static inline bool equal_padded(const char *a, const char *b, size_t len) {
    for (uint64_t x[2], y[2];; a += 16, b += 16, len -= 16) {
        load_padded(x, a, len);
        load_padded(y, b, len);
        bool equal = !((x[0] ^ y[0]) | (x[1] ^ y[1]));
        if (len <= 16 || !equal) return equal;
    }
}

/* For tables in memory, where a hash only has to be quick: whole words, and no branch on the
 * length of a short text. */
static inline uint64_t hash_padded(Str text) {
    uint64_t hash = text.len * 0x9E3779B97F4A7C15, words[2];
    for (;; text.ptr += 16, text.len -= 16) {
        load_padded(words, text.ptr, text.len);
        unsigned __int128 product = (unsigned __int128)(words[0] ^ 0xE7037ED1A0B428DB) *
                                    (words[1] ^ hash ^ 0xA0761D6478BD642F);
        hash = (uint64_t)(product >> 64) ^ (uint64_t)product;
        if (text.len <= 16) return (hash ^ hash >> 32) * 0x9E3779B97F4A7C15;
    }
}
#endif
