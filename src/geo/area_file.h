/* area_file.h: reads users' area points: a CSV file of them, or the four-level table t_md_areas as
 * a CSV file, in a dump or in MySQL. */
#ifndef DAYBOOK_AREA_FILE_H
#define DAYBOOK_AREA_FILE_H
#include "geo/area_table.h"
#include "geo/datum.h"

/* `AreaFile file = {0}` is empty. */
typedef struct {
    Buf areas;                                          /* Area, in order of id */
    uint64_t from_datum[DATUM_COUNT];                   /* how many of them came in each datum */
    uint64_t without_position, at_zero, without_parent; /* rows that were left out */
    Arena arena;
} AreaFile;

/* `datum` is that of a plain CSV file; t_md_areas says its own. Fails if no point is usable. */
MUST_USE bool area_file_read(AreaFile *file, const char *path, Datum datum, Error *err);
void area_file_free(AreaFile *file);
#endif
