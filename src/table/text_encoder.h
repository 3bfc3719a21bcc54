/* text_encoder.h: finds the distinct texts among one group's values. */
#ifndef DAYBOOK_TEXT_ENCODER_H
#define DAYBOOK_TEXT_ENCODER_H
#include "base/buf.h"
#include "table/encoding.h"

typedef struct {
    uint64_t low, high;
} TextKey;

static ALWAYS_INLINE bool text_is_short(size_t len) { return len < sizeof(TextKey); }

/* A short text is its own key, with its length in the last byte. A longer one's key is its hash,
 * and its length with a last byte that no short text has. */
static ALWAYS_INLINE TextKey text_key(Str text) {
    if (!text_is_short(text.len))
        return (TextKey){hash_padded(text), text.len | UINT64_C(0xFF) << 56};
    const char *mask = mask_of(text.len);
    return (TextKey){word_at(text.ptr) & word_at(mask),
                     (word_at(text.ptr + 8) & word_at(mask + 8)) | (uint64_t)text.len << 56};
}

/* Starts as all zeros. Distinct texts are numbered from 1. */
typedef struct TextEncoder {
    uint16_t slots[1 << 17]; /* a hash table of their numbers */
    uint32_t used_slots[GROUP_ROWS + 1];
    TextKey keys[GROUP_ROWS + 1];
    Str texts[GROUP_ROWS + 1];
} TextEncoder;

/* Gives each of the padded, packed values (at most GROUP_ROWS) its code, and returns their number.
 * New texts are appended to `lengths` and `data`. Once texts prove not to repeat, it stops looking
 * and calls each one new. */
size_t encode_texts(TextEncoder *encoder, Str packed, uint16_t *codes, Buf *lengths, Buf *data);
#endif
