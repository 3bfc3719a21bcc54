/* The checks work on DuckDB's own parse tree, which json_serialize_sql gives as JSON. */
#include "sql/review.h"

#include "base/quoted.h"
#include "catalog/snapshots.h"
#include "sql/macros.h"
#include "sql/probes.h"
#include "sql/snapshot_reads.h"
#include "sql/statement.h"
#include "sql/table.h"
#include "sql/tokens.h"

#include <strings.h>

typedef struct {
    Sql *sql;
    Str text;
    Str query;    /* the part of the statement's text that is a query */
    cJSON *tree;  /* NULL if DuckDB gives none, as for a PIVOT that finds its own columns */
    cJSON *views; /* the trees of temporary views, by name; NULL until one is needed */
} Review;

/* Gives the first value of the result, which must be text; or else DuckDB's error. */
static void run(Sql *sql, const char *text, Buf *answer) {
    DuckResult result = {0};
    session_enter(sql);
    const bool ok = duck.query(sql->connection, text, &result) == 0;
    DuckChunk *chunk = ok ? duck.fetch_chunk(result) : NULL;
    DuckVector *column = chunk ? duck.data_chunk_get_vector(chunk, 0) : NULL;
    if (column && duck_is_valid(duck.vector_get_validity(column), 0))
        buf_append_str(answer, duck_string(duck.vector_get_data(column)));
    if (!ok) buf_append_str(answer, str_of(duck.result_error(&result)));
    duck.destroy_data_chunk(&chunk);
    duck.destroy_result(&result);
    session_leave();
}

/* Runs `before 'text' after`. */
static void ask(Sql *sql, const char *before, Str text, const char *after, Buf *answer) {
    Buf question = {0};
    buf_append_str(&question, str_of(before));
    append_quoted(&question, text, '\'');
    buf_append_str(&question, str_of(after));
    run(sql, buf_text(&question), answer);
    buf_free(&question);
}

static const cJSON *query_of(const cJSON *tree) {
    return document_get(cJSON_GetArrayItem(document_get(tree, "statements"), 0), "node");
}

static cJSON *parse(Sql *sql, Str query) {
    Buf json = {0};
    ask(sql, "SELECT json_serialize_sql(", query,
        ", skip_null := true, skip_empty := true, skip_default := true)", &json);
    cJSON *tree = cJSON_Parse(buf_text(&json));
    buf_free(&json);
    if (query_of(tree)) return tree;
    cJSON_Delete(tree);
    return NULL;
}

/* What follows EXPLAIN or CREATE ... AS, if the statement starts so. */
static Str query_in(Str statement) {
    Str rest = statement;
    const Token first = token_next(&rest);
    if (token_is(first, "create")) {
        while (rest.len && !token_is(token_next(&rest), "as")) continue;
        return rest;
    }
    if (!token_is(first, "explain")) return statement;
    Str after = rest;
    const Token second = token_next(&after);
    return token_is(second, "analyze") || token_is(second, "analyse") ? after : rest;
}

static const cJSON *find_view(Review *review, const char *name) {
    if (!review->views) {
        Buf json = {0};
        ask(review->sql,
            "SELECT json_group_object(view_name, sql) FROM duckdb_views() WHERE database_name = ",
            STR("temp"), "", &json);
        cJSON *definitions = cJSON_Parse(buf_text(&json)), *definition;
        review->views = cJSON_CreateObject();
        cJSON_ArrayForEach (definition, definitions) {
            cJSON *tree = parse(review->sql, query_in(str_of(definition->valuestring)));
            if (tree) document_put(review->views, definition->string, tree);
        }
        cJSON_Delete(definitions);
        buf_free(&json);
    }
    return query_of(cJSON_GetObjectItem(review->views, name));
}

static bool has_several_days(const SqlTable *table) {
    size_t days = 0;
    for (size_t i = 0; i < BUF_COUNT(&table->entries, Entry); i++)
        days += !(BUF_ITEMS(&table->entries, Entry)[i].marks & MARK_EXPIRED);
    return days > 1;
}

static bool is_named(const Schema *table, const char *layer, const char *name) {
    const char *dot = strchr(table->name, '.');
    const bool same_layer = strncasecmp(table->name, layer, strlen(layer)) == 0;
    return dot && same_layer && strcasecmp(dot + 1, name) == 0;
}

static NamedRelation find_relation(void *context, const char *layer, const char *name) {
    Review *review = context;
    const Sql *sql = review->sql;
    const bool may_be_view = !sql->request.is_job && catalog_layer(str_of(layer)) == NO_LAYER;
    const cJSON *view = may_be_view ? find_view(review, name) : NULL;
    for (size_t i = 0; !view && i < sql->tables.count; i++) {
        const SqlTable *table = sql->tables.items[i];
        if (is_named(table->schema, layer, name))
            return (NamedRelation){table->schema, has_several_days(table), NULL};
    }
    return (NamedRelation){.view = view};
}

static const Schema *any_snapshot_of_several_days(const Sql *sql) {
    for (size_t i = 0; i < sql->tables.count; i++) {
        const SqlTable *table = sql->tables.items[i];
        if (table->schema->snapshot && has_several_days(table)) return table->schema;
    }
    return NULL;
}

static bool check_snapshots(Review *review, Error *err) {
    const Sql *sql = review->sql;
    const Str text = review->text;
    /* A view is judged where it is used. */
    if (token_is(token_next(&(Str){text.ptr, text.len}), "create")) return true;
    const Schema *table = any_snapshot_of_several_days(sql);
    if (table && review->tree)
        table = snapshot_read_without_dt(query_of(review->tree), find_relation, review);
    if (!table || (!review->tree && text_find_name(text, "dt"))) return true;
    error_set(err, ERROR_FAILED, NULL,
              "each day of %s holds the whole state, so without its dt a row would count once for "
              "each day",
              table->name);
    error_hint(err,
               "Read %s" LATEST_SUFFIX " for the latest state, or choose a day with WHERE dt = %s.",
               table->name, sql->request.is_job ? ":dt" : "'YYYY-MM-DD'");
    return failure_locate(sql, text, text_find_name(text, strchr(table->name, '.') + 1), err);
}

/* This changes the tree. */
static bool check_types(const Review *review, Error *err) {
    Sql *sql = review->sql;
    if (!probes_add(review->tree)) return true;
    Buf json = {0}, probes = {0}, answer = {0};
    document_format(review->tree, &json);
    ask(sql, "SELECT 'DESCRIBE ' || json_deserialize_sql(", buf_str(&json), ")", &probes);
    bool ok = macros_create(sql, buf_str(&probes), err);
    if (ok) run(sql, buf_text(&probes), &answer);
    const char *at = probes_explain(buf_text(&answer), review->query, err);
    if (at) ok = failure_locate(sql, review->text, at, err);
    buf_free(&json);
    buf_free(&probes);
    buf_free(&answer);
    return ok;
}

/* With no tree of the whole, each part in parentheses that is a query is checked by itself. */
static bool check_subqueries(const Review *whole, Error *err) {
    bool ok = true;
    const char *start = NULL;
    int depth = 0;
    for (Str rest = whole->query; ok && rest.len;) {
        const Token token = token_next(&rest);
        if (token_is(token, "(") && depth++ == 0) start = rest.ptr;
        if (!token_is(token, ")") || --depth != 0) continue;
        Review part = {whole->sql, whole->text, .query = str_between(start, token.text.ptr)};
        part.tree = parse(part.sql, part.query);
        ok = part.tree ? check_types(&part, err) : check_subqueries(&part, err);
        cJSON_Delete(part.tree);
    }
    return ok;
}

bool review_statement(Sql *sql, Str text, Error *err) {
    if (sql->request.is_built_in) return true;
    bool ok = false;
    Review review = {sql, text, .query = query_in(text)};
    review.tree = parse(sql, review.query);
    TRY(check_snapshots(&review, err));
    TRY(review.tree ? check_types(&review, err) : check_subqueries(&review, err));
    ok = memory_check(err);
done:
    cJSON_Delete(review.tree);
    cJSON_Delete(review.views);
    return ok;
}
