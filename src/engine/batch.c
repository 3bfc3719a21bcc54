#include "engine/batch.h"

#include "base/assert.h"
#include "base/packed.h"

enum { FEW_KEYS = 32 };

typedef struct Prefix {
    const PrefixRecord *record;
    int64_t time;
    uint64_t tag_high;
    const char *differences; /* the last of its rows' own, so far */
    uint32_t position;       /* in `prefix_order` */
    uint32_t first; /* the first prefix with the same ordering fields: together they are a group */
    uint32_t end;   /* in a group's first prefix: where the group's keys end, so far */
} Prefix;

typedef struct {
    uint64_t place;
    const char *fields;
    uint32_t prefix, row_count;
} PrefixKey;

typedef struct {
    int64_t time;
    const RowRecord *record; /* NULL when only prefixes are read */
    const char *differences; /* its own or those that it repeats; NULL if it has none */
    uint32_t prefix;
    uint32_t symbol; /* its number in `symbols`; 0 if it has none */
} RowKey;

static inline size_t key_count(const Batch *batch) { return BUF_COUNT(&batch->keys, RowKey); }

static size_t symbol_width(const Batch *batch) {
    return batch->layout.symbolic - batch->layout.shared;
}

static size_t symbol_slots(const Batch *batch) { return symbol_width(batch) ? SYMBOL_LIMIT : 1; }

static size_t bytes_to_load(const Batch *batch, const Segment *segment) {
    if (!segment->spilled) return 0;
    return batch->prefixes_only ? segment->chains[CHAIN_PREFIXES].block.len
                                : segment_bytes(segment);
}

size_t batch_cost(const Batch *batch, const Segment *segment) {
    const size_t keys = batch->prefixes_only ? segment->prefix_count : segment->row_count;
    const size_t for_prefix = sizeof(Prefix) + 2 * (sizeof(PrefixKey) + sizeof(size_t));
    return bytes_to_load(batch, segment) + keys * (sizeof(RowKey) + sizeof(RowKey) / 2) +
           segment->prefix_count * for_prefix + symbol_slots(batch) * sizeof(uint32_t);
}

void batch_free(Batch *batch) {
    Buf *buffers[] = {&batch->loaded,        &batch->prefixes,   &batch->prefix_order,
                      &batch->keys,          &batch->spare_keys, &batch->symbol_fields,
                      &batch->symbol_numbers};
    for (size_t i = 0; i < COUNT_OF(buffers); i++) buf_free(buffers[i]);
    place_sorter_free(&batch->sorter);
    batch->forgotten_symbols += batch->symbols.count;
    dict_free(&batch->symbols);
}

/* Lists the records of one segment after another. Every Buf already has room. */
typedef struct {
    Batch *batch;
    const char *ahead;                 /* in the page that comes next */
    uint32_t first_prefix, end_prefix; /* of the segment at hand */
    uint32_t *symbols;                 /* its part of `symbol_numbers` */
} Listing;

/* Pages lie all over memory, so each is fetched while the one before it is listed. */
static inline void read_ahead(Listing *listing, size_t record_size) {
    for (size_t at = 0; at < 192; at += 64) __builtin_prefetch(listing->ahead + at, 0, 2);
    for (size_t at = 192; at < min_size(record_size, 4 * KIB); at += 64)
        __builtin_prefetch(listing->ahead + at, 0, 2);
    listing->ahead += record_size;
}

static void list_prefixes(Listing *listing, Str records) {
    Batch *batch = listing->batch;
    Prefix *prefixes = BUF_ITEMS(&batch->prefixes, Prefix);
    PrefixKey *keys = BUF_ITEMS(&batch->prefix_order, PrefixKey);
    for (const char *at = records.ptr; at < records.ptr + records.len;) {
        const PrefixRecord *record = (const PrefixRecord *)at;
        const char *fields = at + sizeof *record;
        at += record->size;
        read_ahead(listing, record->size);
        if (UNLIKELY(record->is_symbol)) {
            if (symbol_width(batch))
                listing->symbols[record->number] =
                    dict_add(&batch->symbols, str_between(fields, at));
            continue;
        }
        const uint32_t number = listing->first_prefix + record->number;
        ASSERT(number < listing->end_prefix);
        const uint32_t row_count =
            batch->prefixes_only ? record->row_count != 0 : record->row_count;
        prefixes[number] = (Prefix){record, record->time, .tag_high = record->tag_high};
        keys[number] = (PrefixKey){record->place, fields, number, row_count};
    }
}

static void list_rows(Listing *listing, Str records) {
    Prefix *prefixes = BUF_ITEMS(&listing->batch->prefixes, Prefix);
    RowKey *keys = BUF_ITEMS(&listing->batch->keys, RowKey);
    Listing here = *listing; /* so that it stays in registers */
    for (const char *at = records.ptr; at < records.ptr + records.len;) {
        const RowRecord *record = (const RowRecord *)at;
        const size_t size = row_size(record);
        at += size;
        read_ahead(&here, size);
        const uint32_t number = here.first_prefix + (uint32_t)record->prefix;
        ASSERT(number < here.end_prefix);
        Prefix *prefix = &prefixes[number];
        prefix->differences =
            record->differences == DIFFERENCES_OWN ? row_body(record) : prefix->differences;
        ASSERT(!record->differences || prefix->differences);
        const char *differences = record->differences ? prefix->differences : NULL;
        ASSERT(prefixes[prefix->first].end < key_count(here.batch));
        keys[prefixes[prefix->first].end++] =
            (RowKey){prefix->time + record->time_step, record, differences, number,
                     here.symbols[record->symbol]};
    }
}

/* `after` is the page that will be listed after this chain, or NULL. */
static bool list_chain(Listing *listing, SegmentStore *store, const Segment *segment,
                       ChainKind kind, const Page *after, Error *err) {
    const Chain *chain = &segment->chains[kind];
    void (*list)(Listing *, Str) = kind == CHAIN_PREFIXES ? list_prefixes : list_rows;
    for (const Page *page = chain->first; page; page = page->next) {
        listing->ahead = (const char *)(page->next ? page->next : after ? after : page);
        list(listing, (Str){page->bytes, page->used});
    }
    if (!segment->spilled) return true;
    Buf *loaded = &listing->batch->loaded;
    char *to = loaded->data + loaded->len;
    if (!spill_read(&store->spill, chain->block, to, err)) return false;
    loaded->len += chain->block.len;
    listing->ahead = to;
    list(listing, (Str){to, chain->block.len});
    return true;
}

static bool list_chains(Batch *batch, SegmentStore *store, const Segment *segments, size_t count,
                        ChainKind kind, Error *err) {
    Listing listing = {batch, .symbols = BUF_ITEMS(&batch->symbol_numbers, uint32_t)};
    for (size_t i = 0; i < count; i++) {
        const Page *after = i + 1 < count ? segments[i + 1].chains[kind].first : NULL;
        listing.symbols[0] = 0;
        listing.end_prefix += segments[i].prefix_count;
        if (!list_chain(&listing, store, &segments[i], kind, after, err)) return false;
        listing.first_prefix = listing.end_prefix;
        listing.symbols += symbol_slots(batch);
    }
    return memory_check(err);
}

/* With prefixes_only, each prefix stands for its rows. */
static void list_prefixes_as_rows(Batch *batch) {
    Prefix *prefixes = BUF_ITEMS(&batch->prefixes, Prefix);
    RowKey *keys = BUF_ITEMS(&batch->keys, RowKey);
    for (uint32_t i = 0; i < BUF_COUNT(&batch->prefixes, Prefix); i++) {
        const PrefixRecord *record = prefixes[i].record;
        if (record->row_count)
            keys[prefixes[prefixes[i].first].end++] =
                (RowKey){record->time + record->latest, .prefix = i};
    }
}

/* The dictionary is emptied now and then, since every rank may bring other symbols. */
static void prepare_symbols(Batch *batch) {
    if (batch->symbols.count > 2 * SYMBOL_LIMIT) {
        batch->forgotten_symbols += batch->symbols.count;
        dict_clear(&batch->symbols);
    }
    dict_add(&batch->symbols, STR(""));
}

static bool unpack_symbols(Batch *batch, Error *err) {
    const size_t width = symbol_width(batch);
    Str *fields = buf_resize(&batch->symbol_fields, batch->symbols.count * width, sizeof *fields);
    if (!fields) return FAIL_MEMORY(err);
    for (uint32_t symbol = 1; symbol < batch->symbols.count; symbol++) {
        const char *at = dict_get(&batch->symbols, symbol).ptr;
        for (size_t i = 0; i < width; i++) fields[symbol * width + i] = unpack(&at);
    }
    return true;
}

static inline int compare_prefixes(const void *left, const void *right, void *layout) {
    const PrefixKey *a = left, *b = right;
    if (a->place != b->place) return a->place < b->place ? -1 : 1;
    const char *x = a->fields, *y = b->fields;
    int order = 0;
    for (size_t i = 0; !order && i < ((const RowLayout *)layout)->ordering; i++)
        order = compare_padded(unpack(&x), unpack(&y));
    return order;
}

/* Sorts the prefixes, joins those with equal ordering fields into groups, and makes room for each
 * group's keys. */
PER_ROW static bool form_groups(Batch *batch, Error *err) {
    place_sort(&batch->sorter, &batch->prefix_order,
               (PlaceOrder){sizeof(PrefixKey), compare_prefixes, &batch->layout});
    if (!memory_check(err)) return false;
    Prefix *prefixes = BUF_ITEMS(&batch->prefixes, Prefix);
    const PrefixKey *keys = BUF_ITEMS(&batch->prefix_order, PrefixKey), *first = keys;
    uint32_t rows = 0;
    for (uint32_t i = 0; i < BUF_COUNT(&batch->prefixes, Prefix); i++) {
        Prefix *prefix = &prefixes[keys[i].prefix];
        if (i && compare_prefixes(first, &keys[i], &batch->layout) != 0) first = &keys[i];
        prefix->position = i;
        prefix->first = first->prefix;
        prefix->end = rows;
        rows += keys[i].row_count;
    }
    buf_resize(&batch->keys, rows, sizeof(RowKey));
    buf_resize(&batch->spare_keys, rows / 2, sizeof(RowKey));
    return memory_check(err);
}

static Str own_field(const RowLayout *layout, const RowKey *key, size_t field) {
    ASSERT(layout->symbolic <= field && field < layout->count);
    const char *at = row_fields(key->record);
    size_t before = field - (key->symbol ? layout->symbolic : layout->shared);
    while (before--) unpack(&at);
    return unpack(&at);
}

static inline Hash128 tag_of(const Batch *batch, const RowKey *key) {
    return row_tag(key->record, BUF_ITEMS(&batch->prefixes, Prefix)[key->prefix].tag_high);
}

static bool wins_tie(const Batch *batch, const RowKey *a, const RowKey *b) {
    const RowLayout *layout = &batch->layout;
    const size_t last = layout->count - 1;
    const int order = layout->last_breaks_ties
                          ? compare_padded(own_field(layout, a, last), own_field(layout, b, last))
                          : 0;
    return (order ? order : hash_compare(tag_of(batch, a), tag_of(batch, b))) < 0;
}

static inline bool comes_before(const Batch *batch, const RowKey *a, const RowKey *b) {
    if (LIKELY(a->time != b->time)) return a->time < b->time;
    return a->record && wins_tie(batch, a, b);
}

static inline void sort_few_keys(const Batch *batch, RowKey *keys, size_t count) {
    for (size_t i = 1; i < count; i++) {
        if (LIKELY(!comes_before(batch, &keys[i], &keys[i - 1]))) continue;
        const RowKey key = keys[i];
        size_t at = i;
        for (; at && comes_before(batch, &key, &keys[at - 1]); at--) keys[at] = keys[at - 1];
        keys[at] = key;
    }
}

/* Logs are nearly in time order, so this merge sort moves only the keys that overlap. */
static void sort_keys(const Batch *batch, RowKey *keys, size_t count) {
    if (count <= FEW_KEYS) return sort_few_keys(batch, keys, count);
    RowKey *right = keys + count / 2, *const end = keys + count, *to = right;
    sort_keys(batch, keys, count / 2);
    sort_keys(batch, right, count - count / 2);
    while (to > keys && comes_before(batch, right, to - 1)) to--;
    const size_t overlap = (size_t)(right - to);
    const RowKey *left = memcpy(batch->spare_keys.data, to, overlap * sizeof *to);
    for (const RowKey *const left_end = left + overlap; left < left_end;)
        *to++ = right < end && comes_before(batch, right, left) ? *right++ : *left++;
}

static void sort_groups(Batch *batch) {
    const Prefix *prefixes = BUF_ITEMS(&batch->prefixes, Prefix);
    const PrefixKey *order = BUF_ITEMS(&batch->prefix_order, PrefixKey);
    size_t start = 0;
    for (size_t i = 0; i < BUF_COUNT(&batch->prefixes, Prefix); i++) {
        const Prefix *prefix = &prefixes[order[i].prefix];
        if (prefix->first != order[i].prefix) continue;
        sort_keys(batch, BUF_ITEMS(&batch->keys, RowKey) + start, prefix->end - start);
        start = prefix->end;
    }
    ASSERT(start == key_count(batch)); /* The prefixes counted their rows. */
}

static bool make_room(Batch *batch, const Segment *segments, size_t count, Error *err) {
    size_t prefixes = 0, spilled = 0;
    for (size_t i = 0; i < count; i++) {
        ASSERT(segments[i].shard == segments->shard);
        prefixes += segments[i].prefix_count;
        spilled += bytes_to_load(batch, &segments[i]);
    }
    batch->loaded.len = 0;
    buf_reserve(&batch->loaded, spilled);
    buf_resize(&batch->prefixes, prefixes, sizeof(Prefix));
    buf_resize(&batch->prefix_order, prefixes, sizeof(PrefixKey));
    buf_resize(&batch->symbol_numbers, count * symbol_slots(batch), sizeof(uint32_t));
    prepare_symbols(batch);
    return memory_check(err);
}

bool batch_load(Batch *batch, SegmentStore *store, const Segment *segments, size_t count,
                Error *err) {
    bool ok = false;
    batch->next_key = 0;
    batch->prefix = NULL;
    batch->differences = NULL;
    TRY(make_room(batch, segments, count, err));
    TRY(list_chains(batch, store, segments, count, CHAIN_PREFIXES, err));
    TRY(unpack_symbols(batch, err));
    TRY(form_groups(batch, err));
    if (batch->prefixes_only)
        list_prefixes_as_rows(batch);
    else
        TRY(list_chains(batch, store, segments, count, CHAIN_ROWS, err));
    sort_groups(batch);
    ok = true;
done:
    if (!ok) batch->keys.len = 0;
    return ok;
}

/* Returns the fields that differ from the last prefix's. A device's sessions share most. */
static ALWAYS_INLINE uint32_t change_prefix(Batch *batch, const Prefix *prefix) {
    const char *at = (const char *)(prefix->record + 1);
    const char *last = batch->prefix ? (const char *)(batch->prefix->record + 1) : at;
    const size_t count = batch->layout.shared;
    uint32_t changed = batch->prefix ? 0 : fields_below(count);
    for (size_t i = 0; i < count; i++) {
        batch->prefix_fields[i] = unpack(&(const char *){at});
        changed |= (uint32_t)!next_packed_equal(&at, &last) << i;
    }
    batch->prefix = prefix;
    /* Prefixes are read in sorted order, which is not the order in which they lie. */
    const size_t soon = prefix->position + 3;
    if (soon < BUF_COUNT(&batch->prefix_order, PrefixKey))
        for (size_t line = 0; line < 4; line++)
            __builtin_prefetch(BUF_ITEMS(&batch->prefix_order, PrefixKey)[soon].fields + 64 * line);
    batch->row.place = prefix->record->place;
    return changed;
}

/* Sets the shared fields in which the row differs from its prefix, and returns what follows them.
 * A difference that the last row had too is no change. */
static ALWAYS_INLINE const char *take_differences(Batch *batch, const char *at, uint32_t *differs) {
    Row *row = &batch->row;
    memcpy(differs, at, sizeof *differs);
    at += sizeof *differs;
    const uint32_t comparable = batch->differs & ~row->changed;
    for (uint32_t rest = *differs; rest; rest &= rest - 1) {
        const uint32_t bit = rest & -rest;
        Str *field = &row->fields[__builtin_ctz(rest)];
        const Str value = unpack(&at);
        const bool is_same = comparable & bit && value.len && value.len == field->len &&
                             equal_padded(value.ptr, field->ptr, value.len, 32);
        row->changed |= is_same ? 0 : bit;
        *field = value;
    }
    return at;
}

Str batch_peek(const Batch *batch, size_t rows_on, size_t field) {
    const size_t key = batch->next_key + rows_on - 1;
    if (key >= key_count(batch)) return STR_NULL;
    return own_field(&batch->layout, &BUF_ITEMS(&batch->keys, RowKey)[key], field);
}

PER_ROW Row *batch_next(Batch *batch) {
    const size_t left = key_count(batch) - batch->next_key;
    if (UNLIKELY(!left)) return NULL;
    const RowKey *key = &BUF_ITEMS(&batch->keys, RowKey)[batch->next_key++];
    if (LIKELY(left > 8 && key->record))
        for (size_t line = 0; line < 3; line++)
            __builtin_prefetch((const char *)key[8].record + 64 * line);
    Row *row = &batch->row;
    const Prefix *prefix = &BUF_ITEMS(&batch->prefixes, Prefix)[key->prefix];
    const RowRecord *record = key->record;
    row->changed = prefix == batch->prefix ? 0 : change_prefix(batch, prefix);
    row->time = key->time;
    const char *at = record ? row_body(record) : NULL;
    uint32_t differs = 0;
    if (key->differences) {
        const bool are_own = key->differences == at;
        if (!are_own && key->differences == batch->differences) {
            differs = batch->differs;
        } else {
            const char *end = take_differences(batch, key->differences, &differs);
            at = are_own ? end : at;
        }
    }
    batch->differences = key->differences;
    row->changed |= batch->differs & ~differs;
    batch->differs = differs;
    for (uint32_t rest = row->changed & ~differs; rest; rest &= rest - 1)
        row->fields[__builtin_ctz(rest)] = batch->prefix_fields[__builtin_ctz(rest)];
    if (!record) return row;

    row->tag = row_tag(record, prefix->tag_high);
    row->symbol = key->symbol ? batch->forgotten_symbols + key->symbol : 0;
    size_t field = batch->layout.shared;
    const size_t symbolic = batch->layout.symbolic, count = batch->layout.count;
    const Str *symbol = BUF_ITEMS(&batch->symbol_fields, Str) + key->symbol * (symbolic - field);
    for (const size_t end = key->symbol ? symbolic : 0; field < end; field++)
        row->fields[field] = *symbol++;
    for (; field < count; field++) row->fields[field] = unpack(&at);
    return row;
}
