/* alike.h: refuses ranks that were given different work. */
#ifndef DAYBOOK_CLI_ALIKE_H
#define DAYBOOK_CLI_ALIKE_H
#include "cli/command.h"

/* Collective. Compares the command, its arguments and options, and the settings, but for those that
 * concern only a rank's own host. */
MUST_USE bool invocation_check_alike(const Invocation *call, Error *err);
#endif
