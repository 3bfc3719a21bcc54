#include "store/raw_codec.h"

#include "store/field_matches.h"

#include <isa-l/igzip_lib.h>

enum { LEVEL = 1 };
/* What a frame from elsewhere may ask its reader to hold. */
#define LARGEST_WINDOW (8 * MIB)

/* From the quickest. Huffman codes for the literals take a third of zstd's time, both to write and
 * to read, and a long frame of a log has few literals. */
typedef enum { BY_FIELDS_PLAIN_LITERALS, BY_FIELDS, BY_SEARCH } Method;

/* A trial finds the quickest method that takes at most a sixth more space than zstd's own search.
 * It is held anew after so much text, or once a frame shrinks much less. */
enum { SPACE_GIVEN_UP = 6 };
#define TEXT_A_TRIAL (512 * MIB)
#define SHORT_TEXT (256 * KIB)     /* is not worth clearing the matcher's tables for */
#define LONG_TEXT (FRAME_TEXT / 2) /* is needed for plain literals */

static _Thread_local size_t text_to_trial;
static _Thread_local Method chosen;
static _Thread_local double usual_share; /* of its text, that the last trial's frame took */
/* Made when first needed, and kept. */
static _Thread_local FieldMatcher *matcher;
static _Thread_local ZSTD_CCtx *compressor;
static _Thread_local ZSTD_DCtx *decompressor;

static bool make_compressor(void) {
    if (compressor) return true;
    compressor = ZSTD_createCCtx();
    if (!compressor) return false;
    ZSTD_CCtx_setParameter(compressor, ZSTD_c_compressionLevel, LEVEL);
    ZSTD_CCtx_setParameter(compressor, ZSTD_c_windowLog, __builtin_ctzll(FRAME_TEXT));
    ZSTD_CCtx_setParameter(compressor, ZSTD_c_blockDelimiters, ZSTD_sf_explicitBlockDelimiters);
    return true;
}

/* These give the frame's size, or one of zstd's errors. */
static size_t compress_by(Method method, Str text, char *to, size_t room) {
    ZSTD_CCtx_reset(compressor, ZSTD_reset_session_only);
    ZSTD_CCtx_setParameter(compressor, ZSTD_c_literalCompressionMode,
                           method == BY_FIELDS_PLAIN_LITERALS ? ZSTD_ps_disable : ZSTD_ps_auto);
    if (method == BY_SEARCH) return ZSTD_compress2(compressor, to, room, text.ptr, text.len);
    size_t count;
    const ZSTD_Sequence *sequences = field_matches_find(matcher, text, &count);
    return ZSTD_compressSequences(compressor, to, room, sequences, count, text.ptr, text.len);
}

static Method quickest_for(Str text) {
    return text.len < LONG_TEXT ? BY_FIELDS : BY_FIELDS_PLAIN_LITERALS;
}

static size_t compress_in_trial(Str text, char *to, size_t room) {
    const size_t by_search = compress_by(BY_SEARCH, text, to, room);
    if (!matcher) matcher = field_matcher_create();
    if (!matcher || ZSTD_isError(by_search)) return by_search;
    text_to_trial = TEXT_A_TRIAL;
    for (chosen = quickest_for(text);; chosen++) {
        const size_t size = compress_by(chosen, text, to, room);
        usual_share = (double)size / (double)text.len;
        if (chosen == BY_SEARCH || size <= by_search + by_search / SPACE_GIVEN_UP) return size;
    }
}

static size_t compress_frame(Str text, char *to, size_t room) {
    if (text.len < SHORT_TEXT) return compress_by(BY_SEARCH, text, to, room);
    if (text_to_trial < text.len) return compress_in_trial(text, to, room);
    text_to_trial -= text.len;
    const Method method = chosen > quickest_for(text) ? chosen : quickest_for(text);
    const size_t size = compress_by(method, text, to, room);
    if (method != BY_SEARCH && (double)size > 1.5 * usual_share * (double)text.len)
        text_to_trial = 0;
    return size;
}

static bool append_frame(Str text, Buf *frames) {
    const size_t room = ZSTD_compressBound(text.len);
    char *to = buf_reserve(frames, room);
    if (!to || !make_compressor()) return false;
    const size_t size = compress_frame(text, to, room);
    if (ZSTD_isError(size)) return false;
    frames->len += size;
    return true;
}

void raw_compress(Str text, Buf *frames) {
    for (size_t at = 0; at < text.len; at += FRAME_TEXT) {
        const Str part = {text.ptr + at, min_size(text.len - at, FRAME_TEXT)};
        /* With room for the worst case, only an allocation can fail. */
        if (!append_frame(part, frames)) memory_note_failure();
    }
}

/* A frame may be stored as it is, and later be read a part at a time. That gives the same text as
 * reading it whole only if all of it fits in its window. */
static bool is_plain_frame(Str bytes) {
    ZSTD_frameHeader header;
    if (ZSTD_getFrameHeader(&header, bytes.ptr, bytes.len) != 0) return false;
    return header.frameType == ZSTD_frame && header.frameContentSize <= header.windowSize &&
           header.windowSize <= LARGEST_WINDOW;
}

static bool decompress_frames(Str frames, char *to, size_t len) {
    if (!decompressor) decompressor = ZSTD_createDCtx();
    if (!decompressor) {
        memory_note_failure();
        return false;
    }
    while (frames.len) {
        const size_t size = ZSTD_findFrameCompressedSize(frames.ptr, frames.len);
        if (ZSTD_isError(size) || !is_plain_frame(frames)) return false;
        const size_t got = ZSTD_decompressDCtx(decompressor, to, len, frames.ptr, size);
        if (ZSTD_isError(got)) return false;
        frames = (Str){frames.ptr + size, frames.len - size};
        to += got;
        len -= got;
    }
    return !len;
}

static bool inflate_members(Str members, char *to, size_t len) {
    struct inflate_state state;
    while (members.len) {
        if (!str_starts_with(members, STR("\x1F\x8B\x08\0"))) return false;
        isal_inflate_init(&state);
        state.crc_flag = ISAL_GZIP;
        state.next_in = (unsigned char *)members.ptr;
        state.avail_in = (uint32_t)members.len;
        state.next_out = (unsigned char *)to;
        state.avail_out = (uint32_t)len;
        if (isal_inflate(&state) != ISAL_DECOMP_OK || state.block_state != ISAL_BLOCK_FINISH)
            return false;
        members = str_between((const char *)state.next_in, members.ptr + members.len);
        to += len - state.avail_out;
        len = state.avail_out;
    }
    return !len;
}

bool raw_decompress(Str compressed, char *to, size_t len) {
    return raw_is_gzip(compressed) ? inflate_members(compressed, to, len)
                                   : decompress_frames(compressed, to, len);
}
