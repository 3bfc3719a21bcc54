/* text_encoder.h: finds the distinct texts among one group's values. */
#ifndef DAYBOOK_TEXT_ENCODER_H
#define DAYBOOK_TEXT_ENCODER_H
#include "base/buf.h"
#include "table/encoding.h"

typedef struct TextEncoder {
    uint32_t slots[1 << 17];         /* 16 bits of the hash, then the entry */
    uint32_t starts[GROUP_ROWS + 2]; /* entry n is the data from starts[n] to starts[n + 1] */
} TextEncoder;

/* Reads `count` (at most GROUP_ROWS) packed values from padded memory. Gives each its entry: 0 for
 * NULL, else its number from 1, in order of first appearance. New texts are appended to `lengths`
 * and `data`. Once texts prove not to repeat, it stops looking and calls each one new. */
void encode_texts(TextEncoder *encoder, const char *packed, const uint32_t *offsets, size_t count,
                  uint16_t *entries, Buf *lengths, Buf *data);

/* The code of an entry. `*seen` counts the distinct ones so far. */
static inline uint16_t code_of_entry(unsigned entry, unsigned *seen) {
    bool is_new = entry > *seen;
    *seen += is_new;
    return (uint16_t)(is_new ? CODE_NEW : entry + (entry != 0));
}
#endif
