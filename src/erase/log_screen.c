#include "erase/log_screen.h"

#include "base/utf8.h"
#include "erase/anonymous.h"
#include "input/csv_records.h"
#include "input/csv_row.h"
#include "input/lines.h"
#include "store/partition.h"
#include "table/map.h"

#include <stdio.h>
#include <stdlib.h>

static IdLink link_of(const AppParser *parser, const Str *fields) {
    return app_fields_link(&parser->fields, fields, app_fields_roles(&parser->fields, fields));
}

bool app_line_is_forgotten(Forgotten *forgotten, const AppParser *parser, const Str *fields,
                           const Zone *zone) {
    const Str device = fields[F_DEVICEID];
    int64_t time;
    if (forgotten_has(forgotten, device, ID_DEVICE)) return true;
    if (forgotten_has(forgotten, fields[F_ACCOUNT], ID_ACCOUNT)) return true;
    const IdLink link = link_of(parser, fields);
    if (forgotten_has(forgotten, link.account, ID_ACCOUNT) ||
        forgotten_has(forgotten, link.device, ID_DEVICE))
        return true;
    if (!names_nothing(&parser->fields.placeholders, link.account) &&
        !is_provisional(device, link.account))
        return false;
    const SessionName session = {device, fields[F_SESSIONID]};
    const bool by_device = forgotten_has(forgotten, device, ID_ANONYMOUS) &&
                           !is_placeholder(&parser->fields.placeholders, device);
    if (!by_device && !anonymous_may_know(forgotten, session)) return false;
    if (!app_parser_time(parser, fields, zone, &time) || mall_day_of(zone, time) == DAY_NONE)
        return false;
    const SessionOwner owner = anonymous_owner(forgotten, session, time);
    if (owner != SESSION_UNKNOWN) return owner == SESSION_THEIRS;
    return by_device && forgotten_bits(forgotten, device, zone_day_of(zone, time)) & ID_ANONYMOUS;
}

static void close_parser(LogScreen *screen) {
    app_parser_close(&screen->app);
    settings_free(&screen->settings);
    screen->app = (AppParser){0};
    screen->settings = (Settings){0};
    screen->owner = (SourceName){""};
}

/* A line is anonymous if it was when its day was built, or would be now. */
static bool join_placeholders(LogScreen *screen, const cJSON *recorded, Error *err) {
    const char *then = document_text(recorded, PLACEHOLDERS_SETTING),
               *now = settings_text(screen->warehouse->settings, PLACEHOLDERS_SETTING);
    const char *both = arena_printf(&screen->all.arena, "%s%s%s", then, *then ? "," : "", now);
    return memory_check(err) && settings_set(&screen->all, PLACEHOLDERS_SETTING, both, "", err);
}

bool log_screen_start(LogScreen *screen, const cJSON *settings, Error *err) {
    close_parser(screen);
    settings_free(&screen->all);
    screen->has_settings = false;
    if (!settings_restore(screen->warehouse->settings, settings, &screen->all, err)) return false;
    if (!join_placeholders(screen, settings, err)) return false;
    return log_screen_start_log(screen, STR(""), err);
}

bool log_screen_start_log(LogScreen *screen, Str name, Error *err) {
    const SourceName owner = source_of_log(name);
    if (strcmp(owner.text, screen->owner.text) == 0) return true;
    close_parser(screen);
    if (!settings_of_source(&screen->all, owner.text, &screen->settings, err)) return false;
    screen->owner = owner;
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
    cJSON *current = settings_record(screen->warehouse->settings),
          *record = log_day_settings(is_read ? built.manifest : NULL, current);
    /* A damaged table must not keep out the logs that would repair it. */
    const bool goes_on = is_read || err->kind == ERROR_DAMAGED || entry.marks & MARK_DAMAGED;
    if (goes_on) *err = (Error){0};
    screen->has_settings = goes_on && log_screen_start(screen, record, err);
    screen->day = day;
    cJSON_Delete(record);
    cJSON_Delete(current);
    partition_close(&built);
    return screen->has_settings;
}

/* With no header to be found, its lines are taken as ones that do not parse. */
void log_screen_start_text(LogScreen *screen, Str start) {
    AppParser *parser = &screen->app;
    if (parser->wants_csv)
        parser->reads_csv =
            app_parser_start_text(parser, start, 0, &(Error){0}) && parser->reads_csv;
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
        const bool stands_alone = mention->is_value || screen->app.format == LOG_ACCESS ||
                                  (screen->app.wants_csv && mention->is_cell);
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

/* 0.1.0 kept the ".0" that pandas puts after an id, so that is how it may have been forgotten. */
static bool has_forgotten_float(LogScreen *screen, Str id, unsigned kind) {
    char text[32];
    const int len = snprintf(text, sizeof text, "%.*s.0", STR_ARG(utf8_cut(id, 20)));
    const Str written = {text, (size_t)len};
    for (size_t i = 0; id.len && i < mention_count(&screen->mentions); i++) {
        const Mention *mention = mention_at(&screen->mentions, i);
        const Str found = {screen->judged.ptr + mention->start, mention->end - mention->start};
        if (mention->bits & kind && is_whole_float(found) && str_equal(found, written)) return true;
    }
    return false;
}

/* Each gives FATE_MASKED for a record that parses and is someone else's. */
static Fate judge_app_record(LogScreen *screen, const ScannedLine *line) {
    const AppParser *parser = &screen->app;
    const Str *fields = line->fields;
    if (line->status == LINE_BLANK) return FATE_KEPT;
    if (line->status != LINE_VALID) return judge_broken_line(screen);
    const IdLink link = link_of(parser, fields);
    if (screen->watcher.see && !names_nothing(&parser->fields.placeholders, link.account)) {
        screen->watcher.see(screen->watcher.context, fields[F_DEVICEID], link.account);
        if (link.device.ptr)
            screen->watcher.see(screen->watcher.context, link.device, link.account);
    }
    if (app_line_is_forgotten(screen->mentions.forgotten, parser, fields, &screen->warehouse->zone))
        return FATE_ERASED;
    if (parser->reads_csv && (properties_name_someone(screen, fields) ||
                              has_forgotten_float(screen, fields[F_DEVICEID], ID_DEVICE) ||
                              has_forgotten_float(screen, fields[F_ACCOUNT], ID_ACCOUNT)))
        return FATE_ERASED;
    /* The forgotten account of that name is another source's, and so another person. */
    if (forgotten_has(screen->mentions.forgotten, app_parser_account_as_sent(parser, link.account),
                      ID_ACCOUNT))
        return FATE_KEPT;
    const bool has_owner = !str_is_blank(fields[F_DEVICEID]) ||
                           (!parser->needs_device && !str_is_blank(fields[F_ACCOUNT]));
    return has_owner ? FATE_MASKED : judge_broken_line(screen);
}

static Fate judge_mall_record(LogScreen *screen, const MallLine *line) {
    Forgotten *forgotten = screen->mentions.forgotten;
    Str fields[M_FIELD_COUNT];
    if (line->scanned.status != LINE_VALID || line->bad_prefix || line->kind == KIND_UNKNOWN)
        return judge_broken_line(screen);
    mall_parser_fields(screen->mall, line, fields);
    const bool is_own = forgotten_has(forgotten, fields[MALL_MID_ID], ID_MID) ||
                        forgotten_has(forgotten, fields[MALL_USER_ID], ID_USER);
    return is_own ? FATE_ERASED : FATE_MASKED;
}

/* In CSV, the id 12 may also be written 12.0. An access log's visitor is not written at all. */
static bool find_mentions(LogScreen *screen, Str text) {
    const unsigned kinds = log_source_kinds(screen->source);
    screen->judged = text;
    screen->mentions.form = screen->app.wants_csv ? TEXT_CSV : TEXT_JSON;
    if (mentions_find(&screen->mentions, text, kinds)) return true;
    if (screen->app.format == LOG_ACCESS)
        return screen->mentions.forgotten->bits & (ID_DEVICE | ID_ANONYMOUS);
    if (LIKELY(!screen->app.wants_csv) || !memmem(text.ptr, text.len, ".0", 2)) return false;
    Buf *copy = &screen->shortened;
    copy->len = 0;
    buf_append_str(copy, text);
    for (size_t at = 0; at + 2 <= copy->len; at++) {
        const bool ends_word =
            at + 2 == copy->len || !is_word_byte((unsigned char)copy->data[at + 2]);
        if (ends_word && memcmp(copy->data + at, ".0", 2) == 0) memset(copy->data + at, ',', 2);
    }
    return mentions_find(&screen->mentions, buf_str(copy), kinds);
}

/* Within a string of JSON or a URL's query, an id is escaped once more than a search undoes. */
static bool may_hide_ids(const LogScreen *screen, Str text) {
    if (screen->source->id != SOURCE_APP) return false;
    if (memchr(text.ptr, '%', text.len)) return true;
    /* memmem is many times slower than memchr. */
    const char *end = text.ptr + text.len;
    for (const char *at = text.ptr; (at = memchr(at, '\\', (size_t)(end - at))) && at + 1 < end;
         at++)
        if (at[1] == '\\') return true;
    return false;
}

/* Moves `*at` past a record of `screen->line`, and leaves its text in `screen->judged`. */
static Fate judge_next(LogScreen *screen, const char **at) {
    if (screen->source->id == SOURCE_APP) {
        ScannedLine line;
        *at = app_parser_next(&screen->app, *at, &line);
        if (find_mentions(screen, line.text)) return judge_app_record(screen, &line);
        const bool is_hidden = line.status == LINE_VALID && may_hide_ids(screen, line.text) &&
                               app_line_is_forgotten(screen->mentions.forgotten, &screen->app,
                                                     line.fields, &screen->warehouse->zone);
        return is_hidden ? FATE_ERASED : FATE_KEPT;
    }
    MallLine line;
    *at = mall_parser_next(screen->mall, *at, &line);
    return find_mentions(screen, line.scanned.text) ? judge_mall_record(screen, &line) : FATE_KEPT;
}

/* Line ends stay, so that the lines after the record keep their numbers. */
static void rub_out(const Charset *charset, char *record, size_t len) {
    const size_t width = charset->width;
    for (size_t at = 0; at < len; at += width) {
        if (at + width <= len && memcmp(record + at, charset->line_feed, width) == 0) continue;
        for (size_t i = 0; i < min_size(width, len - at); i++)
            record[at + i] = charset->line_feed[i] ? RUBBED_OUT : '\0';
    }
}

static bool start_records(LogScreen *screen, Str text, Error *err) {
    AppParser *parser = &screen->app;
    Buf *line = &screen->line;
    line->len = 0;
    buf_append_str(line, text);
    if (!str_ends_with(text, STR("\n"))) buf_append_char(line, '\n');
    if (!memory_check(err)) return false;
    if (parser->reads_csv && csv_lines_end_in_returns(parser->csv))
        charset_cr_to_lf(&CHARSET_UTF8, line->data, line->len);
    return screen->source->id == SOURCE_APP ? app_parser_start_lines(parser, line->len, err)
                                            : mall_parser_start_block(screen->mall, line->len, err);
}

/* Judges each record of `bytes` by itself, and masks it in place, or rubs it out if asked to.
 * `text` is the same in UTF-8. */
static bool screen_records(LogScreen *screen, Charset *charset, Buf bytes, Str text, bool rubs,
                           Fate *worst, Error *err) {
    *worst = FATE_KEPT;
    if (LIKELY(!find_mentions(screen, text) && !may_hide_ids(screen, text))) return true;
    if (!start_records(screen, text, err)) return false;
    const Str lines = buf_str(&screen->line);
    CharsetPlace place = {buf_str(&bytes), lines.ptr};
    for (const char *at = lines.ptr; at < lines.ptr + lines.len;) {
        Fate fate = judge_next(screen, &at);
        if (fate == FATE_KEPT) continue;
        const Str original = charset_original(charset, &place, screen->judged);
        char *record = bytes.data + (original.ptr - bytes.data);
        /* A mask cannot be placed in another encoding's bytes. */
        char *masked = charset->converts ? (char *)screen->judged.ptr : record;
        if (fate == FATE_MASKED &&
            !mentions_mask(&screen->mentions, log_source_kinds(screen->source), screen->judged,
                           masked))
            continue;
        if (charset->converts) fate = FATE_ERASED;
        if (fate == FATE_ERASED && rubs) rub_out(charset, record, original.len);
        screen->erased += fate == FATE_ERASED;
        screen->masked += fate == FATE_MASKED;
        if (*worst != FATE_ERASED) *worst = fate;
    }
    /* A prefix or a batch's own keys can name someone too. */
    if (envelope_has_margins(&screen->app.envelope) && !charset->converts &&
        find_mentions(screen, buf_str(&bytes)) &&
        mentions_mask(&screen->mentions, log_source_kinds(screen->source), buf_str(&bytes),
                      bytes.data) &&
        *worst == FATE_KEPT) {
        screen->masked++;
        *worst = FATE_MASKED;
    }
    return memory_check(err);
}

bool log_screen_line(LogScreen *screen, char *line, size_t len, Fate *fate, Error *err) {
    return screen_records(screen, &CHARSET_UTF8, (Buf){line, len, 0}, (Str){line, len}, false, fate,
                          err);
}

static Str in_utf8(LogScreen *screen, Charset *charset, Str text) {
    if (!charset->converts) return text;
    screen->converted.len = 0;
    charset_convert_loosely(charset, text, &screen->converted);
    return buf_str(&screen->converted);
}

/* A line, with any that a CSV quote joins to it. 0 if that takes more text to tell. */
static size_t first_lines(const LogScreen *screen, Str text, bool is_all) {
    if (screen->app.reads_csv) return csv_record_length(text, is_all);
    const size_t len = charset_first_line(&CHARSET_UTF8, text);
    return len || !is_all ? len : text.len;
}

/* The whole lines at the start of the text that can be searched as one, which is quicker: a few,
 * with no escapes. CSV is left out, as a record can go on past a line's end. */
static Str plain_lines(const LogScreen *screen, Str text) {
    if (screen->app.wants_csv) return (Str){text.ptr, 0};
    size_t len = min_size(text.len, 4 * KIB);
    for (const char *escape = "\\%"; *escape; escape++) {
        const char *found = memchr(text.ptr, *escape, len);
        if (found) len = (size_t)(found - text.ptr);
    }
    const char *last_end = memrchr(text.ptr, '\n', len);
    return str_between(text.ptr, last_end ? last_end + 1 : text.ptr);
}

bool log_screen_lines(LogScreen *screen, Charset *charset, char *lines, size_t len, Error *err) {
    Str rest = in_utf8(screen, charset, (Str){lines, len});
    CharsetPlace place = {{lines, len}, rest.ptr};
    for (const char *searched_to = rest.ptr; rest.len;) {
        const Str plain = rest.ptr < searched_to ? STR_NULL : plain_lines(screen, rest);
        if (plain.len) searched_to = plain.ptr + plain.len;
        if (plain.len && !find_mentions(screen, plain)) {
            rest = (Str){searched_to, rest.len - plain.len};
            continue;
        }
        const Str text = {rest.ptr, first_lines(screen, rest, true)};
        rest = (Str){rest.ptr + text.len, rest.len - text.len};
        const Str bytes = charset_original(charset, &place, text);
        if (!screen_records(screen, charset, (Buf){lines + (bytes.ptr - lines), bytes.len, 0}, text,
                            true, &(Fate){0}, err))
            return false;
    }
    return memory_check(err);
}

bool log_screen_needs_more(LogScreen *screen, Charset *charset, Str text) {
    const bool ends_line = str_ends_with(text, (Str){charset->line_feed, charset->width});
    if (ends_line && !screen->app.reads_csv) return false;
    Str rest = in_utf8(screen, charset, text);
    for (size_t len; (len = first_lines(screen, rest, false));)
        rest = (Str){rest.ptr + len, rest.len - len};
    if (rest.len < SCREENED_LINE) return rest.len;
    /* A line of many objects has events however long it is. */
    JsonRecords records = {rest, .goes_on = true};
    return !screen->app.reads_csv && json_records_next(&records, &(Str){0});
}

void log_screen_close(LogScreen *screen) {
    close_parser(screen);
    settings_free(&screen->all);
    mall_parser_free(screen->mall);
    mentions_free(&screen->mentions);
    forgotten_free(&screen->own);
    buf_free(&screen->line);
    buf_free(&screen->converted);
    buf_free(&screen->shortened);
    *screen = (LogScreen){0};
}

static bool open_charset(LogScreen *screen, Charset *charset, Error *err) {
    if (!charset_open(charset, settings_text(&screen->settings, screen->source->encoding_setting),
                      err))
        return false;
    if (charset->width == 1) return true;
    charset_close(charset);
    return charset_open(charset, NULL, err);
}

bool log_screen_encoded_lines(LogScreen *screen, char *lines, size_t len, Error *err) {
    Charset own;
    const bool ok =
        open_charset(screen, &own, err) && log_screen_lines(screen, &own, lines, len, err);
    charset_close(&own);
    return ok;
}

/* CSV cannot be read without its header, so there any forgotten value counts. */
bool log_screen_would_change(LogScreen *screen, Day day, Str name, Buf *lines, bool *changes,
                             Error *err) {
    bool ok = false;
    Charset charset = {0};
    const uint64_t before = screen->erased + screen->masked;
    Path copy = path_format("%.*s", STR_ARG(name));
    *changes = forgotten_mask_name(screen->mentions.forgotten, copy.text, strlen(copy.text));
    TRY(log_screen_start_day(screen, day, err));
    TRY(log_screen_start_log(screen, name, err));
    TRY(open_charset(screen, &charset, err));
    if (screen->app.format == LOG_ACCESS) log_screen_start_text(screen, STR_NULL);
    if (screen->app.wants_csv && screen->app.format != LOG_ACCESS)
        *changes |= find_mentions(screen, in_utf8(screen, &charset, buf_str(lines)));
    else
        TRY(log_screen_lines(screen, &charset, lines->data, lines->len, err));
    *changes |= screen->erased + screen->masked > before;
    ok = memory_check(err);
done:
    charset_close(&charset);
    return ok;
}
