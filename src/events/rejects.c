#include "events/rejects.h"

#include "catalog/catalog.h"
#include "engine/ordered.h"

/* The tag is the split and the index, which puts each file's lines in order. */
enum { R_FILE, R_HEADER, R_REASON, R_DETAIL, R_CARRIED_TO, R_LINE, R_COUNT };
static const RowLayout layout = {
    .ordering = 1, .leading = 1, .shared = R_HEADER + 1, .symbolic = R_LINE, .count = R_COUNT};

bool rejects_open(Rejects *rejects, const Build *build, Error *err) {
    return build_shuffle(build, &rejects->shuffle, layout, SHUFFLE_SIDE, err);
}

void rejects_close(Rejects *rejects) {
    shuffle_free(&rejects->shuffle);
    buf_free(&rejects->fields);
}

bool rejects_add(Rejects *rejects, const Reject *reject, Error *err) {
    const int64_t day = reject->carried_to;
    Str fields[R_COUNT] = {reject->origin.file,
                           reject->header,
                           str_of(reason_names[reject->reason]),
                           str_of(reject->detail),
                           day == DAY_NONE ? STR_NULL : BYTES_OF(day),
                           reject->line};
    pad_all(fields, R_LINE, &rejects->fields);
    Hash128 tag = {.high = reject->origin.split, .low = reject->origin.index};
    return memory_check(err) && shuffle_add(&rejects->shuffle, fields, 0, tag, err);
}

typedef struct {
    Shuffle *shuffle;
    const char *source;
    const Feed *feed;
} Writing;

static bool add_row(const Writing *writing, TableWriter *writer, const Row *row, Error *err) {
    const uint64_t first =
        row->tag.high == NO_SPLIT ? 1 : feed_first_line(writing->feed, row->tag.high);
    const Str *fields = row->fields, day = fields[R_CARRIED_TO];
    const Value values[REJECTED_COLUMN_COUNT] = {
        [REJECTED_SOURCE] = text_value(str_of(writing->source)),
        [REJECTED_FILE] = text_value(fields[R_FILE]),
        [REJECTED_LINE_NUMBER] = integer_value((int64_t)(first + row->tag.low)),
        [REJECTED_REASON] = text_value(fields[R_REASON]),
        [REJECTED_DETAIL] = text_value(fields[R_DETAIL]),
        [REJECTED_LINE] = text_value(fields[R_LINE]),
        [REJECTED_CARRIED_TO] = day.ptr ? integer_value(integer_in(day)) : (Value){0},
        [REJECTED_HEADER] = text_value(fields[R_HEADER]),
    };
    return table_writer_add(writer, values, err);
}

static bool fill_table(void *context, TableWriter *writer, Error *err) {
    const Writing *writing = context;
    Ordered reader = {0};
    bool ok = ordered_open(&reader, writing->shuffle, READ_ROWS, err);
    while (ok && reader.row)
        ok = add_row(writing, writer, reader.row, err) && ordered_next(&reader, err);
    ordered_close(&reader);
    return ok;
}

bool rejects_write(Rejects *rejects, Build *build, const char *source, const Feed *feed,
                   Error *err) {
    return shuffle_exchange(&rejects->shuffle, &build->owners, err) &&
           build_table(build, &rejected_table, fill_table,
                       &(Writing){&rejects->shuffle, source, feed}, NULL, err);
}
