/* spool.h: numbered lists of records, each read back in the order in which it was written.
 * What does not fit in the spool's memory is spilled. Add nothing while a list is being read. */
#ifndef DAYBOOK_SPOOL_H
#define DAYBOOK_SPOOL_H
#include "table/spill.h"

/* Set `memory` and the spill's folder. */
typedef struct {
    size_t memory;
    Spill spill;
    size_t held;
    Buf lists;
} Spool;

/* Adds the record that is `head` followed by `tail`. */
MUST_USE bool spool_add(Spool *spool, size_t list, Str head, Str tail, Error *err);
void spool_close(Spool *spool);

typedef struct {
    Str record; /* padded, and valid until the next; NULL at the end */

    Spool *spool;
    size_t list, next_block;
    Str unread;
    Buf block;
} SpoolReader;

/* Stands on the first record. A list that was never added to is empty. */
MUST_USE bool spool_read(SpoolReader *reader, Spool *spool, size_t list, Error *err);
MUST_USE bool spool_next(SpoolReader *reader, Error *err);
/* Safe on `SpoolReader reader = {0}`. */
void spool_reader_close(SpoolReader *reader);
#endif
