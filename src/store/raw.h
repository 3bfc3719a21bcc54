/* raw.h: a day's raw log files, as `load` keeps them in ODS. */
#ifndef DAYBOOK_RAW_H
#define DAYBOOK_RAW_H
#include "input/input.h"
#include "store/partition.h"

/* A raw partition's manifest has "lines", "text_bytes" (as loaded), "bytes" (as stored) and "logs":
 * an object for each loaded file, with its "name" and "lines". The entry's `content` is the sum of
 * the lines' hashes. */

/* Adds the partition's logs to `input`, under the names that they were loaded with. */
MUST_USE bool raw_add_to_input(const Partition *partition, Input *input, Error *err);
#endif
