#include "engine/shuffle.h"

#include "base/assert.h"
#include "comm/comm.h"
#include "engine/assign.h"
#include "engine/intake.h"

#include <stdlib.h>

#define SHARD_BYTES (1400 * KIB)
#define MESSAGE_BYTES (256 * KIB)
#define LEAST_PAGE ((size_t)512)
/* Every shard has two pages that are partly empty. */
#define LEAST_SHARD_MEMORY (4 * LEAST_PAGE)

unsigned shuffle_shard_bits(uint64_t bytes_on_all_ranks, size_t memory) {
    unsigned bits = 4;
    while (bytes_on_all_ranks >> bits > SHARD_BYTES && memory >> (bits + 1) >= LEAST_SHARD_MEMORY)
        bits++;
    while (bits < BUCKET_BITS && 1 << bits < 16 * comm_size()) bits++;
    return bits < BUCKET_BITS ? bits : BUCKET_BITS;
}

/* A shard has two pages that are partly empty, which speaks for small ones. But each page also has
 * a header, padding and an end that is too short to use, which weigh more in a small shard. */
static size_t page_size_for(size_t shard_bytes) {
    size_t size = LEAST_PAGE;
    while (size < 16 * KIB && (32 * size <= shard_bytes || size * size <= 40 * shard_bytes))
        size *= 2;
    return size;
}

bool shuffle_create(Shuffle *shuffle, const ShufflePlan *plan, Error *err) {
    ASSERT(0 < plan->layout.ordering && plan->layout.ordering <= plan->layout.leading);
    ASSERT(plan->layout.leading <= plan->layout.shared &&
           plan->layout.shared <= MOST_SHARED_FIELDS);
    ASSERT(plan->layout.shared <= plan->layout.symbolic && plan->layout.count <= MOST_FIELDS);
    ASSERT(plan->layout.symbolic + plan->layout.last_breaks_ties <= plan->layout.count);
    *shuffle = (Shuffle){.plan = *plan};
    const size_t page_size =
        page_size_for(min_size(plan->expected_bytes, plan->memory) >> plan->shard_bits);
    size_t memory = max_size(plan->memory, LEAST_SHARD_MEMORY << plan->shard_bits);
    return segment_store_open(&shuffle->store, memory, page_size, plan->scratch, err) &&
           intake_open(shuffle, err);
}

void shuffle_free(Shuffle *shuffle) {
    intake_free(shuffle);
    segment_store_close(&shuffle->store);
}

static Segment *segments_of(const Shuffle *shuffle, size_t *count) {
    *count = BUF_COUNT(&shuffle->store.closed, Segment);
    return BUF_ITEMS(&shuffle->store.closed, Segment);
}

uint64_t shuffle_bytes(const Shuffle *shuffle) {
    size_t count;
    uint64_t bytes = 0;
    for (const Segment *segment = segments_of(shuffle, &count); count--; segment++)
        bytes += segment_bytes(segment);
    return bytes;
}

uint64_t shuffle_rows(const Shuffle *shuffle) {
    size_t count;
    uint64_t rows = 0;
    for (const Segment *segment = segments_of(shuffle, &count); count--; segment++)
        rows += segment->row_count;
    return rows;
}

/* Collective. How long each shard will take to order and write, in proportion. */
static void weigh_shards(const Shuffle *shuffle, uint64_t weights[BUCKET_COUNT]) {
    /* Each costs more than its bytes. A prefix is sorted, placed and identified. */
    enum { PREFIX_WEIGHT = 400, ROW_WEIGHT = 40 };
    const size_t shards = (size_t)1 << shuffle->plan.shard_bits;
    uint64_t rows[BUCKET_COUNT] = {0};
    size_t count;
    for (const Segment *segment = segments_of(shuffle, &count); count--; segment++) {
        weights[segment->shard] +=
            segment_bytes(segment) + PREFIX_WEIGHT * (uint64_t)segment->prefix_count;
        rows[segment->shard] += segment->row_count;
    }
    comm_sum(weights, shards);
    comm_sum(rows, shards);
    /* A shard that must be merged on disk takes about twice as long. Budgets may differ by host. */
    uint64_t largest_in_memory = shuffle->plan.memory / 2;
    comm_max(&largest_in_memory, 1);
    for (size_t shard = 0; shard < shards; shard++) {
        const bool is_merged = weights[shard] > largest_in_memory;
        weights[shard] = (weights[shard] + ROW_WEIGHT * rows[shard]) * (is_merged ? 2 : 1);
    }
}

bool shuffle_assign(Shuffle *shuffle, Owners *owners, Error *err) {
    uint64_t weights[BUCKET_COUNT] = {0};
    uint64_t *loads = memory_new((size_t)comm_size(), sizeof *loads);
    bool ok = comm_agree(intake_finish(shuffle, err), err);
    if (ok) {
        weigh_shards(shuffle, weights);
        assign_shards(weights, shuffle->plan.shard_bits, loads, comm_size(), owners);
    }
    free(loads);
    return ok;
}

typedef struct {
    Shuffle *shuffle;
    const Owners *owners;
    size_t next, end;     /* among the segments that this rank started with */
    size_t last_received; /* the length of that message */
    int64_t gained;       /* bytes received, less those sent */
} Transfer;

static int owner_of(const Transfer *transfer, const Segment *segment) {
    return transfer->owners
        ->rank[segment->shard << (BUCKET_BITS - transfer->shuffle->plan.shard_bits)];
}

/* In the order of sending, which starts with the next rank; then by shard. Sent segments come last.
 */
static int in_turn(const void *left, const void *right, void *context) {
    const Segment *segments[] = {left, right};
    uint64_t keys[2];
    for (size_t i = 0; i < 2; i++) {
        int turn = (owner_of(context, segments[i]) - comm_rank() - 1 + comm_size()) % comm_size();
        keys[i] = segments[i]->row_count ? (uint64_t)turn << BUCKET_BITS | segments[i]->shard
                                         : UINT64_MAX;
    }
    return (keys[0] > keys[1]) - (keys[0] < keys[1]);
}

static void sort_segments(Transfer *transfer) {
    size_t count;
    Segment *segments = segments_of(transfer->shuffle, &count);
    if (count) qsort_r(segments, count, sizeof *segments, in_turn, transfer);
    while (count && !segments[count - 1].row_count) count--;
    transfer->shuffle->store.closed.len = count * sizeof *segments;
    transfer->shuffle->store.settled = 0;
    transfer->end = count;
}

/* A heavy shard comes in long messages. A rank that answered those with short ones would hold both
 * its old rows and its new ones, so it sends as much as it has gained. */
static size_t message_size(const Transfer *transfer) {
    const size_t gained = transfer->gained > 0 ? (size_t)transfer->gained : 0;
    return max_size(min_size(gained, transfer->last_received), MESSAGE_BYTES);
}

static bool produce(void *context, int to, Buf *message, Error *err) {
    Transfer *transfer = context;
    SegmentStore *store = &transfer->shuffle->store;
    const size_t size = message_size(transfer);
    for (; transfer->next < transfer->end && message->len < size; transfer->next++) {
        Segment *segment = &BUF_ITEMS(&store->closed, Segment)[transfer->next];
        if (owner_of(transfer, segment) != to) break;
        if (!segment_send(store, segment, message, err)) return false;
    }
    transfer->gained -= (int64_t)message->len;
    return true;
}

static bool consume(void *context, Str message, Error *err) {
    Transfer *transfer = context;
    transfer->last_received = message.len;
    transfer->gained += (int64_t)message.len;
    return segments_receive(&transfer->shuffle->store, message, err);
}

static bool holds_only_its_shards(const Transfer *transfer) {
    size_t count;
    const Segment *segments = segments_of(transfer->shuffle, &count);
    for (size_t i = 0; i < count; i++)
        if (owner_of(transfer, &segments[i]) != comm_rank()) return false;
    return true;
}

bool shuffle_exchange(Shuffle *shuffle, const Owners *owners, Error *err) {
    Transfer transfer = {shuffle, .owners = owners};
    if (!comm_agree(intake_finish(shuffle, err), err)) return false;
    sort_segments(&transfer);
    if (!comm_exchange(produce, consume, &transfer, err)) return false;
    sort_segments(&transfer);
    ASSERT(holds_only_its_shards(&transfer));
    segment_store_trim(&shuffle->store);
    return true;
}
