/* thrift.h: writes Thrift's compact protocol, in which Parquet describes its files.
 *
 * A struct's fields must come in rising order, at most 15 apart. A struct that is an item of a
 * list, or stands alone, starts with thrift_begin; one that is a field, with thrift_struct. */
#ifndef DAYBOOK_THRIFT_H
#define DAYBOOK_THRIFT_H
#include "base/buf.h"

typedef enum {
    THRIFT_I32 = 5,
    THRIFT_I64 = 6,
    THRIFT_BYTES = 8,
    THRIFT_LIST = 9,
    THRIFT_STRUCT = 12
} ThriftType;

/* `Thrift thrift = {&buf}` is ready. */
typedef struct {
    Buf *out;
    size_t depth;
    int last_fields[8];
} Thrift;

/* Seven bits a byte, lowest first. Writes at most ten bytes, and returns their end. */
static inline char *put_varint(char *to, uint64_t value) {
    for (; value >= 0x80; value >>= 7) *to++ = (char)(value | 0x80);
    *to++ = (char)value;
    return to;
}

void thrift_begin(Thrift *thrift);
void thrift_end(Thrift *thrift);

void thrift_i32(Thrift *thrift, int field, int32_t value);
void thrift_i64(Thrift *thrift, int field, uint64_t value);
void thrift_bytes(Thrift *thrift, int field, Str value);
void thrift_struct(Thrift *thrift, int field);
/* Its items follow. */
void thrift_list(Thrift *thrift, int field, ThriftType type, size_t count);
void thrift_integer_item(Thrift *thrift, int64_t value);
void thrift_bytes_item(Thrift *thrift, Str value);
#endif
