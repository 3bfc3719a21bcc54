/* log_days.h: a range of days' log files, whatever their lines. */
#ifndef DAYBOOK_GENERATE_LOG_DAYS_H
#define DAYBOOK_GENERATE_LOG_DAYS_H
#include "base/date.h"

typedef struct {
    const char *source; /* files are FOLDER/SOURCE/SOURCE_log_YYYY-MM-DD.log */
    uint64_t lines;     /* a day */
    uint32_t files;     /* a day, from 1 */
    bool gzip;
    int64_t delay; /* milliseconds between lines. With any, a plain file grows in place */
    void (*begin_day)(void *context, Day day);
    /* The line, with its line end, need last only until the next call. */
    bool (*next_line)(void *context, Str *line, Error *err);
    void *context;
} LogDays;

/* Fails unless the generators can make these days. */
MUST_USE bool generated_days_check(Day first, Day last, Error *err);
/* Adds the files' sizes to `*bytes`. Each replaces one of its name, and unless there is a delay it
 * appears whole or not at all. */
MUST_USE bool log_days_write(const LogDays *logs, Day first, Day last, const char *folder,
                             uint64_t *bytes, Error *err);
#endif
