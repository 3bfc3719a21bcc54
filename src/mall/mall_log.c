#include "mall/mall_log.h"

#include "mall/mall_parser.h"
#include "mall/mall_source.h"
#include "store/screening.h"

#include <stdlib.h>

typedef struct {
    const Schema *table;
    RawDay raw;
    MallParser *parser;
    Str lines; /* what is left of the block */
    Value row;
} MallLogView;

static bool shows(const Schema *table, const MallLine *line) {
    if (table == &mall_log_table) return !line_is_rubbed_out(line->scanned.text);
    return line->kind != KIND_UNKNOWN && line->is_start == (table == &mall_start_view);
}

static bool next_row(void *rows, const Value **row, Error *err) {
    MallLogView *viewing = rows;
    MallLine line;
    *row = NULL;
    do {
        LineBlock block = {.kind = BLOCK_LINES};
        if (!viewing->lines.len) {
            if (!feed_next(viewing->raw.feed, &block, err)) return false;
            if (block.kind == BLOCK_END) return true;
            if (!mall_parser_start_block(viewing->parser, block.text.len, err)) return false;
            if (block.kind == BLOCK_LINES) viewing->lines = block.text;
        }
        line = (MallLine){.scanned.text = block.text};
        if (block.kind == BLOCK_LINES)
            viewing->lines =
                str_between(mall_parser_next(viewing->parser, viewing->lines.ptr, &line),
                            viewing->lines.ptr + viewing->lines.len);
    } while (!shows(viewing->table, &line));
    viewing->row = text_value(line.scanned.text);
    *row = &viewing->row;
    return true;
}

static bool open_rows(void **rows, const Warehouse *warehouse, const Schema *table, Day day,
                      Error *err) {
    MallLogView *viewing = *rows = memory_new(1, sizeof *viewing);
    if (!viewing) return FAIL_MEMORY(err);
    viewing->table = table;
    return raw_day_open(&viewing->raw, warehouse, &mall_source, day, err) &&
           mall_parser_create(&viewing->parser, err);
}

static void close_rows(void *rows) {
    MallLogView *viewing = rows;
    if (!viewing) return;
    raw_day_close(&viewing->raw);
    mall_parser_free(viewing->parser);
    free(viewing);
}

const RawReader mall_log_reader = {open_rows, next_row, close_rows};
