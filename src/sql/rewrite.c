#include "sql/session.h"
#include "sql/tokens.h"

#include <ctype.h>
#include <strings.h>

static void name_table(Sql *sql, const Schema *table) {
    for (size_t i = 0; i < BUF_COUNT(&sql->named, const Schema *); i++)
        if (BUF_ITEMS(&sql->named, const Schema *)[i] == table) return;
    if (table) BUF_PUSH(&sql->named, const Schema *, table);
}

void rewrite_find_tables(Sql *sql) {
    Buf name = {0};
    Token before = {0};
    for (Str rest = sql->request.text; rest.len;) {
        const Token token = token_next(&rest);
        sql->mentions_groups |= token_is(token, "group") || token_is(token, "partition");
        sql->mentions_order |= token_is(token, "order") || token_is(token, "over");
        sql->mentions_collation |= token_is(token, "collate");
        if (token_starts_table(token, rest, &name)) {
            name_table(sql, catalog_get(buf_str(&name)));
        } else if (!sql->request.is_job && token.kind == TOKEN_NAME &&
                   (token_is(before, "from") || token_is(before, "join") || token_is(before, ",") ||
                    token_is(before, "("))) {
            name.len = 0;
            buf_append_str(&name, token.inner);
            if (name.len < sizeof((Entry){0}).table && !memchr(token.inner.ptr, '.', name.len))
                name_table(sql, catalog_find(buf_text(&name), &(Error){0}));
        }
        before = token;
    }
    buf_free(&name);
}

/* The key that a JSON path names, if it is no more than that; else NULL. */
static Str plain_key(Str path) {
    if (str_starts_with(path, STR("$."))) path = (Str){path.ptr + 2, path.len - 2};
    for (size_t i = 0; i < path.len; i++) {
        const unsigned char c = (unsigned char)path.ptr[i];
        if (!isalpha(c) && c != '_' && c < 0x80 && !(i && (isdigit(c) || c == '-')))
            return STR_NULL;
    }
    return path.len ? path : STR_NULL;
}

/* Whether `token` starts `column ->> 'key'`, which is then taken off `rest`. An operator that
 * binds as tightly, on either side, would have the column or the key for itself. */
static bool take_lookup(Token before, Token token, Str *rest, MapLookup *lookup) {
    static const char *const tight[] = {"||", "->", "->>", "~", "-", "+"};
    Str ahead = *rest;
    if (token.kind != TOKEN_NAME || !token_is(token_next(&ahead), "->>")) return false;
    for (size_t i = 0; i < COUNT_OF(tight); i++)
        if (token_is(before, tight[i])) return false;
    const Token path = token_next(&ahead);
    Str beyond = ahead;
    if (path.kind != TOKEN_STRING || token_is(token_next(&beyond), "collate")) return false;
    *lookup = (MapLookup){NULL, token.inner, plain_key(path.inner)};
    if (lookup->key.ptr) *rest = ahead;
    return lookup->key.ptr;
}

/* The number of the lookup that is the same, or the count of them. */
static size_t find_lookup(const Sql *sql, const MapLookup *wanted) {
    const MapLookup *known = BUF_ITEMS(&sql->lookups, MapLookup);
    size_t i = 0;
    while (i < BUF_COUNT(&sql->lookups, MapLookup) &&
           !(str_equal(known[i].key, wanted->key) && str_equal(known[i].column, wanted->column)))
        i++;
    return i;
}

/* The token before a name's qualifiers, as in `|| layer.table.column`. */
static Token next_before(Token before, Token token, Str rest) {
    return token_is(token, ".") || token_is(token_next(&rest), ".") ? before : token;
}

static bool name_is_taken(const Sql *sql, const char *name) {
    for (size_t i = 0; i < BUF_COUNT(&sql->lookups, MapLookup); i++)
        if (strcasecmp(BUF_ITEMS(&sql->lookups, MapLookup)[i].name, name) == 0) return true;
    return false;
}

void rewrite_find_lookups(Sql *sql) {
    enum { MOST_LOOKUPS = 200 };
    Token before = {0};
    for (Str rest = sql->request.text;
         rest.len && BUF_COUNT(&sql->lookups, MapLookup) < MOST_LOOKUPS;) {
        const Token token = token_next(&rest);
        MapLookup lookup;
        if (take_lookup(before, token, &rest, &lookup) &&
            find_lookup(sql, &lookup) == BUF_COUNT(&sql->lookups, MapLookup)) {
            /* Keys that differ only in case would be one column to SQLite. */
            lookup.name = arena_printf(&sql->arena, "%.*s ->> '%.*s'", STR_ARG(lookup.column),
                                       STR_ARG(lookup.key));
            if (lookup.name && !name_is_taken(sql, lookup.name))
                buf_append(&sql->lookups, &lookup, sizeof lookup);
        }
        before = next_before(before, token, rest);
    }
}

static bool write_parameter(Sql *sql, Token token, Error *err) {
    const SqlRequest *request = &sql->request;
    Buf known = {0};
    for (size_t i = 0; i < request->parameter_count; i++) {
        buf_printf(&known, "%s:%s", i ? ", " : "", request->parameters[i].name);
        if (!str_same_name(token.inner, str_of(request->parameters[i].name))) continue;
        buf_printf(&sql->text, " '%s' ", day_text(request->parameters[i].day).text);
        return buf_free(&known), true;
    }
    error_set(err, ERROR_FAILED, NULL, "there is no parameter %.*s", STR_ARG(token.text));
    error_hint(err, "Use %s, or write the value itself.", buf_text(&known));
    buf_free(&known);
    return false;
}

bool rewrite_text(Sql *sql, bool with_lookups, Error *err) {
    const char *copied = sql->request.text.ptr;
    Token before = {0};
    sql->text.len = 0;
    for (Str rest = sql->request.text; rest.len;) {
        const Token token = token_next(&rest);
        MapLookup lookup;
        buf_append_str(&sql->text, str_between(copied, token.text.ptr));
        copied = token.text.ptr;
        if (token.kind == TOKEN_PARAMETER) {
            if (!write_parameter(sql, token, err)) return false;
            copied = rest.ptr;
        } else if (with_lookups && take_lookup(before, token, &rest, &lookup) &&
                   find_lookup(sql, &lookup) < BUF_COUNT(&sql->lookups, MapLookup)) {
            buf_printf(&sql->text, "\"%s\"",
                       BUF_ITEMS(&sql->lookups, MapLookup)[find_lookup(sql, &lookup)].name);
            for (; copied < rest.ptr; copied++)
                if (*copied == '\n') buf_append_char(&sql->text, '\n');
        }
        before = next_before(before, token, rest);
    }
    buf_append_str(&sql->text, str_between(copied, sql->request.text.ptr + sql->request.text.len));
    return memory_check(err);
}
