#include "base/cache.h"

#include "base/packed.h"

Str cache_find(const Cache *cache, Hash128 key) {
    const uint32_t number = dict_find(&cache->keys, BYTES_OF(key));
    if (number >= cache->starts.count) return STR_NULL;
    const char *at = cache->values.data + cache->starts.items[number];
    return unpack(&at);
}

void cache_put(Cache *cache, Hash128 key, Str value) {
    const size_t held = dict_memory(&cache->keys) + cache->values.len;
    if (held + value.len > cache->limit) {
        dict_clear(&cache->keys);
        cache->starts.count = cache->values.len = 0;
    }
    /* With room for all three, running out of memory cannot leave them out of step. */
    if (!LIST_RESERVE(&cache->starts)) return;
    if (!buf_reserve(&cache->values, value.len + PACKED_OVERHEAD)) return;
    if (dict_add(&cache->keys, BYTES_OF(key)) != cache->starts.count) return;
    LIST_PUSH(&cache->starts, cache->values.len);
    pack(&cache->values, value.ptr ? value : STR(""));
}

void cache_free(Cache *cache) {
    dict_free(&cache->keys);
    LIST_FREE(&cache->starts);
    buf_free(&cache->values);
    *cache = (Cache){.limit = cache->limit};
}
