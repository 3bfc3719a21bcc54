#include "plan/log_day.h"

#include "app/earlier_days.h"
#include "app/retries.h"
#include "base/number.h"
#include "catalog/source_list.h"
#include "geo/locator.h"
#include "load/external.h"
#include "load/load.h"

#include <stdio.h>

enum { FRINGE_LINES = 100 };

#define SAY(text, ...) snprintf(text, sizeof(text), __VA_ARGS__)

/* The parts of a fingerprint, and what it means when one differs. */
typedef enum {
    PART_ZONE,
    PART_LOGS,
    PART_CARRIED,
    PART_SETTINGS,
    PART_REFERENCES,
    PART_IDENTITY,
    PART_JOB,
    PART_COUNT
} Part;
static const struct {
    const char *name, *change;
} parts[PART_COUNT] = {
    {"zone", "the warehouse's time zone has changed"},
    {"logs", "its logs have changed"},
    {"carried", "the lines carried in from other days have changed"},
    {"settings", "the settings have changed"},
    {"references", "the reference data for regions has changed"},
    {"identity", "earlier days' identity tables have changed"},
    {"job", "this release builds it differently"},
};

const char *day_state_name(DayState state) {
    static const char *const names[] = {"missing", "missing", "stale", "fresh", "frozen"};
    return names[state];
}

void day_plan_free(DayPlan *plan) {
    cJSON_Delete(plan->counts);
    cJSON_Delete(plan->recipe);
    input_free(&plan->input);
    buf_free(&plan->waiting);
    *plan = (DayPlan){0};
}

void planner_close(Planner *planner) {
    EACH_LOG_SOURCE (source)
        for (size_t i = 0; i < COUNT_OF(*planner->recent); i++)
            partition_close(&planner->recent[source->id][i]);
    partition_close(&planner->temporary_ids);
}

/* The table's current manifest, or NULL. `kept` is read again only if it holds another. */
static bool current_manifest(Planner *planner, Partition *kept, const Schema *table, Day day,
                             const cJSON **manifest, Error *err) {
    Entry entry = warehouse_find(planner->warehouse, table->name, day);
    *manifest = NULL;
    if (!entry_exists(&entry)) return true;
    if (kept->entry.day != day || strcmp(kept->entry.id.text, entry.id.text) != 0) {
        partition_close(kept);
        if (!partition_open(kept, planner->warehouse, &entry, err)) {
            partition_close(kept);
            return false;
        }
    }
    *manifest = kept->manifest;
    return true;
}

static bool day_manifest(Planner *planner, const LogSource *source, Day day, const cJSON **manifest,
                         Error *err) {
    Partition *kept = &planner->recent[source->id][(uint32_t)day % COUNT_OF(*planner->recent)];
    if (current_manifest(planner, kept, log_source_marker(source), day, manifest, err)) return true;
    /* The manifest of the day's rejects has a spare copy of what planning needs. */
    return is_damage(err) &&
           current_manifest(planner, kept, source->rejected, day, manifest, &(Error){0});
}

/* One day being planned. */
typedef struct {
    Planner *planner;
    const LogSource *source;
    const DayRequest *request;
    DayPlan *plan;
    cJSON *built; /* a copy of its manifest, or NULL */
    Entry raw, marker;
    Hash128 hashes[PART_COUNT];
    bool is_reloaded;
    bool only_follows; /* nothing has changed but PART_IDENTITY, or its aliases */
} Planning;

/* Only app days read regions, and the identity tables of earlier days. */
static bool builds_on_others(const Planning *planning) {
    return planning->source->id == SOURCE_APP;
}

static void list_waiting_lines(Planning *planning, const cJSON *built) {
    const cJSON *carry;
    cJSON_ArrayForEach (carry, document_get(built, "carries")) {
        Day day;
        if (day_parse(str_of(carry->string), &day) &&
            !log_day_exists(planning->planner->warehouse, planning->source, day))
            BUF_PUSH(&planning->plan->waiting, WaitingLines, planning->source, day,
                     document_count(carry, "lines"), document_get(carry, "makes_day") != NULL);
    }
}

static void note_lines_from(DayPlan *plan, const Entry *entry) {
    const UniqueName id = *entry->first_id.text ? entry->first_id : entry->id;
    if (!(entry->marks & MARK_EXPIRED) && strcmp(id.text, plan->changed_by.text) > 0)
        plan->changed_by = id;
}

static bool find_carried_lines(Planning *planning, WaitingLines *carried, Error *err) {
    const Warehouse *warehouse = planning->planner->warehouse;
    const Day day = planning->plan->day;
    cJSON *recipe = planning->plan->recipe,
          *sources = cJSON_AddArrayToObject(recipe, "carried_from");
    int64_t reach = 0;
    parse_integer(str_of(document_text(document_get(recipe, "settings"), "wash.carry_days")),
                  &reach);
    for (Day other = day - (Day)reach; other <= day + reach; other++) {
        const cJSON *manifest = NULL;
        if (other != day &&
            !day_manifest(planning->planner, planning->source, other, &manifest, err))
            return false;
        const cJSON *carry = document_get(document_get(manifest, "carries"), day_text(day).text);
        if (!carry) continue;
        Entry rejected = warehouse_find(warehouse, planning->source->rejected->name, other);
        document_put(sources, NULL, entry_to_document(&rejected));
        note_lines_from(planning->plan, &rejected);
        hash_add(&planning->hashes[PART_CARRIED], document_hash(carry, "hash"));
        carried->lines += document_count(carry, "lines");
        carried->makes_day |= document_get(carry, "makes_day") != NULL;
    }
    return true;
}

static Hash128 hash_of_settings(const cJSON *settings) {
    Hash128 sum = {0, 0};
    const cJSON *item;
    cJSON_ArrayForEach (item, settings)
        hash_add(&sum, hash_then(hash128(str_of(item->string)), str_of(item->valuestring)));
    return sum;
}

static Hash128 hash_of_references(const cJSON *references) {
    Hash128 sum = {0, 0};
    const cJSON *item;
    cJSON_ArrayForEach (item, references)
        hash_add(&sum,
                 hash_then(document_hash(item, "content"), str_of(document_text(item, "table"))));
    return sum;
}

/* Names the first setting of `these` that has another value in `those`. */
static const char *differing_setting(const cJSON *these, const cJSON *those) {
    const cJSON *item;
    cJSON_ArrayForEach (item, these)
        if (item->string &&
            strcmp(document_text(these, item->string), document_text(those, item->string)) != 0)
            return item->string;
    return NULL;
}

/* A day keeps the settings and reference data that it was built with, unless it is named. */
static bool keeps_settings(const Planning *planning) {
    return planning->built && !planning->request->named && !planning->is_reloaded &&
           !document_get(planning->built, "provisional");
}

static void choose_settings(Planning *planning) {
    const Warehouse *warehouse = planning->planner->warehouse;
    DayPlan *plan = planning->plan;
    cJSON *settings = log_source_settings(planning->source, warehouse->settings),
          *references = builds_on_others(planning) ? locator_references(warehouse) : NULL;
    const cJSON *recorded = document_get(planning->built, "settings");
    cJSON *old_settings = log_day_settings(planning->built, settings);
    const cJSON *old_references = document_get(planning->built, "references");
    const bool keeps = keeps_settings(planning);
    if (keeps) {
        const char *key = differing_setting(old_settings, settings);
        if (!key) key = differing_setting(settings, old_settings);
        const char *value = document_text(old_settings, key ? key : "");
        if (key)
            SAY(plan->remark, "built with %.100s%s%.200s, unlike the settings now", key,
                *value ? " = " : " unset", value);
        else if (!hash_equal(hash_of_references(references), hash_of_references(old_references)))
            SAY(plan->remark, "built with other reference data for regions than is loaded now");
    }
    document_put_copy(plan->recipe, "settings", keeps ? old_settings : settings);
    document_put_copy(plan->recipe, "references", keeps ? old_references : references);
    planning->hashes[PART_SETTINGS] = hash_of_settings(keeps ? recorded : settings);
    planning->hashes[PART_REFERENCES] = hash_of_references(keeps ? old_references : references);
    cJSON_Delete(old_settings);
    cJSON_Delete(settings);
    cJSON_Delete(references);
}

/* `forget` and expiry also give partitions the id of their own commit, whichever built them. */
static bool are_of_one_build(const Entry *a, const Entry *b) {
    const bool is_rewritten = *a->first_id.text || a->marks & MARK_EXPIRED;
    return !is_rewritten && strcmp(a->id.text, b->id.text) == 0;
}

/* A correction has recorded what the day follows in the manifest of its weights. */
static bool read_correction(Planning *planning, Error *err) {
    const Warehouse *warehouse = planning->planner->warehouse;
    const Entry entry = warehouse_find(warehouse, bind_table.name, planning->plan->day);
    if (!planning->built || are_of_one_build(&entry, &planning->marker)) return true;
    Partition weights;
    const bool ok = partition_open(&weights, warehouse, &entry, err);
    const cJSON *follows = ok ? document_get(weights.manifest, "follows") : NULL;
    if (follows) {
        const EarlierDays earlier = earlier_days_from_document(follows);
        document_put_copy(planning->built, "follows", follows);
        document_set_hash(document_get(planning->built, "fingerprint"), parts[PART_IDENTITY].name,
                          earlier_days_hash(&earlier));
    }
    partition_close(&weights);
    /* Then the day is stale if it was ever corrected, and is built again. */
    if (!ok && is_damage(err)) *err = (Error){0};
    return ok || !*err->message;
}

static bool hash_identity(Planning *planning, Error *err) {
    Planner *planner = planning->planner;
    const cJSON *ids;
    if (!builds_on_others(planning)) return true;
    if (!current_manifest(planner, &planner->temporary_ids, &tmpid_table, DAY_NONE, &ids, err))
        return false;
    const EarlierDays earlier = earlier_days_now(planner->warehouse, ids, planning->plan->day);
    planning->hashes[PART_IDENTITY] = earlier_days_hash(&earlier);
    document_put(planning->plan->recipe, "follows", earlier_days_to_document(&earlier));
    return read_correction(planning, err);
}

static void add_remark(DayPlan *plan, const char *subject, const char *predicate) {
    const size_t used = strlen(plan->remark);
    snprintf(plan->remark + used, sizeof plan->remark - used, "%s%s %s", used ? "; " : "", subject,
             predicate);
}

static bool matches_built(const Planning *planning, Part part) {
    return hash_equal(
        planning->hashes[part],
        document_hash(document_get(planning->built, "fingerprint"), parts[part].name));
}

/* Lines that arrive for a frozen day are kept, but the user must know that its tables lack them. */
static bool freeze(Planning *planning, bool loaded, Error *err) {
    DayPlan *plan = planning->plan;
    plan->state = DAY_FROZEN;
    SAY(plan->reason, "its raw logs %s",
        planning->marker.marks & MARK_FROZEN ? "have expired" : "are gone");
    plan->is_outdated = loaded || !matches_built(planning, PART_CARRIED);
    if (!matches_built(planning, PART_CARRIED))
        add_remark(plan, "late lines", "that it lacks are kept in other days' ods.rejected");
    Partition raw = {0};
    bool ok = !loaded || partition_open(&raw, planning->planner->warehouse, &planning->raw, err);
    if (ok && loaded)
        add_remark(plan, count_text(document_count(raw.manifest, "lines")).text,
                   "of its lines were loaded since: they are kept in ODS, but not built");
    partition_close(&raw);
    return ok;
}

/* Decides where the day's lines come from. Leaves the state as DAY_MISSING if there are any. */
static bool choose_input(Planning *planning, Error *err) {
    const DayRequest *request = planning->request;
    DayPlan *plan = planning->plan;
    const InputPaths given = request->inputs[planning->source->id];
    const cJSON *old_tie = document_get(planning->built, "input");
    const bool loaded = entry_exists(&planning->raw) && !(planning->raw.marks & MARK_EXPIRED);
    plan->state = DAY_MISSING;
    if (given.count || (old_tie && !(request->force && loaded))) {
        cJSON *tie = NULL;
        const char *gone = NULL;
        input_leave_out(&plan->input, planning->planner->warehouse->path);
        bool ok = given.count ? external_list(given.paths, given.sources, given.count, &plan->input,
                                              &tie, err)
                              : external_list_again(old_tie, &plan->input, &tie, &gone, err);
        if (tie) document_put(plan->recipe, "input", tie);
        planning->hashes[PART_LOGS] = external_fingerprint(&plan->input);
        if (loaded)
            SAY(plan->remark,
                "built from --input; its logs in ODS are read only after run --force");
        if (gone) SAY(plan->reason, "its input \"%.400s\" is gone", gone);
        if (gone) plan->state = DAY_FROZEN;
        return ok;
    }
    WaitingLines carried = {0};
    if (!find_carried_lines(planning, &carried, err)) return false;
    planning->hashes[PART_LOGS] = planning->raw.content;
    note_lines_from(plan, &planning->raw);
    /* Once its logs have expired, only the very same lines can stand in for them. */
    if (loaded && (!(planning->marker.marks & MARK_FROZEN) || matches_built(planning, PART_LOGS)))
        return true;
    const bool is_built = entry_exists(&planning->marker);
    const bool had_own_logs =
        entry_exists(&planning->raw) || !planning->built || !matches_built(planning, PART_LOGS);
    if (is_built && had_own_logs) return freeze(planning, loaded, err);
    if (carried.lines && (is_built || carried.makes_day || request->alone)) return true;
    plan->drops = is_built;
    plan->state = is_built ? DAY_STALE : DAY_NO_INPUT;
    SAY(plan->reason, "%s",
        is_built ? "the lines that it took from other days are gone" : "no logs are loaded");
    if (carried.lines)
        SAY(plan->remark, "%s of other days' lines wait for it", count_text(carried.lines).text);
    return true;
}

static void compare_fingerprint(Planning *planning) {
    DayPlan *plan = planning->plan;
    cJSON *fingerprint = cJSON_AddObjectToObject(plan->recipe, "fingerprint");
    const char *change = planning->request->force ? "--force was given" : NULL;
    for (Part part = 0; !change && part < PART_COUNT; part++)
        if (!matches_built(planning, part)) change = parts[part].change;
    planning->only_follows =
        change == parts[PART_IDENTITY].change && matches_built(planning, PART_JOB);
    /* The settings of a source that had no lines make no day stale, but a rebuild takes them. */
    planning->hashes[PART_SETTINGS] = hash_of_settings(document_get(plan->recipe, "settings"));
    for (Part part = 0; part < PART_COUNT; part++)
        document_set_hash(fingerprint, parts[part].name, planning->hashes[part]);
    plan->fingerprint = hash128(BYTES_OF(planning->hashes));
    plan->logs = planning->hashes[PART_LOGS];
    if (planning->built) plan->state = change ? DAY_STALE : DAY_FRESH;
    if (!*plan->reason && change)
        SAY(plan->reason, "%s", planning->built ? change : "it has not been built");
}

static void apply_damage(DayPlan *plan, Entry entry) {
    if (!(entry.marks & MARK_DAMAGED)) return;
    if (plan->state != DAY_FRESH) return add_remark(plan, entry.table, "is damaged");
    plan->state = DAY_STALE;
    SAY(plan->reason, "%s is damaged", entry.table);
}

/* Expired weights come back with a rebuild of their days, if those still have their raw logs. */
static void remark_on_revival(DayPlan *plan, const Warehouse *warehouse, Entry weights) {
    Day first = plan->day;
    while (weights.marks & MARK_EXPIRED) {
        first = weights.day;
        if (warehouse_find(warehouse, plan->source->raw->name, first).marks & MARK_EXPIRED) return;
        weights = warehouse_before(warehouse, bind_table.name, first);
    }
    const Path command = path_format("`daybook run --dt %s --to %s --force`", day_text(first).text,
                                     day_text(plan->day).text);
    add_remark(plan, command.text, "rebuilds it");
}

/* Aliases follow from the weights, so a correction can make them anew without the day's logs. */
static void apply_erasure(Planning *planning, Entry entry) {
    DayPlan *plan = planning->plan;
    if (!(entry.marks & MARK_STALE)) return;
    if (plan->state == DAY_FRESH) {
        plan->state = DAY_STALE;
        planning->only_follows = true;
    }
    if (!planning->only_follows) return;
    SAY(plan->reason, ERASURE_REASON);
    planning->only_follows = strcmp(entry.table, alias_table.name) == 0;
}

/* What verify, unload, forget and retention have done to the day's partitions, and to those that it
 * reads. */
static void apply_marks(Planning *planning) {
    const Warehouse *warehouse = planning->planner->warehouse;
    DayPlan *plan = planning->plan;
    if (planning->raw.marks & MARK_DAMAGED)
        add_remark(plan, "its raw logs", "are damaged: see `daybook verify`");
    if (planning->marker.marks & MARK_WITHDRAWN && plan->state == DAY_FRESH) {
        plan->state = DAY_STALE;
        SAY(plan->reason, WITHDRAWN_REASON);
    }
    const Schema *table;
    for (size_t i = 0; (table = log_source_table(planning->source, i)); i++) {
        const Entry entry =
            i ? warehouse_find(warehouse, table->name, plan->day) : planning->marker;
        if (entry.marks & MARK_EXPIRED) add_remark(plan, entry.table, "has expired");
        apply_damage(plan, entry);
        apply_erasure(planning, entry);
    }
    if (!builds_on_others(planning)) return;
    apply_damage(plan, warehouse_find(warehouse, late_messages_table.name, plan->day));
    const Entry weights = warehouse_before(warehouse, bind_table.name, plan->day);
    if (plan->state != DAY_STALE || !(weights.marks & MARK_EXPIRED)) return;
    add_remark(plan, "it would be rebuilt because", plan->reason);
    remark_on_revival(plan, warehouse, weights);
    SAY(plan->reason, "it starts from %.100s, which has expired", entry_name(&weights).text);
    plan->is_outdated = true;
    plan->state = DAY_FROZEN;
}

/* A correction starts from the day's stored tables, and cannot drop other copies of a message. */
static bool is_correctable(const Planning *planning) {
    const DayPlan *plan = planning->plan;
    const cJSON *then = document_get(planning->built, "follows");
    if (plan->state != DAY_STALE || !planning->only_follows || !then) return false;
    const Warehouse *warehouse = planning->planner->warehouse;
    uint64_t marks = planning->marker.marks;
    marks |= warehouse_find(warehouse, late_messages_table.name, plan->day).marks;
    const Schema *table;
    for (size_t i = 0; (table = log_source_table(planning->source, i)); i++) {
        const Entry entry = warehouse_find(warehouse, table->name, plan->day);
        marks |= entry.marks;
        if (table->snapshot && entry.marks & MARK_EXPIRED) return false;
    }
    const cJSON *now = document_get(plan->recipe, "follows");
    return !(marks & (MARK_DAMAGED | MARK_WITHDRAWN)) &&
           hash_equal(earlier_days_from_document(then).messages,
                      earlier_days_from_document(now).messages);
}

/* Of equal days the first counts as the larger, so that wrong settings fail some day. */
static bool has_larger_day(const Warehouse *warehouse, const Entry *raw) {
    Entry other = warehouse_after(warehouse, raw->table, DAY_NONE);
    for (; entry_exists(&other); other = warehouse_after(warehouse, raw->table, other.day))
        if (other.rows > raw->rows || (other.rows == raw->rows && other.day < raw->day))
            return true;
    return false;
}

/* How some recorded settings tell each source's days. A day's logs come in runs of one source. */
typedef struct {
    const Planning *planning;
    Settings all;
    SourceName source;
    Hash128 reading; /* of that one */
} Readings;

static bool readings_open(Readings *readings, const Planning *planning, const cJSON *record,
                          Error *err) {
    *readings = (Readings){.planning = planning};
    return settings_restore(planning->planner->warehouse->settings, record, &readings->all, err);
}

static Hash128 reading_for(Readings *readings, const RawLog *log) {
    const SourceName source = source_of_log(str_of(log->name));
    if (strcmp(source.text, readings->source.text) == 0) return readings->reading;
    Settings own = {0};
    readings->source = source;
    if (settings_of_source(&readings->all, source.text, &own, &(Error){0}))
        readings->reading = log_source_reading(readings->planning->source, &own,
                                               &readings->planning->planner->warehouse->zone);
    settings_free(&own);
    return readings->reading;
}

/* Whether times are now read otherwise than when the day was built, and all its logs have been
 * loaded since. Its own settings would then find their lines in other days. */
static bool is_reloaded(const Planning *planning) {
    const Warehouse *warehouse = planning->planner->warehouse;
    if (!keeps_settings(planning) || !entry_exists(&planning->raw)) return false;
    cJSON *current = log_source_settings(planning->source, warehouse->settings),
          *kept = log_day_settings(planning->built, current);
    Readings now = {0}, then = {0};
    RawLogs raw = {0};
    Error ignored = {0};
    bool any = false,
         all = !cJSON_Compare(current, kept, true) &&
               readings_open(&now, planning, current, &ignored) &&
               readings_open(&then, planning, kept, &ignored) &&
               raw_read(warehouse, planning->raw.table, planning->raw.day, &raw, &ignored);
    for (size_t i = 0; all && i < raw_count(&raw); i++) {
        const RawLog *log = raw_log(&raw, i);
        if (hash_equal(reading_for(&then, log), reading_for(&now, log))) continue;
        any = true;
        all = hash_equal(log->origin.reading, now.reading);
    }
    raw_free(&raw);
    settings_free(&now.all);
    settings_free(&then.all);
    cJSON_Delete(current);
    cJSON_Delete(kept);
    return any && all;
}

static bool look_at_logs(Planning *planning, const RawLogs *raw, Error *err) {
    const Warehouse *warehouse = planning->planner->warehouse;
    DayPlan *plan = planning->plan;
    Readings readings;
    const bool ok = readings_open(&readings, planning, document_get(plan->recipe, "settings"), err);
    /* Days that keep different settings would otherwise pass lines back and forth for ever. */
    const bool may_refile = !keeps_settings(planning) || !matches_built(planning, PART_ZONE);
    bool is_fringe = raw_count(raw) && planning->raw.rows < FRINGE_LINES;
    for (size_t i = 0; i < raw_count(raw); i++) {
        const RawLog *log = raw_log(raw, i);
        plan->is_misfiled |=
            may_refile && log_needs_refiling(warehouse, log, reading_for(&readings, log));
        is_fringe &= log->server || log->origin.is_refiled || log->origin.first != log->origin.last;
    }
    if (is_fringe && has_larger_day(warehouse, &planning->raw))
        cJSON_AddTrueToObject(plan->recipe, "is_fringe");
    settings_free(&readings.all);
    return ok;
}

static bool list_raw_logs(Planning *planning, Error *err) {
    RawLogs raw = {0};
    const bool ok = raw_read(planning->planner->warehouse, planning->source->raw->name,
                             planning->plan->day, &raw, err) &&
                    look_at_logs(planning, &raw, err);
    if (ok) raw_list_as_input(&raw, &planning->plan->input);
    raw_free(&raw);
    return ok;
}

/* Zero for the first, as release 0.1.0 recorded none. */
static Hash128 hash_of_zone(const Warehouse *warehouse) {
    const char *name = warehouse->zone.name;
    return strcmp(name, warehouse->first_zone.name) == 0 ? (Hash128){0, 0} : hash128(str_of(name));
}

bool planner_plan(Planner *planner, const LogSource *source, Day day, const DayRequest *request,
                  DayPlan *plan, Error *err) {
    bool ok = false;
    const cJSON *built;
    Planning planning = {
        planner,
        source,
        request,
        plan,
        .raw = warehouse_find(planner->warehouse, source->raw->name, day),
        .marker = warehouse_find(planner->warehouse, log_source_marker(source)->name, day),
        .hashes[PART_ZONE] = hash_of_zone(planner->warehouse),
        .hashes[PART_JOB] = {source->job_version, 0}};
    *plan = (DayPlan){source, day, .recipe = cJSON_CreateObject()};
    if (!day_manifest(planner, source, day, &built, err)) {
        /* With both copies, the settings that it recorded are lost, so the user must know. */
        TRY((request->force || planning.marker.marks & MARK_DAMAGED) && is_damage(err));
        SAY(plan->reason, "its manifest is damaged");
    }
    if (built && !document_get(built, "counts")) planning.marker.marks |= MARK_DAMAGED;
    if (built) planning.built = cJSON_CreateObject();
    static const char *const needed[] = {"settings",    "references", "input",  "fingerprint",
                                         "provisional", "counts",     "follows"};
    for (size_t i = 0; i < COUNT_OF(needed); i++)
        document_put_copy(planning.built, needed[i], document_get(built, needed[i]));
    plan->counts = cJSON_Duplicate(document_get(built, "counts"), true);
    list_waiting_lines(&planning, built);

    planning.is_reloaded = is_reloaded(&planning);
    choose_settings(&planning);
    TRY(choose_input(&planning, err));
    TRY(hash_identity(&planning, err));
    if (plan->state == DAY_MISSING) compare_fingerprint(&planning);
    apply_marks(&planning);
    plan->is_correctable = !request->whole && is_correctable(&planning);
    if (plan->is_correctable)
        document_put_copy(plan->recipe, "followed", document_get(planning.built, "follows"));
    TRY(!day_needs_building(plan) || plan->is_correctable || document_get(plan->recipe, "input") ||
        list_raw_logs(&planning, err));
    ok = memory_check(err);
done:
    cJSON_Delete(planning.built);
    return ok;
}
