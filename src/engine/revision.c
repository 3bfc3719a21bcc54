/* A shard's rows lie in its segments in the order in which they were added, and its changes are
 * read in that same order. So one pass over the segments meets each row as its change comes up. */
#include "engine/revision.h"

#include "base/packed.h"
#include "comm/comm.h"
#include "engine/intake.h"
#include "engine/ordered.h"

#include <stdlib.h>

/* A change has the row's number as its time, and the row's tag. Without a new tag, it drops it. */
enum { CHANGE_HOME, CHANGE_NEW_TAG, CHANGE_FIELDS };

typedef struct {
    PrefixRecord *record;
    Str differences; /* the last of its rows' own, until a row that stays has them */
} RevisedPrefix;

typedef struct {
    SegmentStore *store;
    Ordered changes;
    Buf records[CHAIN_COUNT]; /* of the segment at hand */
    Buf prefixes;             /* RevisedPrefix, by number */
    Buf kept;                 /* the records of its rows, as they are revised */
} Revising;

RowAddress revision_address(Revision *revision, Str key) {
    const unsigned shift = 64 - revision->rows->plan.shard_bits;
    return (RowAddress){(uint64_t)comm_rank() << shift | place_of(key) >> shift,
                        revision->addressed++};
}

static uint64_t place_at_home(const void *context, Str home) {
    (void)context;
    return (uint64_t)integer_in(home);
}

bool revision_open(Revision *revision, const Build *build, Error *err) {
    ShufflePlan plan = build_plan(build, PLAIN_LAYOUT(1, CHANGE_FIELDS), SHUFFLE_SIDE);
    plan.shard_bits = revision->rows->plan.shard_bits;
    plan.place = place_at_home;
    return shuffle_create(&revision->changes, &plan, err);
}

static bool add_change(Revision *revision, RowAddress address, Hash128 tag, const Hash128 *new_tag,
                       Error *err) {
    const struct {
        uint64_t home;
        Hash128 new_tag;
        char padding[PADDING];
    } padded = {address.home, .new_tag = new_tag ? *new_tag : tag};
    const Str fields[] = {BYTES_OF(padded.home), new_tag ? BYTES_OF(padded.new_tag) : STR_NULL};
    return shuffle_add(&revision->changes, fields, address.number, tag, err);
}

bool revision_drop(Revision *revision, RowAddress address, Hash128 tag, Error *err) {
    return add_change(revision, address, tag, NULL, err);
}

bool revision_retag(Revision *revision, RowAddress address, Hash128 tag, Hash128 new_tag,
                    Error *err) {
    return add_change(revision, address, tag, &new_tag, err);
}

/* The next change, if it is to a row of the segment's shard. */
static const Row *change_in(const Revising *revising, const Segment *segment) {
    const Row *change = revising->changes.row;
    return change && change->place % BUCKET_COUNT == segment->shard ? change : NULL;
}

/* Lists the prefixes, and leaves each as if it had no rows. */
static bool empty_prefixes(Revising *revising, const Segment *segment, Error *err) {
    const Buf *records = &revising->records[CHAIN_PREFIXES];
    RevisedPrefix *prefixes =
        buf_resize(&revising->prefixes, segment->prefix_count, sizeof *prefixes);
    if (!prefixes) return FAIL_MEMORY(err);
    for (char *at = records->data; at < records->data + records->len;) {
        PrefixRecord *prefix = (PrefixRecord *)at;
        at += prefix->size;
        if (prefix->is_symbol) continue;
        prefix->latest = INT32_MIN;
        prefix->row_count = 0;
        prefixes[prefix->number] = (RevisedPrefix){.record = prefix};
    }
    return true;
}

/* The rows that stay are written afresh, since a new tag may need a wider record, and a row takes
 * over the differences that it repeats if their own row was dropped. */
static void keep_row(Buf *kept, RevisedPrefix *prefix, const RowRecord *row, Hash128 tag) {
    const Str fields = str_between(row_fields(row), (const char *)row + row_size(row));
    const Str differences = row->differences ? prefix->differences : STR_NULL;
    const DifferencesKind kind = differences.ptr ? DIFFERENCES_OWN : row->differences;
    const size_t record_size = row_record_size(prefix->record, tag, differences.len + fields.len);
    const size_t size = record_size + differences.len + fields.len;
    char *to = buf_reserve(kept, size);
    if (!to) return;
    row_record_write(to, prefix->record,
                     (RowFacts){tag, row->time_step, row->symbol, kind, record_size, size});
    if (differences.ptr) {
        copy_padded(to + record_size, differences.ptr, differences.len);
        prefix->differences = STR_NULL;
    }
    copy_in_strides(to + record_size + differences.len, fields.ptr, fields.len, 64);
    kept->len += size;
}

static bool revise_rows(Revising *revising, Segment *segment, Error *err) {
    const Buf records = revising->records[CHAIN_ROWS];
    revising->kept.len = 0;
    for (size_t at = 0; at < records.len;) {
        const RowRecord *row = (const RowRecord *)(records.data + at);
        at += row_size(row);
        RevisedPrefix *prefix = &BUF_ITEMS(&revising->prefixes, RevisedPrefix)[row->prefix];
        if (row->differences == DIFFERENCES_OWN)
            prefix->differences = str_between(row_body(row), row_fields(row));
        Hash128 tag = row_tag(row, prefix->record->tag_high);
        const Row *change = change_in(revising, segment);
        bool is_dropped = false;
        if (change && hash_equal(change->tag, tag)) {
            const Str new_tag = change->fields[CHANGE_NEW_TAG];
            is_dropped = !new_tag.ptr;
            if (!is_dropped) memcpy(&tag, new_tag.ptr, sizeof tag);
            if (!ordered_next(&revising->changes, err)) return false;
        }
        if (is_dropped)
            segment->row_count--;
        else
            keep_row(&revising->kept, prefix, row, tag);
    }
    revising->records[CHAIN_ROWS] = revising->kept;
    revising->kept = records;
    return memory_check(err);
}

static bool revise_segment(Revising *revising, Segment *segment, Error *err) {
    if (!comm_keep_going(err)) return false;
    if (!segment_take(revising->store, segment, revising->records, err)) return false;
    if (!empty_prefixes(revising, segment, err)) return false;
    if (!revise_rows(revising, segment, err)) return false;
    return segment_put_back(revising->store, segment, revising->records, err);
}

static int in_shard_order(const void *left, const void *right) {
    const Segment *a = *(Segment *const *)left, *b = *(Segment *const *)right;
    if (a->shard != b->shard) return a->shard < b->shard ? -1 : 1;
    return (a > b) - (a < b);
}

static bool revise_segments(Revision *revision, Error *err) {
    bool ok = false;
    Revising revising = {.store = &revision->rows->store};
    Buf order = {0};
    TRY(intake_finish(revision->rows, err));
    TRY(ordered_open(&revising.changes, &revision->changes, READ_ROWS, err));
    for (size_t i = 0; i < BUF_COUNT(&revising.store->closed, Segment); i++)
        BUF_PUSH(&order, Segment *, &BUF_ITEMS(&revising.store->closed, Segment)[i]);
    TRY(memory_check(err));
    if (order.len)
        qsort(order.data, BUF_COUNT(&order, Segment *), sizeof(Segment *), in_shard_order);
    for (size_t i = 0; i < BUF_COUNT(&order, Segment *); i++) {
        Segment *segment = BUF_ITEMS(&order, Segment *)[i];
        if (change_in(&revising, segment)) TRY(revise_segment(&revising, segment, err));
    }
    ok = !revising.changes.row || FAIL(err, "Nothing was published. Please report this fault.",
                                       "a row that was to be changed was not found");
done:
    ordered_close(&revising.changes);
    for (size_t i = 0; i < CHAIN_COUNT; i++) buf_free(&revising.records[i]);
    buf_free(&revising.prefixes);
    buf_free(&revising.kept);
    buf_free(&order);
    return ok;
}

bool revision_apply(Revision *revision, Error *err) {
    Owners homes;
    for (int bucket = 0; bucket < BUCKET_COUNT; bucket++)
        homes.rank[bucket] = bucket >> (BUCKET_BITS - revision->changes.plan.shard_bits);
    return shuffle_exchange(&revision->changes, &homes, err) &&
           comm_agree(revise_segments(revision, err), err);
}

void revision_close(Revision *revision) { shuffle_free(&revision->changes); }
