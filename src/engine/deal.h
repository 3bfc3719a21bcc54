/* deal.h: shares bins out among ranks by weight. For engine/ only. */
#ifndef DAYBOOK_DEAL_H
#define DAYBOOK_DEAL_H
#include "table/bucket.h"

/* Each rank gets a run of neighbouring bins, so that it writes few files. A bin that is heavy by
 * itself is dealt first, and its rank gets that much less of the rest. A small load goes to few
 * ranks. `loads` is working memory for each rank, zeroed. */
void deal_bins(const uint64_t *weights, unsigned bin_bits, uint64_t *loads, int ranks,
               Owners *owners);
#endif
