/* double_text.h: a double as the shortest decimal that reads back as the same double. */
#ifndef DAYBOOK_DOUBLE_TEXT_H
#define DAYBOOK_DOUBLE_TEXT_H

enum { DOUBLE_ROOM = 48 };

/* Spells a finite value as Python's repr does: 1.0, 0.0001, 1e-05, 1e+16. Needs DOUBLE_ROOM bytes,
 * writes no NUL, and returns the end of the text. */
char *format_double(char *to, double value);
#endif
