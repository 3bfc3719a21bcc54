#include "geo/locator.h"

#include "base/packed.h"
#include "comm/comm.h"
#include "geo/amap.h"
#include "geo/area_index.h"
#include "geo/area_table.h"
#include "geo/boundaries.h"
#include "geo/gazetteer.h"
#include "geo/ip_table.h"

#include <stdlib.h>

typedef struct {
    Str name; /* its geo_source */
    Reference reference;
    Buf regions; /* const Region *: for each of its places, once that has been needed */
} RegionSource;

/* An IP database can be large and is often not needed, so each rank reads it on first use. */
typedef struct {
    RegionSource source;
    Entry entry;
    bool is_read;
    Buf index;
} IpSource;

struct Locator {
    Warehouse *warehouse;
    const Settings *settings;
    Datum datum;
    RegionSource boundaries, areas, amap;
    IpSource ip[IP_FAMILY_COUNT];
    bool uses_amap, has_positions, has_ip;
    AreaIndex index;
    AmapQuestions questions;

    Gazetteer gazetteer, ipv4_spellings;
    Dict region_keys;
    Buf regions, key; /* const Region *: one for each of `region_keys` */
    Arena arena;
    Region nowhere;

    LatLon last_position; /* as sent. Events come in runs from one position */
    const Region *last_region;
    bool failed;
    Error failure;
};

/* The AMap cache is not among them: it only grows, and a day always uses the latest. */
cJSON *locator_references(const Warehouse *warehouse) {
    const char *const tables[] = {area_table.name, BOUNDARIES_TABLE, IPV4_TABLE, IPV6_TABLE};
    cJSON *references = cJSON_CreateArray();
    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        Entry entry = warehouse_find(warehouse, tables[i], DAY_NONE);
        if (entry_exists(&entry)) document_put(references, NULL, entry_to_document(&entry));
    }
    return references;
}

/* Collective. Rank 0's reference to `table`, or an entry that does not exist. */
static Entry shared_entry(const cJSON *references, const char *table) {
    Entry found = {0}, entry;
    const cJSON *item;
    cJSON_ArrayForEach (item, references)
        if (entry_from_document(item, &entry) && strcmp(entry.table, table) == 0) found = entry;
    comm_broadcast(&found, sizeof found);
    return found;
}

/* Regions. */

static Hash128 region_key(Place place, Str source, Buf *key) {
    const Str parts[] = {place.province, place.city, place.district, source};
    key->len = 0;
    for (size_t i = 0; i < COUNT_OF(parts); i++) pack(key, parts[i]);
    return hash128(buf_str(key));
}

static const Region *region_named(Locator *locator, Place place, Str source) {
    Hash128 hash = region_key(place, source, &locator->key);
    uint32_t number = dict_add(&locator->region_keys, buf_str(&locator->key));
    if (number < BUF_COUNT(&locator->regions, const Region *))
        return BUF_ITEMS(&locator->regions, const Region *)[number];
    Arena *arena = &locator->arena;
    Region *region = ARENA_NEW(arena, Region, 1);
    if (!region) return &locator->nowhere;
    *region = (Region){arena_copy(arena, place.province), arena_copy(arena, place.city),
                       arena_copy(arena, place.district), arena_copy(arena, source), hash};
    BUF_PUSH(&locator->regions, const Region *, region);
    return region;
}

static void forget_regions(RegionSource *source) {
    source->regions.len = 0;
    buf_zeroed(&source->regions, places_count(&source->reference.places), sizeof(const Region *));
}

static const Region *make_region(Locator *locator, const RegionSource *source, uint32_t number) {
    Place place = places_get(&source->reference.places, number);
    /* An IP database may know only the country. */
    if (place.country.ptr && !place.province.ptr && !place.city.ptr) return &locator->nowhere;
    if (source == &locator->ip[IP_V6].source)
        place = gazetteer_match(&locator->ipv4_spellings, place);
    if (source != &locator->areas) place = gazetteer_match(&locator->gazetteer, place);
    return region_named(locator, place, source->name);
}

/* NULL for NOWHERE. */
static inline const Region *region_of(Locator *locator, RegionSource *source, uint32_t place) {
    if (place >= BUF_COUNT(&source->regions, const Region *)) return NULL;
    const Region **region = &BUF_ITEMS(&source->regions, const Region *)[place];
    if (UNLIKELY(!*region)) *region = make_region(locator, source, place);
    return *region;
}

/* Spells all of a source's places as earlier sources do, and then has later ones follow it. */
static void settle_spellings(Locator *locator, RegionSource *source) {
    size_t count = BUF_COUNT(&source->regions, const Region *);
    for (uint32_t i = 0; i < count; i++) region_of(locator, source, i);
    for (uint32_t i = 0; i < count; i++) {
        const Region *region = region_of(locator, source, i);
        gazetteer_add(&locator->gazetteer,
                      (Place){region->province, region->city, .district = region->district});
    }
}

/* Opening. */

static bool read_sources(Locator *locator, const cJSON *references, Error *err) {
    const Warehouse *warehouse = locator->warehouse;
    Reference *areas = &locator->areas.reference, *boundaries = &locator->boundaries.reference;
    Entry area_entry = shared_entry(references, area_table.name);
    Entry boundary_entry = shared_entry(references, BOUNDARIES_TABLE);
    locator->ip[IP_V4].entry = shared_entry(references, IPV4_TABLE);
    locator->ip[IP_V6].entry = shared_entry(references, IPV6_TABLE);
    if (!COMM_ON_ROOT(area_table_read(areas, warehouse, &area_entry, err) &&
                          reference_read(boundaries, warehouse, &boundary_entry, err),
                      err))
        return false;
    if (!reference_broadcast(areas, err)) return false;
    if (!reference_broadcast(boundaries, err)) return false;
    return !locator->uses_amap || amap_read_cache(&locator->amap.reference, warehouse, err);
}

static void prepare_sources(Locator *locator) {
    const Buf *points = &locator->areas.reference.data;
    area_index_open(&locator->index, BUF_ITEMS(points, AreaPoint),
                    (uint32_t)BUF_COUNT(points, AreaPoint),
                    settings_number(locator->settings, "geo.max_km"));
    bool has_boundaries = locator->boundaries.reference.data.len;
    locator->has_positions = points->len || has_boundaries || locator->uses_amap;
    locator->has_ip =
        entry_exists(&locator->ip[IP_V4].entry) || entry_exists(&locator->ip[IP_V6].entry);
    RegionSource *by_precedence[] = {&locator->areas, &locator->boundaries, &locator->amap};
    for (size_t i = 0; i < COUNT_OF(by_precedence); i++) {
        forget_regions(by_precedence[i]);
        if (has_boundaries || locator->uses_amap || locator->has_ip)
            settle_spellings(locator, by_precedence[i]);
    }
}

bool locator_open(Locator **out, Warehouse *warehouse, const Settings *settings,
                  const cJSON *references, Error *err) {
    Locator *locator = *out = memory_new(1, sizeof *locator);
    if (!comm_agree(locator || FAIL_MEMORY(err), err) || !locator) return false;
    *locator = (Locator){.warehouse = warehouse,
                         .settings = settings,
                         .datum = datum_named(settings_text(settings, "geo.event_datum")),
                         .boundaries.name = STR("boundary"),
                         .areas.name = STR("area"),
                         .amap.name = STR("amap"),
                         .ip = {{.source.name = STR("ip")}, {.source.name = STR("ip")}},
                         .uses_amap = settings_flag(settings, "geo.amap"),
                         .questions = amap_questions(settings)};
    locator->nowhere.hash = region_key((Place){0}, STR_NULL, &locator->key);
    if (!read_sources(locator, references, err)) return false;
    prepare_sources(locator);
    return comm_agree(true, err);
}

/* Placing. Each of these gives NULL if its sources have no answer. */

static const Region *place_on_map(Locator *locator, LatLon at) {
    RegionSource *boundaries = &locator->boundaries;
    const Region *region =
        region_of(locator, boundaries, boundaries_find(&boundaries->reference, at));
    return region ? region
                  : region_of(locator, &locator->areas, area_index_find(&locator->index, at));
}

static const Region *place_position(Locator *locator, LatLon sent) {
    if (!locator->has_positions || !position_is_known(sent)) return NULL;
    if (sent.latitude == locator->last_position.latitude &&
        sent.longitude == locator->last_position.longitude)
        return locator->last_region;
    LatLon at = to_wgs84(sent, locator->datum);
    const Region *region = place_on_map(locator, at);
    if (!region && locator->uses_amap)
        region = region_of(locator, &locator->amap, amap_find(&locator->amap.reference, at));
    locator->last_position = sent;
    locator->last_region = region;
    return region;
}

static void read_ip_source(Locator *locator, IpFamily family) {
    IpSource *ip = &locator->ip[family];
    ip->is_read = true;
    locator->failed = locator->failed || !reference_read(&ip->source.reference, locator->warehouse,
                                                         &ip->entry, &locator->failure);
    ip_table_index(&ip->source.reference, family, &ip->index);
    forget_regions(&ip->source);
}

/* Only Chinese names have several spellings, and a table of the world has very many others. */
static void note_ipv4_spellings(Locator *locator) {
    enum { FIRST_HAN_BYTE = 0xE4 };
    if (!locator->ip[IP_V4].is_read) read_ip_source(locator, IP_V4);
    const Places *places = &locator->ip[IP_V4].source.reference.places;
    for (uint32_t i = 0; i < places_count(places); i++) {
        const Place place = places_get(places, i);
        if (place.province.len && (unsigned char)*place.province.ptr >= FIRST_HAN_BYTE)
            gazetteer_add(&locator->ipv4_spellings, place);
    }
}

/* A place of `*source`, or NOWHERE. */
static uint32_t find_address(Locator *locator, Str text, RegionSource **source) {
    IpFamily family;
    IpAddress address;
    if (!locator->has_ip || !ip_parse(text, &family, &address)) return NOWHERE;
    IpSource *ip = &locator->ip[family];
    if (UNLIKELY(!ip->is_read)) {
        read_ip_source(locator, family);
        if (family == IP_V6 && entry_exists(&ip->entry)) note_ipv4_spellings(locator);
    }
    *source = &ip->source;
    return ip_table_find(&ip->source.reference, &ip->index, family, address);
}

static const Region *place_address(Locator *locator, Str text) {
    RegionSource *source = NULL;
    const uint32_t place = find_address(locator, text, &source);
    return source ? region_of(locator, source, place) : NULL;
}

Str locator_country(Locator *locator, Str ip) {
    RegionSource *source = NULL;
    const uint32_t place = find_address(locator, ip, &source);
    return source && place < places_count(&source->reference.places)
               ? places_get(&source->reference.places, place).country
               : STR_NULL;
}

const Region *locator_place(Locator *locator, double latitude, double longitude, Str ip) {
    const Region *region = place_position(locator, (LatLon){latitude, longitude});
    if (!region) region = place_address(locator, ip);
    return region ? region : &locator->nowhere;
}

bool locator_wants_positions(const Locator *locator) { return locator->uses_amap; }

void locator_note_position(Locator *locator, double latitude, double longitude) {
    LatLon sent = {latitude, longitude};
    if (!locator->uses_amap || !position_is_known(sent) || place_position(locator, sent)) return;
    amap_note(&locator->questions, &locator->amap.reference, to_wgs84(sent, locator->datum));
}

bool locator_ask_service(Locator *locator, Error *err) {
    if (!locator->uses_amap) return true;
    bool ok = amap_ask(&locator->questions, &locator->amap.reference, locator->warehouse,
                       locator->settings, err);
    locator->last_position = (LatLon){0, 0};
    forget_regions(&locator->amap);
    settle_spellings(locator, &locator->amap);
    return ok && comm_agree(true, err);
}

bool locator_check(Locator *locator, Error *err) {
    if (locator->failed) *err = locator->failure;
    return comm_agree(!locator->failed, err);
}

static void source_free(RegionSource *source) {
    reference_free(&source->reference);
    buf_free(&source->regions);
}

void locator_close(Locator *locator) {
    if (!locator) return;
    source_free(&locator->boundaries);
    source_free(&locator->areas);
    source_free(&locator->amap);
    for (IpFamily family = 0; family < IP_FAMILY_COUNT; family++) {
        source_free(&locator->ip[family].source);
        buf_free(&locator->ip[family].index);
    }
    area_index_close(&locator->index);
    amap_questions_free(&locator->questions);
    gazetteer_free(&locator->gazetteer);
    gazetteer_free(&locator->ipv4_spellings);
    dict_free(&locator->region_keys);
    buf_free(&locator->regions);
    buf_free(&locator->key);
    arena_free(&locator->arena);
    free(locator);
}
