#include "store/chunk_cache.h"

#include "base/cache.h"
#include "store/chunk.h"

#include <pthread.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Cache chunks;

void chunk_cache_open(size_t limit) { chunks.limit = limit; }

void chunk_cache_close(void) {
    cache_free(&chunks);
    chunks.limit = 0;
}

static bool recall(Hash128 key, char *to) {
    pthread_mutex_lock(&lock);
    const Str known = cache_find(&chunks, key);
    if (known.ptr) memcpy(to, known.ptr, known.len);
    pthread_mutex_unlock(&lock);
    return known.ptr;
}

static void remember(Hash128 key, Str chunk) {
    pthread_mutex_lock(&lock);
    cache_put(&chunks, key, chunk);
    pthread_mutex_unlock(&lock);
}

bool chunk_cache_decompress(Str compressed, uint64_t checksum, size_t width, char *to, size_t len) {
    if (!chunks.limit) return chunk_decompress(compressed, width, to, len);
    const Hash128 key = {checksum, (uint64_t)compressed.len << 32 | len << 8 | width};
    if (recall(key, to)) return true;
    if (!chunk_decompress(compressed, width, to, len)) return false;
    remember(key, (Str){to, len});
    return true;
}
