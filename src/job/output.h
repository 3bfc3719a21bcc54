/* output.h: takes a SQL job's rows in any order, checks them against its header, and stores them.
 *
 *   output_open; output_add on any rank; comm_agree; output_put; output_close */
#ifndef DAYBOOK_OUTPUT_H
#define DAYBOOK_OUTPUT_H
#include "job/job_file.h"

typedef struct {
    JobRun *run;
    const SqlJob *sql;
    Buf positions; /* size_t: where each column is in the SELECT, and then dt */
    Buf row;       /* Value */
    Buf packed, digits;
    Shuffle keyed, history;
    TableWriter writer;
    Dict keys; /* of the bucket being written */
    uint64_t kept_rows;
} Output;

/* Columns are matched with the statement's by name. Close it even after a failure. */
MUST_USE bool output_open(Output *output, JobRun *run, const Sql *statement, size_t line,
                          Error *err);
/* If the table has no bucket column, only rank 0 may add rows, and they keep their order. */
MUST_USE bool output_add(Output *output, const SqlValue *row, Error *err);
/* Collective. */
MUST_USE bool output_put(Output *output, Error *err);
/* Safe on `Output output = {0}`. */
void output_close(Output *output);

/* Appends a value as it would be written in SQL, cut short if it is long. */
void describe_value(Buf *out, const SqlValue *value);
#endif
