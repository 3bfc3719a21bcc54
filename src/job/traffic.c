#include "job/traffic.h"

#include "catalog/behaviour_tables.h"
#include "job/native.h"

static const char *const dimension_names[DIMENSION_COUNT] = {"province",   "city", "channel", "os",
                                                             "appversion", "hour", "all"};

enum { PAGE_VIEWS, PEOPLE, NEW_PEOPLE, SESSIONS, DURATION, BOUNCES, LAST_PERSON, COUNTER_COUNT };

bool traffic_open(Traffic *traffic, JobRun *run, Error *err) {
    *traffic = (Traffic){0};
    return sums_open(&traffic->sums, run, COUNTER_COUNT, err);
}

bool traffic_start_person(Traffic *traffic, bool is_new, Error *err) {
    traffic->person++;
    traffic->is_new = is_new;
    return sums_trim(&traffic->sums, err) && memory_check(err);
}

/* Two provinces may each have a city of one name. */
static Str city_in_province(Traffic *traffic, Str province, Str city) {
    if (!city.ptr || !province.ptr) return city;
    traffic->city.len = 0;
    buf_append_str(&traffic->city, province);
    buf_append_char(&traffic->city, ' ');
    buf_append_str(&traffic->city, city);
    return buf_str(&traffic->city);
}

static bool look_up(Traffic *traffic, const Str *values, uint32_t changed, Error *err) {
    const char hour[] = {(char)('0' + traffic->hour / 10), (char)('0' + traffic->hour % 10)};
    for (; changed; changed &= changed - 1) {
        const Dimension by = (Dimension)__builtin_ctz(changed);
        const Str value = by == BY_CITY ? city_in_province(traffic, values[BY_PROVINCE], values[by])
                          : by < BY_HOUR  ? values[by]
                          : by == BY_HOUR ? BYTES_OF(hour)
                                          : STR_NULL;
        traffic->numbers[by] = sums_find(&traffic->sums, str_of(dimension_names[by]), value);
        if (traffic->numbers[by] == DICT_NONE) return FAIL_MEMORY(err);
    }
    return sums_memory(&traffic->sums) < traffic->sums.run->warehouse->budget.memory / 8 ||
           FAIL(err, "Raise --memory.",
                "one person has too many channels, systems or app versions to count in memory");
}

bool traffic_add(Traffic *traffic, const Str *values, uint32_t changed, int64_t start_time,
                 const SessionSize *size, Error *err) {
    const int hour = reading_hour(zone_reading_at(&traffic->sums.run->warehouse->zone, start_time));
    changed &= fields_below(BY_HOUR);
    changed |= (changed >> BY_PROVINCE & 1) << BY_CITY | (uint32_t)(hour != traffic->hour)
                                                             << BY_HOUR;
    if (!traffic->sums.recent.names.count) changed = fields_below(DIMENSION_COUNT);
    traffic->hour = hour;
    if (!look_up(traffic, values, changed, err)) return false;
    for (Dimension by = 0; by < DIMENSION_COUNT; by++) {
        uint64_t *counters = tally_at(&traffic->sums.recent, traffic->numbers[by]);
        const bool is_first = counters[LAST_PERSON] != traffic->person;
        counters[LAST_PERSON] = traffic->person;
        counters[PAGE_VIEWS] += (uint64_t)size->page_views;
        counters[PEOPLE] += is_first;
        counters[NEW_PEOPLE] += is_first && traffic->is_new;
        counters[SESSIONS]++;
        counters[DURATION] += (uint64_t)size->duration;
        counters[BOUNCES] += size->events == 1;
    }
    return true;
}

static void make_row(Str dimension, Str value, const uint64_t *sums, Value *row) {
    *row++ = text_value(dimension);
    *row++ = text_value(value);
    for (size_t i = PAGE_VIEWS; i <= SESSIONS; i++) *row++ = integer_value((int64_t)sums[i]);
    *row++ = quotient_value(sums[DURATION], sums[SESSIONS]);
    *row = percent_value(sums[BOUNCES], sums[SESSIONS]);
}

bool traffic_put(Traffic *traffic, Error *err) {
    return sums_put(&traffic->sums, &traffic_table, make_row, err);
}

void traffic_close(Traffic *traffic) {
    sums_close(&traffic->sums);
    buf_free(&traffic->city);
}
