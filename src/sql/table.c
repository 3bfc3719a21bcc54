#include "rows/selection.h"
#include "sql/plan.h"

#include <stdlib.h>

size_t table_position(const SqlTable *table, Day day) {
    size_t low = 0, high = BUF_COUNT(&table->entries, Entry);
    while (low < high) {
        const size_t middle = (low + high) / 2;
        if (BUF_ITEMS(&table->entries, Entry)[middle].day < day)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void add_lookups(SqlTable *table) {
    const Buf *lookups = &table->sql->lookups;
    for (int c = 0, width = table_width(table); c < width; c++) {
        const SqlColumn map = *table_column(table, c);
        for (size_t i = 0; map.type == TYPE_MAP && i < BUF_COUNT(lookups, MapLookup); i++) {
            const MapLookup *lookup = &BUF_ITEMS(lookups, MapLookup)[i];
            if (str_same_name(lookup->column, str_of(map.name)))
                BUF_PUSH(&table->columns, SqlColumn, lookup->name, map.name, lookup->key, TYPE_TEXT,
                         true);
        }
    }
}

/* The declared columns, the latest day's further ones, dt, and the maps' keys. */
static bool list_columns(SqlTable *table, Error *err) {
    Sql *sql = table->sql;
    const size_t count = BUF_COUNT(&table->entries, Entry);
    const Day latest = count ? BUF_ITEMS(&table->entries, Entry)[count - 1].day : DAY_NONE;
    Selection selection = {0};
    /* A damaged day fails only the statements that read it. */
    if (!selection_make(&selection, sql->request.warehouse, table->schema,
                        sql->all_days_columns ? DAY_NONE : latest, latest, err)) {
        selection_free(&selection);
        if (!is_damage(err) ||
            !selection_outline(&selection, sql->request.warehouse, table->schema, err))
            return selection_free(&selection), false;
    }
    const size_t width = BUF_COUNT(&selection.columns, Column);
    table->dt = table->schema->dated ? (int)width - 1 : NO_COLUMN;
    for (size_t c = 0; c < width; c++) {
        const Column *column = &BUF_ITEMS(&selection.columns, Column)[c];
        const char *name = arena_copy(&sql->arena, str_of(column->name)).ptr;
        const bool is_further = c >= schema_shown(table->schema) && (int)c != table->dt;
        BUF_PUSH(&table->columns, SqlColumn, name, name, STR_NULL, column->type,
                 is_further && sql->request.is_job);
    }
    selection_free(&selection);
    if (!memory_check(err)) return false;
    add_lookups(table);
    return memory_check(err);
}

static bool describe_table(SqlTable *table, Error *err) {
    const SqlRequest *request = &table->sql->request;
    table->horizon = !request->is_job                      ? LAST_DAY
                     : table->schema == request->own_table ? request->own_horizon
                                                           : request->horizon;
    selection_list(request->warehouse, table->schema, DAY_NONE, table->horizon, &table->entries);
    if (!list_columns(table, err)) return false;
    table->split = NO_COLUMN;
    for (size_t i = 0; i < request->split_count; i++)
        if (strcmp(request->splits[i].table, table->schema->name) == 0)
            table->split = schema_find(table->schema, request->splits[i].column);
    return true;
}

/* Each table is made just after it has been described. */
static int declare(sqlite3 *db, void *context, int argc, const char *const *argv,
                   sqlite3_vtab **out, char **message) {
    (void)argc, (void)argv, (void)message;
    const Sql *sql = context;
    SqlTable *table = BUF_ITEMS(&sql->tables, SqlTable *)[BUF_COUNT(&sql->tables, SqlTable *) - 1];
    sqlite3_str *text = sqlite3_str_new(db);
    for (int c = 0; c < table_width(table); c++) {
        const SqlColumn *column = table_column(table, c);
        /* A map's key has no affinity, like the expression that it stands for. */
        const char *type = column->key.ptr                    ? "BLOB"
                           : column->type == TYPE_DOUBLE      ? "REAL"
                           : sql_type_is_number(column->type) ? "INTEGER"
                                                              : "TEXT";
        sqlite3_str_appendf(text, "%s\"%w\" %s%s", c ? ", " : "CREATE TABLE x(", column->name, type,
                            column->hidden ? " HIDDEN" : "");
    }
    sqlite3_str_appendall(text, ")");
    char *create = sqlite3_str_finish(text);
    const int status = create ? sqlite3_declare_vtab(db, create) : SQLITE_NOMEM;
    sqlite3_free(create);
    *out = &table->base;
    return status;
}

static int leave_table(sqlite3_vtab *table) { return (void)table, SQLITE_OK; }

/* With no way to connect but through `declare`, the module would itself be a table. */
static int refuse_connection(sqlite3 *db, void *context, int argc, const char *const *argv,
                             sqlite3_vtab **out, char **message) {
    (void)db, (void)context, (void)argc, (void)argv, (void)out, (void)message;
    return SQLITE_ERROR;
}

static bool create_table(Sql *sql, const Schema *schema, unsigned *attached, Error *err) {
    SqlTable *table = ARENA_NEW(&sql->arena, SqlTable, 1);
    if (!table || !buf_reserve(&sql->tables, sizeof(SqlTable *))) return FAIL_MEMORY(err);
    *table = (SqlTable){.sql = sql, .schema = schema};
    BUF_PUSH(&sql->tables, SqlTable *, table);
    if (!describe_table(table, err)) return false;
    const unsigned layer = 1u << catalog_layer(str_of(schema->name));
    Buf text = {0};
    if (!(*attached & layer)) buf_printf(&text, "ATTACH ':memory:' AS %.3s;", schema->name);
    *attached |= layer;
    buf_printf(&text, "CREATE VIRTUAL TABLE %.3s.\"%s\" USING daybook", schema->name,
               schema->name + strlen("ods."));
    const bool ok = memory_check(err) &&
                    (sqlite3_exec(sql->db, buf_text(&text), NULL, NULL, NULL) == SQLITE_OK ||
                     sql_explain_failure(sql, err));
    buf_free(&text);
    return ok;
}

bool tables_create(Sql *sql, Error *err) {
    static sqlite3_module module = {.xCreate = declare,
                                    .xConnect = refuse_connection,
                                    .xBestIndex = plan_reading,
                                    .xDisconnect = leave_table,
                                    .xDestroy = leave_table};
    cursor_add_methods(&module);
    if (sqlite3_create_module(sql->db, "daybook", &module, sql) != SQLITE_OK)
        return FAIL_MEMORY(err);
    unsigned attached = 0;
    for (size_t i = 0; i < BUF_COUNT(&sql->named, const Schema *); i++)
        if (!create_table(sql, BUF_ITEMS(&sql->named, const Schema *)[i], &attached, err))
            return false;
    return true;
}

void tables_free(Sql *sql) {
    for (size_t i = 0; i < BUF_COUNT(&sql->tables, SqlTable *); i++) {
        buf_free(&BUF_ITEMS(&sql->tables, SqlTable *)[i]->entries);
        buf_free(&BUF_ITEMS(&sql->tables, SqlTable *)[i]->columns);
    }
    buf_free(&sql->tables);
}
