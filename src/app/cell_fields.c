#include "app/cell_fields.h"

#include "base/io.h"
#include "base/number.h"
#include "base/utf8.h"
#include "input/columns.h"
#include "input/csv_row.h"
#include "input/json_records.h"
#include "json/cell.h"

#include <fnmatch.h>
#include <stdlib.h>

#define NO_CELL SIZE_MAX
enum { LONGEST_COORDINATE = 40 };

/* A column that paths reach into. Its JSON is scanned at most once a row, and only if need be. */
typedef struct JsonColumn {
    Str name;
    JsonCell json;
    size_t path_count;
    uint64_t row;     /* that `found` is of */
    const Str *found; /* for each path; NULL if the cell is no JSON */
    struct JsonColumn *next;
} JsonColumn;

/* A place that a field can come from. Those of one field are in order of preference. */
typedef struct {
    size_t field, cell;
    JsonColumn *within; /* or NULL for the whole cell */
    size_t slot;
    Str path;
} CellSource;

typedef struct {
    size_t cell;
    Str key; /* with MAP_KEY_END */
} PropertyCell;

struct CellFields {
    const AppFields *fields;
    CellOptions options;
    Arena arena;
    Buf wanted; /* CellSource, with no cell yet */
    JsonColumn *json_columns;
    bool seen[MOST_FIELDS];

    Arena layout;
    Buf sources;    /* CellSource */
    Buf id_cells;   /* size_t */
    Buf properties; /* PropertyCell */
    size_t first_unnamed, key_bytes;

    uint64_t row;
    JsonCell objects; /* for a column that holds the properties */
    Buf keys, values;
    char coordinates[2][LONGEST_COORDINATE + PADDING];
    Str slots[MOST_FIELDS + PADDING / sizeof(Str)];
};

static JsonColumn *json_column_named(CellFields *map, Str name) {
    JsonColumn **link = &map->json_columns;
    while (*link && !str_same_name((*link)->name, name)) link = &(*link)->next;
    if (*link) return *link;
    *link = ARENA_NEW(&map->arena, JsonColumn, 1);
    if (*link) (*link)->name = name;
    return *link;
}

static bool open_json_column(CellFields *map, JsonColumn *column, Error *err) {
    if (!json_cell_open(&column->json, column->path_count, err)) return false;
    for (size_t i = 0; i < BUF_COUNT(&map->wanted, CellSource); i++) {
        const CellSource *source = &BUF_ITEMS(&map->wanted, CellSource)[i];
        const size_t head = path_head(source->path).len;
        if (source->within != column) continue;
        if (!scanner_want(column->json.scanner, source->slot, FIELD_TEXT,
                          (Str){source->path.ptr + head + 1, source->path.len - head - 1}, err))
            return false;
    }
    return true;
}

bool cell_fields_create(CellFields **out, const AppFields *fields, CellOptions options,
                        Error *err) {
    CellFields *map = *out = memory_new(1, sizeof *map);
    if (!map) return FAIL_MEMORY(err);
    map->fields = fields;
    map->options = options;
    for (size_t i = 0; i < fields->source_count; i++)
        for (Str rest = str_of(fields->sources[i].paths), path; str_split(&rest, ',', &path);) {
            path = str_trim(path);
            const Str head = path_head(path);
            JsonColumn *within = head.len < path.len ? json_column_named(map, head) : NULL;
            BUF_PUSH(&map->wanted, CellSource, fields->sources[i].field, NO_CELL, within,
                     within ? within->path_count++ : 0, path);
        }
    for (JsonColumn *column = map->json_columns; column; column = column->next)
        if (!open_json_column(map, column, err)) return false;
    return json_cell_open_for_maps(&map->objects, err);
}

void cell_fields_free(CellFields *map) {
    if (!map) return;
    for (JsonColumn *column = map->json_columns; column; column = column->next)
        json_cell_close(&column->json);
    json_cell_close(&map->objects);
    arena_free(&map->arena);
    arena_free(&map->layout);
    Buf *buffers[] = {&map->wanted,     &map->sources, &map->id_cells,
                      &map->properties, &map->keys,    &map->values};
    for (size_t i = 0; i < COUNT_OF(buffers); i++) buf_free(buffers[i]);
    free(map);
}

/* The cell that `#N` or a name stands for. */
static size_t find_cell(const Str *names, size_t count, Str path, bool *by_name) {
    int64_t number;
    if (str_starts_with(path, STR("#")) &&
        parse_integer((Str){path.ptr + 1, path.len - 1}, &number))
        return number >= 1 && (size_t)number <= count ? (size_t)number - 1 : NO_CELL;
    for (size_t i = count; i--;) {
        const Str name = str_trim(names[i]);
        if (!str_same_name(name, path) && !name_is_one_of(name, path)) continue;
        *by_name = true;
        return i;
    }
    return NO_CELL;
}

bool cell_fields_match(CellFields *map, const Str *names, size_t count, bool *by_name) {
    bool has_device = false, has_account = false, has_time = false;
    const size_t time_field = map->fields->time_field;
    map->sources.len = 0;
    *by_name = false;
    for (size_t i = 0; i < BUF_COUNT(&map->wanted, CellSource); i++) {
        CellSource source = BUF_ITEMS(&map->wanted, CellSource)[i];
        /* A flattened export has the whole path as a column's name. */
        source.cell = find_cell(names, count, source.path, by_name);
        if (source.cell != NO_CELL) source.within = NULL;
        if (source.within) source.cell = find_cell(names, count, source.within->name, by_name);
        if (source.cell == NO_CELL) continue;
        has_device |= source.field == F_DEVICEID;
        has_account |= source.field == F_ACCOUNT;
        has_time |= source.field == time_field;
        if (!map->options.only_times || source.field - time_field <= CLUE_RECEIVEDAT)
            buf_append(&map->sources, &source, sizeof source);
    }
    /* An export's title may well have a cell that says "Account". */
    return (has_device || (has_account && has_time && !map->options.needs_device)) && count > 1;
}

static bool holds_ids(const CellFields *map, size_t field) {
    return field == F_DEVICEID || field == F_ACCOUNT || field == F_SESSIONID ||
           field == F_EVENTID || field == F_APPID ||
           field == map->fields->time_field + CLUE_MESSAGEID;
}

static bool names_ids(Str name) {
    return str_same_name(name, STR("id")) || str_ends_with(name, STR("_id")) ||
           str_ends_with(name, STR("Id"));
}

bool column_is_dropped(const AppFields *fields, Str name) {
    for (Str rest = str_of(fields->dropped), pattern; str_split(&rest, ',', &pattern);)
        if (fnmatch(path_format("%.*s", STR_ARG(str_trim(pattern))).text,
                    path_format("%.*s", STR_ARG(name)).text, FNM_CASEFOLD) == 0)
            return true;
    return false;
}

static void add_property(CellFields *map, size_t cell, Str name) {
    Buf *key = &map->keys;
    key->len = 0;
    if (name.len) utf8_append_valid(key, name);
    if (!name.len) buf_printf(key, "#%zu", cell + 1);
    if (column_is_dropped(map->fields, buf_str(key))) return;
    buf_append_char(key, MAP_KEY_END);
    const Str copy = arena_copy(&map->layout, buf_str(key));
    if (copy.ptr) BUF_PUSH(&map->properties, PropertyCell, cell, copy);
    map->key_bytes += key->len;
}

size_t cell_fields_take(CellFields *map, const Str *names, size_t width, size_t named) {
    const CellSource *sources = BUF_ITEMS(&map->sources, CellSource);
    const size_t source_count = BUF_COUNT(&map->sources, CellSource);
    arena_free(&map->layout);
    map->properties.len = map->id_cells.len = map->key_bytes = 0;
    for (size_t i = 0; i < source_count; i++) {
        map->seen[sources[i].field] = true;
        named = max_size(named, sources[i].cell + 1);
    }
    for (size_t cell = 0; cell < width && !map->options.only_times; cell++) {
        const Str name = names ? str_trim(names[cell]) : STR_NULL;
        bool taken = false, is_id = names_ids(name);
        for (size_t i = 0; i < source_count; i++) {
            if (sources[i].cell != cell) continue;
            taken |= !sources[i].within || sources[i].field == F_PROPERTY_KEYS;
            is_id |= holds_ids(map, sources[i].field);
        }
        if (is_id) BUF_PUSH(&map->id_cells, size_t, cell);
        if (!taken) add_property(map, cell, name);
    }
    map->first_unnamed = map->options.omits_nulls ? width : names ? named : width - 1;
    return named;
}

bool cell_fields_has_seen(const CellFields *map, size_t field) { return map->seen[field]; }

/* Of an array, the first object counts. */
static NEVER_INLINE Str value_within(const CellFields *map, const CellSource *source, Str cell) {
    JsonColumn *column = source->within;
    if (column->row != map->row) {
        column->row = map->row;
        if (str_starts_with(cell, STR("["))) json_records_next(&(JsonRecords){.rest = cell}, &cell);
        column->found = json_cell_scan(&column->json, cell);
    }
    return column->found ? column->found[source->slot] : STR_NULL;
}

/* A coordinate as a spreadsheet may show it: with a decimal comma, full-width digits, or a minus
 * that is a dash, comes last, or is a pair of brackets. */
static Str plain_coordinate(Str cell, char *copy) {
    enum { MINUS_SIGN = 0x2212, FULL_WIDTH = 0xFEE0 };
    bool is_plain = !cell.len || is_digit(cell.ptr[cell.len - 1]);
    for (size_t i = 0; i < cell.len; i++) is_plain &= cell.ptr[i] != ',' && !(cell.ptr[i] & 0x80);
    if (LIKELY(is_plain) || cell.len > LONGEST_COORDINATE) return cell;
    char *to = copy;
    cell = str_trim(cell);
    const bool in_brackets = str_starts_with(cell, STR("(")) && str_ends_with(cell, STR(")"));
    if (in_brackets || str_ends_with(cell, STR("-"))) {
        *to++ = '-';
        cell = (Str){cell.ptr + in_brackets, cell.len - 1 - in_brackets};
    }
    for (size_t len; cell.len; cell = (Str){cell.ptr + len, cell.len - len}) {
        uint32_t code;
        utf8_decode(cell, &code, &len);
        if (code - FULL_WIDTH - '!' <= '~' - '!') code -= FULL_WIDTH;
        to = utf8_encode(to, code == ',' ? '.' : code == MINUS_SIGN ? '-' : code);
    }
    return str_between(copy, to);
}

/* Rows may end in separators, so the unnamed cells at the end count only as far as they are filled.
 */
static ALWAYS_INLINE bool add_property_cells(CellFields *map, const Str *cells) {
    const PropertyCell *const first = BUF_ITEMS(&map->properties, PropertyCell);
    size_t count = BUF_COUNT(&map->properties, PropertyCell), room = 0;
    while (count && first[count - 1].cell >= map->first_unnamed &&
           !cells[first[count - 1].cell].ptr)
        count--;
    for (size_t i = 0; i < count; i++) room += cells[first[i].cell].len + PACKED_OVERHEAD;
    char *keys = buf_reserve(&map->keys, map->key_bytes), *values = buf_reserve(&map->values, room);
    if (!keys || !values) return false;
    const bool omits_nulls = map->options.omits_nulls;
    for (size_t i = 0; i < count; i++) {
        const Str value = cells[first[i].cell], key = first[i].key;
        if (omits_nulls && !value.ptr) continue;
        copy_padded(keys, key.ptr, key.len);
        keys += key.len;
        values = pack_padded(values, value);
    }
    map->keys.len = (size_t)(keys - map->keys.data);
    map->values.len = (size_t)(values - map->values.data);
    return true;
}

static inline bool add_properties(CellFields *map, Map more) {
    if (!more.keys.len) return true;
    const size_t expected = map->keys.len + map->values.len + more.keys.len + more.values.len;
    buf_append_str(&map->keys, more.keys);
    buf_append_str(&map->values, more.values);
    return map->keys.len + map->values.len == expected;
}

static ALWAYS_INLINE void fill_properties(CellFields *map, const Str *cells, Map more) {
    Str *slots = map->slots;
    const Str object = slots[F_PROPERTY_KEYS];
    const Map given = object.ptr ? json_cell_map(&map->objects, object) : (Map){0};
    map->keys.len = map->values.len = 0;
    const bool is_whole =
        add_properties(map, given) && add_property_cells(map, cells) && add_properties(map, more);
    /* CSV has no other way to write {}, so a row with nothing more to give does not lack them. */
    const bool is_empty = !object.ptr && map->fields->needs_properties;
    const bool has_map = is_whole && (given.keys.ptr || map->keys.len || is_empty);
    slots[F_PROPERTY_KEYS] = has_map ? buf_str(&map->keys) : STR_NULL;
    slots[F_PROPERTY_VALUES] = has_map ? buf_str(&map->values) : STR_NULL;
}

PER_ROW Str *cell_fields_fill(CellFields *map, Str *cells, Map more) {
    for (size_t i = 0; i < BUF_COUNT(&map->id_cells, size_t); i++) {
        Str *id = &cells[BUF_ITEMS(&map->id_cells, size_t)[i]];
        if (UNLIKELY(is_whole_float(*id))) id->len -= strlen(".0");
    }
    const CellSource *sources = BUF_ITEMS(&map->sources, CellSource);
    Str *slots = map->slots;
    clear_padded(slots, map->fields->field_count * sizeof *slots);
    map->row++;
    for (size_t i = 0, count = BUF_COUNT(&map->sources, CellSource); i < count; i++) {
        const Str cell = cells[sources[i].cell];
        if (!cell.ptr || slots[sources[i].field].ptr) continue;
        slots[sources[i].field] = sources[i].within ? value_within(map, &sources[i], cell) : cell;
    }
    if (map->options.only_times) return slots;
    slots[F_LATITUDE] = plain_coordinate(slots[F_LATITUDE], map->coordinates[0]);
    slots[F_LONGITUDE] = plain_coordinate(slots[F_LONGITUDE], map->coordinates[1]);
    fill_properties(map, cells, more);
    return slots;
}
