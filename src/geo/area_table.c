#include "geo/area_table.h"

#include "geo/area_index.h"
#include "store/table_reader.h"
#include "store/table_writer.h"

enum {
    AREA_ID,
    AREA_PROV,
    AREA_CITY,
    AREA_REGION,
    AREA_STREET,
    AREA_LATITUDE,
    AREA_LONGITUDE,
    AREA_GEOHASH5,
    AREA_GEOHASH6,
    AREA_COLUMN_COUNT
};

// clang-format off
static const Column area_columns[AREA_COLUMN_COUNT] = {
    [AREA_ID] = {"id", TYPE_INTEGER, "the row's number, or its ID in t_md_areas"},
    [AREA_PROV] = {"prov", TYPE_TEXT, "the province"},
    [AREA_CITY] = {"city", TYPE_TEXT, "the city"},
    [AREA_REGION] = {"region", TYPE_TEXT, "the district"},
    [AREA_STREET] = {"street", TYPE_TEXT, "the street or township"},
    [AREA_LATITUDE] = {"latitude", TYPE_DOUBLE, "in WGS-84"},
    [AREA_LONGITUDE] = {"longitude", TYPE_DOUBLE, "in WGS-84"},
    [AREA_GEOHASH5] = {"geohash5", TYPE_TEXT, "the point's cell, about 5 km across"},
    [AREA_GEOHASH6] = {"geohash6", TYPE_TEXT, "the point's cell, about 1 km across"},
};
// clang-format on

const Schema area_table = {"dim.area_geo", "The points that give a position its region",
                           COLUMNS(area_columns), .key = NO_KEY};

static bool add_row(TableWriter *writer, const Area *area, Error *err) {
    GeohashText geohash = geohash_text(area->at, 6);
    const Value row[AREA_COLUMN_COUNT] = {
        [AREA_ID] = integer_value(area->id),
        [AREA_PROV] = text_value(area->place.province),
        [AREA_CITY] = text_value(area->place.city),
        [AREA_REGION] = text_value(area->place.district),
        [AREA_STREET] = text_value(area->street),
        [AREA_LATITUDE] = double_value(area->at.latitude),
        [AREA_LONGITUDE] = double_value(area->at.longitude),
        [AREA_GEOHASH5] = text_value((Str){geohash.text, 5}),
        [AREA_GEOHASH6] = text_value((Str){geohash.text, 6}),
    };
    return table_writer_add(writer, row, err);
}

/* Loading again is the way to repair a damaged copy, so the stored one has to be read. */
static bool is_stored(const Warehouse *warehouse, Hash128 content) {
    Entry entry = warehouse_find(warehouse, area_table.name, DAY_NONE);
    if (!entry_exists(&entry) || !hash_equal(entry.content, content)) return false;
    TableCursor cursor;
    Error damage;
    bool sound = table_cursor_open(&cursor, warehouse, &area_table, &entry, NULL, &damage);
    while (sound && cursor.row) sound = table_cursor_next(&cursor, &damage);
    table_cursor_close(&cursor);
    return sound;
}

bool area_table_put(const Area *areas, size_t count, Commit *commit, bool *changed, Error *err) {
    TableWriter writer;
    bool ok = table_writer_open(&writer, commit, &area_table, DAY_NONE, NULL, err);
    for (size_t i = 0; ok && i < count; i++) ok = add_row(&writer, &areas[i], err);
    if (ok && !is_stored(commit->warehouse, writer.content)) {
        ok = table_writer_flush(&writer, err) && table_writer_put(&writer, NULL, err);
        *changed = true;
    }
    table_writer_close(&writer);
    return ok;
}

static bool add_group(Reference *points, TableReader *reader, Error *err) {
    const ColumnData *province, *city, *district, *latitude, *longitude;
    if (!table_reader_column(reader, AREA_PROV, &province, err)) return false;
    if (!table_reader_column(reader, AREA_CITY, &city, err)) return false;
    if (!table_reader_column(reader, AREA_REGION, &district, err)) return false;
    if (!table_reader_column(reader, AREA_LATITUDE, &latitude, err)) return false;
    if (!table_reader_column(reader, AREA_LONGITUDE, &longitude, err)) return false;
    if (!buf_reserve(&points->data, reader->rows * sizeof(AreaPoint))) return FAIL_MEMORY(err);
    uint32_t place = NOWHERE;
    for (size_t row = 0; row < reader->rows; row++) {
        if (!row || district->entries[row] != district->entries[row - 1] ||
            city->entries[row] != city->entries[row - 1] ||
            province->entries[row] != province->entries[row - 1])
            place =
                places_add(&points->places,
                           (Place){column_value(province, row)->text, column_value(city, row)->text,
                                   .district = column_value(district, row)->text});
        LatLon at = {column_value(latitude, row)->real, column_value(longitude, row)->real};
        AreaPoint point = area_point(at, place);
        buf_append(&points->data, &point, sizeof point);
    }
    return memory_check(err);
}

bool area_table_read(Reference *points, const Warehouse *warehouse, const Entry *entry,
                     Error *err) {
    TableReader reader;
    bool ok = table_reader_open(&reader, warehouse, entry, err) && table_reader_next(&reader, err);
    while (ok && reader.rows)
        ok = add_group(points, &reader, err) && table_reader_next(&reader, err);
    table_reader_close(&reader);
    return ok;
}
