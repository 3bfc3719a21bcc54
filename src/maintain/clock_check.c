#include "maintain/clock_check.h"

#include "base/console.h"
#include "catalog/source_list.h"
#include "store/commit.h"
#include "store/log.h"

#include <stdlib.h>

/* A warehouse that is written once a week makes no leap. */
enum { LONGEST_STEP_DAYS = 8, DAYS_OF_SLACK = 7, STRIDE = 256 };

typedef struct {
    int64_t from, to; /* both 0 if there is none */
} Leap;

/* A leap is in doubt for as long again as it leapt; and for as long as the logs, which `lag` behind
 * the clock, keep pace with the time before it. */
static bool is_in_doubt(Leap leap, int64_t now, int64_t lag) {
    const int64_t length = leap.to - leap.from, week = DAYS_OF_SLACK * DAY_MS;
    return length > LONGEST_STEP_DAYS * DAY_MS &&
           (leap.to > now - length || (lag > week && llabs(lag - length) < week));
}

/* Goes back over the records that lie too close together to have a leap between them. */
static bool skip_steady_records(const Warehouse *warehouse, uint64_t *number, int64_t *time,
                                int64_t reach, Error *err) {
    LogRecord record = {0};
    bool ok = true;
    while (*number > STRIDE && *time > reach) {
        ok = log_read(warehouse, *number - STRIDE, &record, err);
        if (!ok || record.time > *time || *time - record.time > LONGEST_STEP_DAYS * DAY_MS) break;
        *number -= STRIDE;
        *time = record.time;
    }
    buf_free(&record.changes);
    return ok;
}

static bool find_leap(const Warehouse *warehouse, int64_t now, int64_t lag, Leap *leap,
                      Error *err) {
    LogRecord record = {0};
    bool ok = true;
    const int64_t reach = now - 2 * (LONGEST_STEP_DAYS * DAY_MS + lag);
    int64_t later = now;
    for (uint64_t number = warehouse->commit_count; ok && number && later > reach; number--) {
        ok = log_read(warehouse, number, &record, err);
        if (!ok) break;
        if (record.time > later) continue; /* The clock has since been put back. */
        if (is_in_doubt((Leap){record.time, later}, now, lag)) *leap = (Leap){record.time, later};
        later = record.time;
        if (number % STRIDE == 0) ok = skip_steady_records(warehouse, &number, &later, reach, err);
    }
    buf_free(&record.changes);
    return ok;
}

/* Logs are dated by other clocks than this one. */
static Day latest_day_of_logs(const Warehouse *warehouse, Day today) {
    Day latest = DAY_NONE;
    EACH_LOG_SOURCE (source) {
        const Day day = warehouse_before(warehouse, source->raw->name, today + 1).day;
        if (day > latest) latest = day;
    }
    return latest;
}

static bool commit_the_time(void *warehouse, Error *err) {
    Commit commit;
    commit_begin(&commit, warehouse);
    const bool ok = commit_publish(&commit, err);
    commit_end(&commit);
    return ok;
}

bool clock_check_today(Warehouse *warehouse, bool dry_run, Day *today, Error *err) {
    const int64_t now = time_now();
    const Day by_clock = zone_day_of(&warehouse->zone, now);
    const Day logged = latest_day_of_logs(warehouse, by_clock);
    Leap leap = {0};
    *today = by_clock;
    if (logged >= by_clock - 1) return true;
    const int64_t lag = logged == DAY_NONE ? 0 : (int64_t)(by_clock - logged) * DAY_MS;
    if (!find_leap(warehouse, now, lag, &leap, err)) return false;
    if (!leap.to) return true;
    const Day committed = zone_day_of(&warehouse->zone, leap.from);
    *today = logged > committed ? logged : committed;
    console_warn("the clock says %s, but it has leapt there from a commit of %s. For now, "
                 "retention goes by %s. If the clock is right, add --trust-clock.",
                 day_text(by_clock).text, day_text(committed).text, day_text(*today).text);
    return dry_run || leap.to != now ||
           commit_with_retries(warehouse, commit_the_time, warehouse, err);
}
