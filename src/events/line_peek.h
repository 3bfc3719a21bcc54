/* line_peek.h: what single log lines say of themselves, outside a build. Not collective. */
#ifndef DAYBOOK_LINE_PEEK_H
#define DAYBOOK_LINE_PEEK_H
#include "events/log_source.h"

typedef struct {
    Day day;       /* of its time; DAY_NONE if it has none that can be read */
    int64_t time;  /* the one that decides its day */
    bool is_start; /* a mall line that reports a start */
} LineFacts;

typedef struct LinePeek LinePeek;

/* `zone` must outlive it. Close it even after a failure. */
MUST_USE bool line_peek_open(LinePeek **out, const LogSource *source, const Settings *settings,
                             const Zone *zone, Error *err);
/* Takes any line in UTF-8, without its LF; it need not be padded. Lines are read as JSON. */
MUST_USE bool line_peek(LinePeek *peek, Str line, LineFacts *facts, Error *err);
/* Takes NULL too. */
void line_peek_close(LinePeek *peek);

/* The day of most of the first 1,000 lines of a file, or DAY_NONE if none has a readable time.
 * `start` is the beginning of the file in UTF-8, and may stop in mid-line. */
MUST_USE bool log_commonest_day(const Warehouse *warehouse, const LogSource *source, Str start,
                                Day *day, Error *err);
#endif
