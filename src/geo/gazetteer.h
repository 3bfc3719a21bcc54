/* gazetteer.h: gives each place one spelling, whichever source names it. docs/regions.md has the
 * rules. */
#ifndef DAYBOOK_GAZETTEER_H
#define DAYBOOK_GAZETTEER_H
#include "base/arena.h"
#include "geo/place.h"

typedef struct PlaceName {
    Str text;
    struct PlaceName *next, *below;
} PlaceName;

/* `{0}` knows no place. */
typedef struct {
    PlaceName *provinces;
    Arena arena;
} Gazetteer;

/* Makes the place's spelling one that others are matched to. Its names are copied. */
void gazetteer_add(Gazetteer *gazetteer, Place place);
/* The place as the gazetteer spells it. Names that it does not know stay as they are. */
Place gazetteer_match(const Gazetteer *gazetteer, Place place);
void gazetteer_free(Gazetteer *gazetteer);
#endif
