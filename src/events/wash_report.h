/* wash_report.h: what a day's wash comes to: whether it may be published, and what to tell the
 * user. */
#ifndef DAYBOOK_WASH_REPORT_H
#define DAYBOOK_WASH_REPORT_H
#include "events/wash.h"

enum { TYPE_CLASSES = 64 };

/* Finds out which of the event types that lost lines also kept some. */
typedef struct {
    const Dict *types;
    Buf kept; /* uint64_t for each type: whether it did */
    /* How many types of each class are not yet seen, so that most rows need no look-up. */
    uint32_t pending[TYPE_CLASSES];
} TypeWatch;

typedef struct {
    Wash *wash;
    Counts counts; /* on all ranks, as of the wash */
    Tally dropped_keys;
    uint64_t seen[MOST_FIELDS]; /* whether any line had the field */
    TypeWatch watch;
    bool wrong_files;
} WashReport;

/* Collective. Sums what the ranks saw. Fails, saying why and what to do, if too much was rejected.
 */
MUST_USE bool wash_report_open(WashReport *report, Wash *wash, const Feed *feed,
                               const Settings *settings, Error *err);
/* For the manifest: how many lines go to each other day, and their hash. */
cJSON *wash_report_carries(const WashReport *report);
/* Collective. Prints the summary and the warnings of a day that was published. */
void wash_report_print(WashReport *report, const Counts *counts);
void wash_report_close(WashReport *report);

static inline size_t type_class(Str type) {
    return type.len ? (type.len * 11 + (unsigned char)type.ptr[0]) % TYPE_CLASSES : 0;
}
void type_watch_note(TypeWatch *watch, Str type);
/* Call it with the type of each kept event. */
static inline void type_watch_see(TypeWatch *watch, Str type) {
    if (UNLIKELY(watch->pending[type_class(type)] && type.len)) type_watch_note(watch, type);
}
#endif
