/* caseless.h: texts compared without regard to ASCII case. */
#ifndef DAYBOOK_CASELESS_H
#define DAYBOOK_CASELESS_H
#include "base/str.h"

#include <strings.h>

static inline bool caseless_starts_with(Str text, Str prefix) {
    return text.len >= prefix.len &&
           (!prefix.len || strncasecmp(text.ptr, prefix.ptr, prefix.len) == 0);
}

static inline bool caseless_equal(Str a, Str b) {
    return a.len == b.len && caseless_starts_with(a, b);
}

/* What follows the first of the prefixes that `text` has; or NULL. */
static inline const char *caseless_after(const char *text, const char *const *prefixes,
                                         size_t count) {
    for (size_t i = 0; i < count; i++)
        if (caseless_starts_with(str_of(text), str_of(prefixes[i])))
            return text + strlen(prefixes[i]);
    return NULL;
}
#endif
