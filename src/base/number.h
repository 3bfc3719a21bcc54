/* number.h: numbers from text and to text, whatever the locale. */
#ifndef DAYBOOK_NUMBER_H
#define DAYBOOK_NUMBER_H
#include "base/str.h"

#include <stdint.h>

/* A decimal as written: an optional sign, digits with an optional point, an optional exponent. */
typedef struct {
    bool negative;
    bool inexact;    /* digits past the first 19 were cut, and were not all zero */
    uint64_t digits; /* the value is digits * 10^exponent */
    int64_t exponent;
} Decimal;

/* Reads eight bytes as a number, if all are digits. */
static inline bool eight_digits(const char *at, uint64_t *value) {
    uint64_t word;
    memcpy(&word, at, sizeof word);
    word ^= 0x3030303030303030;
    if (((word + 0x7676767676767676) | word) & 0x8080808080808080) return false;
    word = (word * 10 + (word >> 8)) & 0x00FF00FF00FF00FF;
    word = (word * 100 + (word >> 16)) & 0x0000FFFF0000FFFF;
    *value = (word * 10000 + (word >> 32)) & 0xFFFFFFFF;
    return true;
}

/* Each parser takes the whole of `text`, with no space around it. */
bool parse_decimal(Str text, Decimal *out);
/* The size of `decimal` times 10^shift with its fraction cut; false if that passes 64 bits. */
bool decimal_whole_part(Decimal decimal, int shift, uint64_t *out);
/* Correctly rounded. A decimal too large for a double is refused. */
bool parse_double(Str text, double *out);
/* A decimal whose value is a whole number that fits. */
bool parse_integer(Str text, int64_t *out);
/* "256M", "1.5G", "64k": bytes in powers of 1,024. */
bool parse_size(Str text, uint64_t *bytes);
/* "10m", "30s", "1.5h", "2d", "500ms". The unit is required, except for 0. */
bool parse_duration(Str text, int64_t *milliseconds);

/* Writes at most 20 bytes and no NUL, and returns their end. */
char *format_integer(char *to, int64_t value);

typedef struct {
    char text[32];
} NumberText;
NumberText count_text(uint64_t count); /* 1,234,567 */
NumberText size_text(uint64_t bytes);  /* 2.5 GB */
static inline const char *plural(uint64_t count) { return count == 1 ? "" : "s"; }
#endif
