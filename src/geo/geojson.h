/* geojson.h: reads districts from GeoJSON: a FeatureCollection, or features one after another.
 * Only one feature at a time is held as a tree. */
#ifndef DAYBOOK_GEOJSON_H
#define DAYBOOK_GEOJSON_H
#include "geo/boundaries.h"

/* `BoundaryFile file = {0}` is empty. Free its reference when done. */
typedef struct {
    Reference boundaries;
    uint64_t features, polygons; /* that were taken */
    uint64_t without_polygon;    /* features that were left out */
} BoundaryFile;

/* Fails if the file has no polygon. */
MUST_USE bool geojson_read(BoundaryFile *file, const char *path, Datum datum, Error *err);
#endif
