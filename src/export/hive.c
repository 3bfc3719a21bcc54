#include "export/hive.h"

#include "base/console.h"
#include "export/columns.h"
#include "export/parquet.h"
#include "input/mysql.h"

#define DEFAULT_ROOT "/warehouse"

static const char *hive_type(ColumnType type) {
    static const char *const names[TYPE_COUNT] = {
        [TYPE_TEXT] = "STRING",           [TYPE_INTEGER] = "BIGINT", [TYPE_DOUBLE] = "DOUBLE",
        [TYPE_DECIMAL] = "DECIMAL(19,2)", [TYPE_DATE] = "DATE",
    };
    _Static_assert(DECIMAL_DIGITS == 19, "as in the files");
    return type == TYPE_MAP ? "MAP<STRING,STRING>" : names[parquet_leaf_type(type)];
}

/* Hive's shells end a statement at any ; and expand ${...}, even between quotes. */
static void put_text(Buf *out, const char *before, const char *text) {
    buf_printf(out, "%s'", before);
    for (const unsigned char *c = (const unsigned char *)text; c && *c; c++) {
        if (*c == '\'' || *c == '\\') buf_append_char(out, '\\');
        buf_printf(out, *c < ' ' || *c == 0x7F || *c == ';' || *c == '$' ? "\\%03o" : "%c", *c);
    }
    buf_append_char(out, '\'');
}

static void put_name(Buf *out, const char *before, Str name) {
    buf_append_str(out, str_of(before));
    database_quote_name(out, name); /* Hive quotes as MySQL does. */
}

static void put_column(Buf *out, const char *before, const Column *column) {
    put_name(out, before, str_of(column->name));
    buf_printf(out, " %s", hive_type(column->type));
    put_text(out, " COMMENT ", column->description);
}

bool hive_print(Selection *selection, const Warehouse *warehouse, const char *location,
                const char *root, Error *err) {
    if (!selection_settle_types(selection, warehouse, err)) return false;
    const Schema *table = selection->table;
    const Column *columns = BUF_ITEMS(&selection->columns, Column);
    const size_t width = selection_width(selection);
    Str name = str_of(table->name), layer;
    str_split(&name, '.', &layer);
    Buf out = {0}, quoted = {0};
    put_name(&quoted, "", layer);
    put_name(&quoted, ".", name);

    put_name(&out, "CREATE DATABASE IF NOT EXISTS ", layer);
    buf_printf(&out, ";\nCREATE EXTERNAL TABLE IF NOT EXISTS %s (", buf_text(&quoted));
    for (size_t c = 0; c < width; c++) put_column(&out, c ? ",\n  " : "\n  ", &columns[c]);
    put_text(&out, "\n)\nCOMMENT ", table->description);
    if (table->dated) put_column(&out, "\nPARTITIONED BY (", &columns[width]);
    buf_printf(&out, "%s\nSTORED AS PARQUET", table->dated ? ")" : "");
    const Path usual =
        path_format("%s/%.*s/%.*s", root ? root : DEFAULT_ROOT, STR_ARG(layer), STR_ARG(name));
    put_text(&out, "\nLOCATION ", location ? location : usual.text);
    buf_printf(&out, ";\n");
    if (table->dated) buf_printf(&out, "MSCK REPAIR TABLE %s;\n", buf_text(&quoted));

    const bool ok = memory_check(err);
    for (Str rest = buf_str(&out), line; ok && str_split(&rest, '\n', &line);)
        console_result("%.*s", STR_ARG(line));
    buf_free(&out);
    buf_free(&quoted);
    return ok;
}
