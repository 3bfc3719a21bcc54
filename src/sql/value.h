/* value.h: a value as SQL sees it. Dates, times and maps are texts there, and money is cents. */
#ifndef DAYBOOK_SQL_VALUE_H
#define DAYBOOK_SQL_VALUE_H
#include "table/value_text.h"

typedef enum { SQL_NULL, SQL_INTEGER, SQL_REAL, SQL_TEXT, SQL_BLOB } SqlKind;

typedef struct {
    SqlKind kind;
    union {
        int64_t integer;
        double real;
        Str text;
    };
} SqlValue;

static inline bool sql_is_number(SqlKind kind) { return kind == SQL_INTEGER || kind == SQL_REAL; }
static inline bool sql_type_is_number(ColumnType type) {
    return type == TYPE_INTEGER || type == TYPE_DOUBLE || type == TYPE_DECIMAL;
}

/* Of any type but a map. A date or time is spelt in `room`. */
static inline SqlValue sql_value_of(const Value *value, ColumnType type,
                                    char room[VALUE_TEXT_ROOM]) {
    if (!value->present) return (SqlValue){SQL_NULL, .integer = 0};
    if (type == TYPE_TEXT) return (SqlValue){SQL_TEXT, .text = value->text};
    if (type == TYPE_DOUBLE) return (SqlValue){SQL_REAL, .real = value->real};
    if (sql_type_is_number(type)) return (SqlValue){SQL_INTEGER, .integer = value->integer};
    return (SqlValue){SQL_TEXT,
                      .text = str_between(room, format_value(room, type, value->integer))};
}

/* SQLite's order: NULL, then numbers, then texts by their bytes. */
int sql_value_compare(const SqlValue *a, const SqlValue *b);

/* A packed value is a text's length, if it is below these, or one of them; and then its bytes. */
enum { PACKED_KINDS = 251 };

static inline void sql_value_pack(Buf *out, const SqlValue *value) {
    const bool has_text = value->kind >= SQL_TEXT;
    const size_t len = has_text ? value->text.len : 0;
    char *to = buf_reserve(out, 1 + sizeof(uint64_t) + len);
    if (UNLIKELY(!to)) return;
    const bool is_short = value->kind == SQL_TEXT && len < PACKED_KINDS;
    *to++ = (char)(is_short ? len : PACKED_KINDS + (size_t)value->kind);
    if (!is_short && value->kind != SQL_NULL) {
        memcpy(to, has_text ? (const void *)&len : &value->integer, sizeof(uint64_t));
        to += sizeof(uint64_t);
    }
    if (len) memcpy(to, value->text.ptr, len);
    out->len = (size_t)(to - out->data) + len;
}

/* Reads the value at `*at`, and moves past it. It is filled in place, because copying a struct
 * that was just written field by field stalls the processor. */
static inline void sql_value_unpack_into(const char **at, SqlValue *value) {
    const char *next = *at;
    size_t len = (unsigned char)*next++;
    const SqlKind kind = value->kind =
        len < PACKED_KINDS ? SQL_TEXT : (SqlKind)(len - PACKED_KINDS);
    if (len >= PACKED_KINDS && kind != SQL_NULL) {
        memcpy(&len, next, sizeof len);
        memcpy(&value->integer, next, sizeof value->integer);
        next += sizeof value->integer;
    }
    if (kind >= SQL_TEXT) {
        value->text.ptr = next;
        value->text.len = len;
        next += len;
    }
    *at = next;
}

static inline SqlValue sql_value_unpack(const char **at) {
    SqlValue value = {0};
    sql_value_unpack_into(at, &value);
    return value;
}

/* The number that a text spells. Any other value stays as it is. */
SqlValue sql_value_as_number(const SqlValue *value);
/* What an ordinary SQLite column of that type would make of it. A text may be spelt in `room`. */
SqlValue sql_value_for_column(const SqlValue *value, ColumnType type, char room[VALUE_TEXT_ROOM]);

/* Appends bytes that are the same for values that are equal. With `as_number`, a text that spells
 * a whole number stands for that number, as it does when SQLite compares it with one. */
void sql_value_key(Buf *out, const SqlValue *value, bool as_number);
#endif
