#include "store/layer_stack.h"

#include "base/assert.h"
#include "base/search.h"
#include "store/change_reader.h"
#include "table/column_gather.h"

#include <stdlib.h>

_Static_assert((int)MOST_LAYERS <= (int)MOST_GATHERED, "a Pick can name any layer");

/* The table as it stands once a layer's changes are made. Its current rows lie within the current
 * stored group of this layer, and of each below it. So a layer moves on only when the one above has
 * no rows in hand, and no value is ever copied. */
typedef struct {
    ChangeReader changes; /* of the base, only its `reader` is used */
    Pick *picks;          /* where each of the current rows is stored */
    Pick *daily_picks;    /* where its daily columns are; NULL below the layer that holds those */
    size_t rows;
    uint64_t first_row;

    uint64_t copied; /* how many rows the change under way has taken from below */
    ColumnData key;  /* room for layer_stack_key */
} Level;

struct LayerStack {
    Level levels[MOST_LAYERS], *top;
    const bool *is_daily; /* NULL if no column is */
    DecodedColumn *columns;
};

bool layer_stack_open(LayerStack **opened, const Partition *partition, size_t count, bool has_daily,
                      Error *err) {
    ASSERT(count && count <= partition->layers.count);
    ASSERT(!has_daily || count == partition->layers.count);
    LayerStack *stack = *opened = memory_new(1, sizeof *stack);
    if (!stack) return FAIL_MEMORY(err);
    stack->top = &stack->levels[count - 1];
    stack->is_daily = has_daily && partition->layers.age ? partition->layers.is_daily : NULL;
    stack->columns = memory_new(partition->schema.column_count, sizeof *stack->columns);
    for (size_t layer = 0; layer < count; layer++) {
        stack->levels[layer].picks = memory_resize(NULL, GROUP_ROWS * sizeof(Pick));
        if (stack->is_daily && layer && layer + 1 + partition->layers.patches >= count)
            stack->levels[layer].daily_picks = memory_resize(NULL, GROUP_ROWS * sizeof(Pick));
        if (!change_reader_open(&stack->levels[layer].changes, partition, layer, err)) return false;
        stack->levels[layer].changes.reader.caches_chunks = true;
    }
    return true;
}

static bool next_base_rows(Level *base, const Partition *partition, Error *err) {
    if (!layer_reader_next(&base->changes.reader, partition, NULL, err)) return false;
    base->rows = base->changes.reader.rows;
    for (size_t row = 0; row < base->rows;) {
        unsigned bucket;
        const size_t end = layer_reader_bucket_end(&base->changes.reader, row, &bucket);
        for (; row < end; row++) base->picks[row] = (Pick){(uint16_t)row, 0, bucket & 0xFFF};
    }
    return true;
}

/* Counts rows that the change under way has just put in `picks`. A patch copies its rows'
 * `daily_picks` from below; otherwise that is NULL, and the change itself has their daily columns.
 */
static void add_rows(Level *level, size_t count, const Pick *daily_picks) {
    const Pick change = {(uint16_t)level->changes.change, level->changes.reader.layer & 7, 0};
    for (size_t i = 0; level->daily_picks && i < count; i++)
        level->daily_picks[level->rows + i] = daily_picks ? daily_picks[i] : change;
    level->rows += count;
}

static void end_change(Level *level) {
    if (change_adds_row(&level->changes)) {
        level->picks[level->rows] =
            (Pick){(uint16_t)level->changes.change, level->changes.reader.layer & 7,
                   change_number(&level->changes, LAYER_BUCKET) & 0xFFF};
        add_rows(level, 1, NULL);
    }
    change_reader_step(&level->changes);
    level->copied = 0;
}

/* It recurses once for each layer. NOLINTNEXTLINE(misc-no-recursion) */
static bool next_rows(LayerStack *stack, Level *level, const Partition *partition, Error *err) {
    level->first_row += level->rows;
    level->rows = 0;
    if (level == stack->levels) return next_base_rows(level, partition, err);
    Level *below = level - 1;
    while (level->rows < GROUP_ROWS) {
        if (change_reader_ends_group(&level->changes)) {
            if (level->rows) break;
            if (!change_reader_next_group(&level->changes, partition, err)) return false;
            if (!level->changes.reader.rows) break;
        }
        const uint64_t left = change_number(&level->changes, LAYER_COUNT) - level->copied;
        const uint64_t from = change_number(&level->changes, LAYER_FROM) + level->copied;
        const uint64_t end = below->first_row + below->rows;
        if (!left) {
            end_change(level);
        } else if (from < below->first_row) {
            return change_reader_refuse(&level->changes, err);
        } else if (from < end) {
            const size_t count = min_size(min_size(left, end - from), GROUP_ROWS - level->rows);
            const size_t first = from - below->first_row;
            memcpy(level->picks + level->rows, below->picks + first, count * sizeof(Pick));
            add_rows(level, count, below->daily_picks ? below->daily_picks + first : NULL);
            level->copied += count;
        } else {
            if (level->rows) break;
            if (!next_rows(stack, below, partition, err)) return false;
            if (!below->rows) return change_reader_refuse(&level->changes, err);
        }
    }
    return true;
}

static inline bool picks_are_current(const LayerStack *stack) {
    for (size_t row = 0; row < stack->top->rows; row++) {
        const Pick pick = stack->top->picks[row];
        if (pick.row >= stack->levels[pick.part].changes.reader.rows) return false;
    }
    return true;
}

bool layer_stack_next(LayerStack *stack, const Partition *partition, size_t *rows, Error *err) {
    for (size_t i = 0; i < partition->schema.column_count; i++)
        stack->columns[i].is_decoded = false;
    const bool ok = next_rows(stack, stack->top, partition, err);
    *rows = ok ? stack->top->rows : 0;
    ASSERT(!ok || picks_are_current(stack));
    return ok;
}

static bool is_daily(const LayerStack *stack, size_t column) {
    return stack->is_daily && stack->is_daily[column];
}

/* A layer has no group if none of the rows so far has come from it. */
static bool may_hold(const LayerStack *stack, const Level *level, size_t column) {
    return level->changes.reader.rows && (level->daily_picks || !is_daily(stack, column));
}

static const Pick *picks_of(const LayerStack *stack, size_t column) {
    return is_daily(stack, column) ? stack->top->daily_picks : stack->top->picks;
}

static bool gather(const LayerStack *stack, size_t column, ColumnType type,
                   const ColumnData *const parts[MOST_GATHERED], ColumnData *data, Error *err) {
    return column_gather(data, type, parts, picks_of(stack, column), stack->top->rows) ||
           FAIL_MEMORY(err);
}

bool layer_stack_column(LayerStack *stack, size_t column, const ColumnData **data, Error *err) {
    DecodedColumn *own = &stack->columns[column];
    *data = &own->data;
    if (own->is_decoded) return true;
    const ColumnData *parts[MOST_GATHERED] = {0};
    for (Level *level = stack->levels; level <= stack->top; level++)
        if (may_hold(stack, level, column) &&
            !layer_reader_column(&level->changes.reader, column,
                                 &parts[level->changes.reader.layer], err))
            return false;
    const ColumnType type = stack->top->changes.reader.schema.columns[column].type;
    own->is_decoded = gather(stack, column, type, parts, &own->data, err);
    return own->is_decoded;
}

bool layer_stack_key(LayerStack *stack, size_t column, Str key, ColumnData *data, Error *err) {
    const ColumnData *parts[MOST_GATHERED] = {0};
    dict_clear(&data->keys);
    for (Level *level = stack->levels; level <= stack->top; level++) {
        if (!may_hold(stack, level, column)) continue;
        if (!layer_reader_key(&level->changes.reader, column, key, &level->key, err)) return false;
        parts[level->changes.reader.layer] = &level->key;
        for (uint32_t i = 0; i < level->key.keys.count; i++)
            dict_add(&data->keys, dict_get(&level->key.keys, i));
    }
    return gather(stack, column, TYPE_TEXT, parts, data, err) && memory_check(err);
}

size_t layer_stack_rows_before(const LayerStack *stack, unsigned bucket) {
    return COUNT_BEFORE(i, stack->top->rows, stack->top->picks[i].bucket < bucket);
}

size_t layer_stack_bucket_end(const LayerStack *stack, size_t row, unsigned *bucket) {
    const Level *top = stack->top;
    ASSERT(row < top->rows);
    *bucket = top->picks[row].bucket;
    while (row < top->rows && top->picks[row].bucket == *bucket) row++;
    return row;
}

ColumnRange layer_stack_range(const LayerStack *stack, size_t column) {
    ColumnRange all = EMPTY_RANGE;
    for (const Level *level = stack->levels; level <= stack->top; level++) {
        if (!may_hold(stack, level, column)) continue;
        const ColumnRange range = layer_reader_range(&level->changes.reader, column);
        if (range.least > range.greatest) continue;
        range_include(&all, range.least);
        range_include(&all, range.greatest);
    }
    return all;
}

void layer_stack_close(LayerStack *stack) {
    if (!stack) return;
    for (size_t i = 0; stack->columns && i < stack->levels[0].changes.reader.schema.column_count;
         i++)
        column_data_free(&stack->columns[i].data);
    for (Level *level = stack->levels; level <= stack->top; level++) {
        column_data_free(&level->key);
        change_reader_close(&level->changes);
        free(level->picks);
        free(level->daily_picks);
    }
    free(stack->columns);
    free(stack);
}
