/* native.h: the jobs that are written in C. */
#ifndef DAYBOOK_NATIVE_H
#define DAYBOOK_NATIVE_H
#include "job/job.h"

extern const Job *const native_jobs[]; /* ends in NULL */
#endif
