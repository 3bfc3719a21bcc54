/* filter.h: a condition on one column, by which rows are ruled out before SQLite sees them.
 * SQLite tests the rest again, so a filter may let a row through whenever it is unsure. */
#ifndef DAYBOOK_SQL_FILTER_H
#define DAYBOOK_SQL_FILTER_H
#include "sql/session.h"
#include "table/range.h"

/* A comparison as SQLite offers it. */
typedef struct {
    int column;
    unsigned char op; /* SQLITE_INDEX_CONSTRAINT_* */
    bool is_list;     /* IN, with all of its values at once */
    bool is_fixed;    /* its value is in the text */
} Condition;

typedef struct {
    Condition condition;
    bool passes_all;
    bool as_number; /* a text column is compared with numbers */
    Buf values;     /* packed */
    Dict keys;      /* of the values, for an equality */
    Buf key;
} Filter;

static inline bool op_is_equality(unsigned char op) {
    return op == SQLITE_INDEX_CONSTRAINT_EQ || op == SQLITE_INDEX_CONSTRAINT_IS;
}
bool op_is_known(unsigned char op);

/* The value with which the column is compared, after SQLite's conversions. False if the comparison
 * cannot be foretold. A text lasts as long as `given`. */
bool comparand(const SqlColumn *column, sqlite3_value *given, SqlValue *value);

/* `given` is NULL for IS NULL and IS NOT NULL. */
Filter filter_make(const SqlTable *table, Condition condition, sqlite3_value *given);
bool filter_passes(Filter *filter, const SqlValue *value);
/* Whether any row of a group could pass. */
bool filter_passes_range(const Filter *filter, ColumnType type, ColumnRange range);
/* For a filter on a key of that type: sets the buckets that can have rows. False if any can. */
bool filter_buckets(const Filter *filter, ColumnType type, Buf *buckets);
void filter_free(Filter *filter);
/* Frees a Buf of them. */
void filters_free(Buf *filters);
#endif
