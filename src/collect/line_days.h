/* line_days.h: tells lines' own days, in the source's encoding. */
#ifndef DAYBOOK_LINE_DAYS_H
#define DAYBOOK_LINE_DAYS_H
#include "events/line_peek.h"
#include "input/charset.h"

/* `LineDays days = {0}` is closed. An open one must not be moved. */
typedef struct {
    Zone zone;
    Charset charset;
    LinePeek *peek;
    Buf converted;
    bool needs_dated_names; /* CSV's lines cannot be parted from their header */
} LineDays;

/* Close it even after a failure. */
MUST_USE bool line_days_open(LineDays *days, const LogSource *source, const Settings *settings,
                             const Zone *zone, Error *err);
/* Takes a line without its LF. */
MUST_USE bool line_days_peek(LineDays *days, Str line, LineFacts *facts, Error *err);
static inline Day line_days_today(const LineDays *days) {
    return zone_day_of(&days->zone, time_now());
}
void line_days_close(LineDays *days);
#endif
