/* Writes the day parameters into a statement's text, and puts the keys of maps in a form that
 * DuckDB reads quickly. Every line stays where it was. */
#include "base/quoted.h"
#include "sql/macros.h"
#include "sql/statement.h"
#include "sql/tokens.h"

#include "base/dict.h"
#include "sql/map_keys.h"

/* `map ->> 'key'`, `map -> 'key'` or `map['key']`. */
typedef struct {
    const char *map;
    Str key;  /* as it is written between single quotes */
    Str path; /* what is left of a path such as '$.key.a[0]' */
    bool is_subscript, gives_json;
    Str written; /* the key and the path together */
} MapLookup;

static const char *map_named(Token token) {
    for (size_t t = 0; token.kind == TOKEN_NAME && t < catalog_count(); t++) {
        const Schema *table = catalog_at(t);
        if (!catalog_declares(table)) continue;
        for (const Column *c = table->columns; c < table->columns + table->column_count; c++)
            if (c->type == TYPE_MAP && token_names(token, c->name)) return c->name;
    }
    return NULL;
}

/* Takes the first key off a JSON path. Anything else, such as $os, is a key already. */
static bool split_path(MapLookup *lookup) {
    if (str_equal(lookup->key, STR("$")) || str_starts_with(lookup->key, STR("$["))) return false;
    if (!str_starts_with(lookup->key, STR("$."))) return true;
    const char *start = lookup->key.ptr + 2, *end = lookup->key.ptr + lookup->key.len;
    const bool is_quoted = start < end && *start == '"';
    const char *at = start += is_quoted;
    while (at < end && !strchr(is_quoted ? "\"\\" : ".[*", *at)) at++;
    if (is_quoted ? at == end || *at != '"' : at == start) return false;
    lookup->key = str_between(start, at);
    lookup->path = str_between(at + is_quoted, end);
    return true;
}

/* If `token` starts a lookup, takes the rest of that off `rest`. */
static bool take_lookup(Token token, Str *rest, MapLookup *lookup) {
    Str ahead = *rest;
    const Token sign = token_next(&ahead), key = token_next(&ahead);
    *lookup = (MapLookup){NULL,     key.inner, STR_NULL, token_is(sign, "["), token_is(sign, "->"),
                          key.inner};
    if (!lookup->is_subscript && !lookup->gives_json && !token_is(sign, "->>")) return false;
    if (key.kind != TOKEN_STRING || *key.text.ptr != '\'') return false;
    if (lookup->is_subscript ? !token_is(token_next(&ahead), "]") : !split_path(lookup))
        return false;
    lookup->map = map_named(token);
    if (lookup->map) *rest = ahead;
    return lookup->map;
}

/* The fastest form that means the same as the text, but no faster than `form`. */
static KeyForm possible_form(Str rest, KeyForm form) {
    Dict others = {0}; /* names that are known not to be a map's */
    bool has_lookup = false;
    for (Token before = {0}, token; rest.len; before = token) {
        token = token_next(&rest);
        MapLookup lookup;
        if (take_lookup(token, &rest, &lookup)) {
            has_lookup = true;
        } else if (token.kind == TOKEN_NAME && dict_find(&others, token.inner) == DICT_NONE) {
            const bool is_map = map_named(token);
            /* As an alias, the name may be of JSON, whose subscript means something else. */
            if (is_map &&
                (token_is(before, "as") || token_is(before, ")") || token_is(before, "json")))
                form = KEYS_AS_WRITTEN;
            if ((is_map || token_is(token, "columns")) && form == KEYS_AS_COLUMNS)
                form = KEYS_AS_SUBSCRIPTS;
            if (!is_map) dict_add(&others, token.inner);
        }
    }
    dict_free(&others);
    return has_lookup ? form : KEYS_AS_WRITTEN;
}

static Str undouble_quotes(Arena *arena, Str written) {
    char *text = ARENA_NEW(arena, char, written.len + 1), *to = text;
    for (size_t i = 0; text && i < written.len; i += written.ptr[i] == '\'' ? 2 : 1)
        *to++ = written.ptr[i];
    return str_between(text, to);
}

void sql_list_map_keys(Str text, const char *map, Dict *keys) {
    Arena arena = {0};
    while (text.len) {
        const Token token = token_next(&text);
        MapLookup lookup;
        if (take_lookup(token, &text, &lookup) && strcmp(lookup.map, map) == 0)
            dict_add(keys, undouble_quotes(&arena, lookup.key));
    }
    arena_free(&arena);
}

/* The column is named as the lookup is written, so that it heads a result well. */
static void write_key_column(Sql *sql, const MapLookup *lookup) {
    const char *name =
        arena_printf(&sql->arena, lookup->is_subscript ? "%s['%.*s']" : "%s ->> '%.*s'",
                     lookup->map, STR_ARG(lookup->key));
    if (!name) return;
    bool is_known = false;
    for (size_t i = 0; i < sql->keys.count; i++)
        is_known |= strcmp(sql->keys.items[i].name, name) == 0;
    if (!is_known)
        LIST_PUSH(&sql->keys, name, lookup->map, undouble_quotes(&sql->arena, lookup->key));
    append_quoted(&sql->text, str_of(name), '"');
}

/* The macros that follow a path carry the lookup's own words, for rewrite_heading. */
static void write_lookup(Sql *sql, Str qualifiers, const MapLookup *lookup) {
    Buf *text = &sql->text;
    const bool needs_json = lookup->gives_json || lookup->path.len;
    if (needs_json) buf_printf(text, "%s(", lookup->gives_json ? JSON_AT : TEXT_AT);
    buf_append_str(text, qualifiers);
    if (sql->key_form == KEYS_AS_COLUMNS)
        write_key_column(sql, lookup);
    else
        buf_printf(text, "%s['%.*s']", lookup->map, STR_ARG(lookup->key));
    if (!needs_json) return;
    buf_printf(text, ", '$%.*s', '%s %s ''", STR_ARG(lookup->path), lookup->map,
               lookup->gives_json ? "->" : "->>");
    append_within_quotes(text, lookup->written, '\'');
    buf_printf(text, "''')");
}

/* Takes a call's brackets off `rest`, and gives the last token within them. */
static Token take_arguments(Str *rest) {
    Token last = token_next(rest);
    for (int depth = 1; rest->len;) {
        const Token token = token_next(rest);
        depth += token_is(token, "(") - token_is(token, ")");
        if (!depth) break;
        last = token;
    }
    return last;
}

const char *rewrite_heading(Sql *sql, Str name) {
    Buf heading = {0};
    const char *copied = name.ptr;
    for (Str rest = name; rest.len;) {
        const Token token = token_next(&rest);
        if (!token_is(token, JSON_AT) && !token_is(token, TEXT_AT)) continue;
        const Token words = take_arguments(&rest);
        if (words.kind != TOKEN_STRING) continue;
        buf_append_str(&heading, str_between(copied, token.text.ptr));
        buf_append_str(&heading, undouble_quotes(&sql->arena, words.inner));
        copied = rest.ptr;
    }
    buf_append_str(&heading, str_between(copied, name.ptr + name.len));
    const char *kept = arena_printf(&sql->arena, "%s", buf_text(&heading));
    buf_free(&heading);
    return kept;
}

static bool write_parameter(Sql *sql, Token token, Error *err) {
    const SqlRequest *request = &sql->request;
    for (size_t i = 0; i < request->parameter_count; i++) {
        if (!str_same_name(token.inner, str_of(request->parameters[i].name))) continue;
        buf_printf(&sql->text, " DATE '%s' ", day_text(request->parameters[i].day).text);
        return true;
    }
    Buf known = {0};
    for (size_t i = 0; i < request->parameter_count; i++)
        buf_printf(&known, "%s:%s", i ? ", " : "", request->parameters[i].name);
    error_set(err, ERROR_FAILED, NULL, "there is no parameter %.*s", STR_ARG(token.text));
    if (known.len) error_hint(err, "Use %s, or write the value itself.", buf_text(&known));
    buf_free(&known);
    return false;
}

/* In `list[1:n]`, `{'a':b}` and `total:sum(x)`, a colon follows a value or a name directly. */
static bool is_parameter(Token before, Token token) {
    if (token.kind != TOKEN_PARAMETER) return false;
    const bool ends_value = before.inner.ptr || token_is(before, ")") || token_is(before, "]");
    return !ends_value || before.text.ptr + before.text.len < token.text.ptr;
}

/* DuckDB knows a table by its bare name once it has found it, so LAYER.TABLE.COLUMN loses LAYER. */
static bool starts_full_column_name(Token token, Str rest, Buf *name) {
    if (!token_starts_table(token, rest, name) || !catalog_get(buf_str(name))) return false;
    token_next(&rest);
    token_next(&rest);
    return token_is(token_next(&rest), ".");
}

static inline size_t line_count(Str text) { return lines_before(text, text.ptr + text.len); }

bool rewrite_text(Sql *sql, const char **at, Error *err) {
    bool ok = false;
    Buf name = {0};
    Str rest = buf_str(&sql->reviewed);
    const char *copied = rest.ptr;  /* the text up to here has been rewritten */
    const char *qualified = copied; /* where the current name's first qualifier is */
    sql->key_form = sql->request.given ? KEYS_AS_WRITTEN : possible_form(rest, sql->key_form);
    sql->text.len = sql->keys.count = 0;
    for (Token before = {0}, token; rest.len; before = token) {
        token = token_next(&rest);
        *at = token.text.ptr;
        if (!token_is(before, ".") && !token_is(token, ".")) qualified = token.text.ptr;
        if (qualified < copied) qualified = copied;
        MapLookup lookup;
        if (is_parameter(before, token)) {
            buf_append_str(&sql->text, str_between(copied, token.text.ptr));
            TRY(write_parameter(sql, token, err));
        } else if (starts_full_column_name(token, rest, &name)) {
            buf_append_str(&sql->text, str_between(copied, token.text.ptr));
            token_next(&rest);
        } else if (sql->key_form != KEYS_AS_WRITTEN && take_lookup(token, &rest, &lookup)) {
            buf_append_str(&sql->text, str_between(copied, qualified));
            write_lookup(sql, str_between(qualified, token.text.ptr), &lookup);
        } else {
            continue;
        }
        text_keep_lines(&sql->text, str_between(token.text.ptr, rest.ptr));
        copied = rest.ptr;
    }
    buf_append_str(&sql->text, str_between(copied, rest.ptr));
    sql->rewritten = arena_copy(&sql->arena, buf_str(&sql->text));
    ok = memory_check(err);
    ASSERT(!ok || line_count(buf_str(&sql->text)) >= line_count(buf_str(&sql->reviewed)));
done:
    buf_free(&name);
    return ok;
}
