#include "table/map.h"

#include "base/packed.h"

Map map_without_repeats(Map map, MapScratch *scratch) {
    dict_clear(&scratch->seen);
    scratch->latest.len = scratch->keys.len = scratch->values.len = 0;
    const char *at = map.values.ptr;
    for (Str key; map_next_key(&map.keys, &key);) {
        uint32_t number = dict_add(&scratch->seen, key);
        Str *latest = buf_resize(&scratch->latest, scratch->seen.count, sizeof(Str));
        if (number == DICT_NONE || !latest) return (Map){STR(""), STR("")};
        latest[number] = unpack(&at);
    }
    if (!buf_reserve(&scratch->values, map.values.len + PACKED_OVERHEAD) ||
        !buf_reserve(&scratch->keys, scratch->seen.bytes.len + scratch->seen.count))
        return (Map){STR(""), STR("")};
    for (uint32_t i = 0; i < scratch->seen.count; i++) {
        buf_append_str(&scratch->keys, dict_get(&scratch->seen, i));
        buf_append_char(&scratch->keys, MAP_KEY_END);
        pack(&scratch->values, BUF_ITEMS(&scratch->latest, Str)[i]);
    }
    return (Map){buf_str(&scratch->keys), buf_str(&scratch->values)};
}

void map_scratch_free(MapScratch *scratch) {
    dict_free(&scratch->seen);
    buf_free(&scratch->latest);
    buf_free(&scratch->keys);
    buf_free(&scratch->values);
}
