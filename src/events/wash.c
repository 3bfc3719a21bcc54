#include "events/wash.h"

#include "base/utf8.h"
#include "comm/comm.h"
#include "store/table_reader.h"

#include <stdio.h>

enum { MOST_TALLIED = 500, LONGEST_TALLIED_NAME = 100 };

bool wash_open(Wash *wash, const Build *build, const Settings *settings, bool from_ods,
               Error *err) {
    const Zone *zone = &build->warehouse->zone;
    *wash = (Wash){
        .other_days.width = DAY_COUNTERS,
        .event_types.width = REASON_COUNT,
        .unreadable_split = NO_SPLIT,
        .zone = zone,
        .day = build->day,
        .start = zone_day_start(zone, build->day),
        .end = zone_day_start(zone, build->day + 1),
        .from_ods = from_ods,
        .carry_days = from_ods ? (int64_t)settings_number(settings, "wash.carry_days") : 0,
        .needs_eventid = settings_lists(settings, "wash.require", "eventid"),
        .needs_sessionid = settings_lists(settings, "wash.require", "sessionid"),
        .needs_properties = settings_lists(settings, "wash.require", "properties"),
    };
    rejects_open(&wash->rejects, &build->warehouse->budget);
    return app_parser_open(&wash->parser, settings, err) &&
           build_shuffle(build, &wash->events, wash->parser.fields.layout, SHUFFLE_MAIN, err);
}

void wash_close(Wash *wash) {
    shuffle_free(&wash->events);
    rejects_close(&wash->rejects);
    app_parser_close(&wash->parser);
    tally_free(&wash->other_days);
    tally_free(&wash->event_types);
    buf_free(&wash->carried_line);
}

static inline Reason first_broken_rule(const Wash *wash, const ScannedLine *line, int64_t *time) {
    const Str *fields = line->fields;
    if (line->status == LINE_BAD_ENCODING) return REASON_BAD_ENCODING;
    if (line->status == LINE_MALFORMED)
        return wash->parser.reads_csv ? REASON_BAD_CSV : REASON_BAD_JSON;
    if (str_is_blank(fields[F_DEVICEID])) return REASON_MISSING_DEVICEID;
    if (wash->needs_eventid && str_is_blank(fields[F_EVENTID])) return REASON_MISSING_EVENTID;
    if (wash->needs_sessionid && str_is_blank(fields[F_SESSIONID])) return REASON_MISSING_SESSIONID;
    if (wash->needs_properties && !fields[F_PROPERTY_KEYS].len) return REASON_MISSING_PROPERTIES;
    if (!time_parse(fields[wash->parser.fields.time_field], wash->zone, time))
        return REASON_BAD_TIMESTAMP;
    return *time >= wash->start && *time < wash->end ? REASON_NONE : REASON_OUTSIDE_DAY;
}

static bool reject(Wash *wash, const Reject *rejected, Error *err) {
    wash->counts.rejected[rejected->reason]++;
    wash->counts.refused += rejected->origin.split != NO_SPLIT && rejected->carried_to == DAY_NONE;
    if (rejected->reason <= REASON_BAD_CSV && wash->unreadable_split == NO_SPLIT)
        wash->unreadable_split = rejected->origin.split;
    return rejects_add(&wash->rejects, rejected, err);
}

static void note_other_day(Wash *wash, const ScannedLine *line, Day day, Reject *rejected) {
    const bool carried = rejected->origin.split != NO_SPLIT && day != wash->day &&
                         day_in_calendar(day) && day >= wash->day - wash->carry_days &&
                         day <= wash->day + wash->carry_days;
    uint64_t *counters =
        tally_counters(&wash->other_days, BYTES_OF(day), carried ? SIZE_MAX : MOST_TALLIED);
    if (counters) counters[DAY_LINES]++;
    if (!counters || !carried) return;
    counters[DAY_CARRIED]++;
    counters[DAY_HASH_LOW] += line->hash.low;
    counters[DAY_HASH_HIGH] += line->hash.high;
    wash->counts.carried_out++;
    rejected->carried_to = day;
    if (wash->parser.reads_csv) rejected->header = csv_lines_header(wash->parser.csv);
}

static void describe_missing(const Wash *wash, const Str *fields, size_t column, char *detail,
                             size_t size) {
    const FieldSource *source = &wash->parser.fields.sources[column];
    const bool present = fields[source->field].ptr;
    const char *state = column == APP_PROPERTIES
                            ? (present ? "is {}" : "is missing, null or not an object")
                        : !present                ? "is missing or null"
                        : column == APP_TIMESTAMP ? "is not a time that daybook can read"
                                                  : "is blank";
    snprintf(detail, size, "%.200s %s", source->paths, state);
}

static __attribute__((noinline)) bool reject_line(Wash *wash, const ScannedLine *line,
                                                  LineOrigin origin, Reason reason, int64_t time,
                                                  Error *err) {
    char detail[300];
    Reject rejected = {origin, reason, detail, line->text, .carried_to = DAY_NONE};
    if (line->status != LINE_VALID) {
        snprintf(detail, sizeof detail, "%s, at byte %zu", line->problem, line->problem_at + 1);
        return reject(wash, &rejected, err);
    }
    if (reason == REASON_OUTSIDE_DAY) {
        Day day = zone_day_of(wash->zone, time);
        note_other_day(wash, line, day, &rejected);
        snprintf(detail, sizeof detail, "its time is on %s%s", day_text(day).text,
                 rejected.carried_to == DAY_NONE ? "" : "; carried to that day");
    } else {
        describe_missing(wash, line->fields, reason_column(reason), detail, sizeof detail);
    }
    Str type = line->fields[F_EVENTID];
    if (!str_is_blank(type) && type.len <= LONGEST_TALLIED_NAME &&
        rejected.carried_to == DAY_NONE) {
        uint64_t *counters = tally_counters(&wash->event_types, type, MOST_TALLIED);
        if (counters) counters[reason]++;
    }
    return reject(wash, &rejected, err);
}

static inline bool wash_line(Wash *wash, const ScannedLine *line, const LineOrigin *origin,
                             Error *err) {
    if (UNLIKELY(line->status == LINE_BLANK)) return wash->counts.blank++, true;
    int64_t time = 0;
    Reason reason = first_broken_rule(wash, line, &time);
    if (UNLIKELY(reason != REASON_NONE)) return reject_line(wash, line, *origin, reason, time, err);
    if (!wash->needs_sessionid && str_is_blank(line->fields[F_SESSIONID])) {
        static const char sent_null[1 + PADDING] = {SENT_NULL};
        Str *fields = line->fields;
        fields[F_BLANK_SESSIONID] =
            fields[F_SESSIONID].ptr ? fields[F_SESSIONID] : (Str){sent_null, 1};
        fields[F_SESSIONID] = fields[F_DEVICEID];
    }
    wash->counts.passed += origin->split != NO_SPLIT;
    return shuffle_add(&wash->events, line->fields, time, line->hash, err);
}

/* Moves `origin` past the lines. */
static bool wash_lines(Wash *wash, Str lines, LineOrigin *origin, Error *err) {
    for (const char *at = lines.ptr; at < lines.ptr + lines.len; origin->index++) {
        ScannedLine line;
        at = app_parser_next(&wash->parser, at, &line);
        if (!wash_line(wash, &line, origin, err)) return false;
    }
    return true;
}

static bool wash_block(Wash *wash, const Feed *feed, const LineBlock *block, LineOrigin *origin,
                       Error *err) {
    if (block->kind == BLOCK_LINES)
        return app_parser_start_block(&wash->parser, feed, block, err) &&
               wash_lines(wash, block->text, origin, err);
    const bool too_long = block->kind == BLOCK_TOO_LONG;
    Reject rejected = {*origin, too_long ? REASON_TOO_LONG : REASON_BAD_ENCODING,
                       too_long ? "longer than 16 MiB"
                                : "not valid in the encoding that app.encoding names",
                       block->text, .carried_to = DAY_NONE};
    origin->index++;
    return reject(wash, &rejected, err);
}

bool wash_feed(Wash *wash, Feed *feed, Error *err) {
    for (LineBlock block;;) {
        if (!feed_next(feed, &block, err)) return false;
        if (block.kind == BLOCK_END) return scanner_rest(wash->parser.scanner), true;
        const uint64_t first = feed_count_lines(feed, block.split, 0);
        LineOrigin origin = {str_of(feed_file_name(feed, block.split)), block.split, first};
        if (!wash_block(wash, feed, &block, &origin, err)) return false;
        feed_count_lines(feed, block.split, origin.index - first);
        wash->counts.lines += origin.index - first;
    }
}

static bool wash_carried_row(Wash *wash, TableReader *reader, size_t row, Error *err) {
    const Value *values[REJECTED_COLUMN_COUNT];
    for (size_t i = 0; i < REJECTED_COLUMN_COUNT; i++) {
        const ColumnData *column;
        if (!table_reader_column(reader, i, &column, err)) return false;
        values[i] = column_value(column, row);
    }
    Buf *line = &wash->carried_line;
    line->len = 0;
    /* The line is stored bare. These stand in for whatever was taken off, so that no more is. */
    buf_append_str(line, STR(UTF8_BOM));
    buf_append_str(line, values[REJECTED_LINE]->text);
    buf_append_str(line, STR("\r\n"));
    LineOrigin origin = {values[REJECTED_FILE]->text, NO_SPLIT,
                         (uint64_t)values[REJECTED_LINE_NUMBER]->integer - 1};
    wash->counts.carried_in++;
    /* Where this day's settings do not fit the line's header, it is tried as JSON and rejected. */
    return (app_parser_start_text(&wash->parser, values[REJECTED_HEADER]->text, line->len, err) ||
            app_parser_start_text(&wash->parser, STR_NULL, line->len, err)) &&
           wash_lines(wash, buf_str(line), &origin, err);
}

bool wash_carried(Wash *wash, const Warehouse *warehouse, const Entry *rejected, Error *err) {
    bool ok = false;
    TableReader reader = {0};
    TRY(table_reader_open(&reader, warehouse, rejected, err));
    TRY(reader.partition.schema.column_count == REJECTED_COLUMN_COUNT ||
        FAIL_DAMAGED(err, manifest_path(rejected).text, "it lists other columns than its table's"));
    for (int turn = 0;; turn = (turn + 1) % comm_size()) {
        const ColumnData *days;
        TRY(table_reader_next(&reader, err));
        if (!reader.rows) break;
        if (turn != comm_rank()) continue;
        TRY(table_reader_column(&reader, REJECTED_CARRIED_TO, &days, err));
        for (size_t row = 0; row < reader.rows; row++) {
            const Value *day = column_value(days, row);
            TRY(!day->present || day->integer != wash->day ||
                wash_carried_row(wash, &reader, row, err));
        }
    }
    ok = true;
done:
    table_reader_close(&reader);
    return ok;
}
