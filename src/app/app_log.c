#include "app/app_log.h"

#include "app/app_source.h"
#include "base/packed.h"

#include "app/app_parser.h"
#include "table/map.h"

#include <stdlib.h>

typedef struct {
    const Warehouse *warehouse;
    SourceName source; /* of the block */
    Settings settings;
    AppParser parser;
    MapScratch scratch;
    RawDay raw;
    Str lines; /* what is left of the block */
    Value row[APP_COLUMN_COUNT];
} AppLogView;

static void fill_row(AppLogView *viewing, const Str *fields) {
    Value *row = memset(viewing->row, 0, sizeof viewing->row);
    for (size_t column = 0; column < APP_COLUMN_COUNT; column++) {
        Str text = fields[viewing->parser.fields.sources[column].field];
        if (column == APP_TIMESTAMP)
            row[column].present = app_parser_time(&viewing->parser, fields,
                                                  &viewing->warehouse->zone, &row[column].integer);
        else if (column != APP_PROPERTIES)
            row[column] = value_from_text(text, app_log_table.columns[column].type);
        else if (text.ptr)
            row[column] =
                (Value){true, .map = map_without_repeats((Map){text, fields[F_PROPERTY_VALUES]},
                                                         &viewing->scratch)};
    }
}

static bool start_block(AppLogView *viewing, const LineBlock *block, Error *err) {
    const SourceName source =
        source_of_log(str_of(feed_file_name(viewing->raw.feed, block->split)));
    if (strcmp(source.text, viewing->source.text) != 0) {
        app_parser_close(&viewing->parser);
        settings_free(&viewing->settings);
        viewing->parser = (AppParser){0};
        viewing->source = source;
        if (!settings_of_source(&viewing->raw.settings, source.text, &viewing->settings, err) ||
            !app_parser_open(&viewing->parser, &viewing->settings, err))
            return false;
    }
    return app_parser_start_block(&viewing->parser, viewing->raw.feed, block, err);
}

static bool next_row(void *rows, const Value **row, Error *err) {
    AppLogView *viewing = rows;
    *row = NULL;
    for (ScannedLine line = {0}; !*row;) {
        for (LineBlock block; !viewing->lines.len;) {
            if (!feed_next(viewing->raw.feed, &block, err)) return false;
            if (block.kind == BLOCK_END) return true;
            if (block.kind != BLOCK_LINES) continue;
            if (!start_block(viewing, &block, err)) return false;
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

static bool open_rows(void **rows, const Warehouse *warehouse, const Schema *table, Day day,
                      Error *err) {
    (void)table;
    AppLogView *viewing = *rows = memory_new(1, sizeof *viewing);
    if (!viewing) return FAIL_MEMORY(err);
    viewing->warehouse = warehouse;
    return raw_day_open(&viewing->raw, warehouse, &app_source, day, err);
}

static void close_rows(void *rows) {
    AppLogView *viewing = rows;
    if (!viewing) return;
    raw_day_close(&viewing->raw);
    app_parser_close(&viewing->parser);
    settings_free(&viewing->settings);
    map_scratch_free(&viewing->scratch);
    free(viewing);
}

const RawReader app_log_reader = {open_rows, next_row, close_rows};
