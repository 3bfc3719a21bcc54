#include "geo/locator.h"

#include "catalog/catalog.h"
#include "comm/comm.h"
#include "geo/area_index.h"
#include "geo/area_table.h"
#include "geo/datum.h"

#include <stdlib.h>

struct Locator {
    Datum datum;
    Reference areas;
    AreaIndex index;
    Region *regions, nowhere;
};

static void set_region(Region *region, Place place, Str source) {
    *region = (Region){place.province, place.city, place.district, source, {0, 0}};
    const Str parts[] = {place.province, place.city, place.district, source};
    for (size_t i = 0; i < COUNT_OF(parts); i++) region->hash = hash_then(region->hash, parts[i]);
}

cJSON *locator_references(const Warehouse *warehouse) {
    cJSON *references = cJSON_CreateArray();
    Entry entry = warehouse_find(warehouse, area_table.name, DAY_NONE);
    if (entry_exists(&entry)) document_put(references, NULL, entry_to_document(&entry));
    return references;
}

bool locator_open(Locator **out, Warehouse *warehouse, const Settings *settings,
                  const cJSON *references, Error *err) {
    Locator *locator = *out = memory_new(1, sizeof *locator);
    Entry entry;
    if (!entry_from_document(cJSON_GetArrayItem(references, 0), &entry)) entry = (Entry){0};
    if (!comm_agree(memory_check(err), err) ||
        !COMM_ON_ROOT(area_table_read(&locator->areas, warehouse, &entry, err), err) ||
        !reference_broadcast(&locator->areas, err))
        return false;
    const Reference *areas = &locator->areas;
    locator->datum = datum_named(settings_text(settings, "geo.event_datum"));
    area_index_open(&locator->index, BUF_ITEMS(&areas->data, AreaPoint),
                    (uint32_t)BUF_COUNT(&areas->data, AreaPoint),
                    settings_number(settings, "geo.max_km"));
    set_region(&locator->nowhere, (Place){0}, STR_NULL);
    locator->regions = memory_new(places_count(&areas->places), sizeof(Region));
    for (uint32_t i = 0; locator->regions && i < places_count(&areas->places); i++)
        set_region(&locator->regions[i], places_get(&areas->places, i), STR("area"));
    return comm_agree(true, err);
}

const Region *locator_place(Locator *locator, double latitude, double longitude, Str ip) {
    (void)ip;
    Position at = {latitude, longitude};
    if (!position_is_known(at)) return &locator->nowhere;
    uint32_t place = area_index_find(&locator->index, to_wgs84(at, locator->datum));
    return place == NOWHERE ? &locator->nowhere : &locator->regions[place];
}

bool locator_wants_positions(const Locator *locator) { return (void)locator, false; }

void locator_note_position(Locator *locator, double latitude, double longitude) {
    (void)locator, (void)latitude, (void)longitude;
}

bool locator_ask_service(Locator *locator, Error *err) { return locator_check(locator, err); }

bool locator_check(Locator *locator, Error *err) { return (void)locator, comm_agree(true, err); }

void locator_close(Locator *locator) {
    if (!locator) return;
    area_index_close(&locator->index);
    reference_free(&locator->areas);
    free(locator->regions);
    free(locator);
}
