#include "base/number.h"

#include "base/buf.h"
#include "base/caseless.h"
#include "base/padded.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { MOST_DIGITS = 19 };

// clang-format off
static const uint64_t powers_of_ten[MOST_DIGITS + 1] = {
    1, 10, 100, 1000, 10000, 100000, 1000000, 10000000, 100000000, 1000000000, 10000000000,
    100000000000, 1000000000000, 10000000000000, 100000000000000, 1000000000000000,
    10000000000000000, 100000000000000000, 1000000000000000000, 10000000000000000000u};
// clang-format on

/* Takes all that is left of a long text in one step, if that is fewer than eight digits. A loop
 * over them would be mispredicted wherever lengths vary. */
static ALWAYS_INLINE const char *take_last_digits(Str text, const char *at, Decimal *out) {
    const size_t left = (size_t)(text.ptr + text.len - at);
    if (text.len < 8 || left >= 8 || out->digits >= powers_of_ten[MOST_DIGITS - left]) return at;
    const uint64_t taken = word_at(mask_of(8 - left)), zeros = 0x3030303030303030;
    const uint64_t word = (word_at(text.ptr + text.len - 8) & ~taken) | (zeros & taken);
    uint64_t value;
    if (!eight_digits((const char *)&word, &value)) return at;
    out->digits = out->digits * powers_of_ten[left] + value;
    return at + left;
}

/* Adds a run of digits to `out`. Each one that no longer fits raises the exponent instead. */
static ALWAYS_INLINE const char *take_digits(Str text, const char *at, Decimal *out) {
    const char *const end = text.ptr + text.len;
    for (uint64_t eight;
         end - at >= 8 && out->digits < powers_of_ten[MOST_DIGITS - 8] && eight_digits(at, &eight);
         at += 8)
        out->digits = out->digits * powers_of_ten[8] + eight;
    for (at = take_last_digits(text, at, out); at < end && is_digit(*at); at++) {
        if (out->digits < powers_of_ten[MOST_DIGITS - 1]) {
            out->digits = out->digits * 10 + (uint64_t)(*at - '0');
        } else {
            out->exponent++;
            out->inexact |= *at != '0';
        }
    }
    return at;
}

static const char *take_sign(const char *at, const char *end, bool *negative) {
    *negative = at < end && *at == '-';
    return at + (at < end && (*at == '-' || *at == '+'));
}

static ALWAYS_INLINE bool read_decimal(Str text, Decimal *out) {
    if (!text.len) return false;
    Decimal decimal = {0};
    const char *end = text.ptr + text.len, *first = take_sign(text.ptr, end, &decimal.negative);
    const char *at = take_digits(text, first, &decimal);
    bool has_digits = at > first;
    if (at < end && *at == '.') {
        first = at + 1;
        at = take_digits(text, first, &decimal);
        decimal.exponent -= at - first;
        has_digits |= at > first;
    }
    if (at < end && (*at == 'e' || *at == 'E')) {
        bool negative;
        int64_t exponent = 0;
        first = take_sign(at + 1, end, &negative);
        for (at = first; at < end && is_digit(*at); at++)
            if (exponent < INT32_MAX) exponent = exponent * 10 + (*at - '0');
        decimal.exponent += negative ? -exponent : exponent;
        has_digits &= at > first;
    }
    *out = decimal;
    return has_digits && at == end;
}

bool parse_decimal(Str text, Decimal *out) { return read_decimal(text, out); }

bool decimal_whole_part(Decimal decimal, int shift, uint64_t *out) {
    int64_t exponent = decimal.exponent + shift;
    *out = exponent ? 0 : decimal.digits;
    if (!exponent || !decimal.digits || exponent < -MOST_DIGITS) return true;
    if (exponent > 0)
        return exponent <= MOST_DIGITS &&
               !__builtin_mul_overflow(decimal.digits, powers_of_ten[exponent], out);
    *out = decimal.digits / powers_of_ten[-exponent];
    return true;
}

/* One integer division gives 63 or 64 bits of the quotient. With the remainder folded into the
 * lowest bit, converting that to a double rounds exactly as the true quotient would. */
static double divide_exactly(uint64_t dividend, uint64_t divisor) {
    /* A double holds every power of ten that fits in 64 bits. */
    if (dividend >> 53 == 0 && divisor <= INT64_MAX)
        return (double)(int64_t)dividend / (double)(int64_t)divisor;
    int shift = 63 + __builtin_clzll(dividend) - __builtin_clzll(divisor);
    unsigned __int128 scaled = (unsigned __int128)dividend << shift;
    uint64_t quotient = (uint64_t)(scaled / divisor);
    /* It is halved, because converting an unsigned number branches on the top bit. */
    const uint64_t half = quotient >> 1 | (quotient & 1) | ((uint64_t)scaled != quotient * divisor);
    uint64_t scale_bits = (uint64_t)(1024 - shift) << 52;
    double scale;
    memcpy(&scale, &scale_bits, sizeof scale);
    return (double)(int64_t)half * scale;
}

bool parse_double(Str text, double *out) {
    Decimal decimal;
    if (!read_decimal(text, &decimal)) return false;
    if (!decimal.inexact && decimal.exponent <= 0 && decimal.exponent >= -MOST_DIGITS) {
        double size =
            decimal.digits ? divide_exactly(decimal.digits, powers_of_ten[-decimal.exponent]) : 0;
        *out = decimal.negative ? -size : size;
        return true;
    }
    Buf copy = {0}; /* strtod needs a NUL. The program never leaves the C locale's numbers. */
    buf_append_str(&copy, text);
    *out = strtod(buf_text(&copy), NULL);
    buf_free(&copy);
    return isfinite(*out);
}

bool parse_integer(Str text, int64_t *out) {
    Decimal decimal;
    uint64_t size;
    if (!parse_decimal(text, &decimal) || decimal.inexact) return false;
    for (; decimal.digits && decimal.exponent < 0; decimal.exponent++, decimal.digits /= 10)
        if (decimal.digits % 10) return false;
    if (!decimal_whole_part(decimal, 0, &size) || size > (uint64_t)INT64_MAX + decimal.negative)
        return false;
    *out = (int64_t)(decimal.negative ? 0 - size : size);
    return true;
}

typedef struct {
    const char *name;
    double factor;
} Unit;

static bool parse_quantity(Str text, const Unit *units, size_t unit_count, int64_t *out) {
    size_t len = 0;
    while (len < text.len && (is_digit(text.ptr[len]) || text.ptr[len] == '.')) len++;
    double amount;
    if (!parse_double((Str){text.ptr, len}, &amount)) return false;
    Str name = str_trim((Str){text.ptr + len, text.len - len});
    for (size_t i = 0; i < unit_count; i++) {
        if (!caseless_equal(name, str_of(units[i].name))) continue;
        if (amount * units[i].factor > 4e18) return false;
        *out = llround(amount * units[i].factor);
        return true;
    }
    *out = 0;
    return amount == 0 && !name.len;
}

bool parse_size(Str text, uint64_t *bytes) {
    static const Unit units[] = {{"", 1},         {"b", 1},       {"k", 0x1p10},   {"kb", 0x1p10},
                                 {"kib", 0x1p10}, {"m", 0x1p20},  {"mb", 0x1p20},  {"mib", 0x1p20},
                                 {"g", 0x1p30},   {"gb", 0x1p30}, {"gib", 0x1p30}, {"t", 0x1p40},
                                 {"tb", 0x1p40},  {"tib", 0x1p40}};
    int64_t size;
    if (!parse_quantity(text, units, COUNT_OF(units), &size)) return false;
    *bytes = (uint64_t)size;
    return true;
}

bool parse_duration(Str text, int64_t *milliseconds) {
    static const Unit units[] = {{"ms", 1},    {"s", 1e3},  {"m", 6e4},
                                 {"min", 6e4}, {"h", 36e5}, {"d", 864e5}};
    return parse_quantity(text, units, COUNT_OF(units), milliseconds);
}

char *format_integer(char *to, int64_t value) {
    uint64_t size = value < 0 ? 0 - (uint64_t)value : (uint64_t)value;
    if (value < 0) *to++ = '-';
    size_t len = 1;
    while (len < MOST_DIGITS && size >= powers_of_ten[len]) len++;
    for (size_t i = len; i--; size /= 10) to[i] = (char)('0' + size % 10);
    return to + len;
}

NumberText count_text(uint64_t count) {
    char digits[24];
    size_t len = (size_t)snprintf(digits, sizeof digits, "%llu", (unsigned long long)count);
    NumberText out = {{0}};
    char *to = out.text;
    for (size_t i = 0; i < len; i++) {
        if (i && (len - i) % 3 == 0) *to++ = ',';
        *to++ = digits[i];
    }
    return out;
}

NumberText size_text(uint64_t bytes) {
    static const char *const names[] = {"B", "kB", "MB", "GB", "TB", "PB"};
    double size = (double)bytes;
    size_t unit = 0;
    for (; size >= 999.5 && unit + 1 < COUNT_OF(names); unit++) size /= 1000;
    NumberText out;
    snprintf(out.text, sizeof out.text, "%.*f %s", unit && size < 99.95, size, names[unit]);
    return out;
}
