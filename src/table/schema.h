/* schema.h: a table's declaration, and the values that its columns hold. */
#ifndef DAYBOOK_SCHEMA_H
#define DAYBOOK_SCHEMA_H
#include "base/hash.h"
#include "base/packed.h"

typedef enum {
    TYPE_TEXT,
    TYPE_INTEGER,
    TYPE_DOUBLE,
    TYPE_MAP,
    TYPE_DECIMAL, /* money, or another number with two decimals: an integer of hundredths */
    TYPE_DATE,    /* an integer: a Day */
    TYPE_TIME,    /* an integer: a reading of the local clock, as date.h says */
    TYPE_COUNT
} ColumnType;

static inline bool type_is_integer(ColumnType type) {
    return type == TYPE_INTEGER || type > TYPE_MAP;
}

typedef struct {
    const char *name;
    ColumnType type;
    const char *description;
} Column;

enum { NO_KEY = -1, NO_COLUMN = -1 };

typedef struct {
    const char *name; /* layer.table */
    const char *description;
    const Column *columns; /* without dt, which is the partition's name and is not stored */
    size_t column_count;
    size_t hidden_count; /* the last so many are stored for daybook's own use, and never shown */
    size_t added_count;  /* the last so many are not in the partitions of earlier releases */
    int key;    /* the column whose hash orders the rows. With NO_KEY, all are in bucket 0 */
    bool dated; /* one partition a day, and a last column dt */
    /* For a view, the table whose columns of the same names it shows; or several, separated by
     * commas, whose rows it shows together. */
    const char *view_of;
    bool snapshot; /* each day holds the whole state: see catalog/snapshots.h */
    bool latest;   /* a view that shows only the last day of a snapshot table */
} Schema;

/* `(Value){0}` is NULL. */
typedef struct {
    bool present;
    union {
        Str text;
        int64_t integer;
        double real;
        Map map;
    };
} Value;

static inline Value text_value(Str text) { return (Value){text.ptr != NULL, .text = text}; }
static inline Value integer_value(int64_t integer) { return (Value){true, .integer = integer}; }
static inline Value double_value(double real) { return (Value){true, .real = real}; }

const char *type_name(ColumnType type);
bool type_parse(Str name, ColumnType *type);
/* The column's position, or NO_COLUMN. */
int schema_find(const Schema *schema, const char *column);
static inline size_t schema_shown(const Schema *schema) {
    return schema->column_count - schema->hidden_count;
}

/* The bytes that stand for a value in hashes: a number's eight, a map's values. */
static inline Str value_bytes(const Value *value, ColumnType type) {
    if (!value->present) return STR_NULL;
    return type == TYPE_TEXT  ? value->text
           : type == TYPE_MAP ? value->map.values
                              : BYTES_OF(value->integer);
}

/* For a Schema's initialiser. */
#define COLUMNS(array) .columns = (array), .column_count = COUNT_OF(array)
#endif
