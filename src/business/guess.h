/* guess.h: the types of a user's columns, from their names and values. A column is text unless
 * another type loses nothing. */
#ifndef DAYBOOK_GUESS_H
#define DAYBOOK_GUESS_H
#include "table/schema.h"

/* `{0}` has seen no value. */
typedef struct {
    uint64_t values, numbers, whole_floats;
    bool has_decimal_comma;
    char maybe_thousands[sizeof "-123.456"]; /* the first number of that form */
    char not_a_number[24];                   /* the start of the first such value */
    unsigned ruled_out;                      /* bits, by ColumnType */
} TypeGuess;

/* With `decimal_comma`, as where cells are not separated by commas, 1,5 is a number. */
void guess_add(TypeGuess *guess, Str text, bool decimal_comma);
/* Whether numbers are to be stored as text only for the sake of some stray values. */
bool guess_has_strays(const TypeGuess *guess);
/* Whether the column holds ids, each of which is written as pandas does, like 12.0. */
bool guess_has_float_ids(const TypeGuess *guess, const char *column);
ColumnType guess_type(const TypeGuess *guess, const char *column);
#endif
