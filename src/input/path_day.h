/* path_day.h: the date in a log file's name or folder. */
#ifndef DAYBOOK_PATH_DAY_H
#define DAYBOOK_PATH_DAY_H
#include "base/date.h"

/* DAY_NONE if there is none. `name` is as the user gave it, and `path` is absolute. Folders that
 * the user did not name may be dated for other reasons, so of those only the nearest counts. */
Day day_in_file_name(const char *name, const char *path);
#endif
