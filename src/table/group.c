#include "table/group.h"

#include <stdlib.h>

/* A wider table has shorter groups, so that they take no more memory. */
enum { FULL_WIDTH = 24 };

/* One thread runs in a rank, so one set of working memory serves every table. */
static TextEncoder encoder;

static void free_column(GroupColumn *column) {
    if (column->map) map_column_free(column->map);
    free(column->map);
    free(column->starts);
    free(column->codes);
    free(column->numbers);
    buf_free(&column->packed);
    *column = (GroupColumn){.type = column->type, .count = 1};
}

/* The arrays are not cleared, so that a small group touches little of them. */
static bool create_column(GroupColumn *column, ColumnType type, size_t rows) {
    *column = (GroupColumn){
        .type = type,
        .count = 1,
        .starts = memory_resize(NULL, (rows + 1) * sizeof *column->starts),
        .codes = memory_resize(NULL, rows * sizeof *column->codes),
    };
    if (!column->starts || !column->codes) return false;
    column->starts[0] = column->codes[0] = 0;
    if (type == TYPE_MAP) {
        column->map = memory_new(1, sizeof *column->map);
        return column->map != NULL;
    }
    if (type == TYPE_TEXT) {
        pack(&column->packed, STR_NULL);
        return column->packed.len != 0;
    }
    column->numbers = memory_resize(NULL, rows * sizeof *column->numbers);
    if (column->numbers) column->numbers[0] = 0;
    return column->numbers != NULL;
}

bool group_create(Group *group, const Schema *schema, Error *err) {
    *group = (Group){
        .most_rows = (size_t)GROUP_ROWS * FULL_WIDTH / max_size(schema->column_count, FULL_WIDTH),
        .columns = memory_new(schema->column_count, sizeof *group->columns),
        .most_bytes = 4 * MIB,
    };
    if (!group->columns) return FAIL_MEMORY(err);
    group->column_count = schema->column_count;
    for (size_t i = 0; i < schema->column_count; i++)
        if (!create_column(&group->columns[i], schema->columns[i].type, group->most_rows))
            return FAIL_MEMORY(err);
    return true;
}

void group_free(Group *group) {
    for (size_t i = 0; i < group->column_count; i++) free_column(&group->columns[i]);
    free(group->columns);
    buf_free(&group->padded_map);
    *group = (Group){0};
}

void group_share(Group *group, const SharedColumns *shared) {
    group->shared = shared;
    for (size_t i = 1; i < shared->column_count; i++) free_column(&group->columns[i]);
}

void group_set_text(Group *group, size_t index, Str text) {
    GroupColumn *column = &group->columns[index];
    if (!group_text_room(group, column, text.len)) return;
    column->packed.len = column->last_text;
    pack(&column->packed, text);
}

static void set_any_map(Group *group, size_t index, Map map) {
    Str parts[] = {map.keys, map.values};
    pad_all(parts, COUNT_OF(parts), &group->padded_map);
    group_set_map(group, index, &parts[0], parts[1], 0);
}

void group_set(Group *group, size_t index, const Value *value) {
    switch (group->columns[index].type) {
    case TYPE_TEXT: group_set_text(group, index, value->present ? value->text : STR_NULL); break;
    case TYPE_MAP: set_any_map(group, index, value->present ? value->map : (Map){0}); break;
    default: group_set_number(group, index, *value);
    }
}

/* Numbers have no dictionary: each is new unless it equals the one before. */
static ColumnRange encode_numbers(GroupColumn *column, Buf *data) {
    ColumnRange range = EMPTY_RANGE;
    uint64_t *out = (uint64_t *)(void *)buf_reserve(data, column->count * sizeof *out);
    if (!out) return range;
    const bool is_integer = type_is_integer(column->type);
    uint64_t previous = 0;
    uint16_t distinct = 0;
    for (size_t i = 0; i < column->count; i++) {
        if (!column->codes[i]) continue;
        uint64_t number = column->numbers[i];
        out[distinct] = is_integer ? fold_sign(number - previous) : number;
        const bool is_new = !distinct || number != previous;
        column->codes[i] = is_new ? CODE_NEW : (uint16_t)(distinct + CODE_FIRST_SEEN - 1);
        distinct = (uint16_t)(distinct + is_new);
        previous = number;
        range_include(&range, is_integer ? integer_mark(number) : double_mark(number));
    }
    data->len += distinct * sizeof *out;
    return range;
}

/* Of the new texts, from number `first` and byte `at` of the streams on. */
static ColumnRange range_of_texts(const Buf *lengths, size_t first, const Buf *data, size_t at) {
    ColumnRange range = EMPTY_RANGE;
    for (size_t i = first; i < BUF_COUNT(lengths, uint32_t); i++) {
        const Str text = {data->data + at, BUF_ITEMS(lengths, uint32_t)[i]};
        range_include(&range, text_mark(text));
        at += text.len;
    }
    return range;
}

/* Joins equal neighbours into runs, unless that would save too few codes to pay for itself. */
PER_ROW static void encode_runs(const GroupColumn *column, Buf *runs, Buf *codes) {
    uint16_t *run = (uint16_t *)(void *)buf_reserve(runs, (column->count + 1) * sizeof *run);
    uint16_t *code = (uint16_t *)(void *)buf_reserve(codes, column->count * sizeof *code);
    if (!run || !code) return;
    const uint16_t *given = column->codes, *starts = column->starts;
    const size_t given_count = column->count;
    size_t equal = 0, count = 0;
    for (size_t i = 1; i < given_count; i++)
        equal += (given[i] == given[i - 1]) & (given[i] != CODE_NEW);
    if (column->numbers || given_count < starts[given_count] || 2 * equal > given_count) {
        unsigned new_count = 0,
                 last = UINT16_MAX + 1; /* the code that would repeat the last value */
        for (size_t i = 0; i < given_count; i++) {
            const unsigned next = given[i];
            run[count] = starts[i];
            code[count] = (uint16_t)next;
            count += next != last;
            last = next == CODE_NEW ? CODE_FIRST_SEEN + new_count : next;
            new_count += next == CODE_NEW;
        }
        run[count] = starts[given_count];
        for (size_t i = 0; i < count; i++) run[i] = (uint16_t)(run[i + 1] - run[i]);
    } else {
        for (; count < given_count; count++) run[count] = 1;
        memcpy(code, given, count * sizeof *code);
    }
    runs->len += count * sizeof *run;
    codes->len += count * sizeof *code;
}

/* A shared column as if its values had been set in the group. Valid until the next call. */
static GroupColumn gather_shared(const Group *group, size_t index) {
    static uint16_t codes[GROUP_ROWS];
    static uint64_t numbers[GROUP_ROWS];
    const GroupColumn *first = group->columns;
    const SharedColumn *from = &group->shared->columns[index];
    for (size_t i = 0, count = from->numbers ? first->count : 0; i < count; i++) {
        codes[i] = from->ids[first->codes[i]];
        numbers[i] = from->numbers[first->codes[i]];
    }
    return (GroupColumn){group->columns[index].type, first->count, .starts = first->starts,
                         .codes = codes, .numbers = from->numbers ? numbers : NULL};
}

static size_t shared_count(const Group *group) {
    return group->shared ? group->shared->column_count : 0;
}

ColumnRange group_encode(Group *group, size_t index, Buf streams[STREAM_COUNT]) {
    const bool is_shared = index < shared_count(group);
    GroupColumn column = is_shared ? gather_shared(group, index) : group->columns[index];
    Buf *lengths = &streams[STREAM_LENGTHS], *data = &streams[STREAM_DATA];
    const size_t known = BUF_COUNT(lengths, uint32_t), at = data->len;
    ColumnRange range = FULL_RANGE;
    column.starts[column.count] = (uint16_t)group->rows;
    if (column.map)
        map_column_encode(column.map, &encoder, streams);
    else if (column.numbers)
        range = encode_numbers(&column, data);
    else if (is_shared)
        shared_encode_texts(&group->shared->columns[index], group->columns->codes, column.count,
                            column.codes, lengths, data);
    else
        encode_texts(&encoder, buf_str(&column.packed), column.codes, lengths, data);
    if (column.type == TYPE_TEXT) range = range_of_texts(lengths, known, data, at);
    encode_runs(&column, &streams[STREAM_RUNS], &streams[STREAM_CODES]);
    return range;
}

void group_restart(Group *group) {
    /* Each column's last value carries over into the next group. */
    for (size_t i = 0; i < group->column_count; i++) {
        GroupColumn *column = &group->columns[i];
        size_t last = column->count - 1;
        column->count = 1;
        column->last_start = 0;
        if (i < shared_count(group)) {
            if (!i) column->codes[0] = column->codes[last];
            continue;
        }
        column->codes[0] = column->numbers && column->codes[last];
        if (column->numbers) column->numbers[0] = column->numbers[last];
        if (column->last_text) {
            column->packed.len -= column->last_text;
            memmove(column->packed.data, column->packed.data + column->last_text,
                    column->packed.len);
            column->last_text = 0;
        }
    }
    group->rows = group->bytes = 0;
}
