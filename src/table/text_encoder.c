#include "table/text_encoder.h"

#include "base/packed.h"

/* Looking stops if, after so many texts, fewer than one in fifty was a repeat. */
enum { TRIAL_TEXTS = 2048, REPEATS_WORTH_FINDING = TRIAL_TEXTS / 50 };

static ALWAYS_INLINE bool is_short(Str text) { return text.len < sizeof(TextKey); }

/* A short text is its own key, with its length in the last byte. A longer one's key is its hash,
 * and a last byte that no short text has. */
static ALWAYS_INLINE TextKey key_of(Str text) {
    if (!is_short(text)) return (TextKey){hash_padded(text), text.len | UINT64_C(0xFF) << 56};
    const char *mask = mask_of(text.len);
    return (TextKey){word_at(text.ptr) & word_at(mask),
                     (word_at(text.ptr + 8) & word_at(mask + 8)) | (uint64_t)text.len << 56};
}

/* The slot of the text's entry, or the free one where it belongs. */
static ALWAYS_INLINE uint16_t *find_slot(TextEncoder *encoder, unsigned bits, TextKey key,
                                         Str text) {
    for (size_t slot = hash_words(key.low, key.high) >> (64 - bits);;
         slot = (slot + 1) % ((size_t)1 << bits)) {
        const size_t entry = encoder->slots[slot];
        const TextKey *known = &encoder->keys[entry];
        if (LIKELY(!((known->low ^ key.low) | (known->high ^ key.high))) && entry &&
            (is_short(text) || equal_padded(encoder->texts[entry].ptr, text.ptr, text.len, 32)))
            return &encoder->slots[slot];
        if (!entry) return &encoder->slots[slot];
    }
}

static ALWAYS_INLINE void append_texts(const Str *texts, size_t count, Buf *lengths, Buf *data) {
    size_t total = 0;
    for (size_t i = 0; i < count; i++) total += texts[i].len;
    uint32_t *length = (uint32_t *)(void *)buf_reserve(lengths, count * sizeof *length);
    char *to = buf_reserve(data, total);
    if (!length || !to) return;
    for (size_t i = 0; i < count; to += texts[i++].len) {
        length[i] = (uint32_t)texts[i].len;
        copy_padded(to, texts[i].ptr, texts[i].len);
    }
    lengths->len += count * sizeof *length;
    data->len += total;
}

PER_ROW void encode_texts(TextEncoder *encoder, const char *packed, const uint32_t *offsets,
                          size_t count, uint16_t *codes, Buf *lengths, Buf *data) {
    unsigned bits = 2;
    while ((size_t)1 << bits < 3 * count) bits++;
    uint16_t distinct = 0, remembered = 0;
    bool looking = true;
    for (size_t i = 0; i < count; i++) {
        __builtin_prefetch(packed + offsets[i + 16 < count ? i + 16 : i]);
        const char *at = packed + offsets[i];
        const Str text = unpack(&at);
        if (UNLIKELY(!text.ptr)) {
            codes[i] = CODE_NULL;
            continue;
        }
        if (looking) {
            const TextKey key = key_of(text);
            uint16_t *slot = find_slot(encoder, bits, key, text);
            if (*slot) {
                codes[i] = (uint16_t)(*slot + CODE_FIRST_SEEN - 1);
                continue;
            }
            *slot = ++remembered;
            encoder->keys[remembered] = key;
            encoder->used_slots[remembered] = (uint32_t)(slot - encoder->slots);
            looking = remembered != TRIAL_TEXTS || i >= TRIAL_TEXTS + REPEATS_WORTH_FINDING;
        }
        codes[i] = CODE_NEW;
        encoder->texts[++distinct] = text;
    }
    for (; remembered; remembered--) encoder->slots[encoder->used_slots[remembered]] = 0;
    append_texts(encoder->texts + 1, distinct, lengths, data);
}
