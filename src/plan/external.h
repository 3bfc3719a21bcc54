/* external.h: the files that a day built with --input stays tied to. */
#ifndef DAYBOOK_EXTERNAL_H
#define DAYBOOK_EXTERNAL_H
#include "base/document.h"
#include "input/input.h"

/* Lists the paths into `input`, and describes them for a manifest. */
MUST_USE bool external_list(const char *const *paths, size_t count, Input *input, cJSON **tie,
                            Error *err);
/* Lists a tie's paths again, from any working folder. If one of its files is no longer there,
 * `*gone` names it and nothing is listed. */
MUST_USE bool external_list_again(const cJSON *old, Input *input, cJSON **tie, const char **gone,
                                  Error *err);
/* Of each file's path, size and time of change: reading them all would cost as much as the build.
 */
Hash128 external_fingerprint(const Input *input);
#endif
