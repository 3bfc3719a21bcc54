#include "geo/geojson.h"

#include "base/console.h"
#include "base/padded.h"
#include "geo/json_positions.h"
#include "input/columns.h"
#include "input/text_file.h"

#include <inttypes.h>

#define GEOJSON_HINT                                                                               \
    "Give GeoJSON with a Polygon or MultiPolygon for each district. `ogr2ogr -f GeoJSON` "         \
    "converts other formats."

/* The text of one JSON value, as it is collected. */
typedef struct {
    Buf text;
    uint64_t first_line;
    size_t depth; /* of the brackets around it */
} ValueText;

typedef struct {
    BoundaryFile *file;
    Datum datum;
    TextFile text;
    BoundaryBuilder builder;
    JsonPositions value; /* the one that is being read */
    Buf ring;            /* LatLon */

    uint64_t line;
    size_t depth;
    size_t inner_objects; /* that are open, within a value at the top. Their lists add no depth */
    bool in_string, escaped, in_features;
    ValueText outer;   /* a value at the top, with 0 in place of each of its features */
    ValueText feature; /* empty between features */
} GeoJsonReader;

static bool has_type(const cJSON *object, const char *type) {
    return strcmp(document_text(object, "type"), type) == 0;
}

static bool fail_without_property(const cJSON *properties, const char *names, Error *err) {
    Buf present = {0};
    const cJSON *property;
    cJSON_ArrayForEach (property, properties)
        buf_printf(&present, "%s%s", present.len ? ", " : "", property->string);
    error_set(err, ERROR_FAILED,
              "Give every feature the properties province, city and district; null or \"\" stands "
              "for a level that it lacks.",
              "it has no property \"%.*s\" (it has %.300s)", (int)strcspn(names, ","), names,
              present.len ? buf_text(&present) : "none");
    buf_free(&present);
    return false;
}

/* Of two spellings of the property, such as district and region, the first in `names` counts. */
static bool read_name(const cJSON *properties, const char *names, Str *name, Error *err) {
    for (Str rest = str_of(names), wanted; str_split(&rest, ',', &wanted);) {
        const cJSON *property;
        cJSON_ArrayForEach (property, properties) {
            if (!str_same_name(str_trim(str_of(property->string)), wanted)) continue;
            *name = str_trim(str_of(cJSON_GetStringValue(property)));
            if (name->ptr || cJSON_IsNull(property)) return check_utf8(*name, err);
            return FAIL(err, "Give the name as a JSON string.", "its property \"%s\" is not text",
                        property->string);
        }
    }
    return fail_without_property(properties, names, err);
}

static bool read_place(const cJSON *feature, Place *place, Error *err) {
    const cJSON *properties = document_get(feature, "properties");
    if (!cJSON_IsObject(properties)) properties = NULL;
    if (!read_name(properties, PROVINCE_NAMES, &place->province, err)) return false;
    if (!read_name(properties, CITY_NAMES, &place->city, err)) return false;
    if (!read_name(properties, DISTRICT_NAMES, &place->district, err)) return false;
    return place->province.len || place->city.len || place->district.len ||
           FAIL(err, "Name it, or remove it.", "its province, city and district are all empty");
}

static bool fail_coordinates(Error *err) {
    return FAIL(err, "A Polygon is a list of rings, each a list of [longitude, latitude] numbers.",
                "its coordinates do not have the form that its type asks for");
}

static bool check_position(LatLon *at, Error *err) {
    /* Maps that reach the date line often pass it by a rounding error. */
    if (fabs(at->longitude) > 180 && fabs(at->longitude) < 180.000001)
        at->longitude = copysign(180, at->longitude);
    return position_in_range(*at) ||
           FAIL(err,
                position_in_range((LatLon){at->longitude, at->latitude})
                    ? "GeoJSON puts the longitude first. Check whether the two are swapped."
                    : "Convert the file to degrees, as with `ogr2ogr -t_srs EPSG:4326`.",
                "[%.10g, %.10g] is not a longitude and a latitude", at->longitude, at->latitude);
}

static bool read_ring(GeoJsonReader *reader, const cJSON *ring, Error *err) {
    if (!cJSON_IsArray(ring)) return fail_coordinates(err);
    reader->ring.len = 0;
    const cJSON *run;
    cJSON_ArrayForEach (run, ring) {
        size_t count;
        const LatLon *positions = json_positions_of(&reader->value, run, &count);
        if (!positions) return fail_coordinates(err);
        for (size_t i = 0; i < count; i++) {
            LatLon at = positions[i];
            if (!check_position(&at, err)) return false;
            buf_append(&reader->ring, &at, sizeof at);
        }
    }
    return true;
}

/* Read as a straight line, an edge across the date line would turn its polygon inside out. */
static bool check_edges(const LatLon *ring, size_t count, Error *err) {
    for (size_t i = 0; i < count; i++) {
        const LatLon from = ring[i], to = ring[i + 1 < count ? i + 1 : 0];
        const double width = fabs(to.longitude - from.longitude);
        const bool is_at_pole = fabs(from.latitude) == 90 && to.latitude == from.latitude;
        if (width > 180 && width < 359.999 && !is_at_pole)
            return FAIL(
                err,
                "Cut the polygon in two there, as with `ogr2ogr -wrapdateline`. If the edge "
                "does go the long way round, add a corner in its middle.",
                "its edge from longitude %.10g to %.10g seems to cross the date line",
                from.longitude, to.longitude);
    }
    return true;
}

static bool read_polygon(GeoJsonReader *reader, const cJSON *rings, uint32_t place, Error *err) {
    if (!cJSON_IsArray(rings)) return fail_coordinates(err);
    if (!rings->child) return true;
    boundaries_add_polygon(&reader->builder, place);
    reader->file->polygons++;
    const cJSON *ring;
    cJSON_ArrayForEach (ring, rings) {
        if (!read_ring(reader, ring, err)) return false;
        LatLon *corners = BUF_ITEMS(&reader->ring, LatLon);
        const size_t count = BUF_COUNT(&reader->ring, LatLon);
        if (!check_edges(corners, count, err)) return false;
        boundaries_add_ring(&reader->builder, corners, count, reader->datum);
    }
    return memory_check(err);
}

static bool read_geometry(GeoJsonReader *reader, const cJSON *feature, const cJSON *geometry,
                          Error *err) {
    const cJSON *part, *coordinates = document_get(geometry, "coordinates");
    cJSON_ArrayForEach (part, document_get(geometry, "geometries"))
        if (!read_geometry(reader, feature, part, err)) return false;
    bool is_single = has_type(geometry, "Polygon");
    if (!is_single && !has_type(geometry, "MultiPolygon")) return true;

    Place names = {0};
    if (!read_place(feature, &names, err)) return false;
    uint32_t place = places_add(&reader->file->boundaries.places, names);
    if (is_single || !cJSON_IsArray(coordinates))
        return read_polygon(reader, coordinates, place, err);
    cJSON_ArrayForEach (part, coordinates)
        if (!read_polygon(reader, part, place, err)) return false;
    return true;
}

static bool read_feature(GeoJsonReader *reader, const cJSON *feature, Error *err) {
    BoundaryFile *file = reader->file;
    uint64_t polygons_before = file->polygons;
    bool ok = read_geometry(reader, feature, document_get(feature, "geometry"), err);
    ++*(file->polygons > polygons_before ? &file->features : &file->without_polygon);
    if (!ok) error_context(err, "feature %" PRIu64, file->features + file->without_polygon);
    return ok;
}

static bool read_value(GeoJsonReader *reader, ValueText *current, Error *err) {
    json_positions_read(&reader->value, buf_str(&current->text));
    const char *text = buf_text(&reader->value.outline), *end = text;
    cJSON *value = cJSON_ParseWithOpts(text, &end, true);
    uint64_t line = current->first_line;
    bool ok = memory_check(err);
    if (ok && !value) {
        for (; text < end; text++) line += *text == '\n';
        ok = FAIL(err, "Fix the file, or export it again.", "it is not valid JSON");
    } else if (ok && (current == &reader->feature || has_type(value, "Feature"))) {
        ok = read_feature(reader, value, err);
    } else if (ok && !cJSON_IsArray(value) && !cJSON_IsArray(document_get(value, "features"))) {
        ok = FAIL(err, GEOJSON_HINT, "it is neither a FeatureCollection nor a Feature");
    }
    cJSON_Delete(value);
    current->text.len = 0;
    return ok || text_file_blame(&reader->text, line, err);
}

/* Whether the array that opens next holds features: it is the whole file, or has that name. */
static bool features_are_next(const GeoJsonReader *reader) {
    Str before = str_trim(buf_str(&reader->outer.text));
    if (!before.len) return true;
    before.len--; /* the colon */
    return reader->depth == 1 && str_ends_with(str_trim(before), STR("\"features\""));
}

static void follow_string(GeoJsonReader *reader, char c) {
    reader->in_string = reader->escaped || c != '"';
    reader->escaped = !reader->escaped && c == '\\';
}

static bool take_between_values(GeoJsonReader *reader, char c, Error *err) {
    if (is_space(c) || c == '\x1E') return true; /* The last starts a record of a text sequence. */
    error_set(err, ERROR_FAILED, GEOJSON_HINT, "it is not GeoJSON in UTF-8");
    return text_file_blame(&reader->text, reader->line, err);
}

static ValueText *current_value(GeoJsonReader *reader) {
    return reader->feature.text.len ? &reader->feature : &reader->outer;
}

/* Takes the text up to the next character that `take` would act on, and gives its length. */
static size_t take_plain(GeoJsonReader *reader, Str text) {
    if (!reader->inner_objects || reader->in_string) return 0;
    const char *next = find_padded(text.ptr, text.ptr + text.len, '{', '}', '"', '\n');
    text.len = min_size(text.len, (size_t)(next - text.ptr));
    buf_append_str(&current_value(reader)->text, text);
    return text.len;
}

/* Follows brackets and strings just far enough to find the features; cJSON checks the rest. */
static bool take(GeoJsonReader *reader, char c, Error *err) {
    const bool follows_lists = !reader->inner_objects;
    bool opens = !reader->in_string && (c == '{' || (c == '[' && follows_lists));
    bool closes = !reader->in_string && (c == '}' || (c == ']' && follows_lists));
    reader->line += c == '\n';
    if (!reader->depth && !opens) return take_between_values(reader, c, err);
    if (reader->in_string)
        follow_string(reader, c);
    else
        reader->in_string = c == '"';

    ValueText *current = current_value(reader);
    if (current == &reader->outer && (opens || closes)) {
        if (reader->in_features && c == '{') {
            buf_append_str(&current->text, STR(" 0 "));
            current = &reader->feature;
        } else {
            reader->in_features = c == '[' && features_are_next(reader);
        }
    }
    if (!current->text.len) {
        current->first_line = reader->line;
        current->depth = reader->depth;
    }
    /* The outer text keeps every line end, so that its faults get the right line. */
    if (c == '\n' && current == &reader->feature) buf_append_char(&reader->outer.text, c);
    buf_append_char(&current->text, c);
    if (opens && c == '{' && reader->depth) reader->inner_objects++;
    if (closes && reader->inner_objects) reader->inner_objects--;
    reader->depth = reader->depth + opens - closes;
    return !closes || reader->depth != current->depth || read_value(reader, current, err);
}

static bool read_text(GeoJsonReader *reader, Error *err) {
    Progress progress = progress_start(0, true, "Reading boundaries");
    uint64_t done = 0;
    for (Str ahead; (ahead = text_file_ahead(&reader->text)).len;) {
        for (size_t i = 0; i < ahead.len; i++) {
            i += take_plain(reader, (Str){ahead.ptr + i, ahead.len - i});
            if (i < ahead.len && !take(reader, ahead.ptr[i], err)) return false;
        }
        reader->text.at += ahead.len;
        progress_show(&progress, done += ahead.len);
        if (!text_file_want(&reader->text, 1, err)) return false;
    }
    if (!reader->depth) return true;
    error_set(err, ERROR_FAILED, "If the file was cut short, copy or export it again.",
              "the file ends before its brackets are closed");
    return text_file_blame(&reader->text, reader->line, err);
}

bool geojson_read(BoundaryFile *file, const char *path, Datum datum, Error *err) {
    GeoJsonReader reader = {.file = file, .datum = datum, .line = 1};
    bool ok = text_file_open(&reader.text, path, err);
    ok = ok && read_text(&reader, err);
    ok = ok && boundaries_build(&reader.builder, &file->boundaries, err);
    ok =
        ok && (file->boundaries.data.len || FAIL(err, GEOJSON_HINT, "\"%s\" has no polygon", path));
    text_file_close(&reader.text);
    boundary_builder_free(&reader.builder);
    json_positions_free(&reader.value);
    buf_free(&reader.ring);
    buf_free(&reader.outer.text);
    buf_free(&reader.feature.text);
    return ok;
}
