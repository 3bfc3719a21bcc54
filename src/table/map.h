/* map.h: maps whose keys may repeat, as a log line can send them. */
#ifndef DAYBOOK_MAP_H
#define DAYBOOK_MAP_H
#include "base/dict.h"
#include "table/schema.h"

/* Takes the next key off a map's list of keys. */
static inline bool map_next_key(Str *keys, Str *key) {
    return keys->len && str_split(keys, MAP_KEY_END, key);
}

/* Working memory for map_without_repeats. `{0}` is ready. */
typedef struct {
    Dict seen;
    Buf latest, keys, values;
} MapScratch;

/* Each key keeps its first position and its last value. The result lives in `scratch`. */
Map map_without_repeats(Map map, MapScratch *scratch);
void map_scratch_free(MapScratch *scratch);
#endif
