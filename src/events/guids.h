/* guids.h: gives events, in order, the ids that identity.h found for their devices. */
#ifndef DAYBOOK_GUIDS_H
#define DAYBOOK_GUIDS_H
#include "engine/ordered.h"

typedef struct {
    Ordered answers;
    Dict accounts; /* of the current device */
    Buf ids;       /* int64_t for each */
    int64_t anonymous_id;
} Guids;

MUST_USE bool guids_open(Guids *guids, Shuffle *answers, Error *err);
/* Call it with the first event of each device. */
MUST_USE bool guids_enter_device(Guids *guids, const Row *event, Error *err);
MUST_USE bool guids_find(const Guids *guids, Str account, int64_t *guid, Error *err);
/* Safe on `Guids guids = {0}`. */
void guids_close(Guids *guids);
#endif
