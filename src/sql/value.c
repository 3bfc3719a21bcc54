#include "sql/value.h"

#include "base/number.h"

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

void sql_value_key(Buf *out, const SqlValue *value, bool as_number) {
    SqlValue key = *value;
    if (as_number && value->kind == SQL_TEXT) {
        const Str text = str_trim(value->text);
        SqlValue number = {SQL_INTEGER, .integer = 0};
        if (parse_integer(text, &number.integer))
            key = number;
        else if (parse_double(text, &number.real))
            key = (SqlValue){SQL_REAL, .real = number.real};
    }
    if (key.kind == SQL_REAL && key.real >= -0x1p63 && key.real < 0x1p63 &&
        (double)(int64_t)key.real == key.real)
        key = (SqlValue){SQL_INTEGER, .integer = (int64_t)key.real};
    sql_value_pack(out, &key);
}
