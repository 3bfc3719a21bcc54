#include "engine/shuffle.h"

#include "comm/comm.h"
#include "engine/deal.h"
#include "engine/intake.h"

#include <stdlib.h>

#define BIN_BYTES (1400 * KIB)
#define MESSAGE_BYTES (256 * KIB)
#define LEAST_PAGE ((size_t)512)
/* Every bin has two pages that are partly empty. */
#define LEAST_BIN_MEMORY (4 * LEAST_PAGE)

unsigned shuffle_bin_bits(uint64_t bytes_on_all_ranks, size_t memory) {
    unsigned bits = 4;
    while (bytes_on_all_ranks >> bits > BIN_BYTES && memory >> (bits + 1) >= LEAST_BIN_MEMORY)
        bits++;
    while (bits < BUCKET_BITS && 1 << bits < 16 * comm_size()) bits++;
    return bits < BUCKET_BITS ? bits : BUCKET_BITS;
}

bool shuffle_create(Shuffle *shuffle, const ShufflePlan *plan, Error *err) {
    *shuffle = (Shuffle){.plan = *plan};
    /* Keep the pages that are partly empty a small share of the whole. */
    size_t page_size = LEAST_PAGE,
           bin_bytes = min_size(plan->expected_bytes, plan->memory) >> plan->bin_bits;
    while (page_size < 16 * KIB && 32 * page_size <= bin_bytes) page_size *= 2;
    size_t memory = max_size(plan->memory, LEAST_BIN_MEMORY << plan->bin_bits);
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

bool shuffle_deal(Shuffle *shuffle, Owners *owners, Error *err) {
    uint64_t weights[BUCKET_COUNT] = {0};
    uint64_t *loads = memory_new((size_t)comm_size(), sizeof *loads);
    bool ok = comm_agree(intake_finish(shuffle, err), err);
    if (ok) {
        size_t count;
        /* A head costs more than its bytes: it is sorted, placed and identified. */
        for (const Segment *segment = segments_of(shuffle, &count); count--; segment++)
            weights[segment->bin] += segment_bytes(segment) + 400 * (uint64_t)segment->head_count;
        comm_sum(weights, (size_t)1 << shuffle->plan.bin_bits);
        /* A bin that must be merged on disk takes about twice as long. Budgets may differ by host.
         */
        uint64_t largest_in_memory = shuffle->plan.memory / 2;
        comm_max(&largest_in_memory, 1);
        for (size_t bin = 0; bin < BUCKET_COUNT; bin++)
            weights[bin] *= weights[bin] > largest_in_memory ? 2 : 1;
        deal_bins(weights, shuffle->plan.bin_bits, loads, comm_size(), owners);
    }
    free(loads);
    return ok;
}

typedef struct {
    Shuffle *shuffle;
    const Owners *owners;
    size_t next, end; /* among the segments that this rank started with */
} Exchange;

static int owner_of(const Exchange *exchange, const Segment *segment) {
    return exchange->owners->rank[segment->bin << (BUCKET_BITS - exchange->shuffle->plan.bin_bits)];
}

/* In the order of sending, which starts with the next rank; then by bin. Sent segments come last.
 */
static int in_turn(const void *left, const void *right, void *context) {
    const Segment *segments[] = {left, right};
    uint64_t keys[2];
    for (size_t i = 0; i < 2; i++) {
        int turn = (owner_of(context, segments[i]) - comm_rank() - 1 + comm_size()) % comm_size();
        keys[i] =
            segments[i]->row_count ? (uint64_t)turn << BUCKET_BITS | segments[i]->bin : UINT64_MAX;
    }
    return (keys[0] > keys[1]) - (keys[0] < keys[1]);
}

static void sort_segments(Exchange *exchange) {
    size_t count;
    Segment *segments = segments_of(exchange->shuffle, &count);
    if (count) qsort_r(segments, count, sizeof *segments, in_turn, exchange);
    while (count && !segments[count - 1].row_count) count--;
    exchange->shuffle->store.closed.len = count * sizeof *segments;
    exchange->shuffle->store.settled = 0;
    exchange->end = count;
}

static bool produce(void *context, int to, Buf *message, Error *err) {
    Exchange *exchange = context;
    SegmentStore *store = &exchange->shuffle->store;
    for (; exchange->next < exchange->end && message->len < MESSAGE_BYTES; exchange->next++) {
        Segment *segment = &BUF_ITEMS(&store->closed, Segment)[exchange->next];
        if (owner_of(exchange, segment) != to) break;
        if (!segment_send(store, segment, message, err)) return false;
    }
    return true;
}

static bool consume(void *context, Str message, Error *err) {
    return segments_receive(&((Exchange *)context)->shuffle->store, message, err);
}

bool shuffle_exchange(Shuffle *shuffle, const Owners *owners, Error *err) {
    Exchange exchange = {shuffle, owners, 0, 0};
    if (!comm_agree(intake_finish(shuffle, err), err)) return false;
    sort_segments(&exchange);
    if (!comm_exchange(produce, consume, &exchange, err)) return false;
    sort_segments(&exchange);
    buf_free(&shuffle->store.flat);
    return true;
}
