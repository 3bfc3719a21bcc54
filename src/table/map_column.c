#include "table/map_column.h"

#include "base/packed.h"

typedef struct {
    uint32_t first_key, key_count; /* in shape_keys */
    uint32_t rows;
    uint16_t entry; /* 0 if a key repeats: such a shape is never stored */
} Shape;

static void describe_shape(MapColumn *column, Str keys) {
    Shape shape = {.first_key = (uint32_t)BUF_COUNT(&column->shape_keys, uint32_t)};
    /* key_ends is idle until encoding; here it notes the last shape to have used each key. */
    Buf *last_shapes = &column->key_ends;
    bool repeats = false;
    for (Str key; map_next_key(&keys, &key); shape.key_count++) {
        uint32_t number = dict_add(&column->keys, key);
        if (number == BUF_COUNT(last_shapes, uint32_t)) BUF_PUSH(last_shapes, uint32_t, 0);
        if (number >= BUF_COUNT(last_shapes, uint32_t)) return;
        repeats |= BUF_ITEMS(last_shapes, uint32_t)[number] == column->shapes.count;
        BUF_ITEMS(last_shapes, uint32_t)[number] = column->shapes.count;
        BUF_PUSH(&column->shape_keys, uint32_t, number);
    }
    if (!repeats) shape.entry = (uint16_t)++column->entry_count;
    buf_append(&column->shape_details, &shape, sizeof shape);
}

PER_ROW uint16_t map_column_add(MapColumn *column, Map map, size_t *bytes) {
    uint32_t known = column->shapes.count,
             number = dict_guess(&column->shapes, &column->guesses, map.keys, DICT_NONE);
    if (UNLIKELY(number == known)) {
        describe_shape(column, map.keys);
        *bytes += 8 * map.keys.len;
    }
    if (UNLIKELY(number >= BUF_COUNT(&column->shape_details, Shape))) return 0;
    Shape *shape = &BUF_ITEMS(&column->shape_details, Shape)[number];
    if (UNLIKELY(!shape->entry))
        return map_column_add(column, map_without_repeats(map, &column->scratch), bytes);
    char *values = buf_reserve(&column->values, map.values.len);
    if (UNLIKELY(!values)) return 0;
    copy_in_strides(values, map.values.ptr, map.values.len, 64);
    column->values.len += map.values.len;

    BUF_PUSH(&column->row_shapes, uint32_t, number);
    *bytes += map.values.len + sizeof(uint32_t) * shape->key_count;
    return shape->rows++ ? (uint16_t)(shape->entry + CODE_FIRST_SEEN - 1) : CODE_NEW;
}

/* A counting sort of the values by key. Leaves in `ends` where each key's offsets end. */
static const uint32_t *offsets_by_key(MapColumn *column, uint32_t *ends) {
    const Shape *shapes = BUF_ITEMS(&column->shape_details, Shape);
    const uint32_t *shape_keys = BUF_ITEMS(&column->shape_keys, uint32_t);
    for (uint32_t s = 0; s < column->shapes.count; s++)
        for (uint32_t k = 0; k < shapes[s].key_count; k++)
            ends[shape_keys[shapes[s].first_key + k]] += shapes[s].rows;
    uint32_t total = 0;
    for (uint32_t key = 0; key < column->keys.count; key++) {
        total += ends[key];
        ends[key] = total - ends[key];
    }
    uint32_t *offsets = buf_resize(&column->offsets, total, sizeof *offsets);
    const char *const values = column->values.data, *at = values;
    const uint32_t *row_shapes = BUF_ITEMS(&column->row_shapes, uint32_t);
    for (size_t row = 0; offsets && row < BUF_COUNT(&column->row_shapes, uint32_t); row++) {
        const Shape shape = shapes[row_shapes[row]];
        for (uint32_t k = 0; k < shape.key_count; k++) {
            offsets[ends[shape_keys[shape.first_key + k]]++] = (uint32_t)(at - values);
            unpack(&at);
        }
    }
    return offsets;
}

static void encode_values(MapColumn *column, TextEncoder *encoder, Buf streams[STREAM_COUNT]) {
    uint32_t *ends = buf_zeroed(&column->key_ends, column->keys.count, sizeof *ends);
    const uint32_t *offsets = ends ? offsets_by_key(column, ends) : NULL;
    Buf *codes = &streams[STREAM_MAP_CODES];
    for (uint32_t key = 0, start = 0; offsets && key < column->keys.count; start = ends[key++]) {
        size_t count = ends[key] - start;
        uint16_t *out = (uint16_t *)(void *)buf_reserve(codes, count * sizeof *out);
        if (!out) return;
        encode_texts(encoder, column->values.data, offsets + start, count, out,
                     &streams[STREAM_MAP_LENGTHS], &streams[STREAM_MAP_DATA]);

        codes->len += count * sizeof *out;
    }
}

void map_column_encode(MapColumn *column, TextEncoder *encoder, Buf streams[STREAM_COUNT]) {
    if (memory_check(&(Error){0})) { /* Otherwise shapes and values may be out of step. */
        for (uint32_t s = 0; s < column->shapes.count; s++) {
            if (!BUF_ITEMS(&column->shape_details, Shape)[s].entry) continue;
            Str keys = dict_get(&column->shapes, s);
            BUF_PUSH(&streams[STREAM_LENGTHS], uint32_t, (uint32_t)keys.len);
            buf_append_str(&streams[STREAM_DATA], keys);
        }
        encode_values(column, encoder, streams);
    }
    dict_clear(&column->shapes);
    dict_clear(&column->keys);
    column->shape_details.len = column->shape_keys.len = column->row_shapes.len = 0;
    column->values.len = column->key_ends.len = column->entry_count = 0;
}

void map_column_free(MapColumn *column) {
    dict_free(&column->shapes);
    dict_free(&column->keys);
    map_scratch_free(&column->scratch);
    Buf *buffers[] = {&column->shape_details, &column->shape_keys, &column->row_shapes,
                      &column->values,        &column->key_ends,   &column->offsets};
    for (size_t i = 0; i < COUNT_OF(buffers); i++) buf_free(buffers[i]);
}
