#include "store/excerpt.h"

#include "store/change_reader.h"
#include "store/picker.h"
#include "table/packed_row.h"
#include "table/row_values.h"

/* With more rows than this in the wanted buckets, their values would only crowd the cache. */
enum { MOST_CACHED_ROWS = 4096 };

bool excerpt_refuse_size(const Schema *schema, Error *err) {
    return FAIL(err, NULL, "too many rows of %s are concerned", schema->name);
}

/* In `rows`, each is its place, and then as one packed value what row_content makes of it. */
static void add_packed(Excerpt *excerpt, uint64_t place, Str packed) {
    if (!buf_reserve(&excerpt->rows, sizeof place + packed.len + PACKED_OVERHEAD)) return;
    buf_append(&excerpt->rows, &place, sizeof place);
    pack(&excerpt->rows, packed);
}

bool excerpt_add(Excerpt *excerpt, const Value *row, Error *err) {
    row_content(excerpt->schema, row, &excerpt->scratch);
    if (!memory_check(err)) return false;
    add_packed(excerpt, row_place(excerpt->schema, row), buf_str(&excerpt->scratch));
    return memory_check(err);
}

static Value unpack_value(const char **at, ColumnType type) {
    const Str bytes = unpack(at);
    if (type != TYPE_MAP || !bytes.ptr) return value_from_bytes(bytes, type);
    return (Value){true, .map = {unpack(at), bytes}};
}

void excerpt_next(Excerpt *excerpt) {
    excerpt->row = NULL;
    if (excerpt->next == excerpt->rows.len || !excerpt->values) return;
    const char *at = excerpt->rows.data + excerpt->next;
    memcpy(&excerpt->place, at, sizeof excerpt->place);
    at += sizeof excerpt->place;
    excerpt->packed = unpack(&at);
    excerpt->next = (size_t)(at - excerpt->rows.data);
    at -= excerpt->packed.len;
    for (size_t i = 0; i < excerpt->schema->column_count; i++)
        excerpt->values[i] = unpack_value(&at, excerpt->schema->columns[i].type);
    excerpt->row = excerpt->values;
}

void excerpt_rewind(Excerpt *excerpt) {
    if (!excerpt->values)
        excerpt->values = memory_new(excerpt->schema->column_count, sizeof *excerpt->values);
    excerpt->next = 0;
    excerpt_next(excerpt);
}

void excerpt_free(Excerpt *excerpt) {
    buf_free(&excerpt->starts);
    buf_free(&excerpt->rows);
    buf_free(&excerpt->scratch);
    free(excerpt->values);
    *excerpt = (Excerpt){0};
}

/* The cache has an excerpt as its starts and then its rows. */
static void remember(Excerpt *excerpt, ExcerptCache *cache, Hash128 key, const Places *places) {
    Buf *both = &excerpt->scratch;
    both->len = 0;
    buf_append_str(both, buf_str(&excerpt->starts));
    buf_append_str(both, buf_str(&excerpt->rows));
    if (both->len == places->count * sizeof(uint64_t) + excerpt->rows.len)
        cache_put(&cache->known, key, buf_str(both));
}

static bool recall(Excerpt *excerpt, const ExcerptCache *cache, Hash128 key, const Places *places) {
    const Str known = cache_find(&cache->known, key);
    if (!known.ptr) return false;
    const size_t size = places->count * sizeof(uint64_t);
    buf_append(&excerpt->starts, known.ptr, size);
    buf_append(&excerpt->rows, known.ptr + size, known.len - size);
    return true;
}

/* Makes the excerpt of the table as one layer leaves it, from that of the table below. */
typedef struct {
    Picker *picker;
    const Places *places;
    size_t most_bytes;
    Excerpt made;
    uint64_t row_count;               /* of the table so far */
    uint64_t last_place, last_number; /* of the row that `made` last gained, if it has any */
    bool is_past;                     /* the bucket of the last place */

    Excerpt *below;
    uint64_t number_below; /* of its current row */
} Extraction;

static uint64_t start_of(const Excerpt *excerpt, const Places *places, uint64_t place) {
    return BUF_ITEMS(&excerpt->starts, uint64_t)[places_before(places, place)];
}

/* Of the places whose starts are not known yet, those up to `place` start at the next row. */
static void note_starts(Extraction *extraction, uint64_t place) {
    const Places *places = extraction->places;
    Buf *starts = &extraction->made.starts;
    for (size_t i = BUF_COUNT(starts, uint64_t); i < places->count && places->items[i] <= place;
         i++)
        BUF_PUSH(starts, uint64_t, extraction->row_count);
}

static bool has_bucket(const Places *places, unsigned bucket) {
    const size_t at = places_before(places, bucket_start(bucket));
    return at < places->count && bucket_at(places->items[at]) == bucket;
}

/* `forget` leaves a row where it is even if it masks the key. */
static bool refuse_order(const Extraction *extraction, Error *err) {
    return FAIL(err, NULL, "rows of %s are out of order", extraction->made.schema->name);
}

/* Adds the picker's row. A place's rows must follow its start without a gap. */
static bool take_row(Extraction *extraction, uint64_t place, uint64_t number, Error *err) {
    Excerpt *made = &extraction->made;
    if (!memory_check(err)) return false;
    const bool is_started =
        places_before(extraction->places, place) < BUF_COUNT(&made->starts, uint64_t);
    if (!is_started || place < extraction->last_place) return refuse_order(extraction, err);
    const bool goes_on = made->rows.len && place == extraction->last_place;
    if (number !=
        (goes_on ? extraction->last_number + 1 : start_of(made, extraction->places, place)))
        return refuse_order(extraction, err);
    extraction->last_place = place;
    extraction->last_number = number;
    add_packed(made, place, buf_str(&extraction->picker->row));
    return made->rows.len < extraction->most_bytes || excerpt_refuse_size(made->schema, err);
}

/* For the table's next row, which the layer stores, and which is in a bucket of the places. */
static bool consider_row(Extraction *extraction, LayerReader *layer, size_t row, unsigned bucket,
                         Error *err) {
    uint64_t place;
    if (!pick_place(extraction->picker, layer, row, &place, err)) return false;
    if (bucket_at(place) != bucket) return refuse_order(extraction, err);
    note_starts(extraction, place);
    if (!places_have(extraction->places, place)) return true;
    return pick_row(extraction->picker, layer, row, err) &&
           take_row(extraction, place, extraction->row_count, err);
}

/* For the table's next rows, which are the layer's from `row` to `end`. */
static bool pass_stored_rows(Extraction *extraction, LayerReader *layer, size_t row, size_t end,
                             unsigned bucket, Error *err) {
    const Places *places = extraction->places;
    note_starts(extraction, bucket_start(bucket));
    extraction->is_past = bucket > bucket_at(places->items[places->count - 1]);
    if (!has_bucket(places, bucket)) {
        extraction->row_count += end - row;
        return true;
    }
    for (; row < end; row++, extraction->row_count++)
        if (!consider_row(extraction, layer, row, bucket, err)) return false;
    return true;
}

static bool extract_base(Extraction *extraction, Error *err) {
    bool ok = false;
    const Partition *partition = &extraction->picker->partition;
    LayerReader base = {0};
    TRY(layer_reader_open(&base, partition, 0, err));
    do {
        TRY(layer_reader_next(&base, partition, NULL, err));
        for (size_t row = 0, end; row < base.rows && !extraction->is_past; row = end) {
            unsigned bucket;
            end = layer_reader_bucket_end(&base, row, &bucket);
            TRY(pass_stored_rows(extraction, &base, row, end, bucket, err));
        }
    } while (base.rows && !extraction->is_past);
    ok = true;
done:
    layer_reader_close(&base);
    return ok;
}

/* Follows the excerpt below to a new row. `previous` is the place of the one before, or NULL. */
static void number_row_below(Extraction *extraction, const uint64_t *previous) {
    const Excerpt *below = extraction->below;
    if (!below->row) return;
    if (previous && *previous == below->place)
        extraction->number_below++;
    else
        extraction->number_below = start_of(below, extraction->places, below->place);
}

/* The flags of the columns that the layer holds even for the rows that it copies; or NULL. */
static const bool *daily_columns(const Layers *layers, size_t layer) {
    const bool is_top = layer && layer + 1 + layers->patches == layers->count;
    return is_top && layers->age ? layers->is_daily : NULL;
}

/* Leaves the current row below in the picker, as the change copies it. */
static bool copy_row(Extraction *extraction, ChangeReader *changes, Error *err) {
    Picker *picker = extraction->picker;
    const bool *is_daily = daily_columns(&picker->partition.layers, changes->reader.layer);
    const char *at = extraction->below->packed.ptr;
    picker->row.len = 0;
    for (size_t i = 0; i < picker->schema->column_count; i++) {
        const char *start = at;
        unpack_value(&at, picker->schema->columns[i].type);
        if (!is_daily || !is_daily[i])
            buf_append(&picker->row, start, (size_t)(at - start));
        else if (!pick_value(picker, &changes->reader, i, changes->change, err))
            return false;
    }
    return true;
}

/* For the table's next rows, which are those from `first` to `end` of the table below. */
static bool pass_copied_rows(Extraction *extraction, ChangeReader *changes, uint64_t first,
                             uint64_t end, Error *err) {
    Excerpt *below = extraction->below;
    Buf *starts = &extraction->made.starts;
    const uint64_t *old_starts = BUF_ITEMS(&below->starts, uint64_t);
    for (size_t i = BUF_COUNT(starts, uint64_t);
         i < extraction->places->count && old_starts[i] < end; i++)
        BUF_PUSH(starts, uint64_t, extraction->row_count + max_size(old_starts[i], first) - first);
    while (below->row && extraction->number_below < end) {
        const uint64_t place = below->place;
        if (extraction->number_below >= first) {
            const uint64_t number = extraction->row_count + extraction->number_below - first;
            if (!copy_row(extraction, changes, err)) return false;
            if (!take_row(extraction, place, number, err)) return false;
        }
        excerpt_next(below);
        number_row_below(extraction, &place);
    }
    extraction->row_count += end - first;
    return true;
}

/* `*copied` is where the last copying ended, in the table below. */
static bool pass_change(Extraction *extraction, ChangeReader *changes, uint64_t *copied,
                        Error *err) {
    const uint64_t first = change_number(changes, LAYER_FROM);
    const uint64_t end = first + change_number(changes, LAYER_COUNT);
    if (end != first) {
        if (first < *copied || end < first) return change_reader_refuse(changes, err);
        if (!pass_copied_rows(extraction, changes, first, end, err)) return false;
        *copied = end;
    }
    if (!change_adds_row(changes)) return true;
    const unsigned bucket = (unsigned)(change_number(changes, LAYER_BUCKET) % BUCKET_COUNT);
    return pass_stored_rows(extraction, &changes->reader, changes->change, changes->change + 1,
                            bucket, err);
}

static bool extract_changes(Extraction *extraction, size_t layer, Error *err) {
    bool ok = false;
    const Partition *partition = &extraction->picker->partition;
    uint64_t copied = 0;
    ChangeReader changes = {0};
    excerpt_rewind(extraction->below);
    TRY(memory_check(err));
    number_row_below(extraction, NULL);
    TRY(change_reader_open(&changes, partition, layer, err));
    do {
        TRY(change_reader_next_group(&changes, partition, err));
        for (; !change_reader_ends_group(&changes); change_reader_step(&changes))
            TRY(pass_change(extraction, &changes, &copied, err));
    } while (changes.reader.rows && !extraction->is_past);
    ok = true;
done:
    change_reader_close(&changes);
    return ok;
}

/* Replaces the excerpt, which is that of the layers below. */
static bool extract_layer(Excerpt *excerpt, Picker *picker, size_t layer, const Places *places,
                          size_t most_bytes, Error *err) {
    Extraction extraction = {picker, places, most_bytes, .made.schema = excerpt->schema,
                             .below = excerpt};
    const bool ok =
        layer ? extract_changes(&extraction, layer, err) : extract_base(&extraction, err);
    note_starts(&extraction, UINT64_MAX);
    excerpt_free(excerpt);
    *excerpt = extraction.made;
    return ok && memory_check(err);
}

/* Each key stands for a layer and all below it, in whichever partition they are. A patch, or a
 * layer with daily columns, means more than its files say, so its key is the partition's own. */
static void make_layer_keys(const Partition *partition, const Places *places,
                            Hash128 keys[MOST_LAYERS]) {
    const Layers *layers = &partition->layers;
    Hash128 key = hash_then(hash128(places_bytes(places)), str_of(partition->entry.table));
    for (size_t layer = 0; layer < layers->count; layer++) {
        key = HASH_THEN_VALUE(key, layer);
        if (layer + layers->patches >= layers->count || daily_columns(layers, layer))
            hash_add(&key, cache_key(CACHED_ROWS, &partition->entry, 0, places));
        const cJSON *file;
        cJSON_ArrayForEach (file, document_get(partition->manifest, "files"))
            if (layer_of_file(file) == layer)
                key = hash_then(key, str_of(document_text(file, "checksum")));
        keys[layer] = key;
    }
}

/* Days share their lower layers, so most days read only their top one. */
static bool extract(Excerpt *excerpt, ExcerptCache *cache, const Entry *entry, const Places *places,
                    Error *err) {
    bool ok = false;
    const size_t most_bytes = cache->known.limit;
    Hash128 keys[MOST_LAYERS] = {0};
    Picker picker = {0};
    TRY(picker_open(&picker, cache->warehouse, excerpt->schema, entry, err));
    if (entry->rows * places->count / BUCKET_COUNT <= MOST_CACHED_ROWS) picker.cache = cache;
    make_layer_keys(&picker.partition, places, keys);
    size_t layer = picker.partition.layers.count;
    while (layer && !recall(excerpt, cache, keys[layer - 1], places)) layer--;
    for (; layer < picker.partition.layers.count; layer++) {
        TRY(extract_layer(excerpt, &picker, layer, places, most_bytes, err));
        remember(excerpt, cache, keys[layer], places);
    }
    ok = true;
done:
    picker_close(&picker);
    return ok;
}

void excerpt_remember(Excerpt *excerpt, ExcerptCache *cache, const Entry *entry,
                      const Places *places) {
    remember(excerpt, cache, cache_key(CACHED_ROWS, entry, 0, places), places);
}

bool excerpt_read(Excerpt *excerpt, ExcerptCache *cache, const Schema *schema, const Entry *entry,
                  const Places *places, Error *err) {
    *excerpt = (Excerpt){.schema = schema};
    if (places->count > MOST_PLACES) return excerpt_refuse_size(schema, err);
    if (!places->count) return true;
    if (!recall(excerpt, cache, cache_key(CACHED_ROWS, entry, 0, places), places)) {
        if (!extract(excerpt, cache, entry, places, err)) return false;
        excerpt_remember(excerpt, cache, entry, places);
    }
    excerpt_rewind(excerpt);
    return memory_check(err);
}
