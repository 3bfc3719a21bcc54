/* arguments.h: the command line, and the help that describes it. */
#ifndef DAYBOOK_ARGUMENTS_H
#define DAYBOOK_ARGUMENTS_H
#include "cli/command.h"

/* Fills in the command, its arguments and its options. With --help or --version, the command may
 * be missing and its arguments are not checked. */
MUST_USE bool arguments_parse(Invocation *call, char **argv, Error *err);
/* For one command, or for all if there is none. */
void arguments_print_help(const Command *command);
#endif
