/* Prints the rows of a user's table as JSON arrays, with names and values in hex.
 *
 *   read_table dump FILE            line, table, column names, values
 *   read_table csv FILE COLUMN...   line, the wanted cells. A COLUMN that ends in ? is optional */
#include "base/console.h"
#include "base/document.h"
#include "input/csv_file.h"
#include "input/sql_dump.h"

/* As hex, because values may hold any bytes. */
static void add_list(cJSON *row, const Str *items, size_t count) {
    cJSON *list = items ? cJSON_CreateArray() : cJSON_CreateNull();
    for (size_t i = 0; items && i < count; i++) {
        Buf hex = {0};
        for (size_t j = 0; j < items[i].len; j++)
            buf_printf(&hex, "%02x", (unsigned char)items[i].ptr[j]);
        document_set_text(list, NULL, items[i].ptr ? buf_str(&hex) : STR_NULL);
        buf_free(&hex);
    }
    document_put(row, NULL, list);
}

static bool print_dump(TextFile *text, Error *err) {
    bool ok;
    SqlDump dump;
    sql_dump_open(&dump, text, NULL, NULL);
    while ((ok = sql_dump_next(&dump, err)) && dump.values) {
        cJSON *row = cJSON_CreateArray();
        document_set_count(row, NULL, dump.line);
        document_set_text(row, NULL, dump.table);
        add_list(row, dump.columns, dump.count);
        add_list(row, dump.values, dump.count);
        document_print(row);
        cJSON_Delete(row);
    }
    sql_dump_close(&dump);
    return ok;
}

static bool print_csv(TextFile *text, char **names, Error *err) {
    WantedColumn columns[MOST_WANTED_COLUMNS];
    Layout layout = {.columns = columns};
    for (; *names && layout.count < COUNT_OF(columns); names++) {
        char *mark = strchr(*names, '?');
        columns[layout.count++] = (WantedColumn){*names, mark != NULL};
        if (mark) *mark = '\0';
    }
    CsvFile csv;
    bool ok = csv_file_open(&csv, text, &layout, 1, err);
    while (ok && (ok = csv_file_next(&csv, err)) && csv.row) {
        cJSON *row = cJSON_CreateArray();
        document_set_count(row, NULL, csv.line);
        add_list(row, csv.row, layout.count);
        document_print(row);
        cJSON_Delete(row);
    }
    csv_file_close(&csv);
    return ok;
}

int main(int argc, char **argv) {
    if (argc < 3) return 2;
    Error err = {0};
    TextFile text;
    document_setup();
    console_set_level(CONSOLE_NORMAL);
    bool ok =
        text_file_open(&text, argv[2], &err) &&
        (strcmp(argv[1], "csv") == 0 ? print_csv(&text, argv + 3, &err) : print_dump(&text, &err));
    if (!ok) console_error(&err);
    text_file_close(&text);
    return !ok;
}
