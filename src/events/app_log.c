#include "events/app_log.h"

#include "base/packed.h"
#include "comm/comm.h"
#include "events/app_parser.h"
#include "store/raw.h"
#include "table/map.h"

enum { LINES_THAT_DECIDE = 1000 };

static Day commonest(const Day *days, size_t count) {
    Day best = DAY_NONE;
    for (size_t i = 0, most = 0; i < count && most < count - i; i++) {
        size_t same = 0;
        for (size_t j = i; j < count; j++) same += days[j] == days[i];
        if (same > most) best = days[i];
        most = max_size(most, same);
    }
    return best;
}

bool app_log_commonest_day(const Warehouse *warehouse, Str start, Day *day, Error *err) {
    bool ok = false;
    AppParser parser = {0};
    Buf lines = {0};
    Day days[LINES_THAT_DECIDE];
    size_t count = 0;
    buf_append_str(&lines, start);
    buf_append_char(&lines, '\n');
    TRY(app_parser_open(&parser, warehouse->settings, err) &&
        app_parser_start_text(&parser, parser.wants_csv ? start : STR_NULL, lines.len, err));
    const char *at = lines.data;
    for (size_t i = 0; i < LINES_THAT_DECIDE && at < lines.data + lines.len; i++) {
        ScannedLine line;
        int64_t time;
        at = app_parser_next(&parser, at, &line);
        if (line.status != LINE_VALID ||
            !time_parse(line.fields[parser.fields.time_field], &warehouse->zone, &time))
            continue;
        days[count] = zone_day_of(&warehouse->zone, time);
        count += day_in_calendar(days[count]);
    }
    *day = commonest(days, count);
    ok = memory_check(err);
done:
    app_parser_close(&parser);
    buf_free(&lines);
    return ok;
}

typedef struct {
    const Warehouse *warehouse;
    AppParser parser;
    MapScratch scratch;
    RowVisitor *visit;
    void *context;
} Viewing;

static bool visit_line(Viewing *viewing, const Str *fields, Error *err) {
    Value row[APP_COLUMN_COUNT] = {0};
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
    return viewing->visit(viewing->context, row, err);
}

static bool visit_feed(Viewing *viewing, Feed *feed, Error *err) {
    for (LineBlock block;;) {
        if (!feed_next(feed, &block, err)) return false;
        if (block.kind == BLOCK_END) return true;
        if (block.kind != BLOCK_LINES) continue;
        if (!app_parser_start_block(&viewing->parser, feed, &block, err)) return false;
        for (const char *at = block.text.ptr; at < block.text.ptr + block.text.len;) {
            ScannedLine line;
            at = app_parser_next(&viewing->parser, at, &line);
            if (line.status == LINE_VALID && !visit_line(viewing, line.fields, err)) return false;
        }
    }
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

bool app_log_each_row(const Warehouse *warehouse, Day day, RowVisitor *visit, void *context,
                      Error *err) {
    Viewing viewing = {warehouse, .visit = visit, .context = context};
    Settings settings = {0};
    Input input = {0};
    Feed *feed = NULL;
    bool ok = comm_agree(open_day(&viewing, day, &settings, &input, err), err) &&
              feed_open(&feed, &input, settings_text(&settings, "app.encoding"), day_text(day).text,
                        err) &&
              comm_agree(visit_feed(&viewing, feed, err), err);
    feed_close(feed);
    input_free(&input);
    app_parser_close(&viewing.parser);
    map_scratch_free(&viewing.scratch);
    settings_free(&settings);
    return ok;
}
