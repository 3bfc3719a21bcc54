/* memory.h: allocation that never aborts.
 *
 * A failed allocation returns NULL and is remembered for the rest of the process. Code that only
 * appends (to a Buf, to a cJSON tree) may therefore carry on unchecked: memory_check runs before
 * every agreement between ranks, every file write and every exit, so nothing short is published. */
#ifndef DAYBOOK_MEMORY_H
#define DAYBOOK_MEMORY_H
#include "base/error.h"

#include <stddef.h>
#include <stdint.h>

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)

/* "Padded" memory can be read, and a Buf also written, this far past its end, so that hot loops
 * move whole vectors. Every Buf and every Arena allocation is padded. */
#define PADDING 64

#define FAIL_MEMORY(err)                                                                           \
    FAIL(err, "Give each rank more memory, or set --memory to what it really has.", "out of memory")

/* Zeroed memory for `count` items; release it with free(). */
void *memory_new(size_t count, size_t size);
void *memory_resize(void *old, size_t size);
/* Zeroed memory that costs nothing until it is touched. Release it with memory_unmap. */
void *memory_map(size_t size);
void memory_unmap(void *start, size_t size);
/* Has the system fill in a part of it at once, which is quicker than a fault for each page. */
void memory_populate(void *start, size_t size);
/* Gives the whole pages within a part of it back to the system early. */
void memory_give_back(void *start, size_t size);

/* After a list of so many items is freed: if it was long, gives the free memory back to the system.
 */
void memory_trim_after(size_t items);

/* From now on, freed memory is kept for reuse. Handing it back would stop every other thread. */
void memory_keep_freed(void);

/* For an allocation that failed inside a library. */
void memory_note_failure(void);
/* For a file that stands in for memory, and has failed where no error can be returned. Only for the
 * main thread. */
void memory_note_error(const Error *failure);
/* Fails if any allocation has failed, or such a file. */
MUST_USE bool memory_check(Error *err);

/* The host's memory, or the cgroup's, SLURM's or ulimit's cap where that is lower. */
uint64_t memory_of_host(void);

static inline size_t min_size(size_t a, size_t b) { return a < b ? a : b; }
static inline size_t max_size(size_t a, size_t b) { return a > b ? a : b; }
#endif
