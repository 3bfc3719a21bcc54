/* collecting.h: what `ship` and `consume` have in common. */
#ifndef DAYBOOK_COLLECTING_H
#define DAYBOOK_COLLECTING_H
#include "cli/command.h"
#include "events/log_source.h"

/* The source that the first argument names. */
MUST_USE bool collecting_source(const Invocation *call, const LogSource **source, Error *err);
void collecting_report(const Invocation *call, const LogSource *source, const char *verb,
                       uint64_t lines);
#endif
