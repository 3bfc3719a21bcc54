/* log.h: the numbered commit records and their checkpoints. For store/ only; none is collective. */
#ifndef DAYBOOK_LOG_H
#define DAYBOOK_LOG_H
#include "store/warehouse.h"

/* Applies the records that the snapshot has not seen. */
MUST_USE bool log_catch_up(Warehouse *warehouse, Error *err);
/* Publishes `changes` (Entry; one that does not exist drops its partition) as the next record.
 * Fails with EEXIST if another writer has taken that number. `*visible` says whether readers may
 * have seen the record, which can be so even after a failure. */
MUST_USE bool log_append(Warehouse *warehouse, const Buf *changes, bool *visible, Error *err);
/* The position in `entries` at which this partition is, or would be. */
size_t log_position(const Warehouse *warehouse, const char *table, Day day);
/* Collective. Gives every rank rank 0's snapshot. */
MUST_USE bool log_share(Warehouse *warehouse, Error *err);
#endif
