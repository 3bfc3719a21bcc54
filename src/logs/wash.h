/* wash.h: what every source's build does with a day's lines: reads them, with those that other days
 * carry to it, and sorts them into rows for the engine and rejects. The source says which is which.
 *
 *   wash_begin; open `rows`; wash_read; wash_judge (wash_report.h); wash_exchange; wash_end */
#ifndef DAYBOOK_WASH_H
#define DAYBOOK_WASH_H
#include "engine/tally.h"
#include "logs/rejects.h"
#include "store/screening.h"
#include "json/scanner.h"

/* The counters of `other_days`, whose names are Days. Unpinned lines are those carried out of logs
 * that --dt did not put in their day. */
enum { DAY_LINES, DAY_CARRIED, DAY_UNPINNED, DAY_HASH_LOW, DAY_HASH_HIGH, DAY_COUNTERS };
enum { MOST_TALLIED = 500 };

typedef struct {
    const LogSource *source;
    LogBuild *request;
    Build build;
    Settings settings; /* the day's own */
    Feed *feed;
    Shuffle rows;
    Rejects rejects;
    Counts counts, all;      /* on this rank; on all, as of wash_read or wash_account */
    Tally other_days;        /* where the lines rejected as outside_day belong */
    size_t unreadable_split; /* one whose lines do not parse, or NO_SPLIT */

    const Zone *zone;
    Day day, today;
    bool is_provisional; /* see log_source.h */
    int64_t start, end;
    int64_t carry_days;
    double started;
    Buf carried_line;
    Day carried_from; /* the day whose lines are being carried in */

    Forgotten forgotten;
    const Screening *screening;
    LogScreen *screen; /* NULL if the lines were screened as they were stored */
    const char *screened_file;
    Buf screened;
} Wash;

/* Each washes whole lines, and moves `origin` past them. */
typedef struct {
    bool (*block)(void *context, const LineBlock *block, LineOrigin *origin, Error *err);
    bool (*carried)(void *context, Str line, Str header, LineOrigin *origin, Error *err);
    void *context;
} WashRules;

/* Collective. `row_bytes` is a guess at the size of the day's rows. End it even after a failure. */
MUST_USE bool wash_begin(Wash *wash, const LogSource *source, LogBuild *request, uint64_t row_bytes,
                         Error *err);
/* Collective. wash_read does this, unless some splits are scanned before it: see feed_open_logs. */
MUST_USE bool wash_open_feed(Wash *wash, const Buf *scanned, Error *err);
/* Washes one block, which is the next of its split. */
MUST_USE bool wash_take_block(Wash *wash, WashRules rules, const LineBlock *block, Error *err);
/* Collective. Goes on with a later request, which has the same day and settings. Nothing may have
 * been written yet. */
void wash_resume(Wash *wash, LogBuild *request);
/* Collective. */
MUST_USE bool wash_read(Wash *wash, WashRules rules, Error *err);
/* Collective. Brings the rows to their ranks, and puts the rejects in the commit. */
MUST_USE bool wash_exchange(Wash *wash, Error *err);
/* Collective. Once the rows are written, fails unless every line is accounted for. */
MUST_USE bool wash_account(Wash *wash, Error *err);
/* For the manifests of the marker and of the rejects, so that either can be rebuilt alike. */
cJSON *wash_describe(const Wash *wash);
void wash_end(Wash *wash);

/* For the rules. The fields must be padded. */
MUST_USE static inline bool wash_pass(Wash *wash, const LineOrigin *origin, const Str *fields,
                                      int64_t time, Hash128 hash, Error *err) {
    wash->counts.passed += origin->split != NO_SPLIT;
    return shuffle_add(&wash->rows, fields, time, hash, err);
}
/* Each object of a line counts as a line, and the further lines of a CSV record as blank ones. */
static inline void wash_move_past(Wash *wash, LineOrigin *origin, const ScannedLine *line) {
    origin->index += line->line_ends;
    if (LIKELY(line->line_ends == 1) || origin->split == NO_SPLIT) return;
    if (line->line_ends) {
        wash->counts.blank += line->line_ends - 1;
    } else {
        wash->counts.lines++;
        wash->counts.joined++;
    }
}
MUST_USE bool wash_reject(Wash *wash, const Reject *rejected, Error *err);

typedef struct {
    char text[300];
} RejectDetail;
void wash_describe_fault(const ScannedLine *line, RejectDetail *detail);
/* Notes that a line belongs to `day`. If it `travels` and is near enough, says so in `rejected`; if
 * its clock must be wrong, changes the reason. */
void wash_note_other_day(Wash *wash, Hash128 hash, Day day, bool travels, Reject *rejected,
                         RejectDetail *detail);

static inline Day day_named(const Tally *days, uint32_t number) {
    Day day;
    memcpy(&day, dict_get(&days->names, number).ptr, sizeof day);
    return day;
}
#endif
