#include "store/patch.h"

#include "base/assert.h"
#include "comm/comm.h"
#include "store/key_search.h"
#include "store/parent.h"
#include "store/partition.h"
#include "store/table_writer.h"

#include <errno.h>

/* How many times a day may be built again before the next one follows it. */
enum { MOST_REPLACEMENTS = 16 };

bool correction_gives_way(const Error *err) {
    if (err->kind != ERROR_FAILED && err->kind != ERROR_DAMAGED) return false;
    return !err->system_code || err->system_code == ENOENT;
}

void details_note_replaced(cJSON *details, const Commit *commit, const char *table, Day day) {
    const Entry old = warehouse_find(commit->warehouse, table, day);
    cJSON_DeleteItemFromObjectCaseSensitive(details, "replaces");
    if (!entry_exists(&old) || old.marks & (MARK_DAMAGED | MARK_EXPIRED)) return;
    cJSON *replaced = entry_to_document(&old);
    document_set_hash(replaced, "erasures", commit->erasures);
    document_put(details, "replaces", replaced);
}

/* `forget` leaves a replaced partition as it is, so after an erasure that one is of no use. */
static bool step_back(const Warehouse *warehouse, Entry *entry, Error *err) {
    const Hash128 erasures = warehouse_find(warehouse, FORGOTTEN_TABLE, DAY_NONE).content;
    Partition partition;
    bool ok = partition_open(&partition, warehouse, entry, err);
    const cJSON *replaced = document_get(partition.manifest, "replaces");
    const bool is_usable = replaced && !*entry->first_id.text &&
                           hash_equal(document_hash(replaced, "erasures"), erasures);
    if (ok && !(is_usable && entry_from_document(replaced, entry)))
        ok =
            FAIL(err, NULL, "what %s has replaced is not known", entry_name(&partition.entry).text);
    partition_close(&partition);
    return ok;
}

bool find_replaced(const Warehouse *warehouse, Entry *entry, Hash128 wanted, Error *err) {
    for (size_t steps = 0; !hash_equal(entry_day_hash(entry), wanted); steps++) {
        if (steps == MOST_REPLACEMENTS)
            return FAIL(err, NULL, "%s has been replaced too often", entry_name(entry).text);
        if (!step_back(warehouse, entry, err)) return false;
    }
    return true;
}

/* The cache has, for each patch that this process has put, the content before it and its places. */
static Hash128 key_of_patch(Entry entry, Hash128 content) {
    entry.id = (UniqueName){{0}};
    entry.content = content;
    return cache_key(CACHED_PATCH, &entry, 0, &(Places){0});
}

/* Whether such patches lead from one partition to the other. If so, `patched` has their places. */
static bool follow_patches(const ExcerptCache *cache, const Entry *old, const Entry *now,
                           Places *patched) {
    Hash128 content = now->content;
    for (size_t steps = 0; old->day == now->day && steps < MOST_REPLACEMENTS; steps++) {
        if (hash_equal(content, old->content)) return patched->count <= MOST_PLACES;
        const Str patch = cache_find(&cache->known, key_of_patch(*now, content));
        if (!patch.ptr) break;
        memcpy(&content, patch.ptr, sizeof content);
        places_add_bytes(patched, (Str){patch.ptr + sizeof content, patch.len - sizeof content});
    }
    return false;
}

bool find_changed_keys(ExcerptCache *cache, const Schema *schema, const Entry *old,
                       const Entry *now, Places *changed, Error *err) {
    Places patched = {0};
    const Places *among = follow_patches(cache, old, now, &patched) ? &patched : NULL;
    const bool ok = table_compare(cache, schema, old, now, among, changed, err);
    LIST_FREE(&patched);
    return ok;
}

static bool read_old_rows(const Patch *patch, Excerpt *old, Error *err) {
    return excerpt_read(old, patch->cache, patch->rows->schema, &patch->old, patch->places, err);
}

bool patch_changes_rows(const Patch *patch, bool *changes, Error *err) {
    Excerpt old = {0};
    const bool ok = !comm_is_root() || read_old_rows(patch, &old, err);
    *changes = comm_is_root() && !str_equal(buf_str(&old.rows), buf_str(&patch->rows->rows));
    excerpt_free(&old);
    comm_broadcast(changes, sizeof *changes);
    return comm_agree(ok, err);
}

static void hash_subtract(Hash128 *sum, Hash128 term) {
    hash_add(sum, (Hash128){0 - term.low, 0 - term.high});
}

/* It copies the old rows from `first` to `end`, and then adds a row, unless that is NULL. */
typedef struct {
    uint64_t first, end;
    Str row;
} Change;

typedef LIST(Str) PackedRows;

typedef struct {
    LIST(Change) changes;
    Hash128 hash;         /* of the changes, apart from what they copy */
    Hash128 content;      /* of the new partition */
    uint64_t next_old;    /* the first old row that is neither copied nor dropped yet */
    PackedRows were, are; /* at the place at hand */
} Difference;

static void add_change(Difference *difference, uint64_t end, Str row) {
    LIST_PUSH(&difference->changes, difference->next_old, end, row);
    const Hash128 row_hash = row.ptr ? hash128(row) : (Hash128){0, 0};
    difference->hash = HASH_THEN_VALUE(difference->hash, row_hash);
    hash_add(&difference->content, row_hash);
    difference->next_old = end;
}

static void take_rows(Excerpt *excerpt, uint64_t place, PackedRows *rows) {
    for (rows->count = 0; excerpt->row && excerpt->place == place; excerpt_next(excerpt))
        LIST_PUSH(rows, excerpt->packed.ptr, excerpt->packed.len);
}

/* Rows that stay as they were, at either end of the place, are copied. A patch that left them in
 * would differ from the day before's whenever they do, and could not share its files. */
static void compare_place(Difference *difference, uint64_t start) {
    const Str *were = difference->were.items, *are = difference->are.items;
    size_t first = 0, old_end = difference->were.count, new_end = difference->are.count;
    while (first < min_size(old_end, new_end) && str_equal(were[first], are[first])) first++;
    while (first < min_size(old_end, new_end) && str_equal(were[old_end - 1], are[new_end - 1])) {
        old_end--;
        new_end--;
    }
    if (first == old_end && first == new_end) return;
    if (first == new_end) add_change(difference, start + first, STR_NULL);
    for (size_t i = first; i < new_end; i++) add_change(difference, start + first, are[i]);
    for (size_t i = first; i < old_end; i++) hash_subtract(&difference->content, hash128(were[i]));
    difference->next_old = start + old_end;
}

/* Also gives the new rows their starts. */
static bool find_difference(const Patch *patch, Difference *difference, Error *err) {
    bool ok = false;
    Excerpt old, *rows = patch->rows;
    uint64_t old_count = 0, new_count = 0; /* at the places so far */
    difference->content = patch->old.content;
    TRY(read_old_rows(patch, &old, err));
    excerpt_rewind(rows);
    for (size_t i = 0; i < patch->places->count; i++) {
        const uint64_t start = BUF_ITEMS(&old.starts, uint64_t)[i];
        BUF_PUSH(&rows->starts, uint64_t, start - old_count + new_count);
        take_rows(&old, patch->places->items[i], &difference->were);
        take_rows(rows, patch->places->items[i], &difference->are);
        old_count += difference->were.count;
        new_count += difference->are.count;
        compare_place(difference, start);
    }
    add_change(difference, patch->old.rows, STR_NULL);
    TRY(memory_check(err));
    ASSERT(!old.row && !rows->row);
    ok = true;
done:
    excerpt_free(&old);
    return ok;
}

static bool write_changes(const Patch *patch, const Difference *difference, TableWriter *writer,
                          Error *err) {
    Excerpt *rows = patch->rows;
    writer->content = difference->content;
    excerpt_rewind(rows);
    for (size_t i = 0; i < difference->changes.count; i++) {
        const Change *change = &difference->changes.items[i];
        while (change->row.ptr && rows->packed.ptr != change->row.ptr) excerpt_next(rows);
        const Value *row = change->row.ptr ? rows->row : NULL;
        if (!table_writer_add_change(writer, change->first, change->end, row, err)) return false;
    }
    return true;
}

/* On a day when the corrected rows stay as they are, the day before's patch has them. */
static bool share_files(const Patch *patch, Hash128 hash, TableWriter *writer, Error *err) {
    if (patch->earlier.marks) return true;
    Partition earlier;
    bool ok = partition_open(&earlier, writer->commit->warehouse, &patch->earlier, err);
    const Layers *layers = &earlier.layers;
    writer->changes.are_shared = ok && layers->patches && hash_equal(layers->top_patch, hash);
    cJSON *file;
    cJSON_ArrayForEach (file, document_get(earlier.manifest, "files")) {
        if (!ok || !writer->changes.are_shared || layer_of_file(file) + 1 < layers->count) continue;
        document_set_text(file, "path", str_of(partition_share_file(&earlier, file).text));
        ok = table_writer_keep_file(writer, file, err);
    }
    partition_close(&earlier);
    return ok;
}

static void remember(const Patch *patch, const Commit *commit, Hash128 content) {
    Entry entry = patch->old;
    entry.id = commit->id;
    entry.content = content;
    excerpt_remember(patch->rows, patch->cache, &entry, patch->places);
    Buf value = {0};
    buf_append(&value, &patch->old.content, sizeof content);
    buf_append_str(&value, places_bytes(patch->places));
    if (value.len > sizeof content)
        cache_put(&patch->cache->known, key_of_patch(entry, content), buf_str(&value));
    buf_free(&value);
}

static bool write_patch(const Patch *patch, Commit *commit, TableWriter *writer, Error *err) {
    bool ok = false;
    Difference difference = {0};
    if (comm_is_root()) TRY(find_difference(patch, &difference, err));
    TRY(table_writer_open_patch(writer, commit, patch->rows->schema, &patch->old, difference.hash,
                                err));
    if (comm_is_root()) {
        TRY(share_files(patch, difference.hash, writer, err));
        TRY(write_changes(patch, &difference, writer, err));
        remember(patch, commit, writer->content);
    }
    ok = table_writer_flush(writer, err);
done:
    LIST_FREE(&difference.changes);
    LIST_FREE(&difference.were);
    LIST_FREE(&difference.are);
    return ok;
}

bool patch_put(const Patch *patch, Commit *commit, const cJSON *details, Error *err) {
    bool changes;
    if (!shares_files(commit->warehouse))
        return comm_agree(FAIL(err, NULL, "every partition is to be whole"), err);
    if (!patch_changes_rows(patch, &changes, err)) return false;
    if (!changes) return partition_put_again(&patch->old, commit, details, err);
    TableWriter writer = {0};
    const bool ok = comm_agree(write_patch(patch, commit, &writer, err), err) &&
                    table_writer_put(&writer, details, err);
    table_writer_close(&writer);
    return ok;
}

bool partition_put_again(const Entry *old, Commit *commit, const cJSON *details, Error *err) {
    static const char *const kept[] = {"columns", "hidden_columns", "key",  "files",
                                       "layers",  "rows",           "bytes"};
    Partition partition = {0};
    cJSON *manifest = cJSON_Duplicate(details, true);
    bool ok = COMM_ON_ROOT(partition_open(&partition, commit->warehouse, old, err), err);
    for (size_t i = 0; i < COUNT_OF(kept); i++)
        document_put_copy(manifest, kept[i], document_get(partition.manifest, kept[i]));
    ok = ok && commit_put(commit, old->table, old->day, manifest, old->content, err);
    cJSON_Delete(manifest);
    partition_close(&partition);
    return ok;
}
