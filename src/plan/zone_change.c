#include "plan/zone_change.h"

#include "catalog/business_tables.h"
#include "catalog/source_list.h"
#include "plan/log_day.h"
#include "store/commit.h"

#define HINT "Keep the zone, or load the data into a new warehouse that has the other."

typedef struct {
    Warehouse *warehouse;
    const Zone *zone;
} ZoneChange;

static bool is_business_table(const char *table) {
    for (const Schema *const *each = business_tables; *each; each++)
        if (strcmp((*each)->name, table) == 0) return true;
    return false;
}

/* A loaded table holds its times as the local clock showed them. */
static bool check_has_no_times(const Warehouse *warehouse, const Entry *entry, Error *err) {
    Partition partition;
    bool ok = partition_open(&partition, warehouse, entry, err);
    for (size_t i = 0; ok && i < partition.schema.column_count; i++)
        ok = partition.schema.columns[i].type != TYPE_TIME ||
             FAIL(err, "Unload that table, change the zone, and load it again.",
                  "%s holds local times", entry->table);
    partition_close(&partition);
    return ok;
}

static bool check_partition(const Warehouse *warehouse, const Entry *entry, Error *err) {
    if (is_business_table(entry->table))
        return FAIL(err, HINT, "it holds business data, whose times are local");
    if (entry->marks & MARK_EXPIRED)
        return FAIL(err, HINT, "%s has expired", entry_name(entry).text);
    const bool is_loaded_table = entry->day == DAY_NONE && !entry->basis.low;
    return !is_loaded_table || check_has_no_times(warehouse, entry, err);
}

static bool check_log_days(Planner *planner, const LogSource *source, Error *err) {
    bool ok = true;
    for (Day day = DAY_NONE;
         ok && (day = log_day_after(planner->warehouse, source, day)) != DAY_NONE;) {
        DayPlan plan;
        ok = planner_plan(planner, source, day, &(DayRequest){0}, &plan, err);
        if (ok && plan.state == DAY_FROZEN)
            ok = FAIL(err, HINT, "%s cannot be built again, since %s",
                      log_day_name(source, day).text, plan.reason);
        day_plan_free(&plan);
    }
    return ok;
}

static bool attempt(void *context, Error *err) {
    bool ok = false;
    const ZoneChange *change = context;
    Warehouse *warehouse = change->warehouse;
    Planner planner = {.warehouse = warehouse};
    Commit commit;
    commit_begin(&commit, warehouse);
    for (size_t i = 0; i < BUF_COUNT(&warehouse->entries, Entry); i++)
        TRY(check_partition(warehouse, &BUF_ITEMS(&warehouse->entries, Entry)[i], err));
    EACH_LOG_SOURCE (source) TRY(check_log_days(&planner, source, err));
    commit.new_zone = change->zone;
    ok = commit_publish(&commit, err);
done:
    commit_end(&commit);
    planner_close(&planner);
    return ok;
}

bool zone_change(Warehouse *warehouse, const Zone *zone, Error *err) {
    if (commit_with_retries(warehouse, attempt, &(ZoneChange){warehouse, zone}, err)) return true;
    if (!warehouse->published)
        error_context(err, "the time zone of warehouse \"%s\" stays %s", warehouse->path,
                      warehouse->zone.name);
    return false;
}
