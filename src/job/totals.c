#include "job/totals.h"

/* Adds idle days at either end. */
static bool widen(Buf *days, size_t before, size_t after) {
    const size_t len = days->len;
    if (!buf_resize(days, before + len + after, 1)) return false;
    memmove(days->data + before, days->data, len);
    memset(days->data, '0', before);
    memset(days->data + before + len, '0', after);
    return true;
}

void totals_add(Totals *totals, const Activity *activity, Str days) {
    Activity *own = &totals->activity;
    if (!totals->days.len) {
        *own = *activity;
        return buf_append_str(&totals->days, days);
    }
    const int64_t lead = own->first_day - activity->first_day;
    const int64_t lag = (int64_t)days.len - (int64_t)totals->days.len - lead;
    if (!widen(&totals->days, lead > 0 ? (size_t)lead : 0, lag > 0 ? (size_t)lag : 0)) return;
    if (lead > 0) own->first_day = activity->first_day;
    char *to = totals->days.data + (activity->first_day - own->first_day);
    for (size_t i = 0; i < days.len; i++) to[i] = (char)(to[i] | days.ptr[i]);
    for (size_t i = 0; i < SUM_COUNT; i++) own->sums[i] += activity->sums[i];
}

Activity activity_of_row(const Value *row) {
    Activity activity = {.first_day = row[TOTAL_FIRST_DAY].integer};
    for (size_t i = 0; i < SUM_COUNT; i++) activity.sums[i] = row[TOTAL_SESSIONS + i].integer;
    return activity;
}

void totals_to_row(const Totals *totals, int64_t guid, Value row[TOTAL_COLUMN_COUNT]) {
    row[TOTAL_GUID] = integer_value(guid);
    row[TOTAL_FIRST_DAY] = integer_value(totals->activity.first_day);
    row[TOTAL_LAST_DAY] = integer_value(totals->activity.first_day + (int64_t)totals->days.len - 1);
    row[TOTAL_DAYS] = text_value(buf_str(&totals->days));
    for (size_t i = 0; i < SUM_COUNT; i++)
        row[TOTAL_SESSIONS + i] = integer_value(totals->activity.sums[i]);
}

void totals_to_user_row(const Totals *totals, int64_t guid, Value row[TOTAL_COLUMN_COUNT]) {
    totals_to_row(totals, guid, row);
    row[TOTAL_DAYS] = integer_value(0);
    for (size_t i = 0; i < totals->days.len; i++)
        row[TOTAL_DAYS].integer += totals->days.data[i] & 1;
}
