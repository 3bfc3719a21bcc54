#include "base/hash.h"

#include <inttypes.h>
#include <stdio.h>

Hash128 hash_then(Hash128 before, Str next) {
    Hash128 pair[2] = {before, next.ptr ? hash128(next) : (Hash128){0, 0}};
    return hash128((Str){(const char *)pair, sizeof pair});
}

HashText hash_text(Hash128 hash) {
    HashText out;
    snprintf(out.text, sizeof out.text, "%016" PRIx64 "%016" PRIx64, hash.high, hash.low);
    return out;
}

bool hash_parse(Str text, Hash128 *hash) {
    if (text.len != 32) return false;
    uint64_t halves[2] = {0, 0};
    for (size_t i = 0; i < text.len; i++) {
        char c = text.ptr[i];
        if (!is_digit(c) && (c < 'a' || c > 'f')) return false;
        halves[i / 16] = halves[i / 16] << 4 | (uint64_t)(is_digit(c) ? c - '0' : c - 'a' + 10);
    }
    *hash = (Hash128){.high = halves[0], .low = halves[1]};
    return true;
}
