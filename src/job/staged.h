/* staged.h: packed rows that wait until their slice is known to be whole. `{0}` is empty. */
#ifndef DAYBOOK_STAGED_H
#define DAYBOOK_STAGED_H
#include "base/date.h"
#include "table/schema.h"

typedef struct {
    uint64_t place;
    size_t start;
    uint32_t len, key_offset; /* the latter: of its packed key, if it has one */
    Day day;
} StagedRow;

typedef struct {
    Buf bytes;
    Buf rows; /* StagedRow */
    Buf spare, counts;
} Staged;

void staged_add(Staged *staged, const Schema *table, const Value *row, Day day);
/* Puts the rows in the order in which they are stored: by place, then by key, then by their bytes.
 */
void staged_sort(Staged *staged);
void staged_free(Staged *staged);

static inline size_t staged_count(const Staged *staged) {
    return BUF_COUNT(&staged->rows, StagedRow);
}
static inline const StagedRow *staged_at(const Staged *staged, size_t index) {
    return &BUF_ITEMS(&staged->rows, StagedRow)[index];
}
/* Both are padded. */
static inline Str staged_values(const Staged *staged, const StagedRow *row) {
    return (Str){staged->bytes.data + row->start, row->len};
}
static inline Str staged_key(const Staged *staged, const StagedRow *row) {
    return unpack(&(const char *){staged->bytes.data + row->start + row->key_offset});
}
static inline void staged_clear(Staged *staged) { staged->bytes.len = staged->rows.len = 0; }
#endif
