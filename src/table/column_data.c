#include "table/column_data.h"

#include "table/map.h"

enum { ENTRIES, VALUES, FIRST_PAIRS, PAIRS, TEXTS, SHAPE_STARTS, SHAPE_KEYS, KEY_CURSORS };
/* What column_decode_key keeps in the same memory. */
enum { SHAPE_ROWS = SHAPE_STARTS, SHAPE_HAS_KEY = SHAPE_KEYS };

/* Takes `len` bytes off the front of a stream. */
static inline bool take(Str *stream, void *to, size_t len) {
    if (stream->len < len) return false;
    memcpy(to, stream->ptr, len);
    *stream = (Str){stream->ptr + len, stream->len - len};
    return true;
}

static inline bool take_text(Str *lengths, Str *bytes, Str *text) {
    uint32_t len;
    if (!take(lengths, &len, sizeof len) || len > bytes->len) return false;
    *text = (Str){len ? bytes->ptr : "", len};
    if (len) *bytes = (Str){bytes->ptr + len, bytes->len - len};
    return true;
}

/* Fills padded memory in whole vectors, so that a short run costs no loop. */
static inline void fill_padded(uint16_t *to, uint16_t entry, size_t count) {
    enum { STEP = 16 };
    for (const uint16_t *end = to + count; to < end; to += STEP)
        for (size_t i = 0; i < STEP; i++) to[i] = entry;
}

static inline uint16_t item_at(Str stream, size_t index) {
    uint16_t item;
    memcpy(&item, stream.ptr + index * sizeof item, sizeof item);
    return item;
}

/* A column that is set on every row has only runs of one row, which are taken a block at a time. */
enum { BLOCK = 8 };
typedef uint16_t Block __attribute__((vector_size(BLOCK * sizeof(uint16_t))));

static inline Block block_at(Str stream, size_t index) {
    Block block;
    memcpy(&block, stream.ptr + index * sizeof(uint16_t), sizeof block);
    return block;
}

static inline bool is_zero(Block block) {
    uint64_t halves[2];
    memcpy(halves, &block, sizeof halves);
    return !(halves[0] | halves[1]);
}

/* Takes such blocks while they repeat values among the `count` so far. Gives their rows. */
static inline size_t take_repeats(Str *runs, Str *codes, size_t count, uint16_t *entries,
                                  size_t rows) {
    const size_t most = min_size(rows, min_size(runs->len, codes->len) / sizeof(uint16_t));
    size_t at = 0;
    for (; at + BLOCK <= most; at += BLOCK) {
        const Block code = block_at(*codes, at);
        if (!is_zero((block_at(*runs, at) ^ 1) | (Block)(code == (uint16_t)CODE_NEW) |
                     (Block)(code > (uint16_t)count)))
            break;
        const Block entry = code + (Block)(code != (uint16_t)CODE_NULL); /* True is -1. */
        memcpy(entries + at, &entry, sizeof entry);
    }
    if (!at) return 0;
    *runs = (Str){runs->ptr + at * sizeof(uint16_t), runs->len - at * sizeof(uint16_t)};
    *codes = (Str){codes->ptr + at * sizeof(uint16_t), codes->len - at * sizeof(uint16_t)};
    return at;
}

/* `type` is a constant, so each kind of value gets a loop of its own. The streams are worked on as
 * copies, which can stay in registers. */
static ALWAYS_INLINE bool decode_runs_of(ColumnType type, ColumnData *data, size_t rows,
                                         Str streams[STREAM_COUNT]) {
    Str runs = streams[STREAM_RUNS], codes = streams[STREAM_CODES];
    Str lengths = streams[STREAM_LENGTHS], bytes = streams[STREAM_DATA];
    uint16_t *entries = buf_resize(&data->memory[ENTRIES], rows, sizeof *entries);
    Value *values = buf_resize(&data->memory[VALUES], rows + 1, sizeof *values);
    if (!entries || !values) return false;
    size_t count = 1;
    uint64_t integer = 0, difference;
    values[0] = (Value){0};
    for (size_t row = 0; row < rows;) {
        uint16_t run, code;
        if (!take(&runs, &run, sizeof run) || !run || run > rows - row ||
            !take(&codes, &code, sizeof code) || code > count)
            return false;
        size_t entry = code == CODE_NEW ? count++ : code - (size_t)(code != CODE_NULL);
        if (code == CODE_NEW) {
            Value *value = &values[entry];
            value->present = true;
            if (type == TYPE_TEXT) value->map.values = STR_NULL;
            if (type == TYPE_TEXT) {
                if (!take_text(&lengths, &bytes, &value->text)) return false;
            } else {
                if (!take(&bytes, &difference, sizeof difference)) return false;
                integer = type == TYPE_INTEGER ? integer + unfold_sign(difference) : difference;
                value->integer = (int64_t)integer;
            }
        }
        if (type != TYPE_TEXT && run == 1)
            entries[row] = (uint16_t)entry;
        else
            fill_padded(entries + row, (uint16_t)entry, run);
        row += run;
        if (type == TYPE_TEXT && run == 1 && code != CODE_NEW)
            row += take_repeats(&runs, &codes, count, entries + row, rows - row);
    }
    streams[STREAM_RUNS] = runs;
    streams[STREAM_CODES] = codes;
    streams[STREAM_LENGTHS] = lengths;
    streams[STREAM_DATA] = bytes;
    data->entries = entries;
    data->values = values;
    data->entry_count = count;
    return true;
}

static bool decode_runs(ColumnData *data, size_t rows, Str streams[STREAM_COUNT]) {
    if (type_is_integer(data->type)) return decode_runs_of(TYPE_INTEGER, data, rows, streams);
    if (data->type == TYPE_DOUBLE) return decode_runs_of(TYPE_DOUBLE, data, rows, streams);
    return decode_runs_of(TYPE_TEXT, data, rows, streams);
}

/* Numbers the keys, and gives each row its pairs, still without their values. */
static bool lay_out_pairs(ColumnData *data, size_t rows, size_t pair_count) {
    uint32_t *starts =
        buf_resize(&data->memory[SHAPE_STARTS], data->entry_count + 1, sizeof *starts);
    uint32_t *first_pairs = buf_resize(&data->memory[FIRST_PAIRS], rows + 1, sizeof *first_pairs);
    MapPair *pairs = buf_resize(&data->memory[PAIRS], pair_count, sizeof *pairs);
    uint32_t *keys = buf_resize(&data->memory[SHAPE_KEYS], pair_count, sizeof *keys);
    if (!starts || !first_pairs || !pairs || !keys || pair_count > UINT32_MAX) return false;
    dict_clear(&data->keys);
    uint32_t count = starts[0] = starts[1] = 0;
    for (size_t entry = 1; entry < data->entry_count; starts[++entry] = count)
        for (Str rest = data->values[entry].map.keys, key; map_next_key(&rest, &key); count++) {
            if (count == pair_count) return false;
            keys[count] = dict_add(&data->keys, key);
            if (keys[count] == DICT_NONE) return false;
        }
    count = 0;
    for (size_t row = 0; row < rows; row++) {
        first_pairs[row] = count;
        uint32_t from = starts[data->entries[row]], to = starts[data->entries[row] + 1];
        if (to - from > pair_count - count) return false;
        while (from < to) pairs[count++].key = keys[from++];
    }
    first_pairs[rows] = count;
    data->first_pairs = first_pairs;
    data->pairs = pairs;
    return count == pair_count;
}

static bool decode_map_values(ColumnData *data, size_t rows, Str streams[STREAM_COUNT]) {
    size_t pair_count = streams[STREAM_MAP_CODES].len / sizeof(uint16_t);
    if (!lay_out_pairs(data, rows, pair_count)) return false;
    MapPair *pairs = BUF_ITEMS(&data->memory[PAIRS], MapPair);
    uint32_t *by_key = BUF_ITEMS(&data->memory[SHAPE_KEYS], uint32_t); /* free for reuse */
    uint32_t *cursors = buf_zeroed(&data->memory[KEY_CURSORS], data->keys.count, sizeof *cursors);
    Str *texts =
        buf_resize(&data->memory[TEXTS], streams[STREAM_MAP_LENGTHS].len / 4 + 2, sizeof *texts);
    if (!cursors || !texts) return false;
    for (size_t i = 0; i < pair_count; i++) cursors[pairs[i].key]++;

    uint32_t count = 1, at = 0;
    texts[0] = STR_NULL;
    for (uint32_t key = 0; key < data->keys.count; key++) {
        const uint32_t first = count, end = at + cursors[key];
        for (cursors[key] = at; at < end; at++) {
            uint16_t code;
            if (!take(&streams[STREAM_MAP_CODES], &code, sizeof code) || code > count - first + 1)
                return false;
            by_key[at] = code == CODE_NULL  ? 0
                         : code == CODE_NEW ? count
                                            : first + code - CODE_FIRST_SEEN;
            if (code == CODE_NEW && !take_text(&streams[STREAM_MAP_LENGTHS],
                                               &streams[STREAM_MAP_DATA], &texts[count++]))
                return false;
        }
    }
    for (size_t i = 0; i < pair_count; i++) pairs[i].text = by_key[cursors[pairs[i].key]++];
    data->texts = texts;
    data->text_count = count;
    return true;
}

bool column_decode(ColumnData *data, ColumnType type, size_t rows,
                   const Str streams[STREAM_COUNT]) {
    Str rest[STREAM_COUNT];
    memcpy(rest, streams, sizeof rest);
    data->type = type;
    if (rows > GROUP_ROWS || !decode_runs(data, rows, rest)) return false;
    if (type == TYPE_MAP && !decode_map_values(data, rows, rest)) return false;
    for (size_t i = 0; i < STREAM_COUNT; i++)
        if (rest[i].len) return false;
    return true;
}

PER_ROW bool column_decode_integers(ColumnData *data, size_t rows,
                                    const Str streams[STREAM_COUNT]) {
    const Str runs = streams[STREAM_RUNS], codes = streams[STREAM_CODES];
    const size_t run_count = runs.len / sizeof(uint16_t),
                 new_count = streams[STREAM_DATA].len / sizeof(uint64_t);
    if (rows > GROUP_ROWS || codes.len != runs.len || new_count > rows) return false;
    uint16_t *entries = buf_resize(&data->memory[ENTRIES], rows, sizeof *entries);
    int64_t *integers = buf_resize(&data->memory[VALUES], new_count + 1, sizeof *integers);
    if (!entries || !integers) return false;
    uint64_t integer = 0;
    integers[0] = 0;
    for (size_t i = 0; i < new_count; i++) {
        integer += unfold_sign(word_at(streams[STREAM_DATA].ptr + i * sizeof integer));
        integers[i + 1] = (int64_t)integer;
    }
    size_t row = 0, count = 1;
    for (size_t at = 0; at < run_count;) {
        if (at + BLOCK <= run_count && row + BLOCK <= rows &&
            is_zero((block_at(runs, at) ^ 1) | (block_at(codes, at) ^ (uint16_t)CODE_NEW))) {
            for (size_t i = 0; i < BLOCK; i++) entries[row + i] = (uint16_t)(count + i);
            at += BLOCK;
            row += BLOCK;
            count += BLOCK;
            continue;
        }
        const uint16_t run = item_at(runs, at), code = item_at(codes, at++);
        if (!run || run > rows - row || code > count) return false;
        const size_t entry = code == CODE_NEW ? count++ : code - (size_t)(code != CODE_NULL);
        fill_padded(entries + row, (uint16_t)entry, run);
        row += run;
    }
    data->type = TYPE_INTEGER;
    data->entries = entries;
    data->values = NULL;
    data->integers = integers;
    data->entry_count = count;
    return row == rows && count == new_count + 1;
}

/* Numbers the keys, marks the shapes that have `key`, and counts the pairs of the keys before it.
 */
static bool find_key(ColumnData *data, Str key, size_t rows, size_t *pairs_before) {
    uint32_t *shape_rows =
        buf_zeroed(&data->memory[SHAPE_ROWS], data->entry_count, sizeof *shape_rows);
    bool *has_key = buf_zeroed(&data->memory[SHAPE_HAS_KEY], data->entry_count, sizeof *has_key);
    if (!shape_rows || !has_key) return false;
    for (size_t row = 0; row < rows; row++) shape_rows[data->entries[row]]++;
    dict_clear(&data->keys);
    uint32_t wanted = DICT_NONE;
    for (size_t shape = 1; shape < data->entry_count; shape++)
        for (Str rest = data->values[shape].map.keys, name; map_next_key(&rest, &name);) {
            const uint32_t number = dict_add(&data->keys, name);
            if (number == DICT_NONE) return false;
            if (wanted == DICT_NONE && str_equal(name, key)) wanted = number;
            has_key[shape] |= number == wanted;
            if (number < wanted) *pairs_before += shape_rows[shape];
        }
    return true;
}

/* Takes the codes and the texts of so many pairs off the streams. */
PER_ROW static bool pass_pairs(Str streams[STREAM_COUNT], size_t count) {
    Str *codes = &streams[STREAM_MAP_CODES], *lengths = &streams[STREAM_MAP_LENGTHS],
        *bytes = &streams[STREAM_MAP_DATA];
    if (count > codes->len / sizeof(uint16_t)) return false;
    size_t texts = 0, len = 0;
    for (size_t i = 0; i < count; i++) texts += item_at(*codes, i) == CODE_NEW;
    if (count)
        *codes =
            (Str){codes->ptr + count * sizeof(uint16_t), codes->len - count * sizeof(uint16_t)};
    for (uint32_t one; texts--; len += one)
        if (!take(lengths, &one, sizeof one)) return false;
    if (len > bytes->len) return false;
    if (len) *bytes = (Str){bytes->ptr + len, bytes->len - len};
    return true;
}

bool column_decode_key(ColumnData *data, Str key, size_t rows, const Str streams[STREAM_COUNT]) {
    Str rest[STREAM_COUNT];
    memcpy(rest, streams, sizeof rest);
    size_t pairs_before = 0, count = 1;
    data->type = TYPE_TEXT;
    if (rows > GROUP_ROWS || !decode_runs(data, rows, rest) ||
        !find_key(data, key, rows, &pairs_before) || !pass_pairs(rest, pairs_before))
        return false;
    /* The key's values take the place of the shapes. */
    const bool *has_key = BUF_ITEMS(&data->memory[SHAPE_HAS_KEY], bool);
    uint16_t *entries = BUF_ITEMS(&data->memory[ENTRIES], uint16_t);
    Value *values = BUF_ITEMS(&data->memory[VALUES], Value);
    for (size_t row = 0; row < rows; row++) {
        uint16_t code = CODE_NULL;
        if (has_key[entries[row]] && !take(&rest[STREAM_MAP_CODES], &code, sizeof code))
            return false;
        if (code > count) return false;
        entries[row] = (uint16_t)(code == CODE_NEW ? count : code - (size_t)(code != CODE_NULL));
        if (code != CODE_NEW) continue;
        Str text;
        if (!take_text(&rest[STREAM_MAP_LENGTHS], &rest[STREAM_MAP_DATA], &text)) return false;
        values[count++] = text_value(text);
    }
    data->entry_count = count;
    return true;
}

bool column_list_texts(Str lengths, Str bytes, size_t shortest, Buf *texts) {
    for (Str text; lengths.len;) {
        if (!take_text(&lengths, &bytes, &text)) return false;
        if (text.len >= shortest) buf_append(texts, &text, sizeof text);
    }
    return !bytes.len;
}

size_t column_longest_text(Str lengths) {
    size_t longest = 0;
    for (uint32_t len; take(&lengths, &len, sizeof len);) longest = max_size(longest, len);
    return longest;
}

void column_data_free(ColumnData *data) {
    dict_free(&data->keys);
    for (size_t i = 0; i < COUNT_OF(data->memory); i++) buf_free(&data->memory[i]);
}

Value column_whole_value(const ColumnData *data, size_t row, Buf *map_values) {
    Value value = *column_value(data, row);
    if (data->type != TYPE_MAP || !value.present) return value;
    map_values->len = 0;
    for (uint32_t i = data->first_pairs[row]; i < data->first_pairs[row + 1]; i++)
        pack(map_values, data->texts[data->pairs[i].text]);
    value.map.values = map_values->len ? buf_str(map_values) : STR("");
    return value;
}
