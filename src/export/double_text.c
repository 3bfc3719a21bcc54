/* Giulietti's Schubfach method. The double and the two ends of the interval that rounds to it are
 * scaled by a power of ten that makes the interval 1 to 10 wide. It then holds at most one multiple
 * of ten, which is the shortest decimal; failing that, the nearest whole number is. */
#include "export/double_text.h"

#include "base/number.h"

typedef unsigned __int128 Wide;

enum { FRACTION_BITS = 52, EXPONENT_BIAS = 1075, LEAST_POWER = -292, MOST_POWER = 324 };

/* The first 128 bits of 10^power, rounded up. */
static Wide compute_power(int power) {
    /* Little-endian, with room for 10^324 above `ONE` and 128 bits of 10^-292 below it. */
    enum { ONE = 18, WORDS = 36 };
    uint64_t words[WORDS] = {[ONE] = 1};
    for (int step = 0; step < power; step++) {
        Wide carry = 0;
        for (int i = ONE; i < WORDS; i++, carry >>= 64)
            words[i] = (uint64_t)(carry += (Wide)words[i] * 10);
    }
    for (int step = 0; step > power; step--) {
        Wide rest = 0;
        for (int i = ONE; i >= 0; i--, rest %= 10)
            words[i] = (uint64_t)((rest = rest << 64 | words[i]) / 10);
    }
    int top = WORDS - 1;
    while (!words[top]) top--;
    int spare = __builtin_clzll(words[top]);
    Wide leading = ((Wide)words[top] << 64 | words[top - 1]) << spare;
    leading |= (Wide)words[top - 2] << spare >> 64;
    bool exact = power >= 0 && power <= 55; /* 5^55 is the last to fit */
    return leading + !exact;
}

/* Real data needs only a few powers, so each is worked out when it is first used. */
static Wide power_of_ten(int power) {
    static Wide known[MOST_POWER - LEAST_POWER + 1];
    Wide *slot = &known[power - LEAST_POWER];
    return *slot ? *slot : (*slot = compute_power(power));
}

/* factor * value / 2^128, made odd if it is not whole, so that comparisons stay exact. */
static uint64_t scale(Wide factor, uint64_t value) {
    Wide product = (factor >> 64) * value + ((Wide)(uint64_t)factor * value >> 64);
    return (uint64_t)(product >> 64) | ((uint64_t)product > 1);
}

/* The digits may end in zeros. */
static Decimal shortest_decimal(uint64_t fraction, int biased_exponent) {
    const uint64_t whole = biased_exponent ? fraction | UINT64_C(1) << FRACTION_BITS : fraction;
    const int twos = (biased_exponent ? biased_exponent : 1) - EXPONENT_BIAS;
    /* Below a power of two, doubles lie twice as close. */
    const bool lopsided = !fraction && biased_exponent > 1;
    /* In fixed point, these constants are log10(2), log10(4/3) and log2(10). */
    const int tens = (twos * 1262611 - (lopsided ? 524031 : 0)) >> 22;
    const int shift = twos + ((-tens * 1741647) >> 19) + 1;
    const Wide factor = power_of_ten(-tens);

    /* In quarters. A tie reads back as the even double, so an odd one does not own its ends. */
    const uint64_t middle = scale(factor, 4 * whole << shift);
    const uint64_t low = scale(factor, (4 * whole - 2 + lopsided) << shift) + whole % 2;
    const uint64_t high = scale(factor, (4 * whole + 2) << shift) - whole % 2;

    uint64_t below = middle / 40;
    bool down = low <= 40 * below, up = 40 * (below + 1) <= high;
    if (below && down != up) return (Decimal){.digits = below + up, .exponent = tens + 1};
    below = middle / 4;
    down = low <= 4 * below;
    up = 4 * (below + 1) <= high;
    if (down == up) up = middle % 4 + below % 2 > 2;
    return (Decimal){.digits = below + up, .exponent = tens};
}

/* Splits a number below 10^8 into eight digits, first into halves, then quarters, then eighths.
 * Multiplying and shifting divides all the parts at once, by 100 and then by 10. */
static void spell_eight_digits(char *to, uint64_t value) {
    uint64_t parts = value / 10000 | value % 10000 << 32;
    uint64_t upper = parts * 10486 >> 20 & 0x0000007F0000007F;
    parts = upper | (parts - 100 * upper) << 16;
    upper = parts * 103 >> 10 & 0x000F000F000F000F;
    parts = upper | (parts - 10 * upper) << 8 | 0x3030303030303030;
    memcpy(to, &parts, sizeof parts);
}

static char *spell_scientific(char *to, const char *digits, int count, int exponent) {
    to[0] = digits[0];
    to[1] = '.';
    memcpy(to + 2, digits + 1, 16);
    to += count + (count > 1);
    *to++ = 'e';
    *to++ = exponent < 0 ? '-' : '+';
    if (exponent < 0) exponent = -exponent;
    if (exponent < 10) *to++ = '0';
    return format_integer(to, exponent);
}

char *format_double(char *to, double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    if (bits >> 63) *to++ = '-';
    Decimal decimal = {0};
    if (bits << 1)
        decimal = shortest_decimal(bits & ((UINT64_C(1) << FRACTION_BITS) - 1),
                                   (int)(bits >> FRACTION_BITS & 0x7FF));

    /* Copies have fixed sizes, which is quicker; the zeros after the digits make that right. */
    enum { MOST_DIGITS = 17, EIGHT = 100000000 };
    char field[64];
    memset(field, '0', sizeof field);
    field[0] = (char)('0' + decimal.digits / EIGHT / EIGHT);
    spell_eight_digits(field + 1, decimal.digits / EIGHT % EIGHT);
    spell_eight_digits(field + 9, decimal.digits % EIGHT);
    const char *digits = field;
    int count = MOST_DIGITS;
    for (; count > 1 && *digits == '0'; count--) digits++;
    const int point = count + (int)decimal.exponent;
    while (count > 1 && digits[count - 1] == '0') count--;
    if (point > 16 || point < -3) return spell_scientific(to, digits, count, point - 1);
    if (point <= 0) {
        memcpy(to, "0.000", 6);
        memcpy(to + 2 - point, digits, 24);
        return to + 2 - point + count;
    }
    memcpy(to, digits, 16);
    to[point] = '.';
    memcpy(to + point + 1, digits + point, 16);
    return to + (count > point ? count : point + 1) + 1;
}
