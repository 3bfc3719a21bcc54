#include "events/log_screen.h"

#include "base/utf8.h"
#include "input/lines.h"
#include "store/partition.h"
#include "table/map.h"

#include <stdlib.h>

bool app_line_is_forgotten(Forgotten *forgotten, const AppFields *layout, const Str *fields,
                           const Zone *zone) {
    const Str device = fields[F_DEVICEID];
    int64_t time;
    if (forgotten_has(forgotten, device, ID_DEVICE)) return true;
    if (!str_is_blank(fields[F_ACCOUNT]))
        return forgotten_has(forgotten, fields[F_ACCOUNT], ID_ACCOUNT);
    return forgotten_has(forgotten, device, ID_ANONYMOUS) &&
           time_parse(fields[layout->time_field], zone, &time) &&
           mall_day_of(zone, time) != DAY_NONE &&
           forgotten_bits(forgotten, device, zone_day_of(zone, time)) & ID_ANONYMOUS;
}

static void close_parser(LogScreen *screen) {
    app_parser_close(&screen->app);
    settings_free(&screen->settings);
    screen->app = (AppParser){0};
    screen->settings = (Settings){0};
    screen->has_settings = false;
}

bool log_screen_start(LogScreen *screen, const cJSON *settings, Error *err) {
    close_parser(screen);
    if (!settings_restore(screen->warehouse->settings, settings, &screen->settings, err))
        return false;
    return screen->source->id == SOURCE_APP
               ? app_parser_open(&screen->app, &screen->settings, err)
               : screen->mall || mall_parser_create(&screen->mall, err);
}

bool log_screen_start_day(LogScreen *screen, Day day, Error *err) {
    if (screen->has_settings && screen->day == day) return true;
    const Entry entry =
        warehouse_find(screen->warehouse, log_source_marker(screen->source)->name, day);
    Partition built;
    const bool is_read = partition_open(&built, screen->warehouse, &entry, err);
    const cJSON *recorded = is_read ? document_get(built.manifest, "settings") : NULL;
    cJSON *current = settings_record(screen->warehouse->settings);
    /* A damaged table must not keep out the logs that would mend it. */
    const bool goes_on = is_read || err->kind == ERROR_DAMAGED || entry.marks & MARK_DAMAGED;
    if (goes_on) *err = (Error){0};
    screen->has_settings = goes_on && log_screen_start(screen, recorded ? recorded : current, err);
    screen->day = day;
    cJSON_Delete(current);
    partition_close(&built);
    return screen->has_settings;
}

/* With no header to be found, its lines are taken as ones that do not parse. */
void log_screen_start_text(LogScreen *screen, Str start) {
    AppParser *parser = &screen->app;
    if (parser->wants_csv)
        parser->reads_csv = start.ptr && app_parser_start_text(parser, start, 0, &(Error){0});
}

/* Whether a setting takes the account or the device from a key of this name. */
static bool is_mapped_key(const LogScreen *screen, Str key) {
    static const size_t columns[] = {APP_ACCOUNT, APP_DEVICEID};
    for (size_t i = 0; screen->source->id == SOURCE_APP && i < COUNT_OF(columns); i++)
        for (Str rest = str_of(screen->app.fields.sources[columns[i]].paths), path;
             str_split(&rest, ',', &path);) {
            const char *dot = memrchr(path.ptr, '.', path.len);
            if (dot) path = str_between(dot + 1, path.ptr + path.len);
            if (str_same_name(str_trim(path), key)) return true;
        }
    return false;
}

/* Every quoted string counts, unless its key shows that it is another id, or just a number. */
static Fate judge_broken_line(const LogScreen *screen) {
    const unsigned kinds = log_source_kinds(screen->source) & IDS_NAMED;
    for (size_t i = 0; i < mention_count(&screen->mentions); i++) {
        const Mention *mention = mention_at(&screen->mentions, i);
        const bool stands_alone = mention->is_value || (screen->app.wants_csv && mention->is_cell);
        const bool is_other =
            kinds_named_by(mention->key, kinds) ||
            (mention->is_number && mention->key.ptr && !is_mapped_key(screen, mention->key));
        if (mention_is_meant(mention, kinds) ||
            (mention->bits & kinds && stands_alone && !is_other))
            return FATE_ERASED;
    }
    return FATE_KEPT;
}

/* A CSV row has no keys beside its cells, so only its parsed properties tell what they are. */
static bool properties_name_someone(const LogScreen *screen, const Str *fields) {
    const char *values = fields[F_PROPERTY_VALUES].ptr;
    for (Str keys = fields[F_PROPERTY_KEYS], key; map_next_key(&keys, &key);)
        if (forgotten_has(screen->mentions.forgotten, unpack(&values),
                          kinds_named_by(key, ID_ACCOUNT | ID_DEVICE)))
            return true;
    return false;
}

/* Each leaves FATE_MASKED for a line that parses and is someone else's. */
static bool judge_app_line(LogScreen *screen, Fate *fate, Error *err) {
    AppParser *parser = &screen->app;
    ScannedLine line;
    if (!parser->reads_csv && !app_parser_start_text(parser, STR_NULL, screen->line.len, err))
        return false;
    app_parser_next(parser, screen->line.data, &line);
    if (line.status == LINE_BLANK) return true;
    const bool is_valid = line.status == LINE_VALID;
    if (is_valid && (app_line_is_forgotten(screen->mentions.forgotten, &parser->fields, line.fields,
                                           &screen->warehouse->zone) ||
                     (parser->reads_csv && properties_name_someone(screen, line.fields))))
        *fate = FATE_ERASED;
    else if (is_valid && !str_is_blank(line.fields[F_DEVICEID]))
        *fate = FATE_MASKED;
    else
        *fate = judge_broken_line(screen);
    return true;
}

static bool judge_mall_line(LogScreen *screen, Fate *fate, Error *err) {
    Forgotten *forgotten = screen->mentions.forgotten;
    MallLine line;
    Str fields[M_FIELD_COUNT];
    if (!mall_parser_start_block(screen->mall, screen->line.len, err)) return false;
    mall_parser_next(screen->mall, screen->line.data, &line);
    if (line.scanned.status != LINE_VALID || line.bad_prefix || line.kind == KIND_UNKNOWN)
        return *fate = judge_broken_line(screen), true;
    mall_parser_fields(screen->mall, &line, fields);
    const bool is_own = forgotten_has(forgotten, fields[MALL_MID_ID], ID_MID) ||
                        forgotten_has(forgotten, fields[MALL_USER_ID], ID_USER);
    *fate = is_own ? FATE_ERASED : FATE_MASKED;
    return true;
}

bool log_screen_line(LogScreen *screen, char *line, size_t len, Fate *fate, Error *err) {
    const unsigned kinds = log_source_kinds(screen->source);
    *fate = FATE_KEPT;
    if (LIKELY(!mentions_find(&screen->mentions, (Str){line, len}, kinds))) return true;
    screen->line.len = 0;
    buf_append(&screen->line, line, len);
    buf_append_char(&screen->line, '\n');
    if (!memory_check(err) ||
        !(screen->source->id == SOURCE_APP ? judge_app_line : judge_mall_line)(screen, fate, err))
        return false;
    if (*fate == FATE_MASKED &&
        !mentions_mask(&screen->mentions, kinds, (Str){screen->line.data, len}, line))
        *fate = FATE_KEPT;
    return true;
}

/* A wide encoding's byte-order mark stays, since the lines after it depend on it. */
static void rub_out(const Charset *charset, char *line, size_t len, bool has_mark) {
    const size_t width = charset->width;
    for (size_t i = has_mark && width > 1 ? width : 0; i < len; i++)
        line[i] = charset->line_feed[i % width] ? RUBBED_OUT : '\0';
}

bool log_screen_lines(LogScreen *screen, Charset *charset, char *lines, size_t len, Error *err) {
    for (size_t at = 0, whole; at < len; at += whole) {
        whole = charset_first_line(charset, (Str){lines + at, len - at});
        if (!whole) whole = len - at;
        const size_t bare = charset_strip_line_end(charset, (Str){lines + at, whole}).len;
        Buf text = {lines + at, bare, 0};
        if (charset->converts) {
            screen->converted.len = 0;
            charset_convert_loosely(charset, (Str){lines + at, bare}, &screen->converted);
            text = screen->converted;
        }
        Fate fate;
        if (!log_screen_line(screen, text.data, text.len, &fate, err)) return false;
        /* A mask cannot be placed in another encoding's bytes. */
        if (fate == FATE_MASKED && charset->converts) fate = FATE_ERASED;
        if (fate == FATE_ERASED)
            rub_out(charset, lines + at, bare, str_starts_with(buf_str(&text), STR(UTF8_BOM)));
        screen->erased += fate == FATE_ERASED;
        screen->masked += fate == FATE_MASKED;
    }
    return memory_check(err);
}

void log_screen_close(LogScreen *screen) {
    close_parser(screen);
    mall_parser_free(screen->mall);
    mentions_free(&screen->mentions);
    forgotten_free(&screen->own);
    buf_free(&screen->line);
    buf_free(&screen->converted);
    *screen = (LogScreen){0};
}

static void close_screen(LogScreen *screen) {
    if (screen) log_screen_close(screen);
    free(screen);
}

static bool open_screen(LogScreen **out, const Warehouse *warehouse, const char *raw_table,
                        Error *err) {
    const LogSource *source = log_source_of_table(raw_table);
    LogScreen *screen = *out = memory_new(1, sizeof *screen);
    if (!screen) return FAIL_MEMORY(err);
    *screen = (LogScreen){warehouse, source, .mentions.forgotten = &screen->own};
    if (!forgotten_read(&screen->own, warehouse, err)) return false;
    if (source && screen->own.bits & (log_source_kinds(source) | ID_DISTINCTIVE)) return true;
    close_screen(screen);
    *out = NULL;
    return true;
}

static bool start_file(LogScreen *screen, Day day, const InputFile *file, Str start, Error *err) {
    if (!log_screen_start_day(screen, day, err)) return false;
    if (file && screen->app.wants_csv) {
        if (!lines_file_start(file,
                              settings_text(&screen->settings, screen->source->encoding_setting),
                              &screen->converted, err))
            return false;
        start = buf_str(&screen->converted);
    }
    log_screen_start_text(screen, start);
    return true;
}

static bool screen_lines(LogScreen *screen, Charset *charset, char *lines, size_t len, Error *err) {
    if (charset) return log_screen_lines(screen, charset, lines, len, err);
    Charset own;
    bool ok =
        charset_open(&own, settings_text(&screen->settings, screen->source->encoding_setting), err);
    if (ok && own.width > 1) charset_close(&own), ok = charset_open(&own, NULL, err);
    ok = ok && log_screen_lines(screen, &own, lines, len, err);
    charset_close(&own);
    return ok;
}

const LineScreening log_screening = {open_screen, start_file, screen_lines, close_screen};
