#include "logs/log_source.h"

#include "input/log_format.h"
#include "store/completeness.h"
#include "store/raw.h"

#include <stdio.h>

void log_source_adapt_hint(const char *source, Error *err) {
    if (!source_name_is_sound(str_of(source)) ||
        (!strstr(err->hint, " app.") && !strstr(err->hint, "daybook init")))
        return;
    error_hint(err, "%s For this source, app.KEY is source.%s.KEY, and init takes --source %s.",
               path_format("%s", err->hint).text, source, source);
}

bool log_source_has_logs(const Warehouse *warehouse, const LogSource *source, Day day) {
    RawLogs raw = {0};
    bool has = !raw_read(warehouse, source->raw->name, day, &raw, &(Error){0});
    for (size_t i = 0; !has && i < raw_count(&raw); i++)
        has = log_is_of(raw_log(&raw, i)->name, log_source_owner(source));
    raw_free(&raw);
    return has;
}

const Schema *log_source_table(const LogSource *source, size_t index) {
    return index == 1 ? source->rejected : source->tables[index - (index > 1)];
}

bool log_day_exists(const Warehouse *warehouse, const LogSource *source, Day day) {
    const Entry raw = warehouse_find(warehouse, source->raw->name, day);
    const Entry built = warehouse_find(warehouse, log_source_marker(source)->name, day);
    return entry_exists(&raw) || entry_exists(&built);
}

static bool is_own_setting(const LogSource *source, const char *key) {
    for (Str rest = str_of(source->recorded), start; str_split(&rest, ',', &start);)
        if (str_starts_with(str_of(key), start)) return true;
    return false;
}

cJSON *log_source_settings(const LogSource *source, const Settings *settings) {
    cJSON *record = settings_record(settings);
    for (cJSON *item = record ? record->child : NULL, *next; item; item = next) {
        next = item->next;
        if (!is_own_setting(source, item->string))
            cJSON_Delete(cJSON_DetachItemViaPointer(record, item));
    }
    return record;
}

bool log_day_has_read(const cJSON *built, const char *source) {
    const cJSON *sources = document_get(document_get(built, "counts"), "sources");
    return sources ? document_get(sources, source) != NULL : source_is_main(source);
}

static void copy_settings(const cJSON *from, const cJSON *built, bool as_built, cJSON *to) {
    const cJSON *item;
    cJSON_ArrayForEach (item, from) {
        const SourceName source = source_of_key(item->string ? item->string : "");
        if (item->string && as_built == (!*source.text || log_day_has_read(built, source.text)))
            document_put_copy(to, item->string, item);
    }
}

cJSON *log_day_settings(const cJSON *built, const cJSON *current) {
    const cJSON *recorded = document_get(built, "settings");
    if (!recorded) return cJSON_Duplicate(current, true);
    cJSON *record = cJSON_CreateObject();
    copy_settings(recorded, built, true, record);
    copy_settings(current, built, false, record);
    return record;
}

Hash128 log_source_reading(const LogSource *source, const Settings *settings, const Zone *zone) {
    static const char *const keys[] = {
        "wash.carry_days",     "mall.encoding",    "app.encoding",
        "app.format",          "app.timezone",     "app.time_format",
        "app.field.timestamp", "app.field.sentat", "app.field.receivedat"};
    Hash128 hash = hash128(str_of(zone->name));
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (is_own_setting(source, keys[i]))
            hash = hash_then(hash, str_of(settings_text(settings, keys[i])));
    /* Only if they are set, so that logs stored without them keep their hash. */
    static const char *const envelope[] = {"app.prefix", "app.wrapper", "app.batch"};
    for (size_t i = 0; i < COUNT_OF(envelope); i++)
        if (is_own_setting(source, envelope[i]) && settings_given(settings, envelope[i]))
            hash = hash_then(hash, str_of(settings_text(settings, envelope[i])));
    /* A CSV file's header is found by these. */
    if (source->id == SOURCE_APP && log_is_tabular(settings)) {
        hash = hash_then(hash, str_of(settings_text(settings, "app.field.deviceid")));
        hash = hash_then(hash, str_of(settings_text(settings, "app.field.account")));
    }
    if (settings->source) hash = hash_then(hash, str_of(settings->source));
    hash.low |= 1;
    return hash;
}

bool log_day_is_counted(const Warehouse *warehouse, const LogSource *source, Day day) {
    const Entry raw = warehouse_find(warehouse, source->raw->name, day);
    const Entry built = warehouse_find(warehouse, log_source_marker(source)->name, day);
    return !(built.marks & MARK_FROZEN) && (entry_exists(&raw) || !entry_exists(&built)) &&
           completeness_has_reports(warehouse, source->raw->name, day);
}

LogDayName log_day_name(const LogSource *source, Day day) {
    LogDayName name;
    if (source_is_main(source->name))
        snprintf(name.text, sizeof name.text, "%s", day_text(day).text);
    else
        snprintf(name.text, sizeof name.text, "%s (%s)", day_text(day).text, source->name);
    return name;
}
