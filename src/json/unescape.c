/* The escapes of JSON strings. */
#include "base/utf8.h"
#include "json/scan_state.h"

#define NOT_HEX 0x10000u

static uint32_t four_hex_digits(const char *at) {
    /* Each digit's value plus one, so that any other byte is zero. */
    static const unsigned char values[256] = {
        ['0'] = 1, 2,  3,  4,  5,  6,          7,  8,  9,  10, ['A'] = 11,
        12,        13, 14, 15, 16, ['a'] = 11, 12, 13, 14, 15, 16};
    const unsigned char *digits = (const unsigned char *)at;
    uint32_t a = values[digits[0]] - 1u, b = values[digits[1]] - 1u;
    uint32_t c = values[digits[2]] - 1u, d = values[digits[3]] - 1u;
    return (a | b | c | d) > 15 ? NOT_HEX : a << 12 | b << 8 | c << 4 | d;
}

/* Reads the \u escape at `*at`, and the one after it if the two make a pair. */
static uint32_t take_code(const char **at) {
    uint32_t code = four_hex_digits(*at + 2);
    if (code == NOT_HEX) return UINT32_MAX;
    *at += 6;
    if (LIKELY(code - 0xD800 >= 0x800)) return code;
    uint32_t low = memcmp(*at, "\\u", 2) == 0 ? four_hex_digits(*at + 2) - 0xDC00 : NOT_HEX;
    if (code >= 0xDC00 || low >= 0x400) return UTF8_REPLACEMENT;
    *at += 6;
    return 0x10000 + ((code - 0xD800) << 10 | low);
}

Str scanner_unescape(Scanner *scanner, Str content) {
    static const char meanings[256] = {['"'] = '"',  ['\\'] = '\\', ['/'] = '/',  ['b'] = '\b',
                                       ['f'] = '\f', ['n'] = '\n',  ['r'] = '\r', ['t'] = '\t'};
    char *to = scanner->text_end;
    const char *at = content.ptr, *end = at + content.len;
    while (at < end) {
        if (*at != '\\') {
            if ((unsigned char)*at < ' ') break;
            *to++ = *at++;
        } else if (at[1] == 'u') {
            uint32_t code = take_code(&at);
            if (code == UINT32_MAX) break;
            to = utf8_encode(to, code);
        } else {
            if (!(*to++ = meanings[(unsigned char)at[1]])) break;
            at += 2;
        }
    }
    if (at == end) return str_between(scanner->text_end, to);
    scan_fail(scanner, at, *at == '\\' ? "not a valid escape" : "a control character in a string");
    return STR_NULL;
}
