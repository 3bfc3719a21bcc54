/* words.h: texts compared without regard to ASCII case, for the lists of this folder. */
#ifndef DAYBOOK_WORDS_H
#define DAYBOOK_WORDS_H
#include "base/arena.h"
#include "base/caseless.h"

/* `list` is separated by commas. */
bool word_is_among(Str word, const char *list);
bool has_word(Str text, const char *word);
Str lower_into(char *to, Str text);
/* It also ends in a NUL. The copy of NULL is NULL. */
Str lower_copy(Arena *arena, Str text);
#endif
