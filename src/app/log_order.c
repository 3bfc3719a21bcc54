#include "app/log_order.h"

#include "base/number.h"
#include "input/rotation.h"
#include "logs/rejected_tables.h"
#include "store/table_reader.h"

#include <math.h>
#include <stdlib.h>

/* A carried record's bits are its line, and its place among the objects on that line. */
enum { OBJECT_BITS = 10, LAST_OBJECT = (1 << OBJECT_BITS) - 1 };
#define FILE_LIMIT (UINT64_C(1) << (64 - RECORD_BITS))

static Str carrier_key(LogOrder *order, Day day, Str file) {
    order->key.len = 0;
    buf_append(&order->key, &day, sizeof day);
    buf_append_str(&order->key, file);
    return buf_str(&order->key);
}

/* Adds the name of each file that has rejects, with a NUL after it. */
static bool list_files(LogOrder *order, const Entry *rejected, Dict *names, Error *err) {
    bool ok = false;
    TableReader reader = {0};
    TRY(table_reader_open(&reader, order->wash->build.warehouse, rejected, err));
    /* The wash itself reports a table with other columns. */
    while (reader.partition.schema.column_count == REJECTED_COLUMN_COUNT) {
        const ColumnData *files;
        TRY(table_reader_next(&reader, err));
        if (!reader.rows) break;
        TRY(table_reader_column(&reader, REJECTED_FILE, &files, err));
        for (size_t i = 1; i < files->entry_count; i++) {
            order->key.len = 0;
            buf_append_str(&order->key, files->values[i].text);
            buf_append_char(&order->key, '\0');
            dict_add(names, buf_str(&order->key));
        }
    }
    ok = memory_check(err);
done:
    table_reader_close(&reader);
    return ok;
}

static int by_rotation(const void *a, const void *b) {
    return rotation_order(((const Str *)a)->ptr, ((const Str *)b)->ptr);
}

static bool add_carriers(LogOrder *order, const Entry *rejected, Error *err) {
    Dict names = {0};
    Buf sorted = {0};
    const bool ok = list_files(order, rejected, &names, err);
    for (uint32_t i = 0; ok && i < names.count; i++)
        BUF_PUSH(&sorted, Str, dict_get(&names, i).ptr, dict_get(&names, i).len - 1);
    if (sorted.len) qsort(sorted.data, BUF_COUNT(&sorted, Str), sizeof(Str), by_rotation);
    for (size_t i = 0; i < BUF_COUNT(&sorted, Str); i++)
        dict_add(&order->carriers, carrier_key(order, rejected->day, BUF_ITEMS(&sorted, Str)[i]));
    if (rejected->day < order->wash->day) order->earlier = order->carriers.count;
    buf_free(&sorted);
    dict_free(&names);
    return ok && memory_check(err);
}

bool log_order_open(LogOrder *order, const Wash *wash, Error *err) {
    *order = (LogOrder){.wash = wash, .last_carried = UINT64_MAX};
    const cJSON *source;
    cJSON_ArrayForEach (source, document_get(wash->request->recipe, "carried_from")) {
        Entry rejected;
        if (entry_from_document(source, &rejected) && !add_carriers(order, &rejected, err))
            return false;
    }
    return true;
}

void log_order_close(LogOrder *order) {
    dict_free(&order->carriers);
    buf_free(&order->key);
}

uint64_t log_order_carried(LogOrder *order, const LineOrigin *origin) {
    uint64_t file =
        dict_find(&order->carriers, carrier_key(order, order->wash->carried_from, origin->file));
    if (file >= order->earlier) file += FILE_LIMIT - order->carriers.count;
    const uint64_t line = file << RECORD_BITS | origin->index << OBJECT_BITS;
    if ((order->last_carried & ~(uint64_t)LAST_OBJECT) != line)
        order->last_carried = line;
    else if (order->last_carried < line + LAST_OBJECT)
        order->last_carried++;
    return order->last_carried;
}

const char *log_order_file(const LogOrder *order, uint64_t position) {
    const uint64_t number = position >> RECORD_BITS;
    if (number < order->earlier || number >= FILE_LIMIT - order->carriers.count) return NULL;
    return feed_file_name(order->wash->feed, number - order->earlier);
}

/* So that bytes sort as the numbers do. */
static void append_big_endian(Buf *key, uint64_t number) {
    BUF_PUSH(key, uint64_t, __builtin_bswap64(number));
}

static void append_number(Buf *key, double number, Str text) {
    uint64_t bits = 0;
    if (number != 0) memcpy(&bits, &number, sizeof bits);
    append_big_endian(key, number < 0 ? ~bits : bits | UINT64_C(1) << 63);
    /* From here on, many whole numbers round to one double, so their digits settle it. */
    if (fabs(number) < 0x1p53) return;
    const size_t start = key->len;
    append_big_endian(key, text.len);
    buf_append_str(key, text);
    for (size_t i = start; number < 0 && i < key->len; i++) key->data[i] = (char)~key->data[i];
}

Str log_order_sequence(LogOrder *order, Str sequence) {
    Buf *key = &order->key;
    double number;
    sequence = str_trim(sequence);
    if (!sequence.len) return STR_NULL;
    key->len = 0;
    if (parse_double(sequence, &number)) {
        buf_append_char(key, 'N');
        append_number(key, number, sequence);
    } else {
        buf_append_char(key, 'T');
        buf_append_str(key, sequence);
    }
    return key->len ? buf_str(key) : STR_NULL;
}
