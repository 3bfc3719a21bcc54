/* app_day.h: whether a day of app logs is up to date, and what that takes. */
#ifndef DAYBOOK_APP_DAY_H
#define DAYBOOK_APP_DAY_H
#include "store/commit.h"

/* For a commit that withdraws the last of a day's raw logs: drops the tables built from them. */
MUST_USE bool app_day_drop_tables(Commit *commit, Day day, Error *err);
#endif
