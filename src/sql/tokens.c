#include "sql/tokens.h"

#include "catalog/catalog.h"

#include <ctype.h>
#include <strings.h>

static bool is_name_byte(char c) {
    return isalnum((unsigned char)c) || c == '_' || c == '$' || (unsigned char)c >= 0x80;
}

static const char *after(const char *at, const char *end, Str mark) {
    const char *found = memmem(at, (size_t)(end - at), mark.ptr, mark.len);
    return found ? found + mark.len : end;
}

static const char *pass_blanks(const char *at, const char *end) {
    while (at < end) {
        const Str rest = str_between(at, end);
        if (is_space(*at))
            at++;
        else if (str_starts_with(rest, STR("--")))
            at = after(at, end, STR("\n"));
        else if (str_starts_with(rest, STR("/*")))
            at = after(at + 2, end, STR("*/"));
        else
            break;
    }
    return at;
}

/* Where the closing quote is, or `end`. A doubled one stands for itself. */
static const char *closing_quote(const char *at, const char *end) {
    const char quote = (char)(*at == '[' ? ']' : *at);
    for (at++; at < end; at++)
        if (*at == quote && (quote == ']' || at + 1 == end || *++at != quote))
            return *at == quote ? at : at - 1;
    return end;
}

Token token_next(Str *rest) {
    const char *end = rest->ptr + rest->len, *start = pass_blanks(rest->ptr, end), *at = start;
    Token token = {TOKEN_OTHER, STR_NULL, STR_NULL};
    if (at == end) {
        token.kind = TOKEN_END;
    } else if (*at && strchr("'\"`[", *at)) {
        token.kind = *at == '\'' ? TOKEN_STRING : TOKEN_NAME;
        token.inner = str_between(at + 1, closing_quote(at, end));
        at = token.inner.ptr + token.inner.len;
        at += at < end;
    } else if (is_name_byte(*at) || *at == ':') {
        token.kind = *at == ':' ? TOKEN_PARAMETER : is_digit(*at) ? TOKEN_OTHER : TOKEN_NAME;
        for (at++; at < end && is_name_byte(*at);) at++;
        token.inner = str_between(start + (*start == ':'), at);
    } else {
        const Str left = str_between(at, end);
        at += str_starts_with(left, STR("->>"))                                      ? 3
              : str_starts_with(left, STR("->")) || str_starts_with(left, STR("||")) ? 2
                                                                                     : 1;
    }
    token.text = str_between(start, at);
    *rest = str_between(at, end);
    return token;
}

bool token_is(Token token, const char *text) {
    return token.text.len == strlen(text) && strncasecmp(token.text.ptr, text, token.text.len) == 0;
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
