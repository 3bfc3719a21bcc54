#include "events/app_log.h"

#include "base/packed.h"

#include "events/app_parser.h"
#include "store/raw.h"
#include "table/map.h"

#include <stdlib.h>

typedef struct {
    const Warehouse *warehouse;
    AppParser parser;
    MapScratch scratch;
    Settings settings;
    Input input;
    Feed *feed;
    Str lines; /* what is left of the block */
    Value row[APP_COLUMN_COUNT];
} Viewing;

static void fill_row(Viewing *viewing, const Str *fields) {
    Value *row = memset(viewing->row, 0, sizeof viewing->row);
    for (size_t column = 0; column < APP_COLUMN_COUNT; column++) {
        Str text = fields[viewing->parser.fields.sources[column].field];
        if (column == APP_TIMESTAMP)
            row[column].present = time_parse(text, &viewing->warehouse->zone, &row[column].integer);
        else if (column != APP_PROPERTIES)
            row[column] = value_from_text(text, app_log_table.columns[column].type);
        else if (text.ptr)
            row[column] =
                (Value){true, .map = map_without_repeats((Map){text, fields[F_PROPERTY_VALUES]},
                                                         &viewing->scratch)};
    }
}

static bool next_row(void *rows, const Value **row, Error *err) {
    Viewing *viewing = rows;
    *row = NULL;
    for (ScannedLine line = {0}; !*row;) {
        for (LineBlock block; !viewing->lines.len;) {
            if (!feed_next(viewing->feed, &block, err)) return false;
            if (block.kind == BLOCK_END) return true;
            if (block.kind != BLOCK_LINES) continue;
            if (!app_parser_start_block(&viewing->parser, viewing->feed, &block, err)) return false;
            viewing->lines = block.text;
        }
        viewing->lines = str_between(app_parser_next(&viewing->parser, viewing->lines.ptr, &line),
                                     viewing->lines.ptr + viewing->lines.len);
        if (line.status != LINE_VALID) continue;
        fill_row(viewing, line.fields);
        *row = viewing->row;
    }
    return true;
}

/* A day that has been built is read with the settings that it was built with. */
static bool open_day(Viewing *viewing, Day day, Settings *settings, Input *input, Error *err) {
    const Warehouse *warehouse = viewing->warehouse;
    Entry raw_entry = warehouse_find(warehouse, app_log_table.name, day);
    Entry built_entry = warehouse_find(warehouse, detail_table.name, day);
    Partition raw = {0}, built = {0};
    cJSON *current = settings_record(warehouse->settings);
    bool ok = partition_open(&raw, warehouse, &raw_entry, err) &&
              partition_open(&built, warehouse, &built_entry, err) &&
              (!raw.manifest || raw_add_to_input(&raw, input, err)) &&
              settings_restore(warehouse->settings,
                               built.manifest ? document_get(built.manifest, "settings") : current,
                               settings, err) &&
              app_parser_open(&viewing->parser, settings, err);
    cJSON_Delete(current);
    partition_close(&raw);
    partition_close(&built);
    return ok;
}

static bool open_rows(void **rows, const Warehouse *warehouse, const Schema *table, Day day,
                      Error *err) {
    (void)table;
    Viewing *viewing = *rows = memory_new(1, sizeof *viewing);
    if (!viewing) return FAIL_MEMORY(err);
    viewing->warehouse = warehouse;
    return open_day(viewing, day, &viewing->settings, &viewing->input, err) &&
           feed_open(&viewing->feed, &viewing->input,
                     settings_text(&viewing->settings, "app.encoding"), day_text(day).text, err);
}

static void close_rows(void *rows) {
    Viewing *viewing = rows;
    if (!viewing) return;
    feed_close(viewing->feed);
    input_free(&viewing->input);
    app_parser_close(&viewing->parser);
    map_scratch_free(&viewing->scratch);
    settings_free(&viewing->settings);
    free(viewing);
}

const RawReader app_log_reader = {open_rows, next_row, close_rows};
