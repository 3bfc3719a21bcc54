/* put_table WAREHOUSE TABLE DAY|- [NAME:TYPE...] < ROWS
 *
 * Stores exactly the rows given, with any further columns, so that tests can choose every byte.
 * ROWS is packed values in bucket order. A number is its eight bytes; a map is two values, its keys
 * and its packed values. */
#include "base/console.h"
#include "catalog/catalog.h"
#include "store/table_writer.h"

static bool describe(Schema *schema, char **further, Buf *columns, Error *err) {
    buf_append(columns, schema->columns, schema->column_count * sizeof(Column));
    for (; *further; further++) {
        char *colon = strrchr(*further, ':');
        ColumnType type;
        if (!colon || !type_parse(str_of(colon + 1), &type))
            return FAIL(err, NULL, "\"%s\" is not NAME:TYPE", *further);
        *colon = '\0';
        BUF_PUSH(columns, Column, *further, type, "");
    }
    schema->columns = BUF_ITEMS(columns, Column);
    schema->column_count = BUF_COUNT(columns, Column);
    return memory_check(err);
}

static bool add_rows(TableWriter *writer, const Schema *schema, Str input, Error *err) {
    Value row[64];
    if (schema->column_count > COUNT_OF(row)) return FAIL(err, NULL, "too many columns");
    for (const char *at = input.ptr; at < input.ptr + input.len;) {
        for (size_t c = 0; c < schema->column_count; c++) {
            row[c] = text_value(unpack(&at));
            if (schema->columns[c].type == TYPE_MAP)
                row[c].map.values = unpack(&at);
            else if (schema->columns[c].type != TYPE_TEXT && row[c].present)
                row[c].integer = integer_in(row[c].text);
        }
        if (!table_writer_add(writer, row, err)) return false;
    }
    return true;
}

int main(int argc, char **argv) {
    if (argc < 4) return 2;
    static const Settings defaults;
    /* So small a budget gives several files from few rows. */
    Warehouse warehouse = {.path = argv[1], .settings = &defaults, .budget = {16 * MIB, argv[1]}};
    Error err;
    Commit commit = {0};
    TableWriter writer = {0};
    Buf columns = {0}, input = {0};
    Day day;
    bool ok = false;
    if (!day_parse(str_of(argv[3]), &day)) day = DAY_NONE;
    const Schema *declared = catalog_find(argv[2], &err);
    TRY(declared);
    Schema schema = *declared;
    TRY(describe(&schema, argv + 4, &columns, &err) && io_read_file("-", &input, &err) &&
        warehouse_open(&warehouse, WAREHOUSE_MAY_BE_NEW, &err));
    commit_begin(&commit, &warehouse);
    ok = table_writer_open(&writer, &commit, &schema, day, NULL, &err) &&
         add_rows(&writer, &schema, buf_str(&input), &err) && table_writer_flush(&writer, &err) &&
         table_writer_put(&writer, NULL, &err) && commit_publish(&commit, &err);
    table_writer_close(&writer);
done:
    if (!ok) console_error(&err);
    commit_end(&commit);
    warehouse_close(&warehouse);
    buf_free(&columns);
    buf_free(&input);
    return !ok;
}
