/* datum.h: the shifted coordinates of Chinese maps. GCJ-02 bends WGS-84 inside a box around China,
 * and BD-09 bends GCJ-02 everywhere. Positions given to these functions must be in range. */
#ifndef DAYBOOK_DATUM_H
#define DAYBOOK_DATUM_H
#include "geo/position.h"

#include <stddef.h>

typedef enum { DATUM_WGS84, DATUM_GCJ02, DATUM_BD09, DATUM_COUNT } Datum;

/* By the value of a geo.*_datum setting. */
Datum datum_named(const char *name);
const char *datum_name(Datum datum);

/* Whether the position is in the box that GCJ-02 shifts. */
bool is_around_china(LatLon at);
LatLon wgs84_to_gcj02(LatLon at);
/* Undoes the shifts, to about 1e-10 degrees. The results are in range. Many positions at once are
 * several times faster than one at a time, and come out the same. */
void datum_unshift(LatLon *positions, size_t count, Datum from);
static inline LatLon to_wgs84(LatLon at, Datum from) {
    if (from != DATUM_WGS84) datum_unshift(&at, 1, from);
    return at;
}
#endif
