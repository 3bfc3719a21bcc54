#include "store/row_diff.h"

#include "base/assert.h"
#include "comm/comm.h"
#include "store/parent.h"

#include <stdlib.h>

/* So many rows of a key are searched one by one, and more through a hash table. Either may miss a
 * row, which is then only stored again. */
enum { LOOK_AHEAD = 16, SLOTS = 1 << 16, NO_MORE = UINT16_MAX };
/* These are followed by how many rows differ in each column from their key's row in the base. */
enum { ROWS_COPIED, ROWS_ADDED, DIFFERENCES };

static bool has_same_columns(const Schema *a, const Schema *b) {
    if (a->column_count != b->column_count || a->key != b->key) return false;
    for (size_t i = 0; i < a->column_count; i++)
        if (a->columns[i].type != b->columns[i].type ||
            strcmp(a->columns[i].name, b->columns[i].name) != 0)
            return false;
    return true;
}

static uint64_t rows_added(const Layers *layers, size_t first, size_t end) {
    uint64_t rows = 0;
    for (size_t i = first; i < end; i++) rows += layers->rows[i];
    return rows;
}

/* Makes the parent's layers those of the next partition. False if that must be a base. */
static bool step_layers(Layers *layers, uint64_t parent_rows, const Settings *settings) {
    size_t fixed = layers->count - layers->patches - (size_t)__builtin_popcountll(layers->age);
    if (rows_added(layers, fixed, layers->count) > rows_added(layers, 0, fixed) / 2) {
        /* Layers that mostly added new keys are as good as a base, so a quiet day need not pay for
         * the surge before it. Only the top ones may be patches, or hold daily columns. */
        const bool is_growth =
            rows_added(layers, 0, layers->count) <= parent_rows + parent_rows / 4;
        if (!is_growth || fixed > 1 || layers->patches || layers->is_daily) return false;
        fixed = layers->count;
        layers->age = 0;
    }
    /* Layers follow the bits of the age: the new one replaces those that carry into it. */
    layers->age++;
    layers->patches = 0;
    layers->count = fixed + (size_t)__builtin_popcountll(layers->age);
    layers->is_daily = layers->is_changing;
    const size_t most = fixed > 1 ? MOST_LAYERS - 1 : MOST_LAYERS; /* One is left for a patch. */
    return layers->count <= most &&
           layers->age < (uint64_t)settings_number(settings, BASE_DAYS_SETTING);
}

static bool open_parent(RowDiff **opened, const Warehouse *warehouse, const Entry *parent,
                        const Schema *schema, Error *err) {
    RowDiff *diff = *opened = memory_new(1, sizeof *diff);
    if (!diff) return FAIL_MEMORY(err);
    diff->layers.count = 1;
    diff->totals = memory_new(DIFFERENCES + schema->column_count, sizeof *diff->totals);
    diff->columns =
        (const ColumnData **)memory_new(schema->column_count, sizeof(const ColumnData *));
    return partition_open(&diff->below.partition, warehouse, parent, err);
}

bool row_diff_open_patch(RowDiff **opened, const Warehouse *warehouse, const Entry *old,
                         const Schema *schema, Hash128 hash, Error *err) {
    if (!open_parent(opened, warehouse, old, schema, err)) return false;
    RowDiff *diff = *opened;
    const Partition *below = &diff->below.partition;
    if (!has_same_columns(&below->schema, schema) || below->layers.count == MOST_LAYERS)
        return FAIL(err, NULL, "%s cannot take a patch", entry_name(old).text);
    diff->layers = below->layers;
    diff->layers.count++;
    diff->layers.patches++;
    diff->layers.top_patch = hash;
    diff->copies =
        below->layers.patches ? cJSON_Duplicate(below->layers.copies, true) : cJSON_CreateArray();
    diff->layers.copies = diff->copies;
    document_put(diff->copies, NULL, cJSON_CreateArray());
    return layers_schema(schema, &diff->arena, &diff->change_schema) || FAIL_MEMORY(err);
}

void row_diff_note_change(RowDiff *diff, uint64_t from, uint64_t count, bool adds) {
    cJSON *own = cJSON_GetArrayItem(diff->copies, (int)diff->layers.patches - 1);
    document_put(own, NULL, cJSON_CreateNumber((double)from));
    document_put(own, NULL, cJSON_CreateNumber((double)count));
    diff->totals[ROWS_COPIED] += count;
    diff->totals[ROWS_ADDED] += adds;
}

bool row_diff_open(RowDiff **opened, const Warehouse *warehouse, const Entry *parent,
                   const Schema *schema, const Owners *owners, Error *err) {
    if (!open_parent(opened, warehouse, parent, schema, err)) return false;
    RowDiff *diff = *opened;
    if (!has_same_columns(&diff->below.partition.schema, schema)) return true;
    const Layers *old = &diff->below.partition.layers;
    diff->layers.is_changing = old->is_changing;
    Layers next = *old;
    if (!step_layers(&next, parent->rows, warehouse->settings)) return true;
    diff->layers = next;
    ASSERT(diff->layers.count <= MOST_LAYERS && diff->layers.count <= old->count + 1);
    diff->below.owners = owners;
    diff->firsts = ARENA_NEW(&diff->arena, uint16_t, SLOTS);
    diff->nexts = ARENA_NEW(&diff->arena, uint16_t, GROUP_ROWS);
    if (!diff->firsts || !diff->nexts || !layers_schema(schema, &diff->arena, &diff->change_schema))
        return FAIL_MEMORY(err);
    return table_reader_take_layers(&diff->below, diff->layers.count - 1, err);
}

static bool is_same_map(const ColumnData *stored, size_t row, const Value *value) {
    const Value *keys = column_value(stored, row);
    if (!value->present || !value->map.keys.ptr) return !keys->present;
    if (!keys->present || !str_equal(keys->map.keys, value->map.keys)) return false;
    const char *next = value->map.values.ptr;
    for (uint32_t i = stored->first_pairs[row]; i < stored->first_pairs[row + 1]; i++) {
        const Str old = stored->texts[stored->pairs[i].text], text = unpack(&next);
        if (!old.ptr != !text.ptr || !str_equal(old, text)) return false;
    }
    return true;
}

static ALWAYS_INLINE bool is_same_value(const ColumnData *stored, size_t row, const Value *value) {
    const Value *old = column_value(stored, row);
    if (UNLIKELY(stored->type == TYPE_MAP)) return is_same_map(stored, row, value);
    if (!old->present || !value->present) return old->present == value->present;
    if (stored->type != TYPE_TEXT) return old->integer == value->integer; /* A double's bits too. */
    return value->text.ptr && str_equal(old->text, value->text);
}

static inline bool is_same_row(const RowDiff *diff, size_t below, const Value *row) {
    const bool *is_daily = diff->layers.is_daily;
    for (size_t i = 0; i < diff->below.partition.schema.column_count; i++)
        if (!(is_daily && is_daily[i]) && !is_same_value(diff->columns[i], below, &row[i]))
            return false;
    return true;
}

static uint64_t place_below(const RowDiff *diff, size_t row) {
    if (diff->below.partition.schema.key == NO_KEY) return 0;
    const ColumnData *keys = diff->columns[diff->below.partition.schema.key];
    return place_of(value_bytes(column_value(keys, row), keys->type));
}

/* Only the first partition after a base is compared with one that is whole and a day old. Without a
 * key, nothing tells which row a changed one was. */
static bool finds_changing_columns(const RowDiff *diff) {
    return !diff->layers.patches && diff->layers.age == 1 &&
           diff->below.partition.schema.key != NO_KEY;
}

static void count_differences(RowDiff *diff, size_t below, const Value *row) {
    for (size_t i = 0; i < diff->below.partition.schema.column_count; i++)
        diff->totals[DIFFERENCES + i] += !is_same_value(diff->columns[i], below, &row[i]);
}

/* Moves to the next row below that is not in an earlier bucket. Passing a group decodes nothing. */
static bool reach_bucket(RowDiff *diff, unsigned bucket, Error *err) {
    TableReader *below = &diff->below;
    while (!diff->has_ended && (diff->row == diff->bucket_end || diff->bucket < bucket)) {
        diff->row = diff->bucket_end;
        if (diff->row == below->rows) {
            if (!table_reader_next(below, err)) return false;
            diff->row = diff->bucket_end = 0;
            diff->is_decoded = diff->is_hashed = false;
            diff->has_ended = !below->rows;
        }
        if (!diff->has_ended)
            diff->bucket_end = table_reader_bucket_end(below, diff->row, &diff->bucket);
    }
    return true;
}

static bool decode_group(RowDiff *diff, Error *err) {
    for (size_t i = 0; i < diff->below.partition.schema.column_count; i++)
        if (!table_reader_column(&diff->below, i, &diff->columns[i], err)) return false;
    diff->is_decoded = true;
    return true;
}

static uint64_t mix_value(const RowDiff *diff, uint64_t hash, size_t column, const Value *value) {
    const ColumnType type = diff->columns[column]->type;
    if (type == TYPE_MAP || (diff->layers.is_daily && diff->layers.is_daily[column])) return hash;
    return hash * 31 + hash64(value_bytes(value, type));
}

/* Chains the rows of each slot, in order. */
static void hash_group(RowDiff *diff) {
    memset(diff->firsts, 0xFF, SLOTS * sizeof *diff->firsts);
    for (size_t row = diff->below.rows; row-- > diff->row;) {
        uint64_t hash = 0;
        for (size_t i = 0; i < diff->below.partition.schema.column_count; i++)
            hash = mix_value(diff, hash, i, column_value(diff->columns[i], row));
        diff->nexts[row] = diff->firsts[hash % SLOTS];
        diff->firsts[hash % SLOTS] = (uint16_t)row;
    }
    diff->is_hashed = true;
}

static size_t find_by_hash(RowDiff *diff, const Value *row) {
    if (!diff->is_hashed) hash_group(diff);
    uint64_t hash = 0;
    for (size_t i = 0; i < diff->below.partition.schema.column_count; i++)
        hash = mix_value(diff, hash, i, &row[i]);
    uint16_t *first = &diff->firsts[hash % SLOTS];
    while (*first < diff->row) *first = diff->nexts[*first];
    size_t next = *first;
    for (int tries = 0; next < diff->bucket_end && tries < LOOK_AHEAD; tries++) {
        if (is_same_row(diff, next, row)) return next;
        next = diff->nexts[next];
    }
    return NO_MORE;
}

/* The current row below has the right place, but differs. */
static size_t find_within_key(RowDiff *diff, uint64_t place, const Value *row) {
    for (size_t next = diff->row + 1; next < diff->bucket_end; next++) {
        if (place_below(diff, next) != place) break;
        if (is_same_row(diff, next, row)) return next;
        if (next == diff->row + LOOK_AHEAD) return find_by_hash(diff, row);
    }
    return NO_MORE;
}

/* A key may go on in the next group. What is left of this one is given up once as many rows have
 * been missed, so that waiting for it never costs more than it could save. */
static void note_miss(RowDiff *diff, uint64_t place) {
    const size_t rows = diff->below.rows;
    diff->misses++;
    if (diff->misses < rows - diff->row || place_below(diff, rows - 1) != place) return;
    diff->row = diff->bucket_end;
    diff->misses = 0;
}

PER_ROW bool row_diff_find(RowDiff *diff, uint64_t place, const Value *row, uint64_t *number,
                           Error *err) {
    bool is_found = false, has_key = false;
    for (;; diff->row++) {
        if (!reach_bucket(diff, bucket_at(place), err)) return false;
        if (diff->has_ended || diff->bucket > bucket_at(place)) break;
        if (UNLIKELY(!diff->is_decoded) && !decode_group(diff, err)) return false;
        is_found = has_key = is_same_row(diff, diff->row, row);
        if (LIKELY(is_found)) break;
        const uint64_t old_place = place_below(diff, diff->row);
        has_key = old_place == place;
        const size_t same = has_key ? find_within_key(diff, place, row) : NO_MORE;
        is_found = same != NO_MORE;
        if (is_found) diff->row = same;
        if (old_place >= place) break;
    }
    if (has_key && finds_changing_columns(diff) && (!is_found || diff->layers.is_daily))
        count_differences(diff, diff->row, row);
    if (is_found) diff->misses = 0;
    if (has_key && !is_found) note_miss(diff, place);
    diff->totals[is_found ? ROWS_COPIED : ROWS_ADDED]++;
    *number = is_found ? diff->below.first_row + diff->row++ : NO_ROW;
    return true;
}

/* A column that changes in a quarter of the rows costs less whole than those rows would. */
static bool *changing_columns(RowDiff *diff, uint64_t rows) {
    const Schema *schema = &diff->below.partition.schema;
    bool *flags = ARENA_NEW(&diff->arena, bool, schema->column_count), has_any = false;
    for (size_t i = 0; flags && i < schema->column_count; i++) {
        flags[i] = (int)i != schema->key && diff->totals[DIFFERENCES + i] > rows / 4;
        has_any |= flags[i];
    }
    return has_any ? flags : NULL;
}

/* The lower layers' files go before the new ones. */
static void list_shared_files(const RowDiff *diff, cJSON *files) {
    const Partition *parent = &diff->below.partition;
    const cJSON *file;
    cJSON_ArrayForEach (file, document_get(parent->manifest, "files")) {
        if (layer_of_file(file) + 1 >= diff->layers.count) continue;
        cJSON *shared = cJSON_Duplicate(file, true);
        document_set_text(shared, "path", str_of(partition_share_file(parent, file).text));
        document_put(files, NULL, shared);
    }
}

void row_diff_describe(RowDiff *diff, cJSON *manifest) {
    Layers *layers = &diff->layers;
    const Schema *schema = &diff->below.partition.schema;
    if (layers->count > 1) comm_sum(diff->totals, DIFFERENCES + schema->column_count);
    if (!comm_is_root()) return;
    if (layers->count == 1) {
        layers->rows[0] = document_count(manifest, "rows");
        layers_write(layers, schema, manifest);
        return;
    }
    const uint64_t rows = diff->totals[ROWS_COPIED] + diff->totals[ROWS_ADDED];
    cJSON *files = cJSON_CreateArray(), *new_files = document_get(manifest, "files");
    if (diff->totals[ROWS_COPIED])
        list_shared_files(diff, files);
    else
        memset(layers->rows, 0, sizeof layers->rows);
    for (cJSON *file; (file = cJSON_DetachItemFromArray(new_files, 0));) {
        document_set_count(file, "layer", layers->count - 1);
        document_put(files, NULL, file);
    }
    document_put(manifest, "files", files);
    document_set_count(manifest, "rows", rows);
    layers->rows[layers->count - 1] = diff->totals[ROWS_ADDED];
    if (finds_changing_columns(diff)) layers->is_changing = changing_columns(diff, rows);
    layers_write(layers, schema, manifest);
}

void row_diff_close(RowDiff *diff) {
    if (!diff) return;
    table_reader_close(&diff->below);
    cJSON_Delete(diff->copies);
    arena_free(&diff->arena);
    free((void *)diff->columns);
    free(diff->totals);
    free(diff);
}
