#include "app/app_wash.h"

#include "comm/comm.h"

#include <stdio.h>

enum { LONGEST_TALLIED_NAME = 100 };

static bool account_will_do(const AppParser *parser, Str account) {
    return !parser->needs_device && !names_nothing(&parser->fields.placeholders, account);
}

static inline Reason judge_time(const AppWash *wash, const Str *fields, int64_t *time) {
    if (!app_parser_time(&wash->reader->parser, fields, wash->day->zone, time))
        return REASON_BAD_TIMESTAMP;
    return *time >= wash->day->start && *time < wash->day->end ? REASON_NONE : REASON_OUTSIDE_DAY;
}

static inline Reason first_broken_rule(const AppWash *wash, const ScannedLine *line,
                                       int64_t *time) {
    const Str *fields = line->fields;
    if (line->status == LINE_BAD_ENCODING) return REASON_BAD_ENCODING;
    if (line->status == LINE_MALFORMED)
        return wash->reader->parser.reads_csv ? REASON_BAD_CSV : REASON_BAD_JSON;
    if (UNLIKELY(str_is_blank(fields[F_DEVICEID])) &&
        !account_will_do(&wash->reader->parser, fields[F_ACCOUNT]))
        return REASON_MISSING_DEVICEID;
    if (wash->reader->needs_eventid && str_is_blank(fields[F_EVENTID]))
        return REASON_MISSING_EVENTID;
    if (wash->reader->needs_sessionid && str_is_blank(fields[F_SESSIONID]))
        return REASON_MISSING_SESSIONID;
    if (UNLIKELY(!fields[F_PROPERTY_KEYS].len) && wash->reader->parser.fields.needs_properties &&
        (!fields[F_PROPERTY_KEYS].ptr || wash->reader->rejects_empty_properties))
        return REASON_MISSING_PROPERTIES;
    return judge_time(wash, fields, time);
}

static void describe_missing(const AppWash *wash, const Str *fields, size_t column, char *detail,
                             size_t size) {
    const FieldSource *source = &wash->reader->parser.fields.sources[column];
    const bool present = fields[source->field].ptr;
    const char *state = column == APP_PROPERTIES
                            ? (present ? "is {}" : "is missing, null or not an object")
                        : !present ? "is missing or null"
                                   : "is blank";
    const bool lacks_both = column == APP_DEVICEID && !wash->reader->parser.needs_device;
    snprintf(detail, size, "%.200s %s%s", source->paths, state,
             lacks_both ? ", and there is no account" : "");
}

static __attribute__((noinline)) bool reject_line(AppWash *wash, const ScannedLine *line,
                                                  LineOrigin origin, Reason reason, int64_t time,
                                                  Error *err) {
    RejectDetail detail;
    Reject rejected = {origin, reason, detail.text, line->text, .carried_to = DAY_NONE};
    if (line->status != LINE_VALID) {
        wash_describe_fault(line, &detail);
        wash->reader->counts.rejected[reason] += !line_is_rubbed_out(line->text);
        return wash_reject(wash->day, &rejected, err);
    }
    if (reason == REASON_OUTSIDE_DAY)
        wash_note_other_day(wash->day, line->hash, zone_day_of(wash->day->zone, time), true,
                            &rejected, &detail);
    else if (reason == REASON_BAD_TIMESTAMP)
        app_parser_describe_time(&wash->reader->parser, line->fields, detail.text,
                                 sizeof detail.text);
    else
        describe_missing(wash, line->fields, reason_column(reason), detail.text,
                         sizeof detail.text);
    const Str merged = envelope_merged_text(&wash->reader->parser.envelope, line->text);
    if (merged.ptr) rejected.line = merged;
    if (rejected.carried_to != DAY_NONE && wash->reader->parser.reads_csv)
        rejected.header = csv_lines_header(wash->reader->parser.csv);
    wash->reader->counts.rejected[rejected.reason] += rejected.carried_to == DAY_NONE;
    Str type = line->fields[F_EVENTID];
    if (!str_is_blank(type) && type.len <= LONGEST_TALLIED_NAME &&
        rejected.carried_to == DAY_NONE) {
        uint64_t *counters = tally_counters(&wash->event_types, type, MOST_TALLIED);
        if (counters) counters[rejected.reason]++;
    }
    return wash_reject(wash->day, &rejected, err);
}

static void stand_in_for_sessionid(Str *fields, Str other) {
    static const char sent_null[1 + PADDING] = {SENT_NULL};
    fields[F_BLANK_SESSIONID] = fields[F_SESSIONID].ptr ? fields[F_SESSIONID] : (Str){sent_null, 1};
    fields[F_SESSIONID] = other;
}

static __attribute__((noinline)) bool do_without_device(AppWash *wash, Str *fields, Error *err) {
    if (str_is_blank(fields[F_SESSIONID])) stand_in_for_sessionid(fields, fields[F_ACCOUNT]);
    wash->session.len = 0;
    buf_append_str(&wash->session, fields[F_SESSIONID]);
    buf_append_char(&wash->session, BEFORE_ACCOUNT);
    buf_append_str(&wash->session, fields[F_ACCOUNT]);
    fields[F_SESSIONID] = buf_str(&wash->session);
    fields[F_DEVICEID] = (Str){wash->session.data, 0};
    return memory_check(err);
}

/* What an event's copies share. Two sources may number their messages alike. */
static inline Hash128 retry_id(const AppReader *reader, Str messageid, const Str *fields) {
    Hash128 id = hash128(messageid);
    if (UNLIKELY(reader->parser.source.ptr)) id = hash_then(id, reader->parser.source);
    if (LIKELY(!reader->ids_by_device && !reader->ids_by_event)) return id;
    const Str sender = fields[fields[F_DEVICEID].len ? F_DEVICEID : F_ACCOUNT];
    return hash_then(hash_then(id, reader->ids_by_device ? sender : STR("")),
                     reader->ids_by_event ? fields[F_EVENTID] : STR(""));
}

static inline bool pass_event(AppWash *wash, const ScannedLine *line, const LineOrigin *origin,
                              int64_t time, Error *err) {
    AppReader *reader = wash->reader;
    const AppFields *layout = wash->readers.fields;
    Str *fields = line->fields, *clues = fields + reader->parser.fields.time_field;
    if (UNLIKELY(str_is_blank(fields[F_DEVICEID]))) {
        if (!do_without_device(wash, fields, err)) return false;
    } else if (!reader->needs_sessionid && str_is_blank(fields[F_SESSIONID])) {
        stand_in_for_sessionid(fields, fields[F_DEVICEID]);
    }
    Hash128 tag = {.low = line->hash.low, .high = log_order_next(&wash->order, origin)};
    if (UNLIKELY(wash->readers.count > 1)) {
        fields = app_readers_row(&wash->readers, reader, fields);
        tag.low = (tag.low & ~(uint64_t)(TAG_SOURCE | TAG_MAY_REPEAT)) | reader->tag;
    }
    const Str messageid = clues[CLUE_MESSAGEID];
    if (messageid.len && reader->dedup && !names_nothing(&layout->placeholders, messageid) &&
        !retries_note(&wash->retries, retry_id(reader, messageid, fields), fields[F_DEVICEID], time,
                      tag, err))
        return false;
    if (layout->web_fields[WEB_REFERRER] && layout->web_fields[WEB_URL])
        own_sites_see(&wash->sites, fields[layout->web_fields[WEB_URL]],
                      fields[layout->web_fields[WEB_REFERRER]]);
    if (layout->layout.last_breaks_ties)
        fields[layout->time_field] = log_order_sequence(&wash->order, clues[CLUE_SEQUENCE]);
    return wash_pass(wash->day, origin, fields, time, tag, err);
}

/* Its tag is its position alone, so that it is never taken for a repeated line. */
static bool pass_link(AppWash *wash, IdLink link, const LineOrigin *origin, int64_t time,
                      Error *err) {
    static const char session[1 + PADDING] = {LINK_SESSION};
    if (!link.device.ptr) return true;
    const Str fields[MOST_FIELDS] = {
        [F_DEVICEID] = link.device, [F_SESSIONID] = {session, 1}, [F_ACCOUNT] = link.account};
    const uint64_t position = log_order_next(&wash->order, origin);
    return shuffle_add(&wash->day->rows, fields, time, (Hash128){position, position}, err);
}

/* Leaves only what identity and the traits need. False if it names nobody. */
static bool strip_non_event(const AppFields *layout, Str *fields, Str account, unsigned roles) {
    static const char session[1 + PADDING] = {NON_EVENT_SESSION};
    if (is_placeholder(&layout->placeholders, fields[F_DEVICEID])) fields[F_DEVICEID] = STR_NULL;
    fields[F_SESSIONID] = (Str){session, 1};
    fields[F_ACCOUNT] = account;
    for (size_t field = F_ACCOUNT + 1; field < F_PROPERTY_KEYS; field++) fields[field] = STR_NULL;
    /* Its traits may be a group's or an item's. */
    for (size_t i = RECORD_TRAITS; roles == ROLE_NON_EVENT && i < RECORD_FIELD_COUNT; i++)
        fields[layout->record_field + i] = STR_NULL;
    return !str_is_blank(fields[F_DEVICEID]) || !names_nothing(&layout->placeholders, account);
}

static void note_roles(AppWash *wash, Str *fields, unsigned roles) {
    Str *record = fields + wash->reader->parser.fields.record_field;
    *wash->roles = (char)(roles & ((1u << OPERATION_COUNT) - 1));
    record[RECORD_TYPE] = (Str){wash->roles, *wash->roles != 0};
    if (wash->reader->parser.fields.maps_traits && !record[RECORD_TRAITS].ptr)
        record[RECORD_TRAITS] = (Str){wash->roles, 0};
}

/* A view is named by its type, so any other name that it has is its page's. */
static void name_view(const AppFields *layout, Str *fields) {
    const Str type = fields[layout->record_field + RECORD_TYPE];
    const size_t page = layout->web_fields[WEB_PAGE];
    if (!type.ptr || str_equal(type, fields[F_EVENTID])) return;
    if (page && !fields[page].len) fields[page] = fields[F_EVENTID];
    fields[F_EVENTID] = type;
}

/* For a valid line, under settings that read records. */
static __attribute__((noinline)) bool wash_record(AppWash *wash, const ScannedLine *line,
                                                  const LineOrigin *origin, Error *err) {
    const AppFields *layout = &wash->reader->parser.fields;
    Str *fields = line->fields;
    const unsigned roles = app_fields_roles(layout, fields);
    const IdLink link = app_fields_link(layout, fields, roles);
    const bool is_event = !(roles & ROLE_NON_EVENT);
    if (!is_event && !strip_non_event(layout, fields, link.account, roles)) {
        wash->day->counts.passed += origin->split != NO_SPLIT;
        wash->day->counts.non_events++;
        return true;
    }
    if (roles & ROLE_VIEW) name_view(layout, fields);
    int64_t time = 0;
    const Reason reason =
        is_event ? first_broken_rule(wash, line, &time) : judge_time(wash, fields, &time);
    if (reason != REASON_NONE) return reject_line(wash, line, *origin, reason, time, err);
    note_roles(wash, fields, roles);
    return pass_event(wash, line, origin, time, err) && pass_link(wash, link, origin, time, err);
}

static inline bool wash_line(AppWash *wash, const ScannedLine *line, const LineOrigin *origin,
                             Error *err) {
    if (UNLIKELY(line->status == LINE_BLANK)) {
        wash->day->counts.blank++;
        return true;
    }
    /* Logs are screened as they are loaded, but perhaps under other settings than these. */
    if (UNLIKELY(wash->day->forgotten.bits) && line->status == LINE_VALID &&
        wash->day->screening->is_forgotten_event(&wash->day->forgotten, &wash->reader->parser,
                                                 line->fields, wash->day->zone)) {
        wash->day->counts.forgotten++;
        return true;
    }
    if (UNLIKELY(wash->reader->parser.fields.record_field) && line->status == LINE_VALID)
        return wash_record(wash, line, origin, err);
    int64_t time = 0;
    Reason reason = first_broken_rule(wash, line, &time);
    if (UNLIKELY(reason != REASON_NONE)) return reject_line(wash, line, *origin, reason, time, err);
    return pass_event(wash, line, origin, time, err);
}

/* A date with slashes is not, since whoever loads it must compare it with the file's others. */
static inline bool is_ordinary(const AppWash *wash, const ScannedLine *line) {
    int64_t time;
    return line->status == LINE_VALID && line->line_ends == 1 &&
           judge_time(wash, line->fields, &time) == REASON_NONE &&
           !*wash->reader->parser.notes->month_first;
}

/* Moves `origin` past the lines. */
static bool wash_lines(AppWash *wash, Str lines, LineOrigin *origin, Error *err) {
    for (const char *at = lines.ptr; at < lines.ptr + lines.len;) {
        ScannedLine line;
        at = app_parser_next(&wash->reader->parser, at, &line);
        if (wash->ordinary_end) {
            if (UNLIKELY(!is_ordinary(wash, &line))) break;
            wash->ordinary_end = at;
            if (wash->hashed) LIST_PUSH(wash->hashed, line.text, line.hash);
        }
        if (!wash_line(wash, &line, origin, err)) return false;
        wash_move_past(wash->day, origin, &line);
    }
    return true;
}

static bool wash_block(void *context, const LineBlock *block, LineOrigin *origin, Error *err) {
    AppWash *wash = context;
    const uint64_t first = origin->index, joined = wash->day->counts.joined;
    wash->reader = app_readers_find(&wash->readers, origin->file, err);
    if (!wash->reader ||
        !app_parser_start_block(&wash->reader->parser, wash->day->feed, block, err) ||
        !wash_lines(wash, block->text, origin, err))
        return false;
    wash->reader->counts.lines += origin->index - first + wash->day->counts.joined - joined;
    return true;
}

static bool wash_carried(void *context, Str line, Str header, LineOrigin *origin, Error *err) {
    AppWash *wash = context;
    wash->reader = app_readers_find(&wash->readers, origin->file, err);
    if (!wash->reader) return false;
    wash->reader->counts.lines++;
    /* Where this day's settings do not fit the line's header, it is tried as JSON and rejected. */
    return (app_parser_start_text(&wash->reader->parser, header, line.len, err) ||
            app_parser_start_text(&wash->reader->parser, STR_NULL, line.len, err)) &&
           wash_lines(wash, line, origin, err);
}

static WashRules rules_of(AppWash *wash) { return (WashRules){wash_block, wash_carried, wash}; }

bool app_wash_block(AppWash *wash, const LineBlock *block, Error *err) {
    return wash_take_block(wash->day, rules_of(wash), block, err);
}

bool app_wash_ordinary_lines(AppWash *wash, const LineBlock *block, size_t *len,
                             HashedLines *hashed, Error *err) {
    const Str log = str_of(feed_file_name(wash->day->feed, block->split));
    AppReader *reader = app_readers_find(&wash->readers, log, err);
    if (!reader) return false;
    const TimeNotes notes = *reader->parser.notes;
    *len = 0;
    if (*notes.month_first) return true;
    wash->ordinary_end = block->text.ptr;
    wash->hashed = envelope_hashes_text(&reader->parser.envelope) ? hashed : NULL;
    const bool ok = app_wash_block(wash, block, err);
    const Str rest = str_between(wash->ordinary_end, block->text.ptr + block->text.len);
    wash->ordinary_end = NULL;
    wash->hashed = NULL;
    *len = block->text.len - rest.len;
    *reader->parser.notes = notes;
    return ok && (!rest.len || app_parser_take_back(&reader->parser, rest, err));
}

bool app_wash_open(AppWash *wash, Wash *day, Error *err) {
    *wash = (AppWash){day, .event_types.width = REASON_COUNT};
    retries_open(&wash->retries, day);
    return comm_agree(
        app_readers_open(&wash->readers, &day->settings, err) &&
            log_order_open(&wash->order, day, err) &&
            build_shuffle(&day->build, &day->rows, wash->readers.fields->layout, SHUFFLE_MAIN, err),
        err);
}

bool app_wash_read(AppWash *wash, Error *err) {
    Wash *day = wash->day;
    if (!wash_read(day, rules_of(wash), err)) return false;
    EACH_APP_READER (reader, &wash->readers) scanner_rest(reader->parser.scanner);
    return !wash->readers.fields->has_web || own_sites_settle(&wash->sites, &day->settings, err);
}

SessionSplitter app_wash_sessions(const AppWash *wash) {
    return (SessionSplitter){wash->readers.gaps, .mask = wash->readers.count > 1 ? TAG_SOURCE : 0};
}

void app_wash_close(AppWash *wash) {
    app_readers_close(&wash->readers);
    tally_free(&wash->event_types);
    log_order_close(&wash->order);
    retries_close(&wash->retries);
    own_sites_free(&wash->sites);
    buf_free(&wash->session);
}
