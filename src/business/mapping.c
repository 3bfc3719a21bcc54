/* Runs the mappings over the staged tables. */
#include "business/mapping.h"

#include "base/console.h"
#include "business/report.h"
#include "business/staging.h"

enum { MOST_LISTED_BYTES = 400 };

typedef struct {
    const SourceColumn *columns;
    GivenColumn *typed;
    const Zone *zone;
} Parsing;

SqlRequest mapping_request(const BusinessSync *sync, const TableRule *rule,
                           const GivenTables *tables) {
    return (SqlRequest){sync->warehouse, sync->warehouse->settings,
                        rule->mapping,   rule->mapping_file,
                        .line = 1,       .is_job = true,
                        .given = tables};
}

static SqlValue parse_cell(void *context, size_t column, Str text) {
    const Parsing *parsing = context;
    const SqlType type = parsing->typed[column].type;
    text = source_column_text(&parsing->columns[column], text, sql_has_text(type.kind));
    return source_column_value(text, type, parsing->zone);
}

static bool give_table(BusinessSync *sync, size_t list, GivenTable *given, Error *err) {
    const StagedTable *table = &sync->staging->tables[list];
    const size_t count = BUF_COUNT(&table->columns, SourceColumn);
    const SourceColumn *columns = BUF_ITEMS(&table->columns, SourceColumn);
    GivenColumn *typed = ARENA_NEW(&sync->arena, GivenColumn, count + 1);
    Parsing *parsing = ARENA_NEW(&sync->arena, Parsing, 1);
    if (!typed || !parsing) return FAIL_MEMORY(err);
    *parsing = (Parsing){columns, typed, &sync->warehouse->zone};
    for (size_t i = 0; i < count; i++) {
        const SqlType type = source_column_type(&columns[i]);
        const bool is_text = sql_has_text(type.kind);
        if (!source_column_check(&columns[i], is_text, err)) return false;
        typed[i] = (GivenColumn){columns[i].name, columns[i].is_read, type,
                                 is_text ? guess_stray(&columns[i].guess) : NULL};
    }
    *given = (GivenTable){table->name,          typed,      count,
                          &sync->staging->rows, list,       sizeof(SourceOrigin),
                          table->rows,          parse_cell, parsing};
    return true;
}

static void list_name(Buf *list, Str name) {
    if (list->len < MOST_LISTED_BYTES)
        buf_printf(list, "%s%.*s", list->len ? ", " : "", STR_ARG(name));
    else if (!str_ends_with(buf_str(list), STR("...")))
        buf_printf(list, ", ...");
}

static void advise_on_table(void *context, const char *lacking, Error *err) {
    BusinessSync *sync = context;
    Dict *names = &sync->staging->names;
    cJSON *files = report_notes(sync, NOTE_FILE, 0, SIZE_MAX), *file;
    cJSON_ArrayForEach (file, files) dict_add(names, str_of(cJSON_GetStringValue(file)));
    cJSON_Delete(files);
    Nearest nearest = {.typed = lacking};
    Buf list = {0};
    for (uint32_t i = 0; i < names->count; i++) {
        const char *name = arena_copy(&sync->arena, dict_get(names, i)).ptr;
        if (name) nearest_offer(&nearest, name);
        list_name(&list, dict_get(names, i));
    }
    const bool is_near = nearest.best && 2 * nearest.distance <= strlen(lacking);
    error_hint(
        err,
        "%s%s%sGive all of the shop's tables to one load; a CSV file is named after its table.%s%s",
        is_near ? "Did you mean " : "", is_near ? nearest.best : "", is_near ? "? " : "",
        list.len ? " The source has " : "", buf_text(&list));
    buf_free(&list);
}

static bool give_tables(BusinessSync *sync, GivenTables *given, Error *err) {
    const Staging *staging = sync->staging;
    GivenTable *tables = ARENA_NEW(&sync->arena, GivenTable, staging->count + 1);
    if (!tables) return FAIL_MEMORY(err);
    *given = (GivenTables){tables, .advise = advise_on_table, .context = sync};
    for (size_t i = 0; i < staging->count; i++)
        if (staging->tables[i].is_present && !give_table(sync, i, &tables[given->count++], err))
            return false;
    return true;
}

static bool fail_with_column(const TableRule *rule, const char *problem, const char *name,
                             Error *err) {
    Nearest nearest = {.typed = name};
    Buf list = {0};
    for (size_t i = rule->has_row_key; i < rule->schema.column_count; i++) {
        nearest_offer(&nearest, rule->columns[i].name);
        list_name(&list, str_of(rule->columns[i].name));
    }
    const bool is_near = strcmp(nearest.best, name) != 0 && 2 * nearest.distance <= strlen(name);
    error_set(err, ERROR_FAILED, NULL, "%s %s %s", rule->schema.name, problem, name);
    error_hint(err, "%s%s%sWith AS, give each column one of these names: %s.",
               is_near ? "Did you mean " : "", is_near ? nearest.best : "", is_near ? "? " : "",
               buf_text(&list));
    buf_free(&list);
    return false;
}

/* A text may hold anything, and is judged a row at a time, as a source's is. */
static const char *advice_on_type(SqlKind given, ColumnType wanted) {
    const bool is_time = given == SQL_DATE || given == SQL_TIMESTAMP;
    if (given == SQL_BLOB) return "Write hex(x), or decode(x) if the bytes are UTF-8 text.";
    if (given == SQL_TEXT || given == SQL_JSON || wanted == TYPE_TEXT) return NULL;
    if (wanted == TYPE_TIME || wanted == TYPE_DATE)
        return is_time ? NULL
                       : "Write from_unixtime(x) for seconds since 1970, local_time(x) for "
                         "milliseconds, or strptime(x::VARCHAR, '%Y%m%d') for digits.";
    return sql_is_number(given) || (given == SQL_BOOLEAN && wanted == TYPE_INTEGER)
               ? NULL
               : "Check the column's name, and what it is made from.";
}

static bool check_column(const TableRule *rule, const Sql *sql, size_t at, Error *err) {
    static const char *const kinds[] = {[SQL_INTEGER] = "a number", [SQL_REAL] = "a number",
                                        [SQL_DECIMAL] = "a number", [SQL_BOOLEAN] = "true or false",
                                        [SQL_DATE] = "a date",      [SQL_TIMESTAMP] = "a time",
                                        [SQL_BLOB] = "bytes",       [SQL_MAP] = "a map"};
    const char *name = sql_column_name(sql, at);
    const SqlKind kind = sql_column_type(sql, at).kind;
    size_t i = rule->has_row_key;
    while (i < rule->schema.column_count && !name_is_among(str_of(name), rule->columns[i].name))
        i++;
    if (i == rule->schema.column_count) return fail_with_column(rule, "has no column", name, err);
    const char *advice = kind == SQL_NULL ? NULL : advice_on_type(kind, rule->columns[i].type);
    return !advice || FAIL(err, advice, "%s is of type %s, but the SELECT gives %s", name,
                           type_name(rule->columns[i].type), kinds[kind]);
}

static bool start_arrival(TableArrival *arrival, BusinessSync *sync, size_t table, const Sql *sql,
                          Error *err) {
    const TableRule *rule = &sync->rules.tables[table];
    const size_t count = sql_column_count(sql);
    Str names[MOST_WANTED_COLUMNS];
    if (count > MOST_WANTED_COLUMNS)
        return FAIL(err, "Select only those that the table has.", "it gives %zu columns", count);
    for (size_t at = 0; at < count; at++) names[at] = str_of(sql_column_name(sql, at));
    for (size_t at = 0; at < count; at++)
        if (!check_column(rule, sql, at, err)) return false;
    for (size_t i = 0; i < rule->schema.column_count; i++)
        if (columns_missing((Layout){&rule->wanted[i], .count = 1}, names, count))
            return fail_with_column(rule, "needs the column", rule->columns[i].name, err);
    if (!arrival_start(arrival, sync, table, NO_FILE, names, count, err)) return false;
    arrival->has_plain_numbers = true;
    return true;
}

static bool take_rows(TableArrival *arrival, Sql *sql, Error *err) {
    const size_t count = sql_column_count(sql);
    Progress progress = progress_start(0, false, "mapping rows");
    char rooms[MOST_WANTED_COLUMNS][SQL_TEXT_ROOM];
    Str cells[MOST_WANTED_COLUMNS];
    Buf copies = {0};
    const SqlValue *row;
    bool ok = true;
    for (uint64_t rows = 1; ok && (ok = sql_next(sql, &row, err)) && row; rows++) {
        for (size_t i = 0; i < count; i++) cells[i] = sql_value_text(&row[i], rooms[i]);
        pad_all(cells, count, &copies);
        ok = memory_check(err) && arrival_add(arrival, cells, 0, err);
        if (rows % 4096 == 0) progress_show(&progress, rows);
    }
    buf_free(&copies);
    return ok;
}

/* Gives whether there was such a column. */
static bool set_type_of_empty_times(const GivenTables *given, SqlKind kind) {
    bool found = false;
    for (const GivenTable *table = given->tables; table < given->tables + given->count; table++) {
        const Parsing *parsing = table->context;
        for (size_t i = 0; i < table->column_count; i++) {
            if (!source_column_may_hold_times(&parsing->columns[i])) continue;
            parsing->typed[i].type.kind = kind;
            found |= parsing->typed[i].is_read;
        }
    }
    return found;
}

/* A column with no values goes with any type, but that leaves `x + INTERVAL 1 DAY` ambiguous. */
static bool open_mapping(Sql **sql, const SqlRequest *request, Error *err) {
    set_type_of_empty_times(request->given, SQL_NULL);
    if (sql_open(sql, request, err)) return true;
    if (!set_type_of_empty_times(request->given, SQL_TIMESTAMP)) return false;
    sql_close(*sql);
    return sql_open(sql, request, err);
}

static bool run_mapping(BusinessSync *sync, size_t table, const GivenTables *given, Error *err) {
    const SqlRequest request = mapping_request(sync, &sync->rules.tables[table], given);
    Sql *sql;
    TableArrival arrival;
    bool ok = open_mapping(&sql, &request, err);
    if (ok) {
        ok = start_arrival(&arrival, sync, table, sql, err);
        if (!ok) error_context(err, "%s", request.file);
    }
    ok = ok && take_rows(&arrival, sql, err);
    sql_close(sql);
    return ok;
}

bool mappings_run(BusinessSync *sync, Error *err) {
    GivenTables given = {0};
    for (size_t table = 0; table < sync->rules.count; table++) {
        if (!sync->rules.tables[table].is_mapped) continue;
        if (!given.tables && !give_tables(sync, &given, err)) return false;
        if (!run_mapping(sync, table, &given, err)) return false;
    }
    return true;
}
