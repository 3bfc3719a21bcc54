#include "store/chunk.h"

#include "base/memory.h"
#include "base/padded.h"
#include "store/deflate.h"

#include <libdeflate.h>

static const unsigned char zlib_header[] = {0x78, 0x01};

/* A constant width lets the compiler use vectors. */
#define FOR_WIDTH(width, function, ...)                                                            \
    ((width) == 2   ? function(2, __VA_ARGS__)                                                     \
     : (width) == 4 ? function(4, __VA_ARGS__)                                                     \
                    : function(8, __VA_ARGS__))

static ALWAYS_INLINE void split(size_t width, unsigned char *restrict to, const char *restrict from,
                                size_t count) {
    for (size_t i = 0; i < count; i++)
#pragma GCC unroll 8
        for (size_t byte = 0; byte < width; byte++)
            to[byte * count + i] = (unsigned char)from[i * width + byte];
}

static inline void join(size_t width, char *restrict to, const unsigned char *restrict from,
                        size_t count) {
    for (size_t i = 0; i < count; i++)
#pragma GCC unroll 8
        for (size_t byte = 0; byte < width; byte++)
            to[i * width + byte] = (char)from[byte * count + i];
}

PER_ROW static void split_into_planes(unsigned char *planes, Str chunk, size_t width) {
    FOR_WIDTH(width, split, planes, chunk.ptr, chunk.len / width);
}

void chunk_compress(Str chunk, size_t width, Buf *out) {
    /* It is a stored one, as a reader would build its tables of codes for any other. */
    static const unsigned char empty_last_block[] = {0x01, 0x00, 0x00, 0xFF, 0xFF};
    unsigned char planes[CHUNK_BYTES];
    const size_t count = chunk.len / width;
    buf_append(out, zlib_header, sizeof zlib_header);
    unsigned char *const start = (unsigned char *)buf_reserve(out, width * deflate_room(count)),
                         *end = start;
    if (!start) return;
    if (width == 1) {
        end = deflate_text(chunk, end);
    } else {
        split_into_planes(planes, chunk, width);
        chunk.ptr = (const char *)planes;
        end = deflate_planes(chunk, count, end);
    }
    out->len += (size_t)(end - start);
    buf_append(out, empty_last_block, sizeof empty_last_block);
    BUF_PUSH(out, uint32_t, __builtin_bswap32(libdeflate_adler32(1, chunk.ptr, chunk.len)));
}

bool chunk_decompress(Str compressed, size_t width, char *to, size_t len) {
    if (len > CHUNK_BYTES || len % width || compressed.len < sizeof zlib_header) return false;
    unsigned char planes[CHUNK_BYTES];
    struct libdeflate_decompressor *inflater = libdeflate_alloc_decompressor();
    if (!inflater) {
        memory_note_failure();
        return false;
    }
    /* The stream's Adler-32 is for other readers: ours has checked the chunk's own checksum. */
    const enum libdeflate_result result = libdeflate_deflate_decompress(
        inflater, compressed.ptr + sizeof zlib_header, compressed.len - sizeof zlib_header,
        width > 1 ? (char *)planes : to, len, NULL);
    libdeflate_free_decompressor(inflater);
    if (result != LIBDEFLATE_SUCCESS) return false;
    if (width > 1) FOR_WIDTH(width, join, to, planes, len / width);
    return true;
}
