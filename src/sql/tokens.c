#include "sql/tokens.h"

#include "base/caseless.h"
#include "catalog/catalog.h"

#include <ctype.h>

static bool is_name_byte(char c) {
    return isalnum((unsigned char)c) || c == '_' || c == '$' || (unsigned char)c >= 0x80;
}

static const char *after(const char *at, const char *end, Str mark) {
    const char *found = memmem(at, (size_t)(end - at), mark.ptr, mark.len);
    return found ? found + mark.len : end;
}

/* Comments nest. */
static const char *pass_comment(const char *at, const char *end) {
    for (size_t depth = 0; at + 1 < end;) {
        const bool opens = at[0] == '/' && at[1] == '*', closes = at[0] == '*' && at[1] == '/';
        at += opens || closes ? 2 : 1;
        depth += opens;
        if (closes && !--depth) return at;
    }
    return end;
}

static const char *pass_blanks(const char *at, const char *end) {
    while (at < end) {
        const Str rest = str_between(at, end);
        if (is_space(*at))
            at++;
        else if (str_starts_with(rest, STR("--")))
            at = after(at, end, STR("\n"));
        else if (str_starts_with(rest, STR("/*")))
            at = pass_comment(at, end);
        else
            break;
    }
    return at;
}

/* Where the closing quote is, or `end`. A doubled one stands for itself. */
static const char *closing_quote(const char *at, const char *end, bool has_escapes) {
    const char quote = *at;
    for (at++; at < end; at++) {
        const bool has_next = at + 1 < end;
        if (has_next && ((*at == quote && at[1] == quote) || (has_escapes && *at == '\\')))
            at++;
        else if (*at == quote)
            return at;
    }
    return end;
}

/* The $$ or $tag$ at the start of `text`, or NULL. */
static Str dollar_quote(Str text) {
    if (*text.ptr != '$' || (text.len > 1 && is_digit(text.ptr[1]))) return STR_NULL;
    for (size_t i = 1; i < text.len && is_name_byte(text.ptr[i]); i++)
        if (text.ptr[i] == '$') return (Str){text.ptr, i + 1};
    return STR_NULL;
}

static size_t operator_length(Str text) {
    static const char *const long_ones[] = {"->>", "->", "||", "::", ":="};
    for (size_t i = 0; i < COUNT_OF(long_ones); i++)
        if (str_starts_with(text, str_of(long_ones[i]))) return strlen(long_ones[i]);
    return 1;
}

Token token_next(Str *rest) {
    const char *end = rest->ptr + rest->len, *start = pass_blanks(rest->ptr, end), *at = start;
    const Str left = str_between(at, end);
    const bool has_escapes = str_starts_with(left, STR("e'")) || str_starts_with(left, STR("E'"));
    const bool is_parameter = left.len > 1 && *at == ':' && is_name_byte(at[1]) && !is_digit(at[1]);
    Token token = {TOKEN_OTHER, STR_NULL, STR_NULL};
    if (at == end) {
        token.kind = TOKEN_END;
    } else if (has_escapes || (*at && strchr("'\"`", *at))) {
        at += has_escapes;
        token.kind = *at == '\'' ? TOKEN_STRING : TOKEN_NAME;
        token.inner = str_between(at + 1, closing_quote(at, end, has_escapes));
        at = token.inner.ptr + token.inner.len;
        at += at < end;
    } else if (dollar_quote(left).ptr) {
        const Str quote = dollar_quote(left);
        const char *closing = memmem(at + quote.len, left.len - quote.len, quote.ptr, quote.len);
        token.kind = TOKEN_STRING;
        token.inner = str_between(at + quote.len, closing ? closing : end);
        at = closing ? closing + quote.len : end;
    } else if (is_name_byte(*at) || is_parameter) {
        token.kind = is_parameter ? TOKEN_PARAMETER : is_digit(*at) ? TOKEN_OTHER : TOKEN_NAME;
        for (at++; at < end && is_name_byte(*at);) at++;
        token.inner = str_between(start + is_parameter, at);
    } else {
        at += operator_length(left);
    }
    token.text = str_between(start, at);
    *rest = str_between(at, end);
    return token;
}

bool token_is(Token token, const char *text) { return caseless_equal(token.text, str_of(text)); }

bool token_take(Str *rest, const char *text) {
    Str after = *rest;
    if (!token_is(token_next(&after), text)) return false;
    *rest = after;
    return true;
}

bool token_names(Token token, const char *name) {
    return token.kind == TOKEN_NAME && caseless_equal(token.inner, str_of(name));
}

bool token_starts_table(Token token, Str rest, Buf *name) {
    if (token.kind != TOKEN_NAME || token.inner.len != 3 ||
        catalog_layer(token.inner) == NO_LAYER || !token_is(token_next(&rest), "."))
        return false;
    const Token table = token_next(&rest);
    name->len = 0;
    buf_printf(name, "%.*s.%.*s", STR_ARG(token.inner), STR_ARG(table.inner));
    for (size_t i = 0; i < name->len; i++)
        name->data[i] = (char)tolower((unsigned char)name->data[i]);
    return table.kind == TOKEN_NAME;
}

const char *text_find_name(Str text, const char *name) {
    for (Token token = token_next(&text); token.kind != TOKEN_END; token = token_next(&text))
        if (token_names(token, name)) return token.text.ptr;
    return NULL;
}

bool statement_next(Str *rest, Str *statement) {
    Token token;
    do token = token_next(rest);
    while (token_is(token, ";"));
    *statement = (Str){token.text.ptr, 0};
    for (; token.kind != TOKEN_END && !token_is(token, ";"); token = token_next(rest))
        *statement = str_between(statement->ptr, token.text.ptr + token.text.len);
    return statement->len;
}

size_t lines_before(Str text, const char *at) {
    size_t lines = 0;
    for (size_t i = 0; i < text.len && text.ptr + i < at; i++) lines += text.ptr[i] == '\n';
    return lines;
}

void text_keep_lines(Buf *text, Str dropped) {
    for (size_t i = lines_before(dropped, dropped.ptr + dropped.len); i; i--)
        buf_append_char(text, '\n');
}
