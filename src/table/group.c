#include "table/group.h"

#include "table/map_column.h"

#include <stdlib.h>

/* A wider table has shorter groups, so that they take no more memory. */
enum { FULL_WIDTH = 24 };

static bool create_column(GroupColumn *column, ColumnType type, size_t rows) {
    *column = (GroupColumn){
        .type = type,
        .count = 1,
        .starts = memory_new(rows + 1, sizeof *column->starts),
        .codes = memory_new(rows, sizeof *column->codes),
    };
    if (!column->starts || !column->codes) return false;
    if (type == TYPE_MAP) return (column->map = memory_new(1, sizeof *column->map)) != NULL;
    if (type != TYPE_TEXT) return (column->numbers = memory_new(rows, 8)) != NULL;
    pack(&column->packed, STR_NULL);
    return column->packed.len;
}

bool group_create(Group *group, const Schema *schema, Error *err) {
    *group = (Group){
        .most_rows = (size_t)GROUP_ROWS * FULL_WIDTH / max_size(schema->column_count, FULL_WIDTH),
        .columns = memory_new(schema->column_count, sizeof *group->columns),
        .encoder = memory_new(1, sizeof *group->encoder),
    };
    if (!group->columns || !group->encoder) return FAIL_MEMORY(err);
    group->column_count = schema->column_count;
    for (size_t i = 0; i < schema->column_count; i++)
        if (!create_column(&group->columns[i], schema->columns[i].type, group->most_rows))
            return FAIL_MEMORY(err);
    return true;
}

void group_free(Group *group) {
    for (size_t i = 0; i < group->column_count; i++) {
        GroupColumn *column = &group->columns[i];
        if (column->map) map_column_free(column->map);
        free(column->map);
        free(column->starts);
        free(column->codes);
        free(column->numbers);
        buf_free(&column->packed);
    }
    free(group->columns);
    free(group->encoder);
    buf_free(&group->padded_map);
    *group = (Group){0};
}

void group_set_text(Group *group, size_t index, Str text) {
    GroupColumn *column = &group->columns[index];
    if (!group_text_room(group, column, text.len)) return;
    column->packed.len = column->last_text;
    pack(&column->packed, text);
}

void group_set_map(Group *group, size_t index, Map map) {
    GroupColumn *column = &group->columns[index];
    column->codes[group_next_slot(group, column)] =
        map.keys.ptr ? map_column_add(column->map, map, &group->bytes) : 0;
}

static void set_any_map(Group *group, size_t index, Map map) {
    Str parts[] = {map.keys, map.values};
    pad_all(parts, COUNT_OF(parts), &group->padded_map);
    group_set_map(group, index, (Map){parts[0], parts[1]});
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

static ColumnRange encode_text_column(Group *group, GroupColumn *column, Buf *lengths, Buf *data) {
    const size_t known = BUF_COUNT(lengths, uint32_t);
    size_t at = data->len;
    encode_texts(group->encoder, buf_str(&column->packed), column->codes, lengths, data);
    ColumnRange range = EMPTY_RANGE;
    for (size_t i = known; i < BUF_COUNT(lengths, uint32_t); i++) {
        const Str text = {data->data + at, BUF_ITEMS(lengths, uint32_t)[i]};
        range_include(&range, text_mark(text));
        at += text.len;
    }
    return range;
}

/* Joins equal neighbours into runs, unless that would save too few codes to pay for itself. */
PER_ROW static void encode_runs(const GroupColumn *column, Buf *runs, Buf *codes) {
    uint16_t *run = (uint16_t *)(void *)buf_reserve(runs, column->count * sizeof *run);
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
        for (size_t i = 0, run_start = 0; i < given_count; i++) {
            const bool joins = given[i] == last, is_new = given[i] == CODE_NEW;
            run_start = joins ? run_start : i;
            count += !joins;
            run[count - 1] = (uint16_t)(starts[i + 1] - starts[run_start]);
            code[count - 1] = given[run_start];
            last = is_new ? CODE_FIRST_SEEN + new_count : given[i];
            new_count += is_new;
        }
    } else {
        for (; count < given_count; count++) run[count] = 1;
        memcpy(code, given, count * sizeof *code);
    }
    runs->len += count * sizeof *run;
    codes->len += count * sizeof *code;
}

ColumnRange group_encode(Group *group, size_t index, Buf streams[STREAM_COUNT]) {
    GroupColumn *column = &group->columns[index];
    ColumnRange range = FULL_RANGE;
    column->starts[column->count] = (uint16_t)group->rows;
    if (column->map)
        map_column_encode(column->map, group->encoder, streams);
    else if (column->numbers)
        range = encode_numbers(column, &streams[STREAM_DATA]);
    else
        range = encode_text_column(group, column, &streams[STREAM_LENGTHS], &streams[STREAM_DATA]);
    encode_runs(column, &streams[STREAM_RUNS], &streams[STREAM_CODES]);
    return range;
}

void group_restart(Group *group) {
    /* Each column's last value carries over into the next group. */
    for (size_t i = 0; i < group->column_count; i++) {
        GroupColumn *column = &group->columns[i];
        size_t last = column->count - 1;
        column->codes[0] = column->numbers && column->codes[last];
        if (column->numbers) column->numbers[0] = column->numbers[last];
        if (column->last_text) {
            column->packed.len -= column->last_text;
            memmove(column->packed.data, column->packed.data + column->last_text,
                    column->packed.len);
            column->last_text = 0;
        }
        column->count = 1;
    }
    group->rows = group->bytes = 0;
}
