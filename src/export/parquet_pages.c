#include "export/cells.h"
#include "export/parquet.h"
#include "export/parquet_runs.h"
#include "export/parquet_values.h"
#include "export/thrift.h"
#include "store/deflate.h"

#include <isa-l/crc.h>
#include <snappy-c.h>
#include <stdlib.h>
#include <zstd.h>

/* How much of its path a slot has: the definition level. */
enum { NO_MAP, EMPTY_MAP, HAS_KEY, HAS_VALUE };
#define NO_VALUE UINT32_MAX

/* One chunk on its way. */
typedef struct ParquetWork {
    ParquetValues values;
    Buf uses;    /* uint32_t: for each slot that has a value, its number in `values` */
    Buf levels;  /* uint32_t: for each slot */
    Buf numbers; /* uint32_t: one numbering of the values in terms of another */
    Dict dictionary;
    Buf page;
    ZSTD_CCtx *zstd;
} ParquetWork;

/* Compresses the page into the free end of `out`, a gap after what it holds. */
static Str compress_page(ParquetWork *work, ParquetCodec codec, Str page, Buf *out, size_t gap) {
    size_t len = codec == PARQUET_SNAPPY ? snappy_max_compressed_length(page.len)
                 : codec == PARQUET_ZSTD ? ZSTD_compressBound(page.len)
                                         : deflate_room(page.len);
    if (codec == PARQUET_ZSTD && !work->zstd) work->zstd = ZSTD_createCCtx();
    bool ok = buf_reserve(out, gap + len) && (codec != PARQUET_ZSTD || work->zstd);
    char *to = ok ? out->data + out->len + gap : NULL;
    if (ok && codec == PARQUET_SNAPPY)
        ok = snappy_compress(page.ptr, page.len, to, &len) == SNAPPY_OK;
    if (ok && codec == PARQUET_GZIP)
        len = (size_t)((char *)deflate_gzip_member(page, (unsigned char *)to) - to);
    if (ok && codec == PARQUET_ZSTD) {
        len = ZSTD_compressCCtx(work->zstd, to, len, page.ptr, page.len, 1);
        ok = !ZSTD_isError(len);
    }
    if (!ok) memory_note_failure();
    return ok ? (Str){to, len} : STR_NULL;
}

/* PageHeader, then the page. */
static void append_page(Parquet *parquet, ParquetChunk *chunk, int type, int encoding, size_t count,
                        Str page) {
    enum { LONGEST_HEADER = 64 };
    Buf *out = &parquet->bytes;
    const Str stored = compress_page(parquet->work, parquet->codec, page, out, LONGEST_HEADER);
    if (!stored.ptr) return;
    const size_t start = out->len;
    Thrift thrift = {.out = out};
    thrift_begin(&thrift);
    thrift_i32(&thrift, 1, type);
    thrift_i32(&thrift, 2, (int32_t)page.len);
    thrift_i32(&thrift, 3, (int32_t)stored.len);
    thrift_i32(&thrift, 4,
               (int32_t)crc32_gzip_refl(0, (const unsigned char *)stored.ptr, stored.len));
    thrift_struct(&thrift, type == PARQUET_DATA_PAGE ? 5 : 7);
    thrift_i32(&thrift, 1, (int32_t)count);
    thrift_i32(&thrift, 2, encoding);
    if (type == PARQUET_DATA_PAGE) {
        thrift_i32(&thrift, 3, PARQUET_RLE);
        thrift_i32(&thrift, 4, PARQUET_RLE);
    }
    thrift_end(&thrift);
    thrift_end(&thrift);
    chunk->plain_bytes += out->len - start + page.len;
    memmove(out->data + out->len, stored.ptr, stored.len);
    out->len += stored.len;
}

static void append_levels(ParquetWork *work, size_t slots, uint32_t highest) {
    Buf *page = &work->page;
    const size_t start = page->len + sizeof(uint32_t);
    BUF_PUSH(page, uint32_t, 0);
    parquet_append_runs(page, BUF_ITEMS(&work->levels, uint32_t), slots, bits_for(highest));
    const uint32_t len = (uint32_t)(page->len - start);
    if (page->len >= start) memcpy(page->data + start - sizeof len, &len, sizeof len);
}

/* Puts the page's levels before the values, which spares a second copy of a very long one. */
static Str join_in_place(ParquetWork *work) {
    Buf *plain = &work->values.plain;
    const Str levels = buf_str(&work->page);
    if (!buf_reserve(plain, levels.len)) return levels;
    memmove(plain->data + levels.len, plain->data, plain->len);
    memcpy(plain->data, levels.ptr, levels.len);
    return (Str){plain->data, levels.len + plain->len};
}

/* Storage keeps a number again each time that it comes back, so a sample has to tell. */
static bool values_repeat(ParquetWork *work) {
    enum { SAMPLE = 2048 };
    size_t seen = 0;
    dict_clear(&work->dictionary);
    for (size_t v = 0; v < work->values.count; v += work->values.count / SAMPLE + 1) {
        const Str value = parquet_value(&work->values, v);
        if (value.len > KIB) continue;
        dict_add(&work->dictionary, value);
        seen++;
    }
    return 8 * (size_t)work->dictionary.count < 7 * seen;
}

/* The page with every use of a value in full; NULL if that takes much more than each value once. */
static Str plain_page(ParquetWork *work, const uint32_t *uses, size_t count) {
    const ParquetValues *values = &work->values;
    if (count > 2 * (size_t)values->count || values_repeat(work)) return STR_NULL;
    size_t bytes = 0, in_order = 0;
    while (in_order < count && uses[in_order] == in_order) in_order++;
    if (in_order == count && count == values->count) return join_in_place(work);
    for (size_t i = 0; i < count; i++) bytes += parquet_value(values, uses[i]).len;
    if (bytes > values->plain.len + 2 * count) return STR_NULL;
    char *to = buf_reserve(&work->page, bytes);
    for (size_t i = 0; to && i < count; i++) {
        const Str value = parquet_value(values, uses[i]);
        copy_padded(to, value.ptr, value.len);
        to += value.len;
    }
    if (to) work->page.len += bytes;
    return buf_str(&work->page);
}

/* Arrow, when asked to keep a dictionary, gives wrong values if it holds one twice. */
static void make_dictionary(ParquetWork *work, uint32_t *uses, size_t count) {
    const ParquetValues *values = &work->values;
    uint32_t *numbers = buf_resize(&work->numbers, values->count, sizeof *numbers);
    dict_clear(&work->dictionary);
    if (!numbers) return;
    for (size_t v = 0; v < values->count; v++)
        numbers[v] = dict_add(&work->dictionary, parquet_value(values, v));
    if (work->dictionary.count < values->count)
        for (size_t i = 0; i < count; i++) uses[i] = numbers[uses[i]];
}

/* Ends the page, which holds the levels, with `count` of the uses. */
static bool append_chunk(Parquet *parquet, size_t slots, size_t count, Error *err) {
    ParquetWork *work = parquet->work;
    if (!memory_check(err)) return false;
    uint32_t *uses = BUF_ITEMS(&work->uses, uint32_t);
    ParquetChunk chunk = {.start = parquet->bytes.len, .slots = slots, .nulls = slots - count};
    parquet_values_bound(&work->values, &chunk);
    const Str plain = plain_page(work, uses, count);
    if (!plain.ptr) {
        make_dictionary(work, uses, count);
        if (!memory_check(err)) return false;
        append_page(parquet, &chunk, PARQUET_DICTIONARY_PAGE, PARQUET_PLAIN, work->dictionary.count,
                    buf_str(&work->dictionary.bytes));
        const unsigned width = bits_for(work->dictionary.count - 1);
        buf_append_char(&work->page, (char)width);
        parquet_append_runs(&work->page, uses, count, width);
    }
    chunk.data_start = parquet->bytes.len;
    append_page(parquet, &chunk, PARQUET_DATA_PAGE,
                plain.ptr ? PARQUET_PLAIN : PARQUET_RLE_DICTIONARY, slots,
                plain.ptr ? plain : buf_str(&work->page));
    chunk.end = parquet->bytes.len;
    buf_append(&parquet->chunks, &chunk, sizeof chunk);
    return memory_check(err);
}

static bool make_room(ParquetWork *work, size_t slots) {
    work->page.len = 0;
    return buf_resize(&work->uses, slots, sizeof(uint32_t)) &&
           buf_resize(&work->levels, slots, sizeof(uint32_t));
}

/* Gives the count of rows that have a value. */
PER_ROW static size_t lay_out_rows(ParquetWork *work, const ColumnData *data, size_t rows) {
    const uint16_t *restrict entries = data->entries;
    const uint32_t *numbers = BUF_ITEMS(&work->numbers, uint32_t);
    uint32_t *restrict uses = BUF_ITEMS(&work->uses, uint32_t);
    uint32_t *restrict levels = BUF_ITEMS(&work->levels, uint32_t);
    uint32_t count = 0;
    /* Usually nothing needs looking up, and this loop takes whole vectors. */
    for (size_t row = 0; row < rows; row++) {
        uses[row] = entries[row] - 1u;
        count += levels[row] = entries[row] != 0;
    }
    if (count == rows && work->values.count == data->entry_count - 1) return count;
    count = 0;
    for (size_t row = 0; row < rows; row++) {
        uses[count] = numbers[entries[row]];
        count += levels[row] = uses[count] != NO_VALUE;
    }
    return count;
}

static bool append_column(Parquet *parquet, ColumnType type, const ColumnData *data, Error *err) {
    ParquetWork *work = parquet->work;
    uint32_t *numbers = buf_resize(&work->numbers, data->entry_count, sizeof *numbers);
    if (!numbers || !make_room(work, parquet->rows)) return FAIL_MEMORY(err);
    parquet_values_start(&work->values, parquet_leaf_type(type));
    for (size_t e = 0; e < data->entry_count; e++) {
        const bool present = is_exported(data->type, &data->values[e]);
        numbers[e] = present ? work->values.count : NO_VALUE;
        if (present) parquet_values_add(&work->values, data->type, &data->values[e]);
    }
    const size_t count = lay_out_rows(work, data, parquet->rows);
    append_levels(work, parquet->rows, 1);
    return append_chunk(parquet, parquet->rows, count, err);
}

static size_t pairs_in(const ColumnData *data, size_t row) {
    return data->entries[row] ? data->first_pairs[row + 1] - data->first_pairs[row] : 0;
}

/* A row has a slot for each pair, or one if it has none. Gives the count of slots. */
static size_t append_repetition(ParquetWork *work, const ColumnData *data, size_t rows) {
    uint32_t *levels = BUF_ITEMS(&work->levels, uint32_t);
    size_t slots = 0;
    for (size_t i = 0; i < BUF_COUNT(&work->levels, uint32_t); i++) levels[i] = 1;
    for (size_t row = 0; row < rows; slots += max_size(pairs_in(data, row++), 1)) levels[slots] = 0;
    append_levels(work, slots, 1);
    return slots;
}

/* `levels` has one for each pair. Spreads them out, to give each row without pairs its slot. */
static void add_empty_slots(uint32_t *levels, const ColumnData *data, size_t rows, size_t pairs,
                            size_t slots) {
    for (size_t row = rows; slots > pairs;) {
        if (pairs_in(data, --row)) continue;
        const size_t before = pairs ? data->first_pairs[row] : 0;
        slots -= pairs - before;
        memmove(levels + slots, levels + before, (pairs - before) * sizeof *levels);
        levels[--slots] = data->entries[row] ? EMPTY_MAP : NO_MAP;
        pairs = before;
    }
}

/* A partition that lacks the column gives NULLs of another type. */
static bool append_map(Parquet *parquet, const ColumnData *data, Error *err) {
    ParquetWork *work = parquet->work;
    const size_t rows = parquet->rows, pairs = data->type == TYPE_MAP ? data->first_pairs[rows] : 0;
    if (!make_room(work, rows + pairs)) return FAIL_MEMORY(err);
    uint32_t *uses = BUF_ITEMS(&work->uses, uint32_t), *levels = BUF_ITEMS(&work->levels, uint32_t);
    const size_t slots = append_repetition(work, data, rows), repetition_bytes = work->page.len;

    parquet_values_start(&work->values, TYPE_TEXT);
    for (uint32_t k = 0; k < data->keys.count; k++)
        parquet_values_add_text(&work->values, dict_get(&data->keys, k));
    for (size_t p = 0; p < pairs; p++) {
        uses[p] = data->pairs[p].key;
        levels[p] = HAS_KEY;
    }
    add_empty_slots(levels, data, rows, pairs, slots);
    append_levels(work, slots, HAS_KEY);
    if (!append_chunk(parquet, slots, pairs, err)) return false;

    work->page.len = repetition_bytes;
    parquet_values_start(&work->values, TYPE_TEXT);
    for (size_t t = 1; t < data->text_count; t++)
        parquet_values_add_text(&work->values, data->texts[t]);
    size_t count = 0;
    for (size_t p = 0; p < pairs; p++) {
        const uint32_t text = data->pairs[p].text;
        uses[count] = text - 1;
        levels[p] = text ? HAS_VALUE : HAS_KEY;
        count += text != 0;
    }
    add_empty_slots(levels, data, rows, pairs, slots);
    append_levels(work, slots, HAS_VALUE);
    return append_chunk(parquet, slots, count, err);
}

bool parquet_encode(Parquet *parquet, const ColumnData *const *data, size_t rows, Error *err) {
    parquet->rows = rows;
    parquet->bytes.len = parquet->chunks.len = 0;
    if (!parquet->work) parquet->work = memory_new(1, sizeof *parquet->work);
    bool ok = parquet->work || FAIL_MEMORY(err);
    for (size_t c = 0; ok && rows && c < parquet->column_count; c++) {
        const ColumnType type = parquet->columns[c].type;
        ok = type == TYPE_MAP ? append_map(parquet, data[c], err)
                              : append_column(parquet, type, data[c], err);
    }
    return ok;
}

void parquet_free(Parquet *parquet) {
    buf_free(&parquet->bytes);
    buf_free(&parquet->chunks);
    ParquetWork *work = parquet->work;
    if (!work) return;
    Buf *buffers[] = {&work->uses, &work->levels, &work->numbers, &work->page};
    for (size_t i = 0; i < COUNT_OF(buffers); i++) buf_free(buffers[i]);
    parquet_values_free(&work->values);
    dict_free(&work->dictionary);
    ZSTD_freeCCtx(work->zstd);
    free(work);
    parquet->work = NULL;
}
