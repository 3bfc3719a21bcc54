#include "engine/deal.h"

#define LEAST_SHARE UINT64_C(100000)
enum { NOT_DEALT = -1 };

static void give(Owners *owners, size_t bin, unsigned bin_bits, int rank) {
    size_t width = (size_t)BUCKET_COUNT >> bin_bits;
    for (size_t bucket = bin * width; bucket < (bin + 1) * width; bucket++)
        owners->rank[bucket] = rank;
}

static int owner_of(const Owners *owners, size_t bin, unsigned bin_bits) {
    return owners->rank[bin << (BUCKET_BITS - bin_bits)];
}

/* Heaviest first, each to the rank that has least. Returns the weight that is left. */
static uint64_t deal_heavy_bins(const uint64_t *weights, unsigned bin_bits, uint64_t total,
                                uint64_t *loads, int ranks, Owners *owners) {
    const size_t bins = (size_t)1 << bin_bits;
    const uint64_t share = total / (uint64_t)ranks, usual = total >> bin_bits;
    for (;;) {
        size_t heaviest = bins;
        for (size_t bin = 0; bin < bins; bin++)
            if (owner_of(owners, bin, bin_bits) == NOT_DEALT &&
                (heaviest == bins || weights[bin] > weights[heaviest]))
                heaviest = bin;
        if (heaviest == bins || weights[heaviest] <= share / 16 || weights[heaviest] <= 4 * usual)
            return total;
        int lightest = 0;
        for (int rank = 1; rank < ranks; rank++)
            if (loads[rank] < loads[lightest]) lightest = rank;
        give(owners, heaviest, bin_bits, lightest);
        loads[lightest] += weights[heaviest];
        total -= weights[heaviest];
    }
}

/* The load that every rank below it reaches once `rest` is shared out among them. */
static uint64_t even_level(const uint64_t *loads, int ranks, uint64_t rest) {
    for (uint64_t level = UINT64_MAX;;) {
        uint64_t sum = rest, count = 0;
        for (int rank = 0; rank < ranks; rank++) {
            sum += loads[rank] <= level ? loads[rank] : 0;
            count += loads[rank] <= level;
        }
        if (!count || sum / count == level) return level;
        level = sum / count;
    }
}

void deal_bins(const uint64_t *weights, unsigned bin_bits, uint64_t *loads, int ranks,
               Owners *owners) {
    const size_t bins = (size_t)1 << bin_bits;
    uint64_t total = 0;
    for (size_t bin = 0; bin < bins; bin++) {
        total += weights[bin];
        give(owners, bin, bin_bits, NOT_DEALT);
    }
    if (total / LEAST_SHARE < (uint64_t)ranks) ranks = (int)(total / LEAST_SHARE);
    if (ranks < 1) ranks = 1;
    const uint64_t rest = deal_heavy_bins(weights, bin_bits, total, loads, ranks, owners);
    const uint64_t level = even_level(loads, ranks, rest);

    uint64_t dealt = 0, due = 0; /* so far, and to the ranks up to this one */
    int rank = -1;
    for (size_t bin = 0; bin < bins; bin++) {
        if (owner_of(owners, bin, bin_bits) != NOT_DEALT) continue;
        while (rank < 0 || (rank + 1 < ranks && dealt + weights[bin] / 2 > due)) {
            rank++;
            due += loads[rank] < level ? level - loads[rank] : 0;
        }
        give(owners, bin, bin_bits, rank);
        dealt += weights[bin];
    }
}
