#include "input/sql_dump_plain.h"

#include "base/padded.h"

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
        if (value == first + MOST_VALUES || !(at = take_value(at, end, value++))) return false;
    } while (*at == ',');
    if (*at != ')' || (at[1] != ',' && at[1] != ';')) return false;

    values->len = (size_t)(value - first) * sizeof *value;
    *line = lexer->line += lines;
    lexer->token = at[1] == ',' ? SQL_SYMBOL : SQL_DELIMITER;
    lexer->text.len = 0;
    file->at = (size_t)(at + 2 - file->window.data);
    return true;
}
