#include "app/placeholders.h"

#include "base/caseless.h"

/* From a 32-bit id to a SHA-256. With fewer, it may be the first of some ids padded to one width.
 */
enum { LEAST_ZEROS = 8, MOST_ZEROS = 64 };
#define ZERO_PUNCTUATION "-:._ {}()"

static void allow(uint64_t *by_byte, char character, uint64_t lengths) {
    const unsigned char byte = (unsigned char)character;
    by_byte[byte] |= lengths;
    if ((unsigned char)((byte | 32) - 'a') < 26) by_byte[byte ^ 32] |= lengths;
}

void placeholders_open(Placeholders *placeholders, const char *list) {
    *placeholders = (Placeholders){.list = str_trim(str_of(list))};
    if (!placeholders->list.len) return;
    for (const char *first = "0{( \t\n\v\f\r"; *first; first++)
        allow(placeholders->lengths, *first, UINT64_MAX);
    for (Str rest = placeholders->list, name; str_split(&rest, ',', &name);) {
        name = str_trim(name);
        if (!name.len) continue;
        const uint64_t length = UINT64_C(1) << name.len % 64;
        allow(placeholders->lengths, *name.ptr, length);
        allow(placeholders->lengths_by_end, name.ptr[name.len - 1], length);
    }
}

static bool is_all_zeros(Str id) {
    const bool is_hex = str_starts_with(id, STR("0x")) || str_starts_with(id, STR("0X"));
    size_t zeros = 0;
    for (size_t i = is_hex ? 2 : 0; i < id.len; i++) {
        if (id.ptr[i] == '0')
            zeros++;
        else if (!memchr(ZERO_PUNCTUATION, id.ptr[i], sizeof ZERO_PUNCTUATION - 1))
            return false;
    }
    return zeros >= LEAST_ZEROS && zeros <= MOST_ZEROS &&
           (*id.ptr == '0' || *id.ptr == '{' || *id.ptr == '(');
}

bool placeholders_match(const Placeholders *placeholders, Str id) {
    id = str_trim(id);
    if (!id.len || !placeholders->list.len) return false;
    if (is_all_zeros(id)) return true;
    const unsigned char last = (unsigned char)id.ptr[id.len - 1];
    if (!(placeholders->lengths_by_end[last] >> id.len % 64 & 1)) return false;
    for (Str rest = placeholders->list, name; str_split(&rest, ',', &name);) {
        name = str_trim(name);
        if (caseless_equal(name, id)) return true;
    }
    return false;
}
