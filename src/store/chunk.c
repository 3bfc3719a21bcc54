#include "store/chunk.h"

#include <isa-l/igzip_lib.h>

/* One thread runs in a rank, so one set of working memory serves every table. */
static unsigned char planes[CHUNK_BYTES];
static unsigned char match_tables[ISAL_DEF_LVL1_DEFAULT];

/* A constant width lets the compiler use vectors. */
#define FOR_WIDTH(width, function, ...)                                                            \
    ((width) == 2   ? function(2, __VA_ARGS__)                                                     \
     : (width) == 4 ? function(4, __VA_ARGS__)                                                     \
                    : function(8, __VA_ARGS__))

static inline void split(size_t width, unsigned char *restrict to, const char *restrict from,
                         size_t count) {
    for (size_t i = 0; i < count; i++)
        for (size_t byte = 0; byte < width; byte++)
            to[byte * count + i] = (unsigned char)from[i * width + byte];
}

static inline void join(size_t width, char *restrict to, const unsigned char *restrict from,
                        size_t count) {
    for (size_t i = 0; i < count; i++)
        for (size_t byte = 0; byte < width; byte++)
            to[i * width + byte] = (char)from[byte * count + i];
}

void chunk_compress(Str chunk, size_t width, Buf *out) {
    size_t room = 2 * chunk.len + 4 * KIB, count = chunk.len / width;
    char *to = buf_reserve(out, room);
    if (!to) return;
    if (width > 1) FOR_WIDTH(width, split, planes, chunk.ptr, count);
    struct isal_zstream stream;
    isal_deflate_init(&stream);
    stream.level = 1;
    stream.level_buf = match_tables;
    stream.level_buf_size = sizeof match_tables;
    stream.gzip_flag = IGZIP_ZLIB;
    stream.next_in = width > 1 ? planes : (unsigned char *)chunk.ptr;
    stream.next_out = (unsigned char *)to;
    stream.avail_out = (uint32_t)room;
    /* Each plane is a block of its own, with a Huffman code that suits it. */
    for (size_t plane = 1; plane <= width; plane++) {
        stream.avail_in = (uint32_t)count;
        stream.end_of_stream = plane == width;
        stream.flush = plane == width ? NO_FLUSH : SYNC_FLUSH;
        isal_deflate(&stream);
    }
    out->len += stream.total_out;
}

bool chunk_decompress(Str compressed, size_t width, char *to, size_t len) {
    if (len > CHUNK_BYTES || len % width || compressed.len > UINT32_MAX) return false;
    struct inflate_state state;
    isal_inflate_init(&state);
    state.crc_flag = ISAL_ZLIB;
    state.next_in = (unsigned char *)compressed.ptr;
    state.avail_in = (uint32_t)compressed.len;
    state.next_out = width > 1 ? planes : (unsigned char *)to;
    state.avail_out = (uint32_t)len;
    if (isal_inflate_stateless(&state) != ISAL_DECOMP_OK || state.total_out != len) return false;
    if (width > 1) FOR_WIDTH(width, join, to, planes, len / width);
    return true;
}
