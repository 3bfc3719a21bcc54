#include "geo/gazetteer.h"

#include "input/columns.h"

#define MUNICIPALITIES "北京,天津,上海,重庆"
/* What the official lists put in place of a city, over districts that have none. */
#define MUNICIPAL_DISTRICTS "市辖区"
#define PLACEHOLDER_CITIES MUNICIPAL_DISTRICTS ",县,省直辖县级行政区划,自治区直辖县级行政区划"

/* Words for the kind of division, each before any shorter one that ends it. */
static const char *const kinds[] = {"特别行政区", "自治区", "自治州", "自治县", "地区", "省",
                                    "市",         "盟",     "州",     "县",     "区"};
enum { SHORTEST_STEM = 6 }; /* bytes: two Chinese characters */

static Str stem_of(Str name) {
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        Str kind = str_of(kinds[i]);
        if (name.len >= SHORTEST_STEM + kind.len && str_ends_with(name, kind))
            return (Str){name.ptr, name.len - kind.len};
    }
    return name;
}

/* An autonomous division's name goes on to name its peoples, as in 广西壮族自治区. */
static bool shortens_to(Str name, Str short_stem) {
    Str stem = stem_of(name), kind = {name.ptr + stem.len, name.len - stem.len};
    if (short_stem.len < SHORTEST_STEM) return false;
    return str_starts_with(kind, STR("自治")) ? str_starts_with(stem, short_stem)
                                              : str_equal(stem, short_stem);
}

typedef bool Likeness(Str a, Str b);

static bool same_division(Str a, Str b) {
    return shortens_to(a, stem_of(b)) || shortens_to(b, stem_of(a));
}

/* 伊宁市 and 伊宁县 are neighbours, so the kind may be left off but may not differ. */
static bool same_district(Str a, Str b) { return shortens_to(a, b) || shortens_to(b, a); }

static PlaceName *find_exact(PlaceName *list, Str text) {
    while (list && !str_equal(list->text, text)) list = list->next;
    return list;
}

/* The name itself, or else the only one that is like it. */
static PlaceName *find(PlaceName *list, Str text, Likeness *alike) {
    if (!text.len) return NULL;
    PlaceName *found = find_exact(list, text);
    if (found) return found;
    for (; list; list = list->next) {
        if (!list->text.len || !alike(list->text, text)) continue;
        if (found) return NULL;
        found = list;
    }
    return found;
}

void gazetteer_add(Gazetteer *gazetteer, Place place) {
    const Str names[] = {place.province, place.city, place.district};
    PlaceName **list = &gazetteer->provinces;
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        PlaceName *name = find_exact(*list, names[i]);
        if (!name) {
            if (!(name = ARENA_NEW(&gazetteer->arena, PlaceName, 1))) return;
            *name = (PlaceName){arena_copy(&gazetteer->arena, names[i]), *list, NULL};
            *list = name;
        }
        list = &name->below;
    }
}

static bool is_municipality(Str province) {
    return name_is_among(stem_of(province), MUNICIPALITIES);
}

/* Whether `city` only says that its districts are directly under the province. */
static bool is_placeholder(Str city, Str province) {
    return !city.len || name_is_among(city, PLACEHOLDER_CITIES) ||
           (is_municipality(province) && same_division(city, province));
}

static PlaceName *placeholder_over(const PlaceName *province, Str district) {
    PlaceName *city = province->below;
    while (city && !(is_placeholder(city->text, province->text) &&
                     find(city->below, district, same_district)))
        city = city->next;
    return city;
}

/* For a place whose city the gazetteer lacks: sources differ over what has no city above it. */
static PlaceName *stand_in_city(const PlaceName *province, Place *place) {
    PlaceName *city;
    if (!is_placeholder(place->city, province->text)) {
        city = placeholder_over(province, place->city);
        if (city) place->district = place->city;
        return city;
    }
    if ((city = placeholder_over(province, place->district))) return city;
    if (!is_municipality(province->text))
        return find(province->below, place->district, same_district);
    if (!place->city.len && !place->district.len) return NULL;
    city = find_exact(province->below, STR(MUNICIPAL_DISTRICTS));
    return city ? city : find(province->below, province->text, same_division);
}

Place gazetteer_match(const Gazetteer *gazetteer, Place place) {
    const PlaceName *province = find(gazetteer->provinces, place.province, same_division);
    if (!province) return place;
    place.province = province->text;
    PlaceName *city = find(province->below, place.city, same_division);
    if (!city) city = stand_in_city(province, &place);
    if (!city) return place;
    place.city = city->text;
    const PlaceName *district = find(city->below, place.district, same_district);
    if (district) place.district = district->text;
    return place;
}

void gazetteer_free(Gazetteer *gazetteer) {
    arena_free(&gazetteer->arena);
    gazetteer->provinces = NULL;
}
