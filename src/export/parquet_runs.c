#include "export/parquet_runs.h"

#include "base/padded.h"
#include "export/thrift.h"

/* Numbers are packed by eights. So many of those leave a run's header one byte long. */
enum { EIGHT = 8, MOST_EIGHTS = 63 };

static ALWAYS_INLINE bool are_all(const uint32_t *eight, uint32_t value) {
    uint32_t differences = 0;
    for (size_t i = 0; i < EIGHT; i++) differences |= eight[i] ^ value;
    return !differences;
}

/* Of narrow numbers, only a long run is smaller than its bits. */
static ALWAYS_INLINE bool starts_run(const uint32_t *at, const uint32_t *end, unsigned width) {
    const size_t shortest = width < 4 ? 4 * EIGHT : EIGHT;
    if ((size_t)(end - at) < shortest) return false;
    bool same = true;
    for (size_t i = 0; i < shortest; i += EIGHT) same &= are_all(at + i, *at);
    return same;
}

static ALWAYS_INLINE void pack_eight(char *to, const uint32_t *eight, unsigned width) {
    uint64_t bits = 0;
    for (unsigned i = 0, used = 0; i < EIGHT; i++) {
        bits |= (uint64_t)eight[i] << used;
        used += width;
        memcpy(to, &bits, sizeof bits);
        to += used / 8;
        bits >>= used & ~7u;
        used %= 8;
    }
}

static ALWAYS_INLINE char *put_runs(char *to, const uint32_t *at, const uint32_t *end,
                                    unsigned width) {
    while (at < end) {
        const uint32_t *const start = at;
        if (starts_run(at, end, width)) {
            while (end - at >= EIGHT && are_all(at, *start)) at += EIGHT;
            while (at < end && *at == *start) at++;
            to = put_varint(to, (uint64_t)(at - start) << 1);
            memcpy(to, start, sizeof *start);
            to += (width + 7) / 8;
            continue;
        }
        char *header = to++;
        unsigned eights = 0;
        do {
            uint32_t last[EIGHT] = {0};
            const size_t count = min_size((size_t)(end - at), EIGHT);
            pack_eight(to, LIKELY(count == EIGHT) ? at : memcpy(last, at, count * sizeof *at),
                       width);
            at += count;
            to += width;
        } while (++eights < MOST_EIGHTS && at < end && !starts_run(at, end, width));
        *header = (char)(eights << 1 | 1);
    }
    return to;
}

PER_ROW void parquet_append_runs(Buf *out, const uint32_t *numbers, size_t count, unsigned width) {
    char *to = buf_reserve(out, (count / EIGHT + 1) * (width + 1));
    if (!to || !count) return;
    /* Levels have these two widths, for which the compiler then works out every shift. */
    to = width == 1   ? put_runs(to, numbers, numbers + count, 1)
         : width == 2 ? put_runs(to, numbers, numbers + count, 2)
                      : put_runs(to, numbers, numbers + count, width);
    out->len = (size_t)(to - out->data);
}
