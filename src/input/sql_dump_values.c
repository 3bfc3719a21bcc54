#include "input/sql_dump_values.h"

#include "base/number.h"
#include "base/padded.h"

#include <stdlib.h>

static bool append_hex(Buf *out, const char *digits) {
    size_t len = strlen(digits);
    if (strspn(digits, "0123456789abcdefABCDEF") != len) return false;
    for (size_t end = 2 - len % 2; end <= len; end += 2) {
        const char pair[] = {(char)(end > 1 ? digits[end - 2] : '0'), digits[end - 1], '\0'};
        buf_append_char(out, (char)strtoul(pair, NULL, 16));
    }
    return true;
}

static bool append_bits(Buf *out, const char *digits) {
    size_t len = strspn(digits, "01");
    if (digits[len] || len > 64) return false;
    buf_printf(out, "%llu", strtoull(digits, NULL, 2));
    return true;
}

static bool append_number(Buf *out, SqlLexer *lexer) {
    const char *word = buf_text(&lexer->text);
    if (strncmp(word, "0b", 2) == 0) return append_bits(out, word + 2);
    buf_append_str(out, buf_str(&lexer->text));
    return parse_decimal(buf_str(&lexer->text), &(Decimal){0});
}

/* Of the bytes from `start` on. */
static void respell(Buf *out, size_t start, SourceType type) {
    if (!type.spelling || !buf_reserve(out, RESPELLING_ROOM)) return;
    char *text = out->data + start;
    out->len = start + source_respell(type, (Str){text, out->len - start}, text).len;
}

static bool at_bytes(SqlLexer *lexer) {
    return lexer->token == SQL_STRING || at_word(lexer, "X") ||
           (lexer->token == SQL_WORD && str_starts_with(buf_str(&lexer->text), STR("0x")));
}

static bool append_bytes(Buf *out, SqlLexer *lexer) {
    if (pass_word(lexer, "X"))
        return lexer->token == SQL_STRING && append_hex(out, buf_text(&lexer->text));
    if (lexer->token == SQL_WORD) return append_hex(out, buf_text(&lexer->text) + 2);
    buf_append_str(out, buf_str(&lexer->text));
    return true;
}

bool sql_append_literal(Buf *out, SourceType type, SqlLexer *lexer) {
    if (pass_symbol(lexer, '-')) buf_append_char(out, '-');
    bool names_encoding = lexer->token == SQL_WORD && *buf_text(&lexer->text) == '_';
    pass_if(lexer, names_encoding || at_word(lexer, "N") || at_symbol(lexer, '+'));
    if (at_bytes(lexer)) {
        const size_t start = out->len;
        if (!append_bytes(out, lexer)) return false;
        respell(out, start, type);
        return true;
    }
    if (pass_word(lexer, "B"))
        return lexer->token == SQL_STRING && append_bits(out, buf_text(&lexer->text));
    if (at_word(lexer, "TRUE,FALSE")) return append_bits(out, at_word(lexer, "TRUE") ? "1" : "0");
    return lexer->token == SQL_WORD && append_number(out, lexer);
}

/* Wider rows take the general way. */
enum { MOST_VALUES = 256 };

static inline const char *pass_digits(const char *at) {
    for (;; at += 8) {
        const uint64_t word = word_at(at) ^ 0x3030303030303030;
        const uint64_t others =
            (((word & 0x7F7F7F7F7F7F7F7F) + 0x7676767676767676) | word) & 0x8080808080808080;
        if (others) return at + __builtin_ctzll(others) / 8;
    }
}

/* The end of the value, or NULL. */
static inline const char *take_value(const char *at, const char *end, Str *value) {
    if (*at == '\'') {
        const char *stop = find_padded(at + 1, end, '\'', '\\', '\n', '\n');
        *value = str_between(at + 1, stop);
        return *stop == '\'' && stop < end ? stop + 1 : NULL;
    }
    const char *digits = at + (*at == '-'), *stop = pass_digits(digits);
    if (stop > digits) {
        if (*stop == '.') stop = pass_digits(stop + 1);
        *value = str_between(at, stop);
        return stop;
    }
    *value = STR_NULL;
    return (uint32_t)(word_at(at) | 0x20202020) == (uint32_t)word_at("null    ") ? at + 4 : NULL;
}

bool sql_plain_row(SqlLexer *lexer, Buf *values, uint64_t *line) {
    TextFile *file = lexer->file;
    values->len = 0;
    Str *const first = (Str *)(void *)buf_reserve(values, MOST_VALUES * sizeof(Str)),
               *value = first;
    if (!first || lexer->delimiter[0] != ';' || lexer->delimiter[1]) return false;
    const char *at = text_file_ahead(file).ptr, *const end = at + text_file_ahead(file).len;
    file->window.data[file->window.len] = '\0'; /* which ends every run below */

    uint64_t lines = 0;
    for (; is_space(*at); at++) lines += *at == '\n';
    if (*at != '(') return false;
    do {
        at += 1 + (at[1] == ' ');
        if (value == first + MOST_VALUES) return false;
        at = take_value(at, end, value++);
        if (!at) return false;
    } while (*at == ',');
    if (*at != ')' || (at[1] != ',' && at[1] != ';')) return false;

    values->len = (size_t)(value - first) * sizeof *value;
    *line = lexer->line += lines;
    lexer->token = at[1] == ',' ? SQL_SYMBOL : SQL_DELIMITER;
    lexer->text.len = 0;
    file->at = (size_t)(at + 2 - file->window.data);
    return true;
}
