#include "table/text_encoder.h"

#include "base/packed.h"

/* Looking stops if, after so many texts, fewer than one in fifty was a repeat. */
enum { TRIAL_TEXTS = 2048, REPEATS_WORTH_FINDING = TRIAL_TEXTS / 50 };

void encode_texts(TextEncoder *encoder, const char *packed, const uint32_t *offsets, size_t count,
                  uint16_t *entries, Buf *lengths, Buf *data) {
    unsigned bits = 2;
    while ((size_t)1 << bits < 2 * count) bits++;
    uint32_t *slots = encoder->slots, *starts = encoder->starts, mask = (1u << bits) - 1;
    memset(slots, 0, ((size_t)mask + 1) * sizeof *slots);
    const size_t base = data->len;
    uint32_t distinct = 0;
    size_t repeats = 0;
    bool looking = true;
    starts[1] = 0;

    for (size_t i = 0; i < count; i++) {
        if (i + 16 < count) __builtin_prefetch(packed + offsets[i + 16]);
        const char *at = packed + offsets[i];
        Str text = unpack(&at);
        uint32_t entry = 0;
        if (LIKELY(text.ptr) && looking) {
            uint64_t hash = hash_padded(text, 32);
            uint32_t tag = (uint32_t)hash & 0xFFFF0000, slot = (uint32_t)(hash >> (64 - bits));
            for (; slots[slot]; slot = (slot + 1) & mask) {
                uint32_t known = slots[slot] ^ tag;
                if (known <= UINT16_MAX && starts[known + 1] - starts[known] == text.len &&
                    equal_padded(data->data + base + starts[known], text.ptr, text.len, 32)) {
                    entry = known;
                    break;
                }
            }
            if (entry) repeats++;
            if (!entry) slots[slot] = tag | (distinct + 1);
        }
        if (!entry && text.ptr) {
            char *to = buf_reserve(data, text.len);
            if (UNLIKELY(!to)) break;
            copy_padded(to, text.ptr, text.len);
            data->len += text.len;
            entry = ++distinct;
            starts[entry + 1] = (uint32_t)(data->len - base);
            if (distinct == TRIAL_TEXTS) looking = repeats >= REPEATS_WORTH_FINDING;
        }
        entries[i] = (uint16_t)entry;
    }

    size_t first = BUF_COUNT(lengths, uint32_t);
    uint32_t *out = buf_resize(lengths, first + distinct, sizeof *out);
    for (uint32_t n = 1; out && n <= distinct; n++) out[first + n - 1] = starts[n + 1] - starts[n];
}
