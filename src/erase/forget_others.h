/* forget_others.h: whether other people's rows rest on those that a partition loses, so that taking
 * rows out cannot leave them right. Such a partition is marked stale, and `run` does the rest.
 *
 * A partition is judged by its own rows alone, and marked in the commit that rewrites it. So no
 * kill, and no command that runs meanwhile, can come between the two. For erase/forget*.c only. */
#ifndef DAYBOOK_FORGET_OTHERS_H
#define DAYBOOK_FORGET_OTHERS_H
#include "erase/forget_parts.h"
#include "store/table_reader.h"

typedef struct {
    size_t index;
    unsigned kinds;
} PersonColumn;

/* Of one partition. */
typedef struct {
    Erasure *erasure;
    TableReader *reader;
    LIST(PersonColumn) people;
    int session_column; /* newsessionid, or NO_COLUMN */

    /* The last row of the group before. */
    bool has_last, was_last_erased;
    Hash128 last_device;
} OthersSearch;

void others_open(OthersSearch *search, Erasure *erasure, TableReader *reader, TableTraits traits);
/* For each of the reader's groups in turn, with a Fate for each row. It never clears `*found`. */
MUST_USE bool others_find(OthersSearch *search, const uint8_t *fates, bool *found, Error *err);
void others_close(OthersSearch *search);
#endif
