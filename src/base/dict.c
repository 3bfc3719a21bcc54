#include "base/dict.h"

#include "base/hash.h"

typedef struct {
    uint32_t hash;
    uint32_t number_after; /* the number plus one, so that zero is a free slot */
} Slot;

static Slot *find_slot(const Dict *dict, Str s, uint32_t hash) {
    Slot *slots = BUF_ITEMS(&dict->slots, Slot);
    size_t mask = BUF_COUNT(&dict->slots, Slot) - 1;
    for (size_t i = hash & mask;; i = (i + 1) & mask) {
        if (!slots[i].number_after) return &slots[i];
        if (slots[i].hash != hash) continue;
        Str known = dict_get(dict, slots[i].number_after - 1);
        if (known.len == s.len && (!s.len || memcmp(known.ptr, s.ptr, s.len) == 0))
            return &slots[i];
    }
}

static bool grow(Dict *dict) {
    if (!dict->slots.len) return buf_zeroed(&dict->slots, 8, sizeof(Slot));
    Buf larger = {0};
    size_t count = BUF_COUNT(&dict->slots, Slot), mask = 2 * count - 1;
    Slot *slots = buf_zeroed(&larger, mask + 1, sizeof(Slot));
    if (!slots) return false;
    for (const Slot *old = BUF_ITEMS(&dict->slots, Slot); count--; old++) {
        if (!old->number_after) continue;
        size_t i = old->hash & mask;
        while (slots[i].number_after) i = (i + 1) & mask;
        slots[i] = *old;
    }
    buf_free(&dict->slots);
    dict->slots = larger;
    return true;
}

uint32_t dict_find(const Dict *dict, Str s) {
    return dict->count ? find_slot(dict, s, (uint32_t)hash64(s))->number_after - 1 : DICT_NONE;
}

uint32_t dict_add(Dict *dict, Str s) {
    if (2 * (size_t)dict->count >= BUF_COUNT(&dict->slots, Slot) && !grow(dict)) return DICT_NONE;
    uint32_t hash = (uint32_t)hash64(s);
    Slot *slot = find_slot(dict, s, hash);
    if (slot->number_after) return slot->number_after - 1;
    if (!buf_reserve(&dict->bytes, s.len) || !buf_reserve(&dict->ends, 2 * sizeof(size_t)))
        return DICT_NONE;
    if (!dict->count) BUF_PUSH(&dict->ends, size_t, 0);
    buf_append_str(&dict->bytes, s);
    BUF_PUSH(&dict->ends, size_t, dict->bytes.len);
    *slot = (Slot){hash, ++dict->count};
    return dict->count - 1;
}

void dict_clear(Dict *dict) {
    dict->count = 0;
    dict->bytes.len = dict->ends.len = dict->slots.len = 0;
}

void dict_free(Dict *dict) {
    buf_free(&dict->bytes);
    buf_free(&dict->ends);
    buf_free(&dict->slots);
    dict->count = 0;
}
