#include "collect/compactor.h"

#include "base/console.h"
#include "catalog/source_list.h"

enum { QUIET_ROLLS = 30, DAYS_AT_START = 7 };

typedef struct {
    const char *table;
    Day day;
    double changed;
    Warehouse *warehouse;
} OpenDay;

static void note(Compactor *compactor, const char *table, Day day) {
    const OpenDay noted = {table, day, clock_seconds(), compactor->warehouse};
    OpenDay *days = BUF_ITEMS(&compactor->days, OpenDay);
    size_t at = 0, count = BUF_COUNT(&compactor->days, OpenDay);
    while (at < count && (days[at].table != table || days[at].day != day)) at++;
    if (at < count)
        days[at] = noted;
    else
        buf_append(&compactor->days, &noted, sizeof noted);
}

void compactor_start(Compactor *compactor, Warehouse *warehouse) {
    const Day today = zone_day_of(&warehouse->zone, time_now());
    *compactor = (Compactor){.warehouse = warehouse};
    EACH_LOG_SOURCE (source)
        for (Day day = today - DAYS_AT_START; day <= today; day++)
            note(compactor, source->raw->name, day);
}

void compactor_note(Compactor *compactor, const Buf *changes) {
    for (size_t i = 0; i < BUF_COUNT(changes, Entry); i++) {
        const Entry *change = &BUF_ITEMS(changes, Entry)[i];
        const LogSource *source = log_source_of_table(change->table);
        if (source) note(compactor, source->raw->name, change->day);
    }
}

static bool attempt(void *context, Error *err) {
    const OpenDay *day = context;
    if (!warehouse_refresh(day->warehouse, err)) return false;
    Commit commit;
    commit_begin(&commit, day->warehouse);
    const bool ok = collected_merge(&commit, day->table, day->day, err) &&
                    (!commit.changes.len || commit_publish(&commit, err));
    commit_end(&commit);
    return ok;
}

void compactor_run(Compactor *compactor, bool is_stopping) {
    Warehouse *warehouse = compactor->warehouse;
    const Day today = zone_day_of(&warehouse->zone, time_now());
    const double quiet = QUIET_ROLLS * settings_seconds(warehouse->settings, "collect.roll");
    OpenDay *days = BUF_ITEMS(&compactor->days, OpenDay);
    size_t kept = 0;
    for (size_t i = 0; i < BUF_COUNT(&compactor->days, OpenDay); i++) {
        Error problem = {0};
        if (days[i].day >= today || (!is_stopping && clock_seconds() < days[i].changed + quiet))
            days[kept++] = days[i];
        else if (!commit_with_retries(warehouse, attempt, &days[i], &problem))
            console_warn("could not merge the small files of %s: %s", day_text(days[i].day).text,
                         problem.message);
    }
    compactor->days.len = kept * sizeof *days;
}

void compactor_free(Compactor *compactor) { buf_free(&compactor->days); }
