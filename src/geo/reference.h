/* reference.h: reference data in the form that look-ups use: numbers, and the places they name.
 *
 * Stored, it is a partition with no dt and one file: `data`, the places, then the length of `data`
 * as 64 bits. The file's hash is both its checksum and the partition's content. */
#ifndef DAYBOOK_REFERENCE_H
#define DAYBOOK_REFERENCE_H
#include "geo/place.h"
#include "store/commit.h"

#define BOUNDARIES_TABLE "dim.boundaries"
#define IPV4_TABLE "dim.ipv4"
#define IPV6_TABLE "dim.ipv6"
#define AMAP_TABLE "dim.amap_cache"

/* `Reference reference = {0}` is empty. */
typedef struct {
    Buf data;
    Places places;
} Reference;

/* Collective; only rank 0's reference counts. Puts it in the commit as `table`, which then has
 * `rows` rows, unless the table holds the same already. Sets `*changed` if it does not. */
MUST_USE bool reference_put(Reference *reference, Commit *commit, const char *table, uint64_t rows,
                            bool *changed, Error *err);
/* Not collective. Fills an empty reference; an entry that does not exist leaves it empty. */
MUST_USE bool reference_read(Reference *reference, const Warehouse *warehouse, const Entry *entry,
                             Error *err);
/* Collective. Gives every rank rank 0's reference. */
MUST_USE bool reference_broadcast(Reference *reference, Error *err);
void reference_free(Reference *reference);
#endif
