/* Rows wait here in small batches. Finding a row's prefix misses the cache twice, for the table and
 * for the prefix, so each of those is prefetched for the whole batch before any row is stored. */
#include "engine/intake.h"

#include "base/assert.h"
#include "base/packed.h"

#include <stdlib.h>

enum { BATCH_ROWS = 32, WAYS = 4, OFFSET_BITS = 44, LONGEST_SYMBOL = 1024, FIRST_SETS = 16384 };
#define LARGEST_SEGMENT (7 * MIB)
_Static_assert(LARGEST_SEGMENT / (sizeof(PrefixRecord) + sizeof(RowRecord)) < PREFIX_LIMIT,
               "a row can name any prefix of its segment");
#define OFFSET_MASK ((UINT64_C(1) << OFFSET_BITS) - 1)

typedef struct {
    size_t start; /* of its packed fields, in `waiting_fields` */
    uint32_t leading_len, shared_len, symbolic_len, total_len; /* each from `start` */
    uint32_t symbol;
    int64_t time;
    Hash128 tag;
    uint64_t hash;        /* of the leading fields */
    PrefixRecord *prefix; /* probably */
} WaitingRow;

typedef struct {
    Segment segment;

    uint64_t has_symbol[SYMBOL_LIMIT / 64];
} Shard;

enum { LONGEST_REPEATED = 224, SETS_FOR_A_SLOT = 4 };

/* The shared fields, past the leading ones, of a prefix's last row with differences of its own. */
typedef struct {
    const PrefixRecord *prefix;
    char fields[LONGEST_REPEATED + 24]; /* so that each takes whole cache lines */
} LastDifferences;

typedef struct Intake {
    WaitingRow waiting[BATCH_ROWS];
    size_t waiting_count;
    Buf waiting_fields;
    /* Recent prefixes: the top of the hash, then the offset in the pool. A prefix that is forgotten
     * is only stored again. */
    uint64_t *prefixes;
    size_t set_count, most_sets;
    size_t rows_added, prefixes_added; /* since the table's size was last weighed */
    LastDifferences *differences;      /* by hash. Those that are forgotten are only stored again */
    size_t differences_count;
    Dict symbols;
    DictGuesses guesses;
    size_t segment_limit;
    Shard shards[];
} Intake;

static size_t shard_count(const Shuffle *shuffle) { return (size_t)1 << shuffle->plan.shard_bits; }
static size_t table_size(size_t sets) { return sets * WAYS * sizeof(uint64_t); }
static size_t differences_size(const Intake *intake) {
    return intake->differences_count * sizeof *intake->differences;
}

bool intake_open(Shuffle *shuffle, Error *err) {
    const ShufflePlan *plan = &shuffle->plan;
    Intake *intake = shuffle->intake =
        memory_new(1, sizeof *intake + shard_count(shuffle) * sizeof(Shard));
    if (!intake) return FAIL_MEMORY(err);
    intake->segment_limit = min_size(plan->memory / 16, LARGEST_SEGMENT);
    intake->most_sets = 64;
    while (table_size(intake->most_sets) * 50 < min_size(plan->expected_bytes, plan->memory))
        intake->most_sets *= 2;
    intake->set_count = min_size(intake->most_sets, FIRST_SETS);
    intake->prefixes = memory_map(table_size(intake->most_sets));
    const bool can_differ = plan->layout.shared > plan->layout.leading;
    intake->differences_count = can_differ ? intake->set_count / SETS_FOR_A_SLOT : 1;
    intake->differences = memory_map(differences_size(intake));
    dict_add(&intake->symbols, STR("")); /* Number 0 means that the row holds the fields itself. */
    return memory_check(err);
}

void intake_free(Shuffle *shuffle) {
    Intake *intake = shuffle->intake;
    if (!intake) return;
    for (size_t i = 0; i < shard_count(shuffle); i++)
        segment_release(&shuffle->store, &intake->shards[i].segment);
    memory_unmap(intake->prefixes, table_size(intake->most_sets));
    memory_unmap(intake->differences, differences_size(intake));
    buf_free(&intake->waiting_fields);
    dict_free(&intake->symbols);
    free(intake);
    shuffle->intake = NULL;
}

static bool close_segment(Shuffle *shuffle, Shard *shard, Error *err) {
    if (!shard->segment.row_count) return true;
    if (!buf_reserve(&shuffle->store.closed, sizeof(Segment))) return FAIL_MEMORY(err);
    for (size_t i = 0; i < CHAIN_COUNT; i++) chain_end_page(&shard->segment.chains[i]);
    shard->segment.shard = (uint32_t)(shard - shuffle->intake->shards);
    buf_append(&shuffle->store.closed, &shard->segment, sizeof(Segment));
    *shard = (Shard){0};
    return true;
}

/* The table still leads to its prefixes, so each is marked. */
static NEVER_INLINE bool close_full_segment(Shuffle *shuffle, Shard *shard, Error *err) {
    Chain *chain = &shard->segment.chains[CHAIN_PREFIXES];
    chain_end_page(chain);
    for (Page *page = chain->first; page; page = page->next)
        for (char *at = page->bytes; at < page->bytes + page->used;
             at += ((PrefixRecord *)at)->size)
            ((PrefixRecord *)at)->is_closed = true;
    return close_segment(shuffle, shard, err);
}

static bool close_segments(Shuffle *shuffle, Error *err) {
    for (size_t i = 0; i < shard_count(shuffle); i++)
        if (!close_segment(shuffle, &shuffle->intake->shards[i], err)) return false;
    return true;
}

static bool spill_everything(Shuffle *shuffle, Error *err) {
    memset(shuffle->intake->prefixes, 0, table_size(shuffle->intake->set_count));
    memset(shuffle->intake->differences, 0, differences_size(shuffle->intake));
    return close_segments(shuffle, err) && segment_store_spill(&shuffle->store, err);
}

/* A log in time order has few sessions under way, and a small table stays in the cache. It grows
 * only while most rows fail to find their prefix. */
static void weigh_table(Intake *intake) {
    if (LIKELY(intake->prefixes_added < intake->set_count * WAYS / 2)) return;
    if (intake->rows_added < 5 * intake->prefixes_added && intake->set_count < intake->most_sets) {
        memset(intake->prefixes, 0, table_size(intake->set_count));
        intake->set_count = min_size(8 * intake->set_count, intake->most_sets);
    }
    intake->rows_added = intake->prefixes_added = 0;
}

static inline uint64_t *set_of(const Intake *intake, uint64_t hash) {
    return intake->prefixes + (hash >> 20 & (intake->set_count - 1)) * WAYS;
}

/* The prefix that probably has these leading fields. */
static inline PrefixRecord *likely_prefix(const Shuffle *shuffle, uint64_t hash) {
    const uint64_t *set = set_of(shuffle->intake, hash);
    for (size_t way = 0; way < WAYS; way++)
        if (!((set[way] ^ hash) >> OFFSET_BITS) && set[way])
            return (PrefixRecord *)(shuffle->store.pool + (set[way] & OFFSET_MASK));
    return NULL;
}

static inline Shard *shard_at(const Shuffle *shuffle, uint64_t place) {
    return &shuffle->intake->shards[place >> (64 - shuffle->plan.shard_bits)];
}

/* By the time that the shard gets its next record, its memory will have arrived. */
static inline void prefetch_ahead(const char *end, size_t lines) {
    for (size_t line = 1; line <= lines; line++) __builtin_prefetch(end + 64 * line, 1);
}

static PrefixRecord *add_prefix_record(Shuffle *shuffle, Shard *shard, PrefixRecord record,
                                       Str bytes) {
    Chain *chain = &shard->segment.chains[CHAIN_PREFIXES];
    record.size = (uint32_t)(sizeof record + bytes.len);
    char *to = chain_reserve(&shuffle->store, chain, record.size);
    if (!to) return NULL;
    memcpy(to, &record, sizeof record);
    copy_in_strides(to + sizeof record, bytes.ptr, bytes.len, 64);
    prefetch_ahead(to + record.size, 4);
    chain_advance(chain, record.size);
    return (PrefixRecord *)to;
}

PER_ROW static PrefixRecord *add_prefix(Shuffle *shuffle, const WaitingRow *row,
                                        const char *fields) {
    const ShufflePlan *plan = &shuffle->plan;
    const char *at = fields;
    Str key = unpack(&at);
    uint64_t place = plan->place ? plan->place(plan->context, key) : place_of(key);
    Shard *shard = shard_at(shuffle, place);
    const PrefixRecord record = {.number = shard->segment.prefix_count++ % PREFIX_LIMIT,
                                 .place = place,
                                 .time = row->time,
                                 .tag_high = row->tag.high};
    PrefixRecord *prefix =
        add_prefix_record(shuffle, shard, record, (Str){fields, row->shared_len});
    shuffle->intake->prefixes_added++;
    if (segment_store_pools(&shuffle->store, prefix)) {
        uint64_t *set = set_of(shuffle->intake, row->hash);
        memmove(set + 1, set, (WAYS - 1) * sizeof *set);
        set[0] = (row->hash & ~OFFSET_MASK) | (uint64_t)((char *)prefix - shuffle->store.pool);
    }
    return prefix;
}

/* Writes the mask of the row's shared fields that are not as in the prefix, and those fields. */
static ALWAYS_INLINE char *copy_differences(const RowLayout *layout, const char *ours,
                                            const char *theirs, char *mask) {
    uint32_t differs = 0;
    char *to = mask + sizeof differs;
    for (size_t i = layout->leading; i < layout->shared; i++) {
        const char *field = ours;
        if (next_packed_equal(&ours, &theirs)) continue;
        const size_t len = (size_t)(ours - field);
        copy_padded(to, field, len);
        to += len;
        differs |= UINT32_C(1) << i;
    }
    memcpy(mask, &differs, sizeof differs);
    return to;
}

/* Whether a row that differs from its prefix does so as the last one did. If not, it becomes that
 * one. Lengths are among the bytes, so lists of fields that start alike also end together. */
static ALWAYS_INLINE bool repeats_differences(LastDifferences *last, const PrefixRecord *prefix,
                                              Str fields) {
    if (UNLIKELY(fields.len > LONGEST_REPEATED)) {
        last->prefix = NULL;
        return false;
    }
    if (last->prefix == prefix && equal_padded(last->fields, fields.ptr, fields.len, 32))
        return true;
    last->prefix = prefix;
    copy_padded(last->fields, fields.ptr, fields.len);
    return false;
}

static inline LastDifferences *differences_of(const Intake *intake, uint64_t hash) {
    return &intake->differences[hash >> 20 & (intake->differences_count - 1)];
}

/* Whether the row can belong to the prefix. `*alike` says if all of their shared fields agree. */
static ALWAYS_INLINE bool prefix_fits(const PrefixRecord *prefix, const WaitingRow *row,
                                      const char *fields, bool *alike) {
    if (!prefix) return false;
    const char *theirs = (const char *)(prefix + 1);
    const size_t len = prefix->size - sizeof *prefix;
    int32_t offset;
    *alike = len == row->shared_len && equal_padded(theirs, fields, len, 64);
    return (*alike ||
            (len >= row->leading_len && equal_padded(theirs, fields, row->leading_len, 64))) &&
           !prefix->is_closed && !__builtin_sub_overflow(row->time, prefix->time, &offset);
}

static ALWAYS_INLINE bool define_symbol(Shuffle *shuffle, Shard *shard, uint32_t symbol) {
    uint64_t *has_symbol = &shard->has_symbol[symbol / 64], bit = UINT64_C(1) << symbol % 64;
    if (LIKELY(*has_symbol & bit) || !symbol) return true;
    *has_symbol |= bit;
    return add_prefix_record(shuffle, shard,
                             (PrefixRecord){.number = symbol % SYMBOL_LIMIT, .is_symbol = true},
                             dict_get(&shuffle->intake->symbols, symbol));
}

static ALWAYS_INLINE bool store_row(Shuffle *shuffle, const WaitingRow *row, Error *err) {
    const Intake *intake = shuffle->intake;
    const char *fields = intake->waiting_fields.data + row->start;
    bool alike = true;
    PrefixRecord *prefix = row->prefix;
    /* An earlier row of this batch may have added the prefix. */
    if (!prefix_fits(prefix, row, fields, &alike) &&
        !prefix_fits(prefix = likely_prefix(shuffle, row->hash), row, fields, &alike)) {
        if (!(prefix = add_prefix(shuffle, row, fields))) return FAIL_MEMORY(err);
        alike = true;
    }

    Shard *shard = shard_at(shuffle, prefix->place);
    Chain *chain = &shard->segment.chains[CHAIN_ROWS];
    ASSERT(prefix->number < shard->segment.prefix_count);
    const size_t own_from = row->symbol ? row->symbolic_len : row->shared_len;
    const size_t own_len = row->total_len - own_from;
    DifferencesKind differences = alike ? DIFFERENCES_NONE : DIFFERENCES_OWN;
    if (!alike &&
        repeats_differences(differences_of(intake, row->hash), prefix,
                            str_between(fields + row->leading_len, fields + row->shared_len)))
        differences = DIFFERENCES_REPEATED;
    const size_t most =
        own_len + (differences == DIFFERENCES_OWN ? sizeof(uint32_t) + row->shared_len : 0);
    const size_t record_size = row_record_size(prefix, row->tag, most);
    char *start = chain_reserve(&shuffle->store, chain, record_size + most);
    if (UNLIKELY(!start || !define_symbol(shuffle, shard, row->symbol))) return FAIL_MEMORY(err);
    char *to = start + record_size;
    if (differences == DIFFERENCES_OWN)
        to = copy_differences(&shuffle->plan.layout, fields + row->leading_len,
                              (const char *)(prefix + 1) + row->leading_len, to);
    copy_in_strides(to, fields + own_from, own_len, 64);
    const size_t size = (size_t)(to - start) + own_len;
    row_record_write(start, prefix,
                     (RowFacts){row->tag, (int32_t)(row->time - prefix->time), row->symbol,
                                differences, record_size, size});
    prefetch_ahead(start + size, 3);
    chain_advance(chain, size);
    shard->segment.row_count++;
    return LIKELY(segment_bytes(&shard->segment) < intake->segment_limit) ||
           close_full_segment(shuffle, shard, err);
}

static ALWAYS_INLINE uint32_t symbol_of(Intake *intake, Str fields) {
    if (!fields.len || fields.len > LONGEST_SYMBOL) return 0;
    uint32_t number = dict_guess(&intake->symbols, &intake->guesses, fields, SYMBOL_LIMIT);
    return number == DICT_NONE ? 0 : number;
}

PER_ROW static bool store_waiting_rows(Shuffle *shuffle, Error *err) {
    Intake *intake = shuffle->intake;
    WaitingRow *const rows = intake->waiting, *const end = rows + intake->waiting_count;
    if (UNLIKELY(segment_store_is_full(&shuffle->store)) && !spill_everything(shuffle, err))
        return false;
    for (WaitingRow *row = rows; row < end; row++) {
        row->hash = hash_padded((Str){intake->waiting_fields.data + row->start, row->leading_len});
        __builtin_prefetch(set_of(intake, row->hash));
        __builtin_prefetch(differences_of(intake, row->hash), 1);
    }
    for (WaitingRow *row = rows; row < end; row++) {
        const char *fields = intake->waiting_fields.data + row->start;
        row->symbol =
            symbol_of(intake, str_between(fields + row->shared_len, fields + row->symbolic_len));
        row->prefix = likely_prefix(shuffle, row->hash);
        for (size_t at = 0; row->prefix && at < 256; at += 64)
            __builtin_prefetch((const char *)row->prefix + at, 1);
    }
    for (WaitingRow *row = rows; row < end; row++)
        if (!store_row(shuffle, row, err)) return false;
    intake->rows_added += intake->waiting_count;
    intake->waiting_count = intake->waiting_fields.len = 0;
    weigh_table(intake);
    return true;
}

static ALWAYS_INLINE char *pack_fields(char *to, const Str *fields, size_t from, size_t end) {
#pragma GCC unroll 4
    for (size_t i = from; i < end; i++) to = pack_padded(to, fields[i]);
    return to;
}

PER_ROW bool shuffle_add(Shuffle *shuffle, const Str *fields, int64_t time, Hash128 tag,
                         Error *err) {
    Intake *intake = shuffle->intake;
    const RowLayout layout = shuffle->plan.layout;
    size_t room = layout.count * PACKED_OVERHEAD;
    for (size_t i = 0; i < layout.count; i++) room += fields[i].len;
    char *const start = buf_reserve(&intake->waiting_fields, room);
    if (UNLIKELY(!start || room > INT32_MAX)) return FAIL_MEMORY(err);

    WaitingRow *row = &intake->waiting[intake->waiting_count++];
    row->start = intake->waiting_fields.len;
    row->time = time;
    row->tag = tag;
    char *to = pack_fields(start, fields, 0, layout.leading);
    row->leading_len = (uint32_t)(to - start);
    to = pack_fields(to, fields, layout.leading, layout.shared);
    row->shared_len = (uint32_t)(to - start);
    to = pack_fields(to, fields, layout.shared, layout.symbolic);
    row->symbolic_len = (uint32_t)(to - start);
    to = pack_fields(to, fields, layout.symbolic, layout.count);
    row->total_len = (uint32_t)(to - start);
    intake->waiting_fields.len += row->total_len;
    return LIKELY(intake->waiting_count < BATCH_ROWS && intake->waiting_fields.len < 64 * KIB) ||
           store_waiting_rows(shuffle, err);
}

bool intake_finish(Shuffle *shuffle, Error *err) {
    bool ok =
        !shuffle->intake || (store_waiting_rows(shuffle, err) && close_segments(shuffle, err));
    intake_free(shuffle);
    return ok;
}
