#include "table/text_encoder.h"

#include "base/packed.h"

/* Looking stops if, after so many texts, fewer than one in fifty was a repeat. */
enum { TRIAL_TEXTS = 2048, REPEATS_WORTH_FINDING = TRIAL_TEXTS / 50 };
enum { BATCH = 64 };

/* A text whose slot is on its way into the cache. */
typedef struct {
    Str text;
    TextKey key;
    size_t slot;
} Lookup;

/* The slot of the text's number, or the free one where it belongs. */
static ALWAYS_INLINE size_t find_slot(const TextEncoder *encoder, size_t mask,
                                      const Lookup *lookup) {
    for (size_t slot = lookup->slot;; slot = (slot + 1) & mask) {
        const size_t number = encoder->slots[slot];
        const TextKey *known = &encoder->keys[number];
        if (!number ||
            (LIKELY(known->low == lookup->key.low && known->high == lookup->key.high) &&
             (text_is_short(lookup->text.len) ||
              equal_padded(encoder->texts[number].ptr, lookup->text.ptr, lookup->text.len, 32))))
            return slot;
    }
}

static ALWAYS_INLINE void append_texts(const Str *texts, size_t count, size_t most_bytes,
                                       Buf *lengths, Buf *data) {
    uint32_t *length = (uint32_t *)(void *)buf_reserve(lengths, count * sizeof *length);
    char *to = buf_reserve(data, most_bytes);
    if (!length || !to) return;
    for (size_t i = 0; i < count; to += texts[i++].len) {
        length[i] = (uint32_t)texts[i].len;
        copy_padded(to, texts[i].ptr, texts[i].len);
    }
    lengths->len += count * sizeof *length;
    data->len = (size_t)(to - data->data);
}

PER_ROW size_t encode_texts(TextEncoder *encoder, Str packed, uint16_t *codes, Buf *lengths,
                            Buf *data) {
    const char *at = packed.ptr, *const end = at + packed.len;
    unsigned bits = 4;
    while ((size_t)1 << bits < min_size(packed.len, COUNT_OF(encoder->slots))) bits++;
    size_t count = 0, distinct = 0;
    while (at < end && (distinct < TRIAL_TEXTS || count >= distinct + REPEATS_WORTH_FINDING)) {
        Lookup batch[BATCH], *batch_end = batch;
        for (; at < end && batch_end < batch + BATCH; batch_end++) {
            const Str text = batch_end->text = unpack(&at);
            if (UNLIKELY(!text.ptr)) continue;
            const TextKey key = batch_end->key = text_key(text);
            batch_end->slot = hash_words(key.low, key.high) >> (64 - bits);
            __builtin_prefetch(&encoder->slots[batch_end->slot]);
        }
        for (const Lookup *lookup = batch; lookup < batch_end; lookup++) {
            uint16_t *code = &codes[count++];
            *code = CODE_NULL;
            if (UNLIKELY(!lookup->text.ptr)) continue;
            const size_t slot = find_slot(encoder, ((size_t)1 << bits) - 1, lookup);
            /* A free slot gives CODE_NEW. */
            *code = (uint16_t)(encoder->slots[slot] + CODE_FIRST_SEEN - 1);
            if (LIKELY(*code != CODE_NEW)) continue;
            encoder->slots[slot] = (uint16_t)++distinct;
            encoder->used_slots[distinct] = (uint32_t)slot;
            encoder->keys[distinct] = lookup->key;
            encoder->texts[distinct] = lookup->text;
        }
    }
    for (size_t number = 1; number <= distinct; number++)
        encoder->slots[encoder->used_slots[number]] = 0;
    while (at < end) {
        const Str text = unpack(&at);
        codes[count++] = text.ptr ? CODE_NEW : CODE_NULL;
        if (text.ptr) encoder->texts[++distinct] = text;
    }
    append_texts(encoder->texts + 1, distinct, packed.len, lengths, data);
    return count;
}
