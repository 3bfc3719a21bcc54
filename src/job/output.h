/* output.h: takes a SQL job's rows in any order, checks them against its header, and stores them.
 *
 *   output_open; output_add and output_settle on any rank; comm_agree; output_put; output_close */
#ifndef DAYBOOK_OUTPUT_H
#define DAYBOOK_OUTPUT_H
#include "job/job_file.h"
#include "job/staged.h"

typedef struct {
    JobRun *run;
    const SqlJob *sql;
    Buf positions; /* size_t: where each column is in the SELECT, and then dt */
    bool gives_dt;
    Buf row; /* Value */
    Buf key, digits;
    Staged staged;
    /* The caller sets this if each slice should give only rows of its own buckets, which are then
     * written at once. `has_strayed` says that one did not. */
    bool in_place, has_strayed;
    Shuffle keyed, history;
    TableWriter writer;
    Dict keys; /* of the rows that have the last one's place */
    uint64_t last_place;
    uint64_t kept_rows;
} Output;

/* Columns are matched with the statement's by name. Close it even after a failure. */
MUST_USE bool output_open(Output *output, JobRun *run, const Sql *statement, size_t line,
                          Error *err);
/* If the table has no bucket column, only rank 0 may add rows, and they keep their order. */
MUST_USE bool output_add(Output *output, const SqlValue *row, Error *err);
/* Writes or sends the rows added since the last call, from a slice of those buckets. */
MUST_USE bool output_settle(Output *output, unsigned first_bucket, unsigned end_bucket, Error *err);
/* Collective. */
MUST_USE bool output_put(Output *output, Error *err);
/* Safe on `Output output = {0}`. */
void output_close(Output *output);

/* Appends a value as it would be written in SQL, cut short if it is long. */
void describe_value(Buf *out, const SqlValue *value);
#endif
