#include "business/own_table.h"

#include "base/console.h"
#include "business/guess.h"
#include "business/values.h"
#include "input/csv_file.h"
#include "store/cell_screen.h"
#include "store/partition.h"
#include "table/column_list.h"
#include "table/spool.h"

#include <ctype.h>

enum { MOST_COLUMNS = 200 };

typedef struct {
    OwnTable *table;
    Warehouse *warehouse;
    TextFile text;
    bool is_declared;
    Column *columns; /* unless declared */
    bool is_stated[MOST_COLUMNS];
    TypeGuess guesses[MOST_COLUMNS];
    Spool rows; /* each is its line's number, and its cells packed */
} Loading;

/* "Unit Price" becomes unit_price. */
static const char *name_for(Str heading, size_t position, Arena *arena) {
    char *name = ARENA_NEW(arena, char, heading.len + 1), *to = name;
    for (size_t i = 0; name && i < heading.len; i++) {
        const unsigned char c = (unsigned char)heading.ptr[i];
        if (c >= 0x80 || isalnum(c))
            *to++ = (char)tolower(c);
        else if (to > name && to[-1] != '_')
            *to++ = '_';
    }
    if (to > name && to[-1] == '_') *--to = '\0';
    return to > name ? name : arena_printf(arena, "column_%zu", position + 1);
}

static bool name_columns(Loading *loading, const CsvFile *csv, Error *err) {
    Schema *schema = &loading->table->schema;
    if (csv->width > MOST_COLUMNS)
        return FAIL(err, "Leave out those that no job needs.", "it has over %d columns",
                    MOST_COLUMNS);
    schema->columns = loading->columns = ARENA_NEW(loading->table->arena, Column, csv->width);
    for (size_t *i = &schema->column_count; *i < csv->width; ++*i) {
        const char *name = name_for(csv->names[*i], *i, loading->table->arena);
        if (!memory_check(err)) return false;
        if (strlen(name) > 63 || schema_find(schema, name) != NO_COLUMN)
            return FAIL(
                err,
                "Give each column a name of its own, of up to 63 bytes, in the file's first row.",
                "column %zu cannot be named \"%s\"", *i + 1, name);
        loading->columns[*i] = (Column){name, TYPE_TEXT, ""};
    }
    return true;
}

static bool state_types(Loading *loading, Error *err) {
    const OwnTable *table = loading->table;
    for (Str rest = str_of(table->types), item, heading; str_split(&rest, ',', &item);) {
        ColumnType type;
        str_split(&item, ':', &heading);
        const char *name = name_for(heading, 0, table->arena);
        if (!memory_check(err) || !column_type_parse(item, &type, err)) return false;
        const int at = schema_find(&table->schema, name);
        if (at == NO_COLUMN)
            return FAIL_USAGE(err, "Give COLUMN:TYPE for columns of its header.",
                              "\"%s\" has no column %s", table->path, name);
        loading->columns[at].type = type;
        loading->is_stated[at] = true;
    }
    return true;
}

static bool open_csv(Loading *loading, CsvFile *csv, Error *err) {
    const Schema *schema = &loading->table->schema;
    if (!loading->is_declared)
        return csv_file_open(csv, &loading->text, NULL, 0, err) &&
               (name_columns(loading, csv, err) ||
                text_file_blame(&loading->text, csv->line, err)) &&
               state_types(loading, err);
    WantedColumn wanted[MOST_WANTED_COLUMNS];
    for (size_t i = 0; i < schema->column_count; i++)
        wanted[i] = (WantedColumn){schema->columns[i].name, i > 0};
    return csv_file_open(csv, &loading->text, &(Layout){wanted, .count = schema->column_count}, 1,
                         err);
}

static void infer_type(Column *column, const TypeGuess *guess) {
    column->type = guess_type(guess, column->name);
    if (column->type == TYPE_TEXT && guess_has_strays(guess))
        console_warn("%s has numbers, but is stored as text because of values such as \"%s\". Mend "
                     "those, or state its type with --types",
                     column->name, guess->not_a_number);
}

static bool read_rows(Loading *loading, Error *err) {
    OwnTable *table = loading->table;
    CsvFile csv = {0};
    Buf packed = {0};
    bool ok = text_file_open_as(&loading->text, table->path, table->encoding, err) &&
              open_csv(loading, &csv, err);
    csv.reads_nulls = true;
    while (ok && (ok = csv_file_next(&csv, err)) && csv.row) {
        const Str *cells = loading->is_declared ? csv.row : csv.cells;
        packed.len = 0;
        for (size_t i = 0; i < table->schema.column_count; i++) {
            pack(&packed, cells[i].len ? cells[i] : STR_NULL);
            guess_add(&loading->guesses[i], cells[i], csv_get_delim(&csv.parser) != ',');
        }
        table->rows++;
        ok = memory_check(err) &&
             spool_add(&loading->rows, 0, BYTES_OF(csv.line), buf_str(&packed), err);
    }
    for (size_t i = 0; ok && !loading->is_declared && i < table->schema.column_count; i++)
        if (!loading->is_stated[i]) infer_type(&loading->columns[i], &loading->guesses[i]);
    csv_file_close(&csv);
    buf_free(&packed);
    return ok;
}

static bool check_key(const Column *column, const Value *value, Dict *keys, Error *err) {
    const uint32_t known = keys->count;
    if (!value->present)
        return FAIL(err, "Fill it in, or remove the row.", "%s is empty", column->name);
    return dict_add(keys, value_bytes(value, column->type)) >= known ||
           FAIL(err, "Keep one row for each.", "an earlier row has the same %s", column->name);
}

static bool type_row(const Loading *loading, const Str *cells, Value *row, Error *err) {
    const Schema *schema = &loading->table->schema;
    for (size_t i = 0; i < schema->column_count; i++) {
        const Column *column = &schema->columns[i];
        const Str text = cells[i];
        if (!source_value(text, column->type, NULL, &loading->warehouse->zone, &row[i]))
            return FAIL(
                err,
                "Write dates as 2021-02-15, times as 2021-02-15 09:30:00, and numbers as 1234.50.",
                "%s \"%.*s\" is not of type %s", column->name, STR_ARG(text),
                type_name(column->type));
    }
    return true;
}

static bool write_rows(Loading *loading, TableWriter *writer, Error *err) {
    const Schema *schema = &loading->table->schema;
    SpoolReader rows;
    Dict keys = {0};
    Value row[MOST_COLUMNS] = {{0}};
    Str cells[MOST_COLUMNS];
    Forgotten forgotten = {0};
    RowScreen screen = {0};
    bool ok = spool_read(&rows, &loading->rows, 0, err) &&
              forgotten_read(&forgotten, loading->warehouse, err);
    row_screen_open(&screen, &forgotten, schema,
                    (TableTraits){.kinds = IDS_OF_ALL, .is_users = !loading->is_declared});
    loading->table->forgotten = 0;
    for (; ok && rows.record.ptr; ok = ok && spool_next(&rows, err)) {
        row_unpack((Str){rows.record.ptr + sizeof(uint64_t), 0}, schema->column_count, cells);
        if (!row_screen(&screen, cells)) {
            loading->table->forgotten++;
            continue;
        }
        ok = ((type_row(loading, cells, row, err) &&
               (!loading->is_declared || check_key(schema->columns, row, &keys, err))) ||
              text_file_blame(&loading->text, (uint64_t)integer_in(rows.record), err)) &&
             table_writer_add(writer, row, err);
    }
    row_screen_close(&screen);
    forgotten_free(&forgotten);
    if (ok) table_writer_hash_columns(writer);
    spool_reader_close(&rows);
    dict_free(&keys);
    return ok && table_writer_flush(writer, err);
}

static bool attempt(void *context, Error *err) {
    bool ok = false;
    Loading *loading = context;
    OwnTable *table = loading->table;
    const Entry old = warehouse_find(loading->warehouse, table->schema.name, DAY_NONE);
    Commit commit;
    TableWriter writer = {0};
    cJSON *details = cJSON_CreateObject();
    document_set_text(details, "description", str_of(table->schema.description));
    commit_begin(&commit, loading->warehouse);
    TRY(table_writer_open(&writer, &commit, &table->schema, DAY_NONE, NULL, err) &&
        write_rows(loading, &writer, err));
    table->changed = !entry_exists(&old) || old.marks || !hash_equal(old.content, writer.content);
    ok = !table->changed ||
         (table_writer_put(&writer, details, err) && commit_publish(&commit, err));
done:
    table_writer_close(&writer);
    commit_end(&commit);
    cJSON_Delete(details);
    return ok;
}

bool own_table_load(OwnTable *table, Warehouse *warehouse, Error *err) {
    Loading loading = {
        table, warehouse, .is_declared = table->schema.column_count,
        .rows = {warehouse->budget.memory / 8, .spill.folder = warehouse->budget.scratch}};
    const bool ok =
        read_rows(&loading, err) && commit_with_retries(warehouse, attempt, &loading, err);
    table->rows -= table->forgotten;
    text_file_close(&loading.text);
    spool_close(&loading.rows);
    return ok;
}
