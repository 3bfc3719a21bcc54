#include "behaviour/recent_people.h"

#include "catalog/behaviour_tables.h"
#include "store/table_reader.h"

enum { DAYS_BACK = 30 };
enum { NEW_PEOPLE, RETURNED, LAST_SEEN, COUNTER_COUNT }; /* in the order of their columns */

bool recent_people_open(Sums *recent, JobRun *run, Error *err) {
    return sums_open(recent, run, COUNTER_COUNT, err);
}

static bool is_recent_person(const Value *user, Day day) {
    return user[TOTAL_LAST_DAY].integer >= day - DAYS_BACK;
}

Hash128 recent_people_hash(const Value *user, Day day) {
    if (!is_recent_person(user, day)) return (Hash128){0, 0};
    const int64_t first = user[TOTAL_FIRST_DAY].integer;
    const int64_t days[] = {first < day - DAYS_BACK ? DAY_NONE : first,
                            user[TOTAL_LAST_DAY].integer};
    const Value *channel = &user[TOTAL_FIRST_CHANNEL];
    const Hash128 hash = hash_then(hash128(BYTES_OF(days)), BYTES_OF(channel->present));
    return channel->present ? hash_then(hash, channel->text) : hash;
}

static bool add(Sums *recent, const Value *channel, int64_t day,
                const int64_t counts[COUNTER_COUNT], Error *err) {
    const uint32_t number = sums_find(recent, value_bytes(channel, TYPE_TEXT), BYTES_OF(day));
    if (number == DICT_NONE) return FAIL_MEMORY(err);
    uint64_t *counters = tally_at(&recent->recent, number);
    for (size_t i = 0; i < COUNTER_COUNT; i++) counters[i] += (uint64_t)counts[i];
    return sums_trim(recent, err);
}

bool recent_people_count(Sums *recent, const Value *user, int times, Error *err) {
    const Day today = recent->run->days[PARAMETER_DT];
    if (!is_recent_person(user, today)) return true;
    const Value *channel = &user[TOTAL_FIRST_CHANNEL];
    const int64_t first = user[TOTAL_FIRST_DAY].integer, last = user[TOTAL_LAST_DAY].integer;
    const int64_t on_last[COUNTER_COUNT] = {[LAST_SEEN] = times};
    const int64_t on_first[COUNTER_COUNT] = {times, last == today ? times : 0};
    if (!add(recent, channel, last, on_last, err)) return false;
    return first < today - DAYS_BACK || add(recent, channel, first, on_first, err);
}

bool recent_people_add_stored(Sums *recent, const Entry *entry, Error *err) {
    bool ok = false;
    const JobRun *run = recent->run;
    TableCursor stored = {0};
    TRY(table_cursor_open(&stored, run->warehouse, &recent_people_table, entry, &run->build->owners,
                          err));
    while (stored.row) {
        const Value *row = stored.row;
        int64_t counts[COUNTER_COUNT];
        for (size_t i = 0; i < COUNTER_COUNT; i++) counts[i] = row[RECENT_NEW_PEOPLE + i].integer;
        TRY(add(recent, &row[RECENT_CHANNEL], row[RECENT_DAY].integer, counts, err));
        TRY(table_cursor_next(&stored, err));
    }
    ok = true;
done:
    table_cursor_close(&stored);
    return ok;
}

static void make_row(Str channel, Str day, const uint64_t *sums, Value *row) {
    row[RECENT_CHANNEL] = text_value(channel);
    row[RECENT_DAY] = integer_value(integer_in(day));
    for (size_t i = 0; i < COUNTER_COUNT; i++)
        row[RECENT_NEW_PEOPLE + i] = integer_value((int64_t)sums[i]);
}

bool recent_people_put(Sums *recent, Error *err) {
    return sums_put(recent, &recent_people_table, make_row, err);
}
