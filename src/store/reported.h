/* reported.h: how many lines each log server says that it wrote for a day. Not collective.
 *
 * They are a partition of a table beside the raw one, as in ods.app_event_log_counts. It has no
 * files: its manifest's "servers" has each one's "server", "lines", "time" and "partial". The
 * entry's `content` hashes all but the times. */
#ifndef DAYBOOK_REPORTED_H
#define DAYBOOK_REPORTED_H
#include "base/dict.h"
#include "store/commit.h"

typedef struct {
    uint64_t lines;
    int64_t time;    /* when it was reported */
    bool is_partial; /* the server had, or might yet write, more lines to send */
} Report;

/* `Reports reports = {0}` is empty. */
typedef struct {
    Dict servers;
    Buf reports; /* Report, beside `servers` */
} Reports;

Path reported_table(const char *raw_table);

static inline size_t reports_count(const Reports *all) { return BUF_COUNT(&all->reports, Report); }
static inline Report *report_at(const Reports *all, size_t index) {
    return &BUF_ITEMS(&all->reports, Report)[index];
}
/* Replaces the server's report unless that is a later one. Says whether its count has changed. */
bool reports_set(Reports *all, Str server, Report report);
void reports_free(Reports *all);

/* Fills the empty `all` from the snapshot. Free it even after a failure. */
MUST_USE bool reports_read(const Warehouse *warehouse, const char *raw_table, Day day, Reports *all,
                           Error *err);
MUST_USE bool reports_put(Commit *commit, const char *raw_table, Day day, const Reports *all,
                          Error *err);
#endif
