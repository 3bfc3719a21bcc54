#include "sql/value.h"

#include "base/number.h"

#include <sqlite3.h>

static long double number_of(const SqlValue *value) {
    return value->kind == SQL_INTEGER ? (long double)value->integer : value->real;
}

int sql_value_compare(const SqlValue *a, const SqlValue *b) {
    if (a->kind == SQL_INTEGER && b->kind == SQL_INTEGER)
        return (a->integer > b->integer) - (a->integer < b->integer);
    if (sql_is_number(a->kind) && sql_is_number(b->kind))
        return (number_of(a) > number_of(b)) - (number_of(a) < number_of(b));
    if (a->kind != b->kind) return a->kind < b->kind ? -1 : 1;
    return a->kind == SQL_NULL ? 0 : str_compare(a->text, b->text);
}

SqlValue sql_value_as_number(const SqlValue *value) {
    if (value->kind != SQL_TEXT) return *value;
    const Str text = str_trim(value->text);
    SqlValue number = {SQL_INTEGER, .integer = 0};
    if (parse_integer(text, &number.integer)) return number;
    number.kind = SQL_REAL;
    return parse_double(text, &number.real) ? number : *value;
}

static void make_integer_if_whole(SqlValue *value) {
    if (value->kind == SQL_REAL && value->real >= -0x1p63 && value->real < 0x1p63 &&
        (double)(int64_t)value->real == value->real)
        *value = (SqlValue){SQL_INTEGER, .integer = (int64_t)value->real};
}

SqlValue sql_value_for_column(const SqlValue *value, ColumnType type, char room[VALUE_TEXT_ROOM]) {
    if (sql_type_is_number(type)) {
        SqlValue number = sql_value_as_number(value);
        if (type != TYPE_DOUBLE)
            make_integer_if_whole(&number);
        else if (number.kind == SQL_INTEGER)
            number = (SqlValue){SQL_REAL, .real = (double)number.integer};
        return number;
    }
    if (value->kind == SQL_INTEGER)
        return (SqlValue){SQL_TEXT,
                          .text = str_between(room, format_integer(room, value->integer))};
    if (value->kind != SQL_REAL) return *value;
    return (SqlValue){
        SQL_TEXT, .text = str_of(sqlite3_snprintf(VALUE_TEXT_ROOM, room, "%!.15g", value->real))};
}

void sql_value_key(Buf *out, const SqlValue *value, bool as_number) {
    SqlValue key = as_number ? sql_value_as_number(value) : *value;
    make_integer_if_whole(&key);
    sql_value_pack(out, &key);
}
