#include "logs/rejects.h"

#include "base/packed.h"
#include "logs/rejected_tables.h"
#include "store/line_numbers.h"

/* A reject waits as its Numbers, then these values, packed. */
enum { R_FILE, R_DETAIL, R_LINE, R_HEADER, R_COUNT };
typedef struct {
    uint64_t split, index;
    Reason reason;
    Day carried_to;
} Numbers;

void rejects_open(Rejects *rejects, const Budget *budget) {
    /* A day with fewer rejects than this on each rank needs no scratch file. */
    const size_t most_held = min_size(max_size(budget->memory / 256, 2 * MIB), 12 * MIB);
    *rejects = (Rejects){.waiting = {most_held, .spill.folder = budget->scratch}};
}

void rejects_close(Rejects *rejects) {
    spool_close(&rejects->waiting);
    LIST_FREE(&rejects->splits);
    buf_free(&rejects->packed);
}

bool rejects_add(Rejects *rejects, const Reject *reject, Error *err) {
    const Numbers numbers = {reject->origin.split, reject->origin.index, reject->reason,
                             reject->carried_to};
    const Str values[R_COUNT] = {reject->origin.file, str_of(reject->detail), reject->line,
                                 reject->header};
    rejects->packed.len = 0;
    for (size_t i = 0; i < R_COUNT; i++) pack(&rejects->packed, values[i]);
    const size_t lists = rejects->splits.count;
    if (!lists || rejects->splits.items[lists - 1].split != reject->origin.split)
        LIST_PUSH(&rejects->splits, reject->origin.split, lists);
    return memory_check(err) && spool_add(&rejects->waiting, rejects->splits.count - 1,
                                          BYTES_OF(numbers), buf_str(&rejects->packed), err);
}

typedef struct {
    Rejects *rejects;
    const char *source;
    const Feed *feed;
    LineNumbers file_lines;
} RejectWriting;

/* In the user's file, from 0. */
static bool find_line(RejectWriting *writing, const Numbers *numbers, uint64_t *line, Error *err) {
    *line = numbers->index;
    if (numbers->split == NO_SPLIT) return true;
    const InputFile *log = feed_file(writing->feed, numbers->split);
    if (log != writing->file_lines.log) {
        line_numbers_close(&writing->file_lines);
        writing->file_lines.log = log;
    }
    *line += feed_first_line(writing->feed, numbers->split) - 1;
    return line_numbers_find(&writing->file_lines, *line, line, err);
}

static bool write_reject(RejectWriting *writing, TableWriter *writer, Str record, Error *err) {
    Str values[R_COUNT];
    Numbers numbers;
    memcpy(&numbers, record.ptr, sizeof numbers);
    const char *at = record.ptr + sizeof numbers;
    for (size_t i = 0; i < R_COUNT; i++) values[i] = unpack(&at);
    uint64_t line;
    if (!find_line(writing, &numbers, &line, err)) return false;
    const SourceName owner = source_of_log(values[R_FILE]);
    const Value row[REJECTED_COLUMN_COUNT] = {
        [REJECTED_SOURCE] =
            text_value(str_of(source_is_main(owner.text) ? writing->source : owner.text)),
        [REJECTED_FILE] = text_value(values[R_FILE]),
        [REJECTED_LINE_NUMBER] = integer_value((int64_t)line + 1),
        [REJECTED_REASON] = text_value(str_of(reason_names[numbers.reason])),
        [REJECTED_DETAIL] = text_value(values[R_DETAIL]),
        [REJECTED_LINE] = text_value(values[R_LINE]),
        [REJECTED_CARRIED_TO] =
            numbers.carried_to == DAY_NONE ? (Value){0} : integer_value(numbers.carried_to),
        [REJECTED_HEADER] = text_value(values[R_HEADER]),
    };
    return table_writer_add(writer, row, err);
}

static bool write_list(RejectWriting *writing, TableWriter *writer, size_t list, Error *err) {
    SpoolReader waiting;
    bool ok = spool_read(&waiting, &writing->rejects->waiting, list, err);
    while (ok && waiting.record.ptr)
        ok = write_reject(writing, writer, waiting.record, err) && spool_next(&waiting, err);
    spool_reader_close(&waiting);
    return ok;
}

static int by_split(const void *left, const void *right) {
    const SplitRejects *a = left, *b = right;
    return (a->split > b->split) - (a->split < b->split);
}

static bool fill_table(void *context, TableWriter *writer, Error *err) {
    RejectWriting *writing = context;
    SplitRejects *splits = writing->rejects->splits.items;
    const size_t count = writing->rejects->splits.count;
    if (count) qsort(splits, count, sizeof *splits, by_split);
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) ok = write_list(writing, writer, splits[i].list, err);
    line_numbers_close(&writing->file_lines);
    return ok;
}

bool rejects_write(Rejects *rejects, Build *build, const LogSource *source, const Feed *feed,
                   const cJSON *details, Error *err) {
    return build_table(build, source->rejected, fill_table,
                       &(RejectWriting){rejects, source->name, .feed = feed}, details, err);
}
