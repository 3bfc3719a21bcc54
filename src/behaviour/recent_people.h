/* recent_people.h: sums rows of dwt.user up into dwt.recent_people.
 *
 * The reports on active people and retention read that, and not dwt.user. So they cost the same
 * however many people there are, and a late event that leaves these counts alone leaves them fresh.
 */
#ifndef DAYBOOK_RECENT_PEOPLE_H
#define DAYBOOK_RECENT_PEOPLE_H
#include "behaviour/sums.h"

MUST_USE bool recent_people_open(Sums *recent, JobRun *run, Error *err);
/* Stands for all that a row of dwt.user adds to the day's counts. */
Hash128 recent_people_hash(const Value *user, Day day);
/* `times` is 1 to count a row of dwt.user, and -1 to take it back. */
MUST_USE bool recent_people_count(Sums *recent, const Value *user, int times, Error *err);
/* Adds the counts that a partition of the table has. */
MUST_USE bool recent_people_add_stored(Sums *recent, const Entry *entry, Error *err);
/* Collective. */
MUST_USE bool recent_people_put(Sums *recent, Error *err);
#endif
