#include "events/wash_report.h"

#include "base/console.h"
#include "base/number.h"
#include "comm/comm.h"
#include "input/diagnose.h"

#define SHARE_WORTH_A_WARNING 0.01
#define TIME_FORMS                                                                                 \
    "A time must be seconds or milliseconds since 1970, ISO 8601, or YYYY-MM-DD HH:MM:SS."
enum { KEYS_NAMED = 5, TYPES_NAMED = 10 };
enum { KEY_COUNT, KEY_OBJECTS, KEY_COUNTERS };

static void type_watch_start(TypeWatch *watch) {
    buf_zeroed(&watch->kept, watch->types->count, sizeof(uint64_t));
    for (uint32_t i = 0; i < watch->types->count; i++)
        watch->pending[type_class(dict_get(watch->types, i))]++;
}

void type_watch_note(TypeWatch *watch, Str type) {
    uint32_t number = dict_find(watch->types, type);
    if (number == DICT_NONE || BUF_ITEMS(&watch->kept, uint64_t)[number]) return;
    BUF_ITEMS(&watch->kept, uint64_t)[number] = true;
    watch->pending[type_class(type)]--;
}

/* The name with the largest value of one counter; DICT_NONE if all are zero. */
static uint32_t largest(const Tally *tally, size_t counter) {
    uint32_t best = DICT_NONE;
    for (uint32_t i = 0; i < tally->names.count; i++)
        if (tally_at(tally, i)[counter] > (best == DICT_NONE ? 0 : tally_at(tally, best)[counter]))
            best = i;
    return best;
}

static Day day_named(const Tally *days, uint32_t number) {
    Day day;
    memcpy(&day, dict_get(&days->names, number).ptr, sizeof day);
    return day;
}

static void list_reasons(const Counts *counts, Buf *out) {
    const char *separator = "";
    for (size_t reason = 0; reason < REASON_COUNT; reason++) {
        if (!counts->rejected[reason]) continue;
        buf_printf(out, "%s%s %s", separator, reason_names[reason],
                   count_text(counts->rejected[reason]).text);
        separator = ", ";
    }
}

/* Takes the commonest dropped keys out of the tally. */
static void list_dropped_keys(Tally *keys, Buf *out) {
    for (uint32_t named = 0, key;
         named < KEYS_NAMED && (key = largest(keys, KEY_COUNT)) != DICT_NONE; named++) {
        buf_printf(out, "%s%.*s (%s)", named ? ", " : "", STR_ARG(dict_get(&keys->names, key)),
                   count_text(tally_at(keys, key)[KEY_COUNT]).text);
        tally_at(keys, key)[KEY_COUNT] = 0;
    }
    if (largest(keys, KEY_COUNT) != DICT_NONE) buf_printf(out, " and others");
}

/* Which setting would keep the lines that were rejected for lack of a field. */
static void advise_on_field(const WashReport *report, Reason reason, Buf *out) {
    const size_t column = reason_column(reason);
    const char *name = detail_table.columns[column].name;
    if (column == APP_TIMESTAMP && report->seen[report->wash->parser.fields.time_field]) {
        buf_printf(out, "%s", TIME_FORMS);
        return;
    }
    buf_printf(out, "If the log has %s under another key, set app.field.%s.", name, name);
    if (column == APP_DEVICEID || column == APP_TIMESTAMP) return;
    const Wash *wash = report->wash;
    buf_printf(out, " To keep lines without it, set wash.require=deviceid%s%s%s.",
               wash->needs_eventid && column != APP_EVENTID ? ",eventid" : "",
               wash->needs_sessionid && column != APP_SESSIONID ? ",sessionid" : "",
               wash->needs_properties && column != APP_PROPERTIES ? ",properties" : "");
}

static void advise_on_file(const Feed *feed, size_t split, const Settings *settings, Buf *out) {
    Buf start = {0};
    if (split != NO_SPLIT && !settings_lists(settings, "app.format", "csv") &&
        feed_file_start(feed, split, &start, &(Error){0}))
        diagnose_log(buf_str(&start), feed_file_name(feed, split), "app",
                     settings_text(settings, "app.encoding"), out);
    if (!out->len)
        buf_printf(out, "Check app.format and app.encoding. To see each line's fault in "
                        "ods.rejected, raise wash.max_rejected.");
    buf_free(&start);
}

static void advise(WashReport *report, Reason reason, Buf *out) {
    const Tally *days = &report->wash->other_days;
    Tally *keys = &report->dropped_keys;
    uint32_t day = largest(days, DAY_LINES), object = largest(keys, KEY_OBJECTS);
    if (reason == REASON_OUTSIDE_DAY && day != DICT_NONE && day_named(days, day) == 0) {
        buf_printf(out, "The times are small numbers, as a spreadsheet's count of days is. %s",
                   TIME_FORMS);
    } else if (reason == REASON_OUTSIDE_DAY && day != DICT_NONE) {
        DayText text = day_text(day_named(days, day));
        buf_printf(out, "Most of those lines belong to %s (in %s): use --dt %s.", text.text,
                   report->wash->zone->name, text.text);
    } else if (reason == REASON_MISSING_PROPERTIES && !report->seen[F_PROPERTY_KEYS] &&
               object != DICT_NONE) {
        Str key = dict_get(&keys->names, object);
        buf_printf(out,
                   "The lines have an object called %.*s. If it holds the properties, add --set "
                   "app.field.properties=",
                   STR_ARG(key));
        console_shell_word(out, key);
    } else if (reason != REASON_OUTSIDE_DAY) {
        advise_on_field(report, reason, out);
        if (keys->names.count) buf_printf(out, " The keys that no column takes: ");
        list_dropped_keys(keys, out);
    }
}

static double rejected_share(const Counts *counts) {
    const uint64_t refused = counts->refused;
    return refused ? (double)refused / (double)(refused + counts->passed) : 0;
}

static bool judge(WashReport *report, const Feed *feed, size_t split, const Settings *settings,
                  Error *err) {
    const Counts *counts = &report->counts;
    if (counts->passed && rejected_share(counts) <= settings_number(settings, "wash.max_rejected"))
        return true;
    if (!counts_rejected(counts))
        return FAIL(err, "Check that the right files were given.", "its logs hold no events: %s",
                    counts->lines ? "every line is blank" : "they are empty");
    Reason commonest = 0;
    for (Reason reason = 0; reason < REASON_COUNT; reason++)
        if (counts->rejected[reason] > counts->rejected[commonest]) commonest = reason;
    Buf reasons = {0}, advice = {0};
    list_reasons(counts, &reasons);
    if (commonest <= REASON_BAD_CSV)
        advise_on_file(feed, split, settings, &advice);
    else
        advise(report, commonest, &advice);
    report->wrong_files = commonest <= REASON_BAD_CSV || commonest == REASON_OUTSIDE_DAY;
    error_set(err, ERROR_FAILED, buf_text(&advice), "%s of its %s lines were rejected (%s), %s",
              count_text(counts_rejected(counts)).text,
              count_text(counts->lines + counts->carried_in).text, buf_text(&reasons),
              counts->passed ? "which is more than wash.max_rejected allows" : "and none was kept");
    buf_free(&reasons);
    buf_free(&advice);
    return false;
}

bool wash_report_open(WashReport *report, Wash *wash, const Feed *feed, const Settings *settings,
                      Error *err) {
    *report = (WashReport){wash, .dropped_keys.width = KEY_COUNTERS,
                           .watch.types = &wash->event_types.names};
    const DroppedKey *key;
    Str name;
    for (size_t i = 0; (key = scanner_dropped(wash->parser.scanner, i, &name)); i++) {
        uint64_t *counters = tally_counters(&report->dropped_keys, name, SIZE_MAX);
        if (counters)
            memcpy(counters, (uint64_t[]){key->count, key->objects},
                   KEY_COUNTERS * sizeof *counters);
    }
    for (size_t field = 0; field <= wash->parser.fields.time_field; field++)
        report->seen[field] = app_parser_has_seen(&wash->parser, field);
    comm_max(report->seen, COUNT_OF(report->seen));
    uint64_t inverted_split = ~(uint64_t)wash->unreadable_split; /* the largest is then the first */
    comm_max(&inverted_split, 1);
    counts_sum(&wash->counts, &report->counts);
    if (!tally_merge(&report->dropped_keys, err) || !tally_merge(&wash->other_days, err) ||
        !tally_merge(&wash->event_types, err))
        return false;
    type_watch_start(&report->watch);
    return COMM_ON_ROOT(judge(report, feed, ~inverted_split, settings, err), err);
}

cJSON *wash_report_carries(const WashReport *report) {
    const Tally *days = &report->wash->other_days;
    cJSON *carries = cJSON_CreateObject();
    for (uint32_t i = 0; i < days->names.count; i++) {
        const uint64_t *counters = tally_at(days, i);
        if (!counters[DAY_CARRIED]) continue;
        cJSON *carry = cJSON_AddObjectToObject(carries, day_text(day_named(days, i)).text);
        document_set_count(carry, "lines", counters[DAY_CARRIED]);
        document_set_hash(carry, "hash",
                          (Hash128){counters[DAY_HASH_LOW], counters[DAY_HASH_HIGH]});
    }
    return carries;
}

static void warn_of_lost_types(const WashReport *report, const char *dt) {
    const Tally *types = &report->wash->event_types;
    Buf advice = {0};
    for (uint32_t i = 0, named = 0; i < types->names.count && named < TYPES_NAMED; i++) {
        const uint64_t *lost = tally_at(types, i);
        size_t reasons = 0;
        Reason only = REASON_NONE;
        for (Reason reason = 0; reason < REASON_COUNT; reason++)
            if (lost[reason]) reasons++, only = reason;
        if (reasons != 1 || BUF_ITEMS(&report->watch.kept, uint64_t)[i]) continue;
        advice.len = 0;
        if (only == REASON_OUTSIDE_DAY)
            buf_printf(&advice, "Lines travel to their own day only within wash.carry_days.");
        else
            advise_on_field(report, only, &advice);
        console_warn("%s: every \"%.*s\" event (%s) was rejected as %s. %s", dt,
                     STR_ARG(dict_get(&types->names, i)), count_text(lost[only]).text,
                     reason_names[only], buf_text(&advice));
        named++;
    }
    buf_free(&advice);
}

static void print_counts(WashReport *report, const Counts *counts) {
    Buf text = {0};
    buf_printf(&text, "%s lines", count_text(counts->lines).text);
    if (counts->carried_in)
        buf_printf(&text, " and %s carried in", count_text(counts->carried_in).text);
    console_note("  %s: %s kept, %s duplicates, %s blank, %s rejected", buf_text(&text),
                 count_text(counts->kept).text, count_text(counts->duplicates).text,
                 count_text(counts->blank).text, count_text(counts_rejected(counts)).text);
    text.len = 0;
    list_reasons(counts, &text);
    if (counts->carried_out)
        buf_printf(&text, " (%s of them carried to their own day)",
                   count_text(counts->carried_out).text);
    if (text.len) console_note("  in ods.rejected: %s", buf_text(&text));
    console_note("  %s devices, %s sessions, %.1f%% of events placed",
                 count_text(counts->devices).text, count_text(counts->sessions).text,
                 100 * (double)counts->located / (double)counts->kept);
    text.len = 0;
    list_dropped_keys(&report->dropped_keys, &text);
    if (text.len)
        console_note("  keys dropped: %s; app.extra.NAME keeps one as a column", buf_text(&text));
    buf_free(&text);
}

void wash_report_print(WashReport *report, const Counts *counts) {
    const DayText dt = day_text(report->wash->day);
    comm_max(BUF_ITEMS(&report->watch.kept, uint64_t), BUF_COUNT(&report->watch.kept, uint64_t));
    print_counts(report, counts);
    if (rejected_share(counts) > SHARE_WORTH_A_WARNING)
        console_warn("%s: %.1f%% of the lines were rejected. See why with `daybook export "
                     "ods.rejected --dt %s --format csv --out -`.",
                     dt.text, 100 * rejected_share(counts), dt.text);
    warn_of_lost_types(report, dt.text);
    const AppFields *fields = &report->wash->parser.fields;
    for (const FieldSource *source = fields->sources;
         source < fields->sources + fields->source_count; source++)
        if (source->setting && !report->seen[source->field])
            console_warn("%s: %s = %s matches no line", dt.text, source->setting, source->paths);
}

void wash_report_close(WashReport *report) {
    tally_free(&report->dropped_keys);
    buf_free(&report->watch.kept);
}
