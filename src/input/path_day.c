#include "input/path_day.h"

#include "base/io.h"

/* Y, M and D are digits; ? is a digit that may follow, as the hour does. */
static const char *const date_forms[] = {
    "YYYY-MM-DD",  "YYYY_MM_DD", "YYYY.MM.DD",     "YYYY/MM/DD/",
    "YYYY-MM/DD/", "YYYYMM/DD/", "YYYYMMDD??????", "YYYY/month=MM/day=DD",
};

/* Returns the end of the date that starts at `text`, or NULL. */
static const char *match_date(const char *text, const char *form, Day *day) {
    int year = 0, month = 0, day_of_month = 0;
    const char *start = text;
    for (; *form; form++) {
        int *part = *form == 'Y'   ? &year
                    : *form == 'M' ? &month
                    : *form == 'D' ? &day_of_month
                                   : NULL;
        if (*form == '?') {
            text += is_digit(*text);
        } else if (part ? !is_digit(*text) : *text != *form) {
            return NULL;
        } else {
            if (part) *part = *part * 10 + (*text - '0');
            text++;
        }
    }
    /* A longer or an odd run of digits is a counter or an id. */
    bool stands_alone = text[-1] == '/' || !is_digit(*text);
    size_t digits = strspn(start, "0123456789");
    *day = day_from_date(year, month, day_of_month);
    return stands_alone && digits % 2 == 0 && year / 100 == 20 && *day != DAY_NONE ? text : NULL;
}

/* The first date in the last part of the path that has one. */
static Day day_in_path(const char *path) {
    Day found = DAY_NONE, day;
    for (const char *at = path; *at; at++) {
        if (!is_digit(*at) || (at > path && is_digit(at[-1]))) continue;
        for (size_t i = 0; i < COUNT_OF(date_forms); i++) {
            const char *end = match_date(at, date_forms[i], &day);
            if (!end) continue;
            found = day;
            at = strchrnul(end - 1, '/') - 1;
            break;
        }
    }
    return found;
}

Day day_in_file_name(const char *name, const char *path) {
    Day day = day_in_path(name);
    return day != DAY_NONE ? day : day_in_path(path_name(path_parent(path).text));
}
