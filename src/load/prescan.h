/* prescan.h: lets a load do the first step of a day's build, so that a bare `run` reads and parses
 * its new lines once.
 *
 * The load hands the build every line that it stores in one day's log of a file. It is otherwise
 * the usual load, with the usual commit, and the day is then planned as usual. Only if the plan
 * names those very logs, and the settings that were used, does the build go on from the prescan,
 * and read the day's other logs from ODS. If anything differs or fails, the prescan is dropped and
 * the build reads all from ODS. So it writes nothing, and decides nothing but the time taken.
 *
 *   load_logs with it (prescan_lines.h); prescan_make_room before other work; prescan_build;
 *   prescan_drop */
#ifndef DAYBOOK_PRESCAN_H
#define DAYBOOK_PRESCAN_H
#include "base/list.h"
#include "input/hashed_line.h"
#include "logs/log_source.h"

typedef struct {
    size_t file;       /* among the load's */
    Hash128 signature; /* on rank 0: of the stored log that has just the scanned lines, or zero */
} PrescanLog;

/* Set `last`, and leave the rest zero. */
typedef struct Prescan {
    Day last; /* that the run builds */

    struct AppBuild *build; /* NULL if no day has been begun */
    LogBuild request;
    cJSON *recipe;
    uint64_t text_bytes;   /* of its files */
    LIST(PrescanLog) logs; /* in the order in which a build reads them */
    Buf bytes;             /* uint64_t, beside them: how many have been scanned */
    Buf splits;            /* ScannedSplit, whose files are places in `logs` */
    Buf places;            /* size_t, for each of the load's splits: its place in `splits` */
    bool has_failed;       /* on this rank */

    size_t split; /* the current one, in `splits` */
    bool starts_file, is_table;
    Buf last_line;
    HashedLines hashed; /* by the last prescan_ordinary_lines */
} Prescan;

/* These are collective, and take a NULL prescan too. */

/* Drops it if it holds more memory than another step can spare. */
void prescan_make_room(Prescan *prescan);
/* As app_build, but goes on from the prescan if that fits the request. */
MUST_USE bool prescan_build(Prescan *prescan, LogBuild *request, Error *err);
void prescan_drop(Prescan *prescan);
#endif
