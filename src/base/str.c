#include "base/str.h"

#include "base/memory.h"

bool str_starts_with(Str s, Str prefix) {
    return s.len >= prefix.len && str_equal((Str){s.ptr, prefix.len}, prefix);
}

bool str_ends_with(Str s, Str suffix) {
    return s.ptr && s.len >= suffix.len &&
           str_equal((Str){s.ptr + s.len - suffix.len, suffix.len}, suffix);
}

Str str_trim(Str s) {
    while (s.len && is_space(s.ptr[0])) s = (Str){s.ptr + 1, s.len - 1};
    while (s.len && is_space(s.ptr[s.len - 1])) s.len--;
    return s;
}

bool str_split(Str *rest, char separator, Str *piece) {
    if (!rest->ptr) return false;
    const char *found = memchr(rest->ptr, separator, rest->len);
    *piece = found ? str_between(rest->ptr, found) : *rest;
    *rest = found ? str_between(found + 1, rest->ptr + rest->len) : STR_NULL;
    return true;
}

/* The next letter that counts in a name, in lower case; -1 at the end. */
static int next_letter(Str name, size_t *at) {
    while (*at < name.len) {
        unsigned char c = (unsigned char)name.ptr[(*at)++];
        if (c != '_' && c != '-') return c >= 'A' && c <= 'Z' ? c + ('a' - 'A') : c;
    }
    return -1;
}

bool str_same_name(Str a, Str b) {
    for (size_t i = 0, j = 0;;) {
        int letter = next_letter(a, &i);
        if (letter != next_letter(b, &j)) return false;
        if (letter < 0) return true;
    }
}

static size_t edit_distance(const char *a, const char *b) {
    size_t row[128];
    size_t width = min_size(strlen(b), COUNT_OF(row) - 1);
    for (size_t j = 0; j <= width; j++) row[j] = j;
    for (; *a; a++) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= width; j++) {
            size_t best = min_size(diagonal + (*a != b[j - 1]), min_size(row[j], row[j - 1]) + 1);
            diagonal = row[j];
            row[j] = best;
        }
    }
    return row[width];
}

void nearest_offer(Nearest *nearest, const char *name) {
    /* A name that holds what was typed beats one that is merely short. */
    size_t distance = strstr(name, nearest->typed) ? 1 : edit_distance(nearest->typed, name);
    if (nearest->best && distance >= nearest->distance) return;
    nearest->best = name;
    nearest->distance = distance;
}

bool is_plain_name(Str name) {
    for (size_t i = 0; i < name.len; i++)
        if ((name.ptr[i] < 'a' || name.ptr[i] > 'z') && name.ptr[i] != '_' &&
            !(i && is_digit(name.ptr[i])))
            return false;
    return name.len && name.len < 64;
}
