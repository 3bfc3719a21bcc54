/* funnels.h: follows each person through the funnels of the settings, for ads.funnel.
 *
 *   funnels_open; funnels_add on any rank; comm_agree; funnels_put; funnels_close */
#ifndef DAYBOOK_FUNNELS_H
#define DAYBOOK_FUNNELS_H
#include "job/job.h"

#define FUNNEL_SETTINGS "funnel."

typedef struct {
    JobRun *run;
    struct Funnel *list;
    size_t count;
    Dict types;     /* the event ids that are a step of any funnel */
    Buf steps;      /* uint32_t for each type and funnel: a bit for each step that it is */
    Shuffle events; /* by person, latest first */
    Shuffle gaps;   /* by funnel and step, shortest first */
} Funnels;

MUST_USE bool funnels_open(Funnels *funnels, JobRun *run, Error *err);
/* `type` is the event id's number in `types`. */
MUST_USE static inline bool funnels_add(Funnels *funnels, int64_t guid, int64_t time, uint32_t type,
                                        Error *err) {
    const int64_t key[1 + PADDING / sizeof guid] = {guid};
    return shuffle_add(&funnels->events, &BYTES_OF(key[0]), -time, (Hash128){.low = type}, err);
}
/* Collective. */
MUST_USE bool funnels_put(Funnels *funnels, Error *err);
/* Safe on `Funnels funnels = {0}`. */
void funnels_close(Funnels *funnels);
#endif
