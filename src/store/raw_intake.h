/* raw_intake.h: measures the lines of log files, and writes them to stored files, on all ranks.
 *
 * Each rank reads its splits of the files, and hands their lines over in *fragments*: some lines of
 * one split that belong to one log. Rank 0 then joins the fragments into logs.
 *
 *   raw_intake_open; for each fragment: raw_intake_start, raw_intake_add, raw_intake_end;
 * comm_agree; raw_intake_join */
#ifndef DAYBOOK_RAW_INTAKE_H
#define DAYBOOK_RAW_INTAKE_H
#include "input/hashed_line.h"
#include "input/share.h"
#include "store/raw_writer.h"
#include "store/screening.h"

/* Which log. A file's stray lines are one apart, so that each log grows only at its end. */
typedef struct {
    size_t file;
    Day day;
    bool is_stray;
} LogKey;

/* In the order in which a log has them. */
typedef enum {
    FRAGMENT_HEADER, /* a copy of the file's, which its own sums leave out */
    FRAGMENT_LEAD,   /* lines at the start of a split that belong with the split before */
    FRAGMENT_BODY,
} FragmentKind;

typedef struct {
    LogKey log;
    size_t split;
    FragmentKind kind;
    LogSums sums;
} Fragment;

typedef struct {
    Share *share;
    RawLogs written;
    RawWriter writer;
    Buf listing; /* each fragment that has ended, with its pieces and their paths */

    Fragment fragment;
    LineNumbering numbering;
    bool has_numbers;  /* some have been written */
    Buf head;          /* the fragment's first LOG_HEAD bytes */
    Buf pending;       /* lines that wait to be screened */
    LogScreen *screen; /* NULL if nobody is forgotten */

    /* A line that comes in parts. */
    bool in_line;
    uint64_t line_offset;
    size_t pieces_before_line;
    XXH3_state_t line_hash;
} RawIntake;

/* With no `commit` it only measures, and its logs have no pieces. Close it even after a failure. */
MUST_USE bool raw_intake_open(RawIntake *intake, Share *share, Commit *commit, const char *table,
                              Error *err);
/* `start` is the beginning of the file in UTF-8. It is needed only for a pipe, which cannot be
 * opened again, and only if `screen` is set. */
MUST_USE bool raw_intake_start(RawIntake *intake, LogKey log, size_t split, FragmentKind kind,
                               Str start, Error *err);
/* The run is in the encoding that the share's reader has now. It starts on `line` of its split. */
MUST_USE bool raw_intake_add(RawIntake *intake, TextRun run, uint64_t line, Error *err);
/* The same, for a run of which some lines have been hashed. */
MUST_USE bool raw_intake_add_hashed(RawIntake *intake, TextRun run, uint64_t line,
                                    const HashedLines *hashed, Error *err);
/* Leaves out a line that has not ended. A fragment that `is_in_place` needs no line numbers: its
 * log is known to be the whole file. */
MUST_USE bool raw_intake_end(RawIntake *intake, bool is_in_place, Error *err);

/* Collective. `lines_before` gives each split's place in its file. Fills rank 0's empty `raw` with
 * the logs, in order of file and day, and `keys` with their LogKeys. They borrow the names of the
 * share's files. */
MUST_USE bool raw_intake_join(RawIntake *intake, const uint64_t *lines_before, RawLogs *raw,
                              Buf *keys, Error *err);
void raw_intake_close(RawIntake *intake);
#endif
