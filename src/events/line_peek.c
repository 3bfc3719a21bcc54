#include "events/line_peek.h"

#include "events/app_parser.h"
#include "events/mall_parser.h"

#include <stdlib.h>

enum { LINES_THAT_DECIDE = 1000 };

struct LinePeek {
    const Zone *zone;
    MallParser *mall; /* NULL for app logs */
    AppParser app;
    Buf line;
};

bool line_peek_open(LinePeek **out, const LogSource *source, const Settings *settings,
                    const Zone *zone, Error *err) {
    LinePeek *peek = *out = memory_new(1, sizeof *peek);
    if (!peek) return FAIL_MEMORY(err);
    peek->zone = zone;
    return source->id == SOURCE_MALL ? mall_parser_create(&peek->mall, err)
                                     : app_parser_open(&peek->app, settings, err);
}

void line_peek_close(LinePeek *peek) {
    if (!peek) return;
    mall_parser_free(peek->mall);
    app_parser_close(&peek->app);
    buf_free(&peek->line);
    free(peek);
}

static bool peek_at_app_line(LinePeek *peek, LineFacts *facts, Error *err) {
    ScannedLine line;
    if (!peek->app.reads_csv && !app_parser_start_text(&peek->app, STR_NULL, peek->line.len, err))
        return false;
    app_parser_next(&peek->app, peek->line.data, &line);
    if (line.status == LINE_VALID &&
        time_parse(line.fields[peek->app.fields.time_field], peek->zone, &facts->time))
        facts->day = zone_day_of(peek->zone, facts->time);
    return true;
}

static bool peek_at_mall_line(LinePeek *peek, LineFacts *facts, Error *err) {
    MallLine line;
    if (!mall_parser_start_block(peek->mall, peek->line.len, err)) return false;
    mall_parser_next(peek->mall, peek->line.data, &line);
    facts->is_start = line.is_start;
    facts->time = line.time;
    if (line.timed) facts->day = mall_day_of(peek->zone, line.time);
    return true;
}

bool line_peek(LinePeek *peek, Str line, LineFacts *facts, Error *err) {
    *facts = (LineFacts){.day = DAY_NONE};
    peek->line.len = 0;
    buf_append_str(&peek->line, line);
    buf_append_char(&peek->line, '\n');
    if (!memory_check(err) ||
        !(peek->mall ? peek_at_mall_line : peek_at_app_line)(peek, facts, err))
        return false;
    if (!day_in_calendar(facts->day)) facts->day = DAY_NONE;
    return true;
}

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

bool log_commonest_day(const Warehouse *warehouse, const LogSource *source, Str start, Day *day,
                       Error *err) {
    bool ok = false;
    LinePeek *peek = NULL;
    Day days[LINES_THAT_DECIDE];
    size_t count = 0;
    Str line;
    TRY(line_peek_open(&peek, source, warehouse->settings, &warehouse->zone, err));
    TRY(!peek->app.wants_csv || app_parser_start_text(&peek->app, start, 0, err));
    for (size_t i = 0; i < LINES_THAT_DECIDE && str_split(&start, '\n', &line); i++) {
        LineFacts facts;
        TRY(line_peek(peek, line, &facts, err));
        days[count] = facts.day;
        count += facts.day != DAY_NONE;
    }
    *day = commonest(days, count);
    ok = true;
done:
    line_peek_close(peek);
    return ok;
}
