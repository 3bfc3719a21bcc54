#include "table/map_key.h"

/* A key's texts are neighbours, and come in order of use. */
bool map_pick_key(const ColumnData *map, size_t rows, Str key, ColumnData *out) {
    uint16_t *entries = buf_zeroed(&out->memory[0], rows, sizeof *entries);
    Value *values = buf_resize(&out->memory[1], rows + 1, sizeof *values);
    if (!entries || !values) return false;
    values[0] = (Value){0};
    uint32_t count = 1, first = 0;
    const uint32_t wanted = map->type == TYPE_MAP ? dict_find(&map->keys, key) : DICT_NONE;
    for (size_t row = 0; wanted != DICT_NONE && row < rows; row++) {
        const MapPair *pair = map->pairs + map->first_pairs[row],
                      *end = map->pairs + map->first_pairs[row + 1];
        while (pair < end && pair->key != wanted) pair++;
        if (pair == end || !pair->text) continue;
        if (!first) first = pair->text;
        /* Only a damaged file could repeat a key in a row, and so skip a text. */
        if (pair->text - first + 1 > count) continue;
        entries[row] = (uint16_t)(pair->text - first + 1);
        if (entries[row] == count) values[count++] = text_value(map->texts[pair->text]);
    }
    out->type = TYPE_TEXT;
    out->entries = entries;
    out->values = values;
    out->entry_count = count;
    return true;
}
