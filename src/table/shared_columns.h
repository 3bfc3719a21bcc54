/* shared_columns.h: the first columns of several tables whose rows repeat the same values, as the
 * tables that one log line feeds do. Each value is looked up once, here. A group then notes only
 * which *entry* its rows take, and turns those numbers into its own codes when it is encoded.
 *
 *   group_share; for each entry: shared_add_entry, set the columns that differ from the last
 *   entry's, and group_take_entry; when it is full, encode every group and shared_clear */
#ifndef DAYBOOK_SHARED_COLUMNS_H
#define DAYBOOK_SHARED_COLUMNS_H
#include "base/dict.h"
#include "table/text_encoder.h"

enum { MOST_SHARED_ENTRIES = 32768, RECENT_BITS = 10 };

typedef struct {
    TextKey key;
    uint16_t id; /* 0 if there is none */
} RecentText;

typedef struct {
    uint16_t *ids;     /* for each entry: 0 for NULL; else 1, plus a text's number in `texts` */
    uint64_t *numbers; /* for each entry, unless the column is text */
    Dict texts;
    RecentText recent[1 << RECENT_BITS]; /* short texts, so that most need one look at memory */
} SharedColumn;

typedef struct {
    size_t entries, bytes;
    size_t column_count;
    SharedColumn *columns;
} SharedColumns;

/* None of the columns may be a map. Free it even after a failure. */
MUST_USE bool shared_create(SharedColumns *shared, const Column *columns, size_t count, Error *err);
void shared_free(SharedColumns *shared);

static inline bool shared_is_full(const SharedColumns *shared) {
    return shared->entries == MOST_SHARED_ENTRIES || shared->bytes > 4 * MIB;
}
/* Every column of the next entry must then be set. */
void shared_clear(SharedColumns *shared);

/* Its texts start as the last entry's. Its numbers must be set. */
static inline void shared_add_entry(SharedColumns *shared) {
    const size_t entry = shared->entries++;
    for (size_t i = 0; entry && i < shared->column_count; i++)
        shared->columns[i].ids[entry] = shared->columns[i].ids[entry - 1];
}

uint16_t shared_find_text(SharedColumns *shared, SharedColumn *column, Str text);

/* The text must be padded. */
static ALWAYS_INLINE void shared_set_text(SharedColumns *shared, size_t index, Str text) {
    SharedColumn *column = &shared->columns[index];
    uint16_t *id = &column->ids[shared->entries - 1];
    if (UNLIKELY(!text.ptr || !text_is_short(text.len))) {
        *id = text.ptr ? shared_find_text(shared, column, text) : 0;
        return;
    }
    const TextKey key = text_key(text);
    RecentText *recent = &column->recent[hash_words(key.low, key.high) >> (64 - RECENT_BITS)];
    if (UNLIKELY(recent->key.low != key.low || recent->key.high != key.high || !recent->id))
        *recent = (RecentText){key, shared_find_text(shared, column, text)};
    *id = recent->id;
}

static inline void shared_set_number(SharedColumns *shared, size_t index, Value value) {
    SharedColumn *column = &shared->columns[index];
    column->ids[shared->entries - 1] = value.present;
    column->numbers[shared->entries - 1] = value.present ? (uint64_t)value.integer : 0;
}

/* As encode_texts, for the texts that some entries have in one column. */
void shared_encode_texts(const SharedColumn *column, const uint16_t *entries, size_t count,
                         uint16_t *codes, Buf *lengths, Buf *data);
#endif
