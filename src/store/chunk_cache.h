/* chunk_cache.h: the chunks of running state that this process has lately inflated. A run reads the
 * same base twice for each day that it builds: to carry it forward, and to find what changed. */
#ifndef DAYBOOK_CHUNK_CACHE_H
#define DAYBOOK_CHUNK_CACHE_H
#include "base/buf.h"

/* Nothing is kept except between these two. */
void chunk_cache_open(size_t limit);
void chunk_cache_close(void);
/* chunk_decompress, for a chunk whose bytes have been found to have `checksum`. For any thread. */
MUST_USE bool chunk_cache_decompress(Str compressed, uint64_t checksum, size_t width, char *to,
                                     size_t len);
#endif
