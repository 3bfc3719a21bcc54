/* Hadoop's framing of Snappy and LZ4. It has no signature and no checksum; numbers are big-endian.
 *
 *   frame:  the length of its text (4 bytes), then as many chunks as that takes
 *   chunk:  its compressed length (4 bytes), then one raw Snappy or LZ4 block */
#include "input/codec.h"

#include <lz4.h>
#include <snappy-c.h>
#include <stdlib.h>

/* Replaces `*len`, the room at `to`, with the length of the text. */
typedef bool ChunkDecoder(Str chunk, char *to, size_t *len);

static bool begin(Decoder *decoder, Source *source, Error *err) {
    if (!decoder->state) decoder->state = memory_new(1, sizeof(uint32_t));
    uint32_t *text_left = decoder->state;
    if (!text_left) return FAIL_MEMORY(err);
    if (!source_take_number(source, 4, text_left, err)) return false;
    decoder->in_frame = *text_left > 0;
    return *text_left <= INT32_MAX || source_is_damaged(source, "not Hadoop's framing", err);
}

static bool step(ChunkDecoder *decode, Decoder *decoder, Source *source, Error *err) {
    uint32_t *text_left = decoder->state, chunk_len;
    size_t len = min_size(*text_left, BLOCK_LIMIT);
    Str chunk;
    if (!source_take_number(source, 4, &chunk_len, err)) return false;
    if (chunk_len > BLOCK_LIMIT) return source_is_damaged(source, "impossible block size", err);
    if (!source_take(source, chunk_len, &chunk, err)) return false;
    if (!buf_resize(&decoder->block, len, 1)) return FAIL_MEMORY(err);
    if (!decode(chunk, decoder->block.data, &len))
        return source_is_damaged(source, "invalid block", err);
    decoder->decoded = (Str){decoder->block.data, len};
    *text_left -= (uint32_t)len;
    decoder->in_frame = *text_left > 0;
    return true;
}

static bool decode_snappy(Str chunk, char *to, size_t *len) {
    return snappy_uncompress(chunk.ptr, chunk.len, to, len) == SNAPPY_OK;
}

static bool decode_lz4(Str chunk, char *to, size_t *len) {
    int written = LZ4_decompress_safe(chunk.ptr, to, (int)chunk.len, (int)*len);
    *len = (size_t)written;
    return written >= 0;
}

static bool snappy_step(Decoder *decoder, Source *source, Room *room, Error *err) {
    (void)room;
    return step(decode_snappy, decoder, source, err);
}

static bool lz4_step(Decoder *decoder, Source *source, Room *room, Error *err) {
    (void)room;
    return step(decode_lz4, decoder, source, err);
}

const Codec hadoop_snappy_codec = {begin, snappy_step, free, 80};
const Codec hadoop_lz4_codec = {begin, lz4_step, free, 50};
