#include "cli/shell_names.h"

#include "base/caseless.h"
#include "base/dict.h"
#include "rows/selection.h"
#include "sql/tokens.h"

#include <ctype.h>
#include <stdlib.h>

#define TEMPORARY "FROM duckdb_columns() WHERE database_name = 'temp' AND NOT internal"
#define TEMPORARY_TABLES "SELECT DISTINCT table_name " TEMPORARY " ORDER BY 1"
#define TEMPORARY_COLUMNS "SELECT unnest([table_name, column_name]) " TEMPORARY
#define FUNCTIONS                                                                                  \
    "SELECT DISTINCT function_name FROM duckdb_functions() "                                       \
    "WHERE function_type IN ('scalar', 'aggregate', 'macro', 'window') "                           \
    "AND regexp_matches(function_name, '^[a-z]') AND function_name NOT LIKE 'icu\\_%' ESCAPE '\\'"
#define KEYWORDS "SELECT keyword_name FROM duckdb_keywords()"

typedef struct {
    ScriptRunner *runner;
    Str statement;
    Str qualifier; /* an alias and its dot, which stay in front of a column */
    Str typed;     /* the rest of the word */
    Dict found;
} CompletionSearch;

static void offer(CompletionSearch *search, Str name) {
    if (!caseless_starts_with(name, search->typed)) return;
    Buf word = {0};
    buf_append_str(&word, search->qualifier);
    buf_append_str(&word, name);
    dict_add(&search->found, buf_str(&word));
    buf_free(&word);
}

static Str short_name(const Schema *table) { return str_of(strchr(table->name, '.') + 1); }

static bool is_named(Str statement, Str table) {
    for (Token token; (token = token_next(&statement)).kind != TOKEN_END;)
        if (token.kind == TOKEN_NAME && token.inner.len == table.len &&
            caseless_starts_with(token.inner, table))
            return true;
    return false;
}

/* Completion is only a help, so a list that cannot be had is empty. */
static Buf list(CompletionSearch *search, const char *select) {
    Buf texts = {0};
    if (!script_list(search->runner, select, &texts, &(Error){0})) texts.len = 0;
    return texts;
}

/* SQL's own words follow the case of what was typed. */
static void offer_listed(CompletionSearch *search, const char *select, bool follows_case) {
    Buf names = list(search, select);
    const bool in_capitals = follows_case && isupper((unsigned char)*search->typed.ptr);
    for (const char *at = names.data; at < names.data + names.len;) {
        const Str name = unpack(&at);
        char *letters = names.data + (name.ptr - names.data);
        for (size_t i = 0; in_capitals && i < name.len; i++)
            letters[i] = (char)toupper((unsigned char)letters[i]);
        offer(search, name);
    }
    buf_free(&names);
}

static void offer_tables(CompletionSearch *search) {
    for (size_t i = 0; i < catalog_count(); i++) offer(search, str_of(catalog_at(i)->name));
    offer_listed(search, TEMPORARY_TABLES, false);
    if (search->found.count) return;
    for (size_t i = 0; i < catalog_count(); i++)
        if (caseless_starts_with(short_name(catalog_at(i)), search->typed))
            dict_add(&search->found, str_of(catalog_at(i)->name));
}

static void offer_columns_of(CompletionSearch *search, const Schema *table,
                             bool with_further_ones) {
    const Warehouse *warehouse = search->runner->warehouse;
    Selection selection;
    Error ignored = {0};
    const bool ok = with_further_ones
                        ? selection_make(&selection, warehouse, table, DAY_NONE, LAST_DAY, &ignored)
                        : selection_outline(&selection, warehouse, table, &ignored);
    for (size_t c = 0; ok && c < BUF_COUNT(&selection.columns, Column); c++)
        offer(search, str_of(BUF_ITEMS(&selection.columns, Column)[c].name));
    selection_free(&selection);
}

/* Of the tables that the statement names; or of all, while it names none. */
static void offer_columns(CompletionSearch *search) {
    bool names_a_table = false;
    Buf pairs = list(search, TEMPORARY_COLUMNS);
    for (const char *at = pairs.data; at < pairs.data + pairs.len;) {
        const Str table = unpack(&at);
        const Str column = unpack(&at);
        if (!is_named(search->statement, table)) continue;
        names_a_table = true;
        offer(search, column);
    }
    buf_free(&pairs);
    for (size_t i = 0; i < catalog_count(); i++) {
        if (!is_named(search->statement, short_name(catalog_at(i)))) continue;
        names_a_table = true;
        offer_columns_of(search, catalog_at(i), true);
    }
    for (size_t i = 0; !names_a_table && i < catalog_count(); i++)
        offer_columns_of(search, catalog_at(i), false);
}

static bool wants_a_table(Str before) {
    Token last = {0};
    for (Token token; (token = token_next(&before)).kind != TOKEN_END;) last = token;
    return token_is(last, "FROM") || token_is(last, "JOIN") || token_is(last, "DESCRIBE") ||
           token_is(last, "SUMMARIZE");
}

static void search_names(CompletionSearch *search, Str word) {
    const char *dot = memrchr(word.ptr, '.', word.len);
    const bool has_layer = dot && catalog_layer(str_between(word.ptr, dot)) != NO_LAYER;
    if (has_layer || wants_a_table(str_between(search->statement.ptr, word.ptr))) {
        offer_tables(search);
        return;
    }
    if (dot) {
        search->qualifier = str_between(word.ptr, dot + 1);
        search->typed = str_between(dot + 1, word.ptr + word.len);
    }
    /* No column is in capitals, so such a word is first taken for one of SQL's own. */
    const bool is_plain = !dot && word.len;
    if (is_plain && isupper((unsigned char)*word.ptr)) offer_listed(search, KEYWORDS, true);
    if (search->found.count) return;
    offer_columns(search);
    if (is_plain) offer_listed(search, FUNCTIONS, true);
    if (is_plain && !search->found.count) offer_listed(search, KEYWORDS, true);
    if (is_plain && !search->found.count) offer_tables(search);
}

static int compare_words(const void *a, const void *b) {
    return str_compare(*(const Str *)a, *(const Str *)b);
}

bool shell_temporary_tables(ScriptRunner *runner, Buf *names, Error *err) {
    return script_list(runner, TEMPORARY_TABLES, names, err);
}

void shell_names_complete(ScriptRunner *runner, Str statement, Str word, Buf *words) {
    CompletionSearch search = {runner, statement, .typed = word};
    search_names(&search, word);
    Buf sorted = {0};
    Str *items = buf_resize(&sorted, search.found.count, sizeof *items);
    for (uint32_t i = 0; items && i < search.found.count; i++)
        items[i] = dict_get(&search.found, i);
    if (items) qsort(items, search.found.count, sizeof *items, compare_words);
    for (uint32_t i = 0; items && i < search.found.count; i++) pack(words, items[i]);
    buf_free(&sorted);
    dict_free(&search.found);
}
