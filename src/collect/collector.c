#include "collect/collector.h"

#include "base/console.h"

#include <math.h>

#define SHORTEST_RETRY_SECONDS 1

static int64_t roll_time(const Collector *collector) {
    return settings_duration(collector->warehouse->settings, "collect.roll");
}

bool collector_open(Collector *collector, Warehouse *warehouse, Error *err) {
    *collector = (Collector){warehouse, .id = unique_name()};
    closing_start(&collector->closing, warehouse);
    if (!inbox_prepare(warehouse, err)) return false;
    collector_try_roll(collector, true);
    return true;
}

bool collector_accept(Collector *collector, Draft *draft, uint64_t text_bytes, Error *err) {
    if (!inbox_accept(draft, err)) return false;
    collector->batches++;
    collector->held_batches++;
    collector->text_bytes += text_bytes;
    collector->held_text += text_bytes;
    return true;
}

bool collector_roll(Collector *collector, bool all, Error *err) {
    const int64_t time = roll_time(collector);
    Roll roll = {collector->id, all ? INT64_MAX : time_now() - 2 * time,
                 .tally = collector->stored};
    const double started = clock_seconds();
    const bool ok = inbox_roll(collector->warehouse, &roll, err);
    collector->stored = roll.tally;
    closing_note(&collector->closing, &roll.days);
    buf_free(&roll.days);
    collector->next_roll = started + fmax((double)time / 1000, ok ? 0 : SHORTEST_RETRY_SECONDS);
    collector->failed_rolls += !ok;
    if (ok) collector->held_text = collector->held_batches = 0;
    return ok;
}

void collector_try_roll(Collector *collector, bool all) {
    Error problem = {0};
    const bool ok = collector_roll(collector, all, &problem);
    if (!ok && !collector->is_failing)
        console_warn("could not roll lines into ODS: %s. They stay in %s/" INBOX_FOLDER
                     " until that works.",
                     problem.message, collector->warehouse->path);
    if (ok && collector->is_failing) console_note("Lines are rolled into ODS again");
    collector->is_failing = !ok;
}

void collector_tick(Collector *collector) {
    if (clock_seconds() < collector->next_roll &&
        (collector->held_text < ROLL_TEXT || collector->is_failing))
        return;
    /* Unusually large batches leave these large. */
    buf_free(&collector->batch);
    buf_free(&collector->lines);
    collector_try_roll(collector, false);
    closing_merge(&collector->closing, false);
}

void collector_close(Collector *collector) {
    closing_free(&collector->closing);
    buf_free(&collector->batch);
    buf_free(&collector->lines);
}
