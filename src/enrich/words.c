#include "enrich/words.h"

#include <ctype.h>

bool word_is_among(Str word, const char *list) {
    for (const char *at = list, *end; word.len; at = end + 1) {
        for (end = at; *end && *end != ',';) end++;
        if (!((*at ^ *word.ptr) & ~0x20) && caseless_equal(word, str_between(at, end))) return true;
        if (!*end) break;
    }
    return false;
}

bool has_word(Str text, const char *word) {
    const Str wanted = str_of(word);
    for (size_t at = 0; at + wanted.len <= text.len; at++)
        if (caseless_equal((Str){text.ptr + at, wanted.len}, wanted)) return true;
    return false;
}

Str lower_into(char *to, Str text) {
    for (size_t i = 0; i < text.len; i++) to[i] = (char)tolower((unsigned char)text.ptr[i]);
    return (Str){to, text.len};
}

Str lower_copy(Arena *arena, Str text) {
    char *copy = text.ptr ? ARENA_NEW(arena, char, text.len + 1) : NULL;
    return copy ? lower_into(copy, text) : STR_NULL;
}
