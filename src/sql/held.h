/* held.h: a plan's rows for some days, kept in memory, with hash indexes made on first use.
 * For sql/ only. SQLite makes no index for a virtual table, so without these every join would be
 * quadratic. */
#ifndef DAYBOOK_SQL_HELD_H
#define DAYBOOK_SQL_HELD_H
#include "sql/row_stream.h"

#define NO_ROW UINT32_MAX

/* A held row is this, and then the packed values of the plan's columns. */
typedef struct __attribute__((packed, may_alias)) {
    int64_t id;
    uint16_t repeats; /* so many rows after it, with the next ids, are the same */
} HeldRow;

typedef struct {
    int column;
    int as_number;
} KeyPart;

typedef struct {
    Buf parts; /* KeyPart */
    Dict keys;
    Buf first; /* uint32_t for each key: its first row */
    Buf next;  /* uint32_t for each row: the next with its key */
} HeldIndex;

typedef struct Holding {
    ReadPlan *plan;
    Days days;
    size_t first_entry, end_entry;
    uint64_t total_rows, work; /* the latter: of streams over these days so far */
    bool is_held, is_too_large;
    Buf bytes, starts; /* the rows, and where each is */
    Buf indexes;       /* HeldIndex * */
    size_t memory;     /* as the statement counts it */
    struct SliceSource *source;
} Holding;

/* Notes the read if it is the first of these days. NULL if memory has run out. */
Holding *holding_for(ReadPlan *plan, Days days);
/* Reads and holds all of its rows. */
MUST_USE bool holding_fill(Holding *holding, Error *err);

/* Appends the selected row `*next` and its repeats, in held form, and moves `*next` past them. */
void held_row_pack(RowStream *stream, size_t *next, Buf *out);
MUST_USE bool held_columns_load(RowStream *stream, Error *err);
/* Each fails once the statement holds more than its share of --memory. */
MUST_USE bool holding_add_selected(Holding *holding, RowStream *stream, Error *err);
MUST_USE bool holding_add_row(Holding *holding, Str row, Error *err);

static inline size_t holding_rows(const Holding *holding) {
    return BUF_COUNT(&holding->starts, size_t);
}
static inline const HeldRow *holding_row(const Holding *holding, size_t row) {
    return (const HeldRow *)(const void *)(holding->bytes.data +
                                           BUF_ITEMS(&holding->starts, size_t)[row]);
}
/* Fills the plan's columns among `values`, which has room for all of the table's. */
static inline void held_row_unpack(const ReadPlan *plan, const HeldRow *row, SqlValue *values) {
    const char *at = (const char *)(row + 1);
    for (size_t i = 0; i < BUF_COUNT(&plan->columns, int); i++)
        sql_value_unpack_into(&at, &values[BUF_ITEMS(&plan->columns, int)[i]]);
}

/* `parts` is a list of KeyPart. */
MUST_USE bool holding_index(Holding *holding, Str parts, const HeldIndex **index, Error *err);
/* Drops the rows and indexes. */
void holding_clear(Holding *holding);
void holding_free(Holding *holding);
#endif
