/* same_files.h: checks that each rank will read the bytes that rank 0 listed.
 *
 * A file with rank 0's inode, size and time of change is rank 0's file, so on a shared file system
 * this costs one stat() a split. Any other is a copy, or has grown, and the part that the rank is
 * to read is compared with rank 0's by hash. Stored logs have checksums, and need no check. */
#ifndef DAYBOOK_SAME_FILES_H
#define DAYBOOK_SAME_FILES_H
#include "input/input.h"

/* Collective. `splits` holds the Split of all ranks. */
MUST_USE bool input_check_same_files(const Input *input, const Buf *splits, Error *err);
#endif
