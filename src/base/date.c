#include "base/date.h"

#include "base/memory.h"
#include "base/number.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define FIRST_TIME (FIRST_DAY * DAY_MS)
#define END_OF_TIME ((LAST_DAY + 1) * DAY_MS)

static int64_t floor_divide(int64_t a, int64_t b) { return a / b - (a % b < 0); }

Day day_from_date(int year, int month, int day_of_month) {
    static const int before[] = {0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334, 365};
    if (year < 1 || year > 9999 || month < 1 || month > 12 || day_of_month < 1) return DAY_NONE;
    bool leap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
    if (day_of_month > before[month] - before[month - 1] + (leap && month == 2)) return DAY_NONE;
    int past = year - 1;
    return (Day)(FIRST_TIME / DAY_MS) + past * 365 + past / 4 - past / 100 + past / 400 +
           before[month - 1] + (leap && month > 2) + day_of_month - 1;
}

static char *format_pair(char *to, uint32_t number) {
    *to++ = (char)('0' + number / 10 % 10);
    *to++ = (char)('0' + number % 10);
    return to;
}

char *format_day(char *to, Day day) {
    /* Counted from a 1 March, so that leap days come last in their year, cycle and century. */
    const uint32_t quarter_days = 4 * ((uint32_t)day + 719468 + 146097) + 3;
    const uint32_t in_century = quarter_days % 146097 | 3, in_year = in_century % 1461 / 4;
    const uint32_t month = (5 * in_year + 2) / 153;
    const uint32_t year = quarter_days / 146097 * 100 + in_century / 1461 + (month >= 10) - 400;
    to = format_pair(format_pair(to, year / 100), year);
    *to++ = '-';
    to = format_pair(to, (month + 2) % 12 + 1);
    *to++ = '-';
    return format_pair(to, in_year - (153 * month + 2) / 5 + 1);
}

DayText day_text(Day day) {
    DayText out = {{0}};
    format_day(out.text, day);
    return out;
}

char *format_reading(char *to, int64_t reading) {
    const uint32_t second = (uint32_t)((reading % DAY_SECONDS + DAY_SECONDS) % DAY_SECONDS);
    to = format_day(to, reading_day(reading));
    *to++ = ' ';
    to = format_pair(to, second / 3600);
    *to++ = ':';
    to = format_pair(to, second / 60 % 60);
    *to++ = ':';
    return format_pair(to, second % 60);
}

/* The take_ functions consume what they recognise from the front of `text`. */
static bool take_one_of(Str *text, const char *choices) {
    if (!text->len || !*text->ptr || !strchr(choices, *text->ptr)) return false;
    *text = (Str){text->ptr + 1, text->len - 1};
    return true;
}

static bool take_number(Str *text, size_t fewest, size_t most, int *value) {
    size_t len = 0;
    for (*value = 0; len < most && len < text->len && is_digit(text->ptr[len]); len++)
        *value = *value * 10 + (text->ptr[len] - '0');
    if (len < fewest) return false;
    *text = (Str){text->ptr + len, text->len - len};
    return true;
}

static bool take_date(Str *text, Day *day) {
    int year, month, day_of_month;
    if (!take_number(text, 4, 4, &year) || !text->len) return false;
    const char separator[] = {*text->ptr, '\0'};
    bool separated = take_one_of(text, "-/");
    size_t fewest = separated ? 1 : 2;
    if (!take_number(text, fewest, 2, &month) || (separated && !take_one_of(text, separator)) ||
        !take_number(text, fewest, 2, &day_of_month))
        return false;
    *day = day_from_date(year, month, day_of_month);
    return *day != DAY_NONE;
}

/* HH:MM[:SS[.fff]] or HHMM[SS[.fff]], as milliseconds since midnight. */
static bool take_clock(Str *text, int64_t *time) {
    int hour, minute, second = 0, fraction = 0, digit;
    if (!take_number(text, 1, 2, &hour)) return false;
    bool separated = take_one_of(text, ":");
    if (!take_number(text, 2, 2, &minute)) return false;
    if (separated ? take_one_of(text, ":") : text->len && is_digit(*text->ptr)) {
        if (!take_number(text, 2, 2, &second)) return false;
        if (take_one_of(text, ".,")) {
            int weight = 100;
            for (; take_number(text, 1, 1, &digit); weight /= 10) fraction += digit * weight;
            if (weight == 100) return false;
        }
    }
    *time = ((hour * 60 + minute) * 60 + second) * 1000 + fraction;
    return hour < 24 && minute < 60 && second < 60;
}

/* Z, +HH, +HHMM or +HH:MM, as seconds east of UTC. */
static bool parse_offset(Str text, int32_t *offset) {
    int hours = 0, minutes = 0;
    bool west = text.len && *text.ptr == '-';
    if (!take_one_of(&text, "Zz")) {
        if (!take_one_of(&text, "+-") || !take_number(&text, 2, 2, &hours)) return false;
        if ((take_one_of(&text, ":") || text.len) && !take_number(&text, 2, 2, &minutes))
            return false;
    }
    *offset = (west ? -60 : 60) * (hours * 60 + minutes);
    return !text.len && hours < 24 && minutes < 60;
}

bool day_parse(Str text, Day *day) { return take_date(&text, day) && !text.len; }

/* A date and perhaps its time of day, as milliseconds on the local clock. */
static bool take_local_time(Str *text, int64_t *time) {
    Day day;
    *time = 0;
    if (!take_date(text, &day)) return false;
    if (text->len && (!take_one_of(text, "Tt ") || !take_clock(text, time))) return false;
    *time += day * DAY_MS;
    return true;
}

/* Exactly YYYY-MM-DD HH:MM:SS, or its date, as databases write them. */
static bool parse_usual_reading(Str text, int64_t *reading) {
    const char *at = text.ptr, *clock = text.len == 19 ? at + 11 : "00:00:00";
    if ((text.len != 10 && (text.len != 19 || at[10] != ' ')) || at[4] != '-' || at[7] != '-' ||
        clock[2] != ':' || clock[5] != ':')
        return false;
    uint64_t date, time;
    if (!eight_digits((char[]){at[0], at[1], at[2], at[3], at[5], at[6], at[8], at[9]}, &date) ||
        !eight_digits(
            (char[]){'0', '0', clock[0], clock[1], clock[3], clock[4], clock[6], clock[7]}, &time))
        return false;
    const Day day = day_from_date((int)date / 10000, (int)date / 100 % 100, (int)date % 100);
    const int hour = (int)time / 10000, minute = (int)time / 100 % 100, second = (int)time % 100;
    *reading = (int64_t)day * DAY_SECONDS + ((hour * 60 + minute) * 60 + second);
    return day != DAY_NONE && hour < 24 && minute < 60 && second < 60;
}

bool reading_parse(Str text, int64_t *reading) {
    if (LIKELY(parse_usual_reading(text, reading))) return true;
    const bool read = take_local_time(&text, reading) && !text.len;
    *reading = floor_divide(*reading, 1000);
    return read;
}

/* The C library takes any unknown name for UTC, so look for the zone's file first. */
static bool zone_exists(const char *name) {
    const char *folder = getenv("TZDIR");
    char path[PATH_MAX], magic[4];
    snprintf(path, sizeof path, "%s/%s", folder ? folder : "/usr/share/zoneinfo", name);
    if (strstr(name, "..") || *name == '/') return false;
    FILE *file = fopen(path, "re");
    if (!file && errno == ENOMEM) memory_note_failure();
    if (!file) return false;
    bool found = fread(magic, sizeof magic, 1, file) == 1 && memcmp(magic, "TZif", 4) == 0;
    fclose(file);
    return found;
}

bool zone_open(const char *name, Zone *zone, Error *err) {
    *zone = (Zone){0};
    snprintf(zone->name, sizeof zone->name, "%s", name);
    zone->fixed = parse_offset(str_of(name), &zone->offset);
    if (zone->fixed || (strlen(name) < sizeof zone->name && zone_exists(name))) return true;
    return FAIL(
        err, "Give an IANA name such as Asia/Shanghai (from tzdata), or an offset such as +08:00.",
        "unknown time zone \"%s\"", name);
}

/* In milliseconds. The C library's zone is process-wide, and so is this cache of its answers. */
static int64_t offset_at(const Zone *zone, int64_t time) {
    static char current[sizeof zone->name];
    static struct {
        bool known;
        int64_t minute, offset;
    } cache[8192];
    if (zone->fixed) return zone->offset * INT64_C(1000);
    if (strcmp(current, zone->name) != 0) {
        if (*current) memset(cache, 0, sizeof cache);
        memcpy(current, zone->name, sizeof current);
        /* With no memory for the zone's rules, the C library takes UTC and only errno tells. */
        errno = 0;
        setenv("TZ", zone->name, 1);
        tzset();
        if (errno == ENOMEM) memory_note_failure();
    }
    int64_t minute = floor_divide(time, 60000);
    size_t slot = (uint64_t)minute % COUNT_OF(cache);
    if (!cache[slot].known || cache[slot].minute != minute) {
        time_t seconds = (time_t)minute * 60;
        struct tm local = {0};
        localtime_r(&seconds, &local);
        cache[slot].known = true;
        cache[slot].minute = minute;
        cache[slot].offset = local.tm_gmtoff * INT64_C(1000);
    }
    return cache[slot].offset;
}

Day zone_day_of(const Zone *zone, int64_t time) {
    return (Day)floor_divide(time + offset_at(zone, time), DAY_MS);
}

int64_t zone_reading_at(const Zone *zone, int64_t time) {
    return floor_divide(time + offset_at(zone, time), 1000);
}

int64_t zone_time_of(const Zone *zone, int64_t local) {
    int64_t before = offset_at(zone, local - DAY_MS), after = offset_at(zone, local + DAY_MS);
    bool past_the_change = before != after && offset_at(zone, local - before) != before &&
                           offset_at(zone, local - after) == after;
    return local - (past_the_change ? after : before);
}

static bool time_from_number(Decimal number, int64_t *time) {
    uint64_t size;
    if (!decimal_whole_part(number, 0, &size)) return false;
    int shift = size < UINT64_C(100000000000)         ? 3
                : size < UINT64_C(100000000000000)    ? 0
                : size < UINT64_C(100000000000000000) ? -3
                                                      : -6;
    if (shift && !decimal_whole_part(number, shift, &size)) return false;
    *time = number.negative ? -(int64_t)size : (int64_t)size;
    return true;
}

static bool time_from_date(Str text, const Zone *zone, int64_t *time) {
    int32_t offset = 0;
    if (!take_local_time(&text, time)) return false;
    if (text.len && !parse_offset(str_trim(text), &offset)) return false;
    *time = text.len ? *time - offset * INT64_C(1000) : zone_time_of(zone, *time);
    return true;
}

/* Thirteen digits, as nearly every log has them: the first eight, and the last eight. */
static bool time_from_milliseconds(Str text, int64_t *time) {
    uint64_t first, last;
    if (text.len != 13 || *text.ptr == '0' || !eight_digits(text.ptr, &first) ||
        !eight_digits(text.ptr + 5, &last))
        return false;
    *time = (int64_t)(first / 1000 * 100000000 + last);
    return true;
}

bool time_parse(Str text, const Zone *zone, int64_t *time) {
    if (time_from_milliseconds(text, time)) return true;
    Decimal number;
    text = str_trim(text);
    bool read = parse_decimal(text, &number) ? time_from_number(number, time)
                                             : time_from_date(text, zone, time);
    return read && *time >= FIRST_TIME && *time < END_OF_TIME;
}

int64_t time_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return now.tv_sec * INT64_C(1000) + now.tv_nsec / 1000000;
}

double clock_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}
