/* Merges lists of versions, each of which is in order. A record is a Version and its key. */
#include "business/known.h"

typedef struct {
    Position position;
    Version version;
    SpoolReader reader;
} Cursor;

static void note_record(Cursor *cursor) {
    const Str record = cursor->reader.record;
    memcpy(&cursor->version, record.ptr, sizeof cursor->version);
    cursor->position = (Position){cursor->version.place,
                                  {record.ptr + sizeof(Version), record.len - sizeof(Version)}};
}

static bool comes_before(const Cursor *a, const Cursor *b) {
    const int order = position_compare(a->position, b->position);
    if (order) return order < 0;
    return a->version.table != b->version.table ? a->version.table < b->version.table
                                                : a->version.day < b->version.day;
}

static void swap(Cursor *a, Cursor *b) {
    const Cursor first = *a;
    *a = *b;
    *b = first;
}

static void show_top(KnownKeys *keys) {
    const Cursor *top = BUF_ITEMS(&keys->heap, Cursor);
    keys->position = keys->heap.len ? top->position : (Position){0, STR_NULL};
    if (keys->heap.len) keys->version = top->version;
}

static bool add_list(KnownKeys *keys, Spool *spool, size_t list, Error *err) {
    Cursor cursor;
    const bool ok = spool_read(&cursor.reader, spool, list, err) &&
                    (buf_reserve(&keys->heap, sizeof cursor) || FAIL_MEMORY(err));
    if (!ok || !cursor.reader.record.ptr) return spool_reader_close(&cursor.reader), ok;
    note_record(&cursor);
    buf_append(&keys->heap, &cursor, sizeof cursor);
    Cursor *heap = BUF_ITEMS(&keys->heap, Cursor);
    for (size_t at = BUF_COUNT(&keys->heap, Cursor) - 1;
         at && comes_before(&heap[at], &heap[(at - 1) / 2]); at = (at - 1) / 2)
        swap(&heap[at], &heap[(at - 1) / 2]);
    show_top(keys);
    return true;
}

bool known_open_stored(KnownKeys *keys, BusinessSync *sync, size_t table, Error *err) {
    const TableState *state = &sync->tables[table];
    for (size_t i = 0; i < state->list_count; i++)
        if (!add_list(keys, &sync->known, state->first_list + i, err)) return false;
    return true;
}

bool known_open_source(KnownKeys *keys, BusinessSync *sync, size_t table, Error *err) {
    return add_list(keys, &sync->parents, table, err);
}

bool known_add_parent(BusinessSync *sync, size_t table, Position position, Error *err) {
    const Version version = {position.place, .day = DAY_NONE, .table = (uint8_t)table};
    return spool_add(&sync->parents, table, BYTES_OF(version), position.key, err);
}

bool known_next(KnownKeys *keys, Error *err) {
    Cursor *heap = BUF_ITEMS(&keys->heap, Cursor);
    size_t count = BUF_COUNT(&keys->heap, Cursor);
    if (!spool_next(&heap->reader, err)) return false;
    if (heap->reader.record.ptr) {
        note_record(heap);
    } else {
        spool_reader_close(&heap->reader);
        *heap = heap[--count];
        keys->heap.len -= sizeof *heap;
    }
    for (size_t at = 0, child; (child = 2 * at + 1) < count; at = child) {
        child += child + 1 < count && comes_before(&heap[child + 1], &heap[child]);
        if (!comes_before(&heap[child], &heap[at])) break;
        swap(&heap[child], &heap[at]);
    }
    show_top(keys);
    return true;
}

void known_close(KnownKeys *keys) {
    for (size_t i = 0; i < BUF_COUNT(&keys->heap, Cursor); i++)
        spool_reader_close(&BUF_ITEMS(&keys->heap, Cursor)[i].reader);
    buf_free(&keys->heap);
}
