/* page_flow.h: counts moves between pages, for ads.page_flow.
 *
 *   page_flow_open; page_flow_add on any rank; comm_agree; page_flow_put; page_flow_close */
#ifndef DAYBOOK_PAGE_FLOW_H
#define DAYBOOK_PAGE_FLOW_H
#include "engine/tally.h"
#include "job/job.h"

typedef struct {
    JobRun *run;
    Tally recent; /* by the packed pair; emptied into `moves` when it is full */
    Shuffle moves;
    Buf pair;
} PageFlow;

MUST_USE bool page_flow_open(PageFlow *flow, JobRun *run, Error *err);
/* An entry is from NULL, and an exit to NULL. */
MUST_USE bool page_flow_add(PageFlow *flow, Str from, Str to, Error *err);
/* Collective. */
MUST_USE bool page_flow_put(PageFlow *flow, Error *err);
/* Safe on `PageFlow flow = {0}`. */
void page_flow_close(PageFlow *flow);
#endif
