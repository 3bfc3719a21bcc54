#include "store/deflate.h"

#include "base/padded.h"

#include <isa-l/igzip_lib.h>
#include <math.h>

enum { END_OF_BLOCK = 256, LONGEST_STORED = 65535, WORTH_STUDYING = 4096 };

/* With this much room it cannot fail: text that will not shrink is stored as it is. */
static unsigned char *call_isal(Str text, bool as_gzip, unsigned char *to) {
    /* One thread runs in a rank, so one set of working memory serves every table. */
    static unsigned char match_tables[ISAL_DEF_LVL1_DEFAULT];
    struct isal_zstream stream;
    isal_deflate_stateless_init(&stream);
    stream.level = 1;
    stream.level_buf = match_tables;
    stream.level_buf_size = sizeof match_tables;
    stream.gzip_flag = as_gzip ? IGZIP_GZIP : IGZIP_DEFLATE;
    stream.end_of_stream = as_gzip;
    stream.flush = as_gzip ? NO_FLUSH : FULL_FLUSH;
    stream.next_in = (unsigned char *)text.ptr;
    stream.avail_in = (uint32_t)text.len;
    stream.next_out = to;
    stream.avail_out = (uint32_t)deflate_room(text.len);
    isal_deflate_stateless(&stream);
    return stream.next_out;
}

unsigned char *deflate_gzip_member(Str text, unsigned char *to) {
    return call_isal(text, true, to);
}

static unsigned char *find_matches(Str text, unsigned char *to) {
    return call_isal(text, false, to);
}

/* The lengths of a stored block, after its three header bits and their padding. */
static unsigned char *stored_lengths(unsigned char *to, size_t len) {
    const uint16_t lengths[] = {(uint16_t)len, (uint16_t)~len};
    return (unsigned char *)memcpy(to, lengths, sizeof lengths) + sizeof lengths;
}

static unsigned char *store(Str bytes, unsigned char *to) {
    for (size_t at = 0, len; at < bytes.len; at += len, to += len) {
        len = min_size(bytes.len - at, LONGEST_STORED);
        *to = 0;
        to = memcpy(stored_lengths(to + 1, len), bytes.ptr + at, len);
    }
    return to;
}

typedef struct {
    unsigned char *to;
    uint64_t bits;
    unsigned count;
} BitWriter;

static ALWAYS_INLINE void put_symbol(BitWriter *out, const struct isal_hufftables *code,
                                     size_t symbol) {
    out->bits |= (uint64_t)code->lit_table[symbol] << out->count;
    out->count += code->lit_table_sizes[symbol];
}

static ALWAYS_INLINE void flush_bytes(BitWriter *out) {
    memcpy(out->to, &out->bits, sizeof out->bits);
    out->to += out->count / 8;
    out->bits >>= out->count & ~7u;
    out->count %= 8;
}

/* A block of literals alone. ISA-L makes the code, but always searches for matches itself. */
PER_ROW static unsigned char *write_literals(Str plane, const struct isal_hufftables *code,
                                             unsigned char *to) {
    const unsigned char *bytes = (const unsigned char *)plane.ptr;
    memcpy(to, code->deflate_hdr, code->deflate_hdr_count);
    *to &= 0xFE; /* not the last block */
    BitWriter out = {to + code->deflate_hdr_count, code->deflate_hdr[code->deflate_hdr_count],
                     code->deflate_hdr_extra_bits};
    size_t i = 0;
    for (; i + 3 <= plane.len; i += 3) { /* A symbol has at most 15 bits. */
        put_symbol(&out, code, bytes[i]);
        put_symbol(&out, code, bytes[i + 1]);
        put_symbol(&out, code, bytes[i + 2]);
        flush_bytes(&out);
    }
    for (; i < plane.len; i++) put_symbol(&out, code, bytes[i]);
    put_symbol(&out, code, END_OF_BLOCK);
    out.count += 3 + 7; /* An empty stored block brings the stream to a whole byte. */
    flush_bytes(&out);
    return stored_lengths(out.to, 0);
}

/* Planes of zeros and of ones come again and again, so the last blocks of each are kept. */
static unsigned char *deflate_constant(Str plane, unsigned char *to) {
    static struct {
        size_t plane_len, len;
        unsigned char blocks[512];
    } kept[2];
    const size_t value = (unsigned char)*plane.ptr;
    if (value >= COUNT_OF(kept)) return find_matches(plane, to);
    if (kept[value].plane_len == plane.len)
        return (unsigned char *)memcpy(to, kept[value].blocks, kept[value].len) + kept[value].len;
    unsigned char *end = find_matches(plane, to);
    if ((size_t)(end - to) <= sizeof kept->blocks) {
        kept[value].plane_len = plane.len;
        kept[value].len = (size_t)(end - to);
        memcpy(kept[value].blocks, to, kept[value].len);
    }
    return end;
}

/* What a sample of the bytes shows. */
typedef struct {
    struct isal_huff_histogram histogram;
    double bits;    /* that a byte would take as a literal */
    double repeats; /* the share of bytes that equal the one before */
} Study;

static Study *study(Str bytes) {
    static Study result;
    uint64_t *counts =
        memset(result.histogram.lit_len_histogram, 0, sizeof result.histogram.lit_len_histogram);
    size_t samples = 0, repeats = 0;
    for (size_t i = 1; i < bytes.len; i += bytes.len / 4096 * 2 + 1, samples++) {
        counts[(unsigned char)bytes.ptr[i]]++;
        repeats += bytes.ptr[i] == bytes.ptr[i - 1];
    }
    result.repeats = (double)repeats / (double)samples;
    result.bits = 0;
    for (size_t value = 0; value < END_OF_BLOCK; value++) {
        const float share = (float)counts[value] / (float)samples;
        if (counts[value]) result.bits -= share * log2f(share);
        counts[value] *= 8; /* so that a value which the sample missed stays rarer than these */
    }
    return &result;
}

static unsigned char *without_matches(Str bytes, Study *found, unsigned char *to) {
    static struct isal_hufftables code;
    if (found->bits > 7.7) return store(bytes, to);
    isal_create_hufftables(&code, &found->histogram);
    return write_literals(bytes, &code, to);
}

/* So few bytes are no smaller with codes, which take long to set up. */
enum { MOST_STORED = 16 };

static unsigned char *deflate_plane(Str plane, unsigned char *to) {
    if (plane.len <= MOST_STORED) return store(plane, to);
    if (plane.len < WORTH_STUDYING) return find_matches(plane, to);
    if (memcmp(plane.ptr, plane.ptr + 1, plane.len - 1) == 0) return deflate_constant(plane, to);
    Study *found = study(plane);
    /* A literal takes at least a bit, so long runs are better off as matches. */
    return found->repeats > 0.75 ? find_matches(plane, to) : without_matches(plane, found, to);
}

/* Small numbers end in several planes of zeros. If those are short, a block's codes take longer to
 * make and to read than its bytes, so they share one. */
unsigned char *deflate_planes(Str planes, size_t plane_len, unsigned char *to) {
    size_t used = planes.len;
    if (MOST_STORED < plane_len && plane_len < WORTH_STUDYING)
        while (used && !planes.ptr[used - 1]) used--;
    size_t at = 0;
    for (; at < used; at += plane_len) to = deflate_plane((Str){planes.ptr + at, plane_len}, to);
    return at < planes.len ? find_matches((Str){planes.ptr + at, planes.len - at}, to) : to;
}

unsigned char *deflate_text(Str text, unsigned char *to) {
    if (text.len <= MOST_STORED) return store(text, to);
    const Str trial = {text.ptr, text.len / 16},
              rest = {text.ptr + trial.len, text.len - trial.len};
    if (trial.len < WORTH_STUDYING) return find_matches(text, to);
    /* Ids in hex or decimal digits have no phrases, and searching for some takes four times as
     * long. */
    Study *found = study(rest);
    if (found->bits > 4.5 || found->repeats > 0.2) return find_matches(text, to);
    unsigned char *end = find_matches(trial, to);
    return 8 * (double)(end - to) > 0.95 * found->bits * (double)trial.len
               ? without_matches(rest, found, end)
               : find_matches(rest, end);
}
