#include "store/key_search.h"

#include "store/picker.h"
#include "store/table_reader.h"
#include "table/packed_row.h"
#include "table/row_values.h"

typedef struct {
    Picker picker;
    size_t column;
    const Places *wanted;
    LayerReader file;
    Places found; /* in that file */
    Buf matches;
} Search;

/* Each distinct value is tested once. */
static bool search_group(Search *search, Error *err) {
    const ColumnData *data;
    Places *found = &search->found;
    if (!layer_reader_column(&search->file, search->column, &data, err)) return false;
    bool *is_wanted = buf_zeroed(&search->matches, data->entry_count, sizeof *is_wanted);
    if (!is_wanted) return FAIL_MEMORY(err);
    bool has_any = false;
    for (size_t i = 1; i < data->entry_count; i++) {
        const uint64_t place = place_of(value_bytes(&data->values[i], data->type));
        is_wanted[i] = places_have(search->wanted, place);
        has_any |= is_wanted[i];
    }
    for (size_t row = 0; has_any && row < search->file.rows; row++) {
        uint64_t place;
        if (!is_wanted[data->entries[row]]) continue;
        if (!pick_place(&search->picker, &search->file, row, &place, err)) return false;
        if (!found->count || found->items[found->count - 1] != place) LIST_PUSH(found, place);
    }
    return found->count <= MOST_PLACES || excerpt_refuse_size(search->picker.schema, err);
}

/* Days share most of their files, so each is searched only once. */
static bool search_file(Search *search, ExcerptCache *cache, const cJSON *listed, Places *keys,
                        Error *err) {
    Entry file = search->picker.partition.entry;
    file.day = DAY_NONE;
    file.id = (UniqueName){{0}};
    file.content = document_hash(listed, "checksum");
    const Hash128 key = cache_key(CACHED_SEARCH, &file, search->column, search->wanted);
    const Str known = cache_find(&cache->known, key);
    if (known.ptr) {
        places_add_bytes(keys, known);
        return memory_check(err);
    }
    search->found.count = 0;
    layer_reader_take_file(&search->file, listed);
    for (;;) {
        if (!layer_reader_next(&search->file, &search->picker.partition, NULL, err)) return false;
        if (!search->file.rows) break;
        if (!search_group(search, err)) return false;
    }
    if (!memory_check(err)) return false;
    cache_put(&cache->known, key, places_bytes(&search->found));
    places_add_all(keys, &search->found);
    return memory_check(err);
}

/* A daily column's values stand apart from their keys, so only whole rows can be searched. */
static bool search_rows(const Search *search, const Warehouse *warehouse, Places *keys,
                        Error *err) {
    const Schema *schema = search->picker.schema;
    const ColumnType type = schema->columns[search->column].type;
    TableCursor rows;
    bool ok =
        table_cursor_open(&rows, warehouse, schema, &search->picker.partition.entry, NULL, err);
    while (ok && rows.row && keys->count <= MOST_PLACES) {
        const Value *value = &rows.row[search->column];
        if (value->present && places_have(search->wanted, place_of(value_bytes(value, type))))
            LIST_PUSH(keys, row_place(schema, rows.row));
        ok = table_cursor_next(&rows, err);
    }
    if (ok && rows.row) ok = excerpt_refuse_size(schema, err);
    table_cursor_close(&rows);
    places_sort(keys);
    return ok;
}

bool table_search(ExcerptCache *cache, const Schema *schema, const Entry *entry, size_t column,
                  const Places *wanted, Places *keys, Error *err) {
    if (!wanted->count || !entry->rows) return true;
    bool ok = false;
    Search search = {.column = column, .wanted = wanted};
    const Partition *partition = &search.picker.partition;
    TRY(picker_open(&search.picker, cache->warehouse, schema, entry, err));
    TRY(layer_reader_open(&search.file, partition, 0, err));
    if (partition->layers.is_daily && partition->layers.is_daily[column]) {
        TRY(search_rows(&search, cache->warehouse, keys, err));
    } else {
        const cJSON *file;
        cJSON_ArrayForEach (file, document_get(partition->manifest, "files"))
            TRY(search_file(&search, cache, file, keys, err));
    }
    TRY(keys->count <= MOST_PLACES || excerpt_refuse_size(schema, err));
    ok = memory_check(err);
done:
    layer_reader_close(&search.file);
    picker_close(&search.picker);
    LIST_FREE(&search.found);
    buf_free(&search.matches);
    return ok;
}

/* One side of a comparison: an excerpt, or a whole partition. */
typedef struct {
    const Schema *schema;
    bool is_whole, has_row;
    uint64_t place;
    Hash128 hash;
    Excerpt excerpt;
    TableCursor cursor;
    Buf packed;
} Side;

static bool side_next(Side *side, Error *err) {
    const Value *row = side->is_whole ? side->cursor.row : side->excerpt.row;
    side->has_row = row != NULL;
    if (!row) return true;
    side->place = row_place(side->schema, row);
    side->hash = row_content(side->schema, row, &side->packed);
    if (side->is_whole) return table_cursor_next(&side->cursor, err);
    excerpt_next(&side->excerpt);
    return true;
}

static bool side_open(Side *side, ExcerptCache *cache, const Schema *schema, const Entry *entry,
                      const Places *among, Error *err) {
    side->schema = schema;
    side->is_whole = !among;
    const bool ok =
        among ? excerpt_read(&side->excerpt, cache, schema, entry, among, err)
              : table_cursor_open(&side->cursor, cache->warehouse, schema, entry, NULL, err);
    return ok && side_next(side, err);
}

/* Sums and passes the rows that the side has at the place. */
static bool side_sum(Side *side, uint64_t place, Hash128 *sum, Error *err) {
    *sum = (Hash128){0, 0};
    while (side->has_row && side->place == place) {
        hash_add(sum, side->hash);
        if (!side_next(side, err)) return false;
    }
    return true;
}

bool table_compare(ExcerptCache *cache, const Schema *schema, const Entry *a, const Entry *b,
                   const Places *among, Places *keys, Error *err) {
    bool ok = false;
    Side sides[2] = {0};
    TRY(side_open(&sides[0], cache, schema, a, among, err));
    TRY(side_open(&sides[1], cache, schema, b, among, err));
    while (sides[0].has_row || sides[1].has_row) {
        const bool is_first =
            !sides[1].has_row || (sides[0].has_row && sides[0].place < sides[1].place);
        const uint64_t place = sides[is_first ? 0 : 1].place;
        Hash128 sums[2];
        TRY(side_sum(&sides[0], place, &sums[0], err));
        TRY(side_sum(&sides[1], place, &sums[1], err));
        if (!hash_equal(sums[0], sums[1])) LIST_PUSH(keys, place);
        TRY(keys->count <= MOST_PLACES || excerpt_refuse_size(schema, err));
    }
    places_sort(keys);
    ok = memory_check(err);
done:
    for (size_t i = 0; i < COUNT_OF(sides); i++) {
        excerpt_free(&sides[i].excerpt);
        table_cursor_close(&sides[i].cursor);
        buf_free(&sides[i].packed);
    }
    return ok;
}
