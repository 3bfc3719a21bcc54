#include "collect/collector.h"

#include "base/console.h"
#include "catalog/source_list.h"
#include "collect/packet.h"

#include <math.h>

#define SHORTEST_RETRY_SECONDS 1

static int64_t roll_time(const Collector *collector) {
    return settings_duration(collector->warehouse->settings, "collect.roll");
}

bool collector_open(Collector *collector, Warehouse *warehouse, Error *err) {
    *collector = (Collector){warehouse, .id = unique_name()};
    compactor_start(&collector->compactor, warehouse);
    if (!inbox_prepare(warehouse, err)) return false;
    collector_try_roll(collector, true);
    return true;
}

static Hash128 erasures_of(const Warehouse *warehouse) {
    return warehouse_find(warehouse, FORGOTTEN_TABLE, DAY_NONE).content;
}

static void close_screens(Collector *collector) {
    EACH_LOG_SOURCE (source) {
        if (collector->screens[source->id])
            collector->warehouse->screening->close(collector->screens[source->id]);
        collector->screens[source->id] = NULL;
    }
    collector->erasures = (Hash128){0};
}

static bool update_screens(Collector *collector, Error *err) {
    Warehouse *warehouse = collector->warehouse;
    if (!warehouse_refresh(warehouse, err)) return false;
    if (hash_equal(collector->erasures, erasures_of(warehouse))) return true;
    close_screens(collector);
    EACH_LOG_SOURCE (source)
        if (!warehouse->screening->open(&collector->screens[source->id], warehouse,
                                        source->raw->name, err))
            return false;
    collector->erasures = erasures_of(warehouse);
    return true;
}

static bool find_forgotten(Collector *collector, bool *found, Error *err) {
    *found = false;
    for (Str rest = buf_str(&collector->batch); rest.len && !*found;) {
        Packet packet;
        if (!packet_take(&rest, &packet, err)) return false;
        const LogSource *source =
            log_source_of_table(path_format("%.*s", STR_ARG(packet.table)).text);
        LogScreen *screen = collector->screens[source->id];
        if (!screen || !packet.text_bytes) continue;
        if (!packet_lines(&packet, &collector->lines, err)) return false;
        if (!collector->warehouse->screening->would_change(screen, packet.day,
                                                           str_of(packet_log_name(&packet).text),
                                                           &collector->lines, found, err))
            return false;
    }
    return true;
}

static void note_roll(Collector *collector, Roll *roll) {
    collector->stored = roll->tally;
    compactor_note(&collector->compactor, &roll->days);
    buf_free(&roll->days);
}

/* Earlier batches go first, as one of them may have its CSV header. */
static bool store_at_once(Collector *collector, Error *err) {
    if (!collector_roll(collector, true, err)) return false;
    Roll roll = {.tally = collector->stored};
    const bool ok = inbox_bypass(collector->warehouse, buf_str(&collector->batch), &roll, err);
    note_roll(collector, &roll);
    return ok;
}

static bool put_in_inbox(Collector *collector, uint64_t text_bytes, Error *err) {
    Warehouse *warehouse = collector->warehouse;
    if (!inbox_put(warehouse, collector->id, buf_str(&collector->batch), err)) return false;
    collector->pending_batches++;
    collector->pending_text += text_bytes;
    /* A `forget` that has begun meanwhile may already have emptied the inbox. */
    if (!warehouse_refresh(warehouse, &(Error){0}) ||
        !hash_equal(collector->erasures, erasures_of(warehouse)))
        collector_try_roll(collector, false);
    return true;
}

bool collector_accept(Collector *collector, uint64_t text_bytes, Error *err) {
    bool names_someone;
    if (!update_screens(collector, err)) return false;
    if (!find_forgotten(collector, &names_someone, err)) return false;
    if (!(names_someone ? store_at_once(collector, err) : put_in_inbox(collector, text_bytes, err)))
        return false;
    collector->batches++;
    collector->text_bytes += text_bytes;
    return true;
}

bool collector_roll(Collector *collector, bool all, Error *err) {
    const int64_t time = roll_time(collector);
    Roll roll = {collector->id, all ? INT64_MAX : time_now() - 2 * time, &collector->pending_sums,
                 .tally = collector->stored};
    const double started = clock_seconds();
    const bool ok = inbox_roll(collector->warehouse, &roll, err);
    note_roll(collector, &roll);
    collector->next_roll = started + fmax((double)time / 1000, ok ? 0 : SHORTEST_RETRY_SECONDS);
    collector->failed_rolls += !ok;
    if (!ok) return false;
    collector->pending_text = collector->pending_batches = 0;
    packet_sums_free(&collector->pending_sums);
    return true;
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
        (collector->pending_text < ROLL_TEXT || collector->is_failing))
        return;
    /* Unusually large batches leave these large. */
    buf_free(&collector->batch);
    buf_free(&collector->lines);
    collector_try_roll(collector, false);
    compactor_run(&collector->compactor, false);
}

void collector_close(Collector *collector) {
    close_screens(collector);
    compactor_free(&collector->compactor);
    packet_sums_free(&collector->pending_sums);
    buf_free(&collector->batch);
    buf_free(&collector->lines);
}
