#include "export/thrift.h"

#include "table/encoding.h"

static void append_varint(Thrift *thrift, uint64_t value) {
    char bytes[10];
    buf_append_str(thrift->out, str_between(bytes, put_varint(bytes, value)));
}

static void start_field(Thrift *thrift, int field, ThriftType type) {
    int *last = &thrift->last_fields[thrift->depth];
    buf_append_char(thrift->out, (char)((field - *last) << 4 | (int)type));
    *last = field;
}

void thrift_begin(Thrift *thrift) { thrift->last_fields[++thrift->depth] = 0; }

void thrift_end(Thrift *thrift) {
    buf_append_char(thrift->out, 0);
    thrift->depth--;
}

void thrift_integer_item(Thrift *thrift, int64_t value) {
    append_varint(thrift, fold_sign((uint64_t)value));
}

void thrift_bytes_item(Thrift *thrift, Str value) {
    append_varint(thrift, value.len);
    buf_append_str(thrift->out, value);
}

void thrift_i32(Thrift *thrift, int field, int32_t value) {
    start_field(thrift, field, THRIFT_I32);
    thrift_integer_item(thrift, value);
}

void thrift_i64(Thrift *thrift, int field, uint64_t value) {
    start_field(thrift, field, THRIFT_I64);
    thrift_integer_item(thrift, (int64_t)value);
}

void thrift_bytes(Thrift *thrift, int field, Str value) {
    start_field(thrift, field, THRIFT_BYTES);
    thrift_bytes_item(thrift, value);
}

void thrift_struct(Thrift *thrift, int field) {
    start_field(thrift, field, THRIFT_STRUCT);
    thrift_begin(thrift);
}

void thrift_list(Thrift *thrift, int field, ThriftType type, size_t count) {
    enum { LONG_LIST = 15 };
    start_field(thrift, field, THRIFT_LIST);
    buf_append_char(thrift->out, (char)(min_size(count, LONG_LIST) << 4 | type));
    if (count >= LONG_LIST) append_varint(thrift, count);
}
