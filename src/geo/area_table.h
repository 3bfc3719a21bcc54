/* area_table.h: dim.area_geo, whose rows are stored in order of id. */
#ifndef DAYBOOK_AREA_TABLE_H
#define DAYBOOK_AREA_TABLE_H
#include "geo/position.h"
#include "geo/reference.h"
#include "table/schema.h"

extern const Schema area_table;

typedef struct {
    int64_t id;
    Place place;
    Str street;
    LatLon at; /* in WGS-84 */
} Area;

/* For one rank working alone. Puts the areas in the commit, and sets `*changed`, unless the table
 * holds the same already. They must be in order of id. */
MUST_USE bool area_table_put(const Area *areas, size_t count, Commit *commit, bool *changed,
                             Error *err);
/* Not collective. Fills an empty reference with an AreaPoint for each row. */
MUST_USE bool area_table_read(Reference *points, const Warehouse *warehouse, const Entry *entry,
                              Error *err);
#endif
