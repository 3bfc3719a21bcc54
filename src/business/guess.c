#include "business/guess.h"

#include "base/date.h"
#include "base/number.h"
#include "business/values.h"
#include "input/columns.h"

#include <stdio.h>

/* As many as a double keeps. Longer numbers are ids. */
enum { MOST_DIGITS = 15 };
#define ID_WORDS "id,code,no,phone,mobile"
#define BIT(type) (1u << (type))

static size_t count_digits(Str text, size_t from) {
    size_t at = from;
    while (at < text.len && is_digit(text.ptr[at])) at++;
    return at - from;
}

/* A plus or a leading zero would be lost. */
static unsigned number_types(Str text, bool decimal_comma) {
    const size_t sign = *text.ptr == '-', whole = count_digits(text, sign), point = sign + whole;
    if (!whole || whole > MOST_DIGITS || (whole > 1 && text.ptr[sign] == '0')) return 0;
    if (point == text.len) return BIT(TYPE_INTEGER) | BIT(TYPE_DOUBLE);
    const char *mark = text.ptr + point, *rest = mark + 1 + count_digits(text, point + 1);
    double number;
    Value value;
    if (*mark == '.' && parse_double(text, &number)) return BIT(TYPE_DOUBLE);
    /* 1,5 may be a list, and 1.2.5 a version. */
    const bool is_grouped = rest < text.ptr + text.len;
    return (is_grouped || decimal_comma) && source_value(text, TYPE_DOUBLE, NULL, NULL, &value)
               ? BIT(TYPE_DOUBLE)
               : 0;
}

static unsigned time_types(Str text) {
    int64_t reading;
    if (count_digits(text, 0) != 4 || !reading_parse(text, &reading) ||
        memchr(text.ptr, '.', text.len))
        return 0;
    return BIT(TYPE_TIME) |
           (memchr(text.ptr, ':', text.len) || reading % DAY_SECONDS ? 0 : BIT(TYPE_DATE));
}

static void note_marks(TypeGuess *guess, Str number) {
    guess->has_decimal_comma |= has_decimal_comma(number);
    if (may_be_thousands(number) && !*guess->maybe_thousands)
        memcpy(guess->maybe_thousands, number.ptr, number.len);
}

void guess_add(TypeGuess *guess, Str text, bool decimal_comma) {
    text = str_trim(text);
    if (!text.len) return;
    const unsigned as_number = number_types(text, decimal_comma);
    guess->values++;
    guess->numbers += as_number != 0;
    guess->whole_floats += is_whole_float(text);
    if (as_number) note_marks(guess, text);
    guess->ruled_out |= ~(as_number | time_types(text));
    if (!as_number && !*guess->not_a_number && count_digits(text, 0) < text.len)
        snprintf(guess->not_a_number, sizeof guess->not_a_number, "%.*s", STR_ARG(text));
}

bool guess_has_strays(const TypeGuess *guess) {
    return *guess->not_a_number && 2 * guess->numbers >= guess->values;
}

static bool ends_in_word(const char *column, const char *words) {
    const char *gap = strrchr(column, '_');
    return name_is_among(str_of(gap ? gap + 1 : column), words);
}

bool guess_has_float_ids(const TypeGuess *guess, const char *column) {
    return guess->whole_floats == guess->values && ends_in_word(column, ID_WORDS);
}

ColumnType guess_type(const TypeGuess *guess, const char *column) {
    static const ColumnType types[] = {TYPE_DATE, TYPE_TIME, TYPE_INTEGER, TYPE_DOUBLE};
    /* Ids and codes are text in every other table, and must join with those. */
    const size_t count = ends_in_word(column, ID_WORDS ",version") ? 2 : COUNT_OF(types);
    for (size_t i = 0; guess->values && i < count; i++)
        if (!(guess->ruled_out & BIT(types[i]))) return types[i];
    return TYPE_TEXT;
}
