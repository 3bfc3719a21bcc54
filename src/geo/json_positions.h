/* json_positions.h: takes the positions out of GeoJSON text, before cJSON reads the rest.
 *
 * They are nearly all of a file, and a tree with three nodes for each is slow to build. So the
 * lists that start with two numbers are read here. Each run of them becomes a single list, which
 * starts with two other numbers: where the run's positions begin, and how many there are.
 *
 *   [[[110,30],[111,30],[111,31]], [[1,2],[3,4]]]   becomes   [[[0,3]], [[3,2]]]
 *
 * No other list of the outline starts with a number. It is valid JSON only if the text is, and
 * what follows a run is on the same line as in the text. */
#ifndef DAYBOOK_JSON_POSITIONS_H
#define DAYBOOK_JSON_POSITIONS_H
#include "base/document.h"
#include "geo/position.h"

/* `{0}` is ready. */
typedef struct {
    Buf outline;
    Buf positions; /* LatLon, which may be out of range */
} JsonPositions;

/* Replaces what it holds. The text is padded. Follow it with memory_check. */
void json_positions_read(JsonPositions *read, Str text);
/* The positions that an element of the outline's tree stands for; NULL if it stands for none. */
const LatLon *json_positions_of(const JsonPositions *read, const cJSON *run, size_t *count);
void json_positions_free(JsonPositions *read);
#endif
