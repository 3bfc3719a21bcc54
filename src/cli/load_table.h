/* load_table.h: what `unload` needs of users' own tables. */
#ifndef DAYBOOK_LOAD_TABLE_H
#define DAYBOOK_LOAD_TABLE_H
#include "cli/command.h"

/* Withdraws a table that `load table` made. The warehouse must be open. */
MUST_USE bool unload_own_table(Invocation *call, const char *name, Error *err);
#endif
