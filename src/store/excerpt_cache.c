#include "store/excerpt_cache.h"

Hash128 cache_key(CachedKind kind, const Entry *entry, size_t column, const Places *places) {
    const uint64_t numbers[] = {kind, (uint64_t)entry->day, column};
    Hash128 key = HASH_THEN_VALUE(entry->content, numbers);
    key = hash_then(key, str_of(entry->table));
    /* What `forget` has rewritten has the same content, but another id. */
    key = hash_then(key, str_of(entry->id.text));
    return hash_then(key, places_bytes(places));
}
