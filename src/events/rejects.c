#include "events/rejects.h"

#include "base/packed.h"
#include "catalog/catalog.h"

/* A day with fewer rejects than this on each rank needs no scratch file. */
#define FIRST_BLOCK_BYTES (2 * MIB)
#define BLOCK_BYTES (256 * KIB)

/* A reject waits as these values, packed. */
enum { R_NUMBERS, R_FILE, R_DETAIL, R_LINE, R_HEADER, R_COUNT };
typedef struct {
    uint64_t split, index;
    Reason reason;
    Day carried_to;
} Numbers;

void rejects_open(Rejects *rejects, const Budget *budget) {
    *rejects = (Rejects){.spill.folder = budget->scratch};
}

void rejects_close(Rejects *rejects) {
    spill_close(&rejects->spill);
    buf_free(&rejects->blocks);
    buf_free(&rejects->block);
}

bool rejects_add(Rejects *rejects, const Reject *reject, Error *err) {
    const Numbers numbers = {reject->origin.split, reject->origin.index, reject->reason,
                             reject->carried_to};
    const Str values[R_COUNT] = {BYTES_OF(numbers), reject->origin.file, str_of(reject->detail),
                                 reject->line, reject->header};
    for (size_t i = 0; i < R_COUNT; i++) pack(&rejects->block, values[i]);
    if (rejects->block.len < (rejects->blocks.len ? BLOCK_BYTES : FIRST_BLOCK_BYTES))
        return memory_check(err);
    SpillBlock spilled;
    if (!spill_write(&rejects->spill, buf_str(&rejects->block), &spilled, err)) return false;
    buf_append(&rejects->blocks, &spilled, sizeof spilled);
    rejects->block.len = 0;
    return memory_check(err);
}

typedef struct {
    Rejects *rejects;
    const char *source;
    const Feed *feed;
} Writing;

static bool write_block(const Writing *writing, TableWriter *writer, Str block, Error *err) {
    for (const char *at = block.ptr; at < block.ptr + block.len;) {
        Str values[R_COUNT];
        Numbers numbers;
        for (size_t i = 0; i < R_COUNT; i++) values[i] = unpack(&at);
        memcpy(&numbers, values[R_NUMBERS].ptr, sizeof numbers);
        const uint64_t first =
            numbers.split == NO_SPLIT ? 1 : feed_first_line(writing->feed, numbers.split);
        const Value row[REJECTED_COLUMN_COUNT] = {
            [REJECTED_SOURCE] = text_value(str_of(writing->source)),
            [REJECTED_FILE] = text_value(values[R_FILE]),
            [REJECTED_LINE_NUMBER] = integer_value((int64_t)(first + numbers.index)),
            [REJECTED_REASON] = text_value(str_of(reason_names[numbers.reason])),
            [REJECTED_DETAIL] = text_value(values[R_DETAIL]),
            [REJECTED_LINE] = text_value(values[R_LINE]),
            [REJECTED_CARRIED_TO] =
                numbers.carried_to == DAY_NONE ? (Value){0} : integer_value(numbers.carried_to),
            [REJECTED_HEADER] = text_value(values[R_HEADER]),
        };
        if (!table_writer_add(writer, row, err)) return false;
    }
    return true;
}

static bool fill_table(void *context, TableWriter *writer, Error *err) {
    const Writing *writing = context;
    Rejects *rejects = writing->rejects;
    Buf block = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < BUF_COUNT(&rejects->blocks, SpillBlock); i++) {
        const SpillBlock spilled = BUF_ITEMS(&rejects->blocks, SpillBlock)[i];
        ok = (buf_resize(&block, spilled.len, 1) || FAIL_MEMORY(err)) &&
             spill_read(&rejects->spill, spilled, block.data, err) &&
             write_block(writing, writer, buf_str(&block), err);
    }
    buf_free(&block);
    return ok && write_block(writing, writer, buf_str(&rejects->block), err);
}

bool rejects_write(Rejects *rejects, Build *build, const char *source, const Feed *feed,
                   const cJSON *details, Error *err) {
    const Schema *table = catalog_get(str_of(path_format("ods.%s_rejected", source).text));
    return build_table(build, table, fill_table, &(Writing){rejects, source, feed}, details, err);
}
