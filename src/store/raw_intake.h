/* raw_intake.h: all ranks read log files, measure them and write them to stored files. */
#ifndef DAYBOOK_RAW_INTAKE_H
#define DAYBOOK_RAW_INTAKE_H
#include "store/raw.h"

typedef struct {
    const Input *input; /* alike on every rank, and in order of day */
    const Day *days;    /* beside its files */
    const char *encoding, *table;
    Commit *commit; /* NULL only measures, and gives logs with no pieces */
    bool salvage;   /* damage ends a log at its last whole line, instead of failing */
} Intake;

/* Collective. Fills rank 0's empty `raw` with a log for each file, in order. */
MUST_USE bool raw_take_in(const Intake *intake, RawLogs *raw, Error *err);
#endif
