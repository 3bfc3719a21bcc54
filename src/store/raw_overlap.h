/* raw_overlap.h: finds the logs that add nothing to a day, since another has all their bytes. */
#ifndef DAYBOOK_RAW_OVERLAP_H
#define DAYBOOK_RAW_OVERLAP_H
#include "store/raw.h"

/* Sets `keeper[i]` to a log that stays and that log i equals or begins: i itself if log i must
 * stay. Of equal logs, the first stays. Collected logs all stay, and keep no other: they are
 * not whole files. Not collective. */
MUST_USE bool raw_find_overlaps(const RawLogs *raw, size_t *keeper, Error *err);
#endif
