/* profile.h: where a command's time goes, for --profile. */
#ifndef DAYBOOK_PROFILE_H
#define DAYBOOK_PROFILE_H
#include "base/error.h"

#include <stdint.h>

void profile_start(void);
/* Says that there will be a report, so that memory is worth measuring. */
void profile_want(void);
/* Charges this rank's work since the last call, less its waiting, to the phase `name` (which must
 * last). Every rank must name the same phases. */
void profile_phase_done(const char *name, uint64_t bytes);
/* Collective. Prints each phase's time, bytes and slowest rank, and the most memory that any rank
 * had held by its end. */
void profile_report(void);
#endif
