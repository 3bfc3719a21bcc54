/* known.h: the keys that ODS holds already, in bucket order. For business/ only.
 *
 * They come from the partitions of the new and changed tables. So that a load need not open every
 * earlier day, ods.business_keys sums those up to some day, and is renewed every few days. It is
 * only a shortcut: it names the content that it was made from, and is ignored if that has changed.
 */
#ifndef DAYBOOK_BUSINESS_KNOWN_H
#define DAYBOOK_BUSINESS_KNOWN_H
#include "business/sync.h"
#include "engine/sorted_table.h"

/* One row of one partition. */
typedef struct {
    uint64_t place;
    int64_t latest; /* of its times */
    uint64_t hash;  /* of its values, if the table is compared */
    Day day;        /* of the partition */
    uint8_t table;
    bool is_on_day, is_older; /* one of its times is on that day; its first is before it */
} Version;

/* Reads this rank's buckets into `sync->known`: the days before the load and, if there are days
 * after it, all the others too. */
MUST_USE bool known_read(BusinessSync *sync, Error *err);
/* Notes that the source has a key of a parent table. Keys must come in order. */
MUST_USE bool known_add_parent(BusinessSync *sync, size_t table, Position position, Error *err);
/* Collective. Puts a new ods.business_keys in the commit, if one is due. */
MUST_USE bool known_save(BusinessSync *sync, Error *err);

/* Versions by position, then table, then day. `KnownKeys keys = {0}` is empty. */
typedef struct {
    Position position; /* with a NULL key at the end */
    Version version;
    Buf heap;
} KnownKeys;

/* Adds a table's stored versions; or its keys in the source, whose day is DAY_NONE. */
MUST_USE bool known_open_stored(KnownKeys *keys, BusinessSync *sync, size_t table, Error *err);
MUST_USE bool known_open_source(KnownKeys *keys, BusinessSync *sync, size_t table, Error *err);
MUST_USE bool known_next(KnownKeys *keys, Error *err);
/* Moves on to the first version that is not before `position`, and says whether it has that key. */
MUST_USE static inline bool known_seek(KnownKeys *keys, Position position, bool *found,
                                       Error *err) {
    int order;
    while ((order = position_compare(keys->position, position)) < 0)
        if (!known_next(keys, err)) return false;
    *found = order == 0;
    return true;
}
void known_close(KnownKeys *keys);
#endif
