/* Others are concerned in two ways:
 *
 *   - A row's fate is not that of an id in it. Either it is erased and has counted for someone who
 *     stays, or it stays and must now count for someone else.
 *   - A session loses some of its events, or is numbered after one that is erased.
 *
 * It is enough to look at the tables that are built from log lines, since all else follows from
 * those; and at the sessions, which alone show one that runs over midnight. */
#include "erase/forget_others.h"

#include "app/app_tables.h"
#include "catalog/behaviour_tables.h"

/* The kind of person, or of the mall's device, whom the column's rows count for; or 0. */
static unsigned counted_kinds(ColumnRole role, ColumnType type) {
    if (!role.owns || !role.is_plain) return 0;
    return role.kinds & (type == TYPE_INTEGER ? ID_GUID : ID_ACCOUNT | ID_USER | ID_MID);
}

/* Not the weights: the days whose events gave them are found, and later days follow those. */
static bool is_searched(const char *table, TableTraits traits) {
    if (strcmp(table, bind_table.name) == 0) return false;
    return traits.is_log || strcmp(table, session_table.name) == 0;
}

void others_open(OthersSearch *search, Erasure *erasure, TableReader *reader, TableTraits traits) {
    const Schema *schema = &reader->partition.schema;
    *search = (OthersSearch){erasure, reader, .session_column = NO_COLUMN};
    if (!is_searched(schema->name, traits)) return;
    if (erasure->pending.bits & IDS_OF_APP)
        search->session_column = schema_find(schema, "newsessionid");
    for (size_t i = 0; i < schema->column_count; i++) {
        const unsigned kinds =
            counted_kinds(column_role(schema, i, traits), schema->columns[i].type);
        if (kinds) LIST_PUSH(&search->people, i, kinds);
    }
}

static bool has_stray_row(const OthersSearch *search, const ColumnData *ids, unsigned kinds,
                          const uint8_t *fates) {
    Erasure *erasure = search->erasure;
    for (size_t row = 0; row < search->reader->rows; row++) {
        if (row && ids->entries[row] == ids->entries[row - 1] && fates[row] == fates[row - 1])
            continue;
        IdText room;
        const Str id = id_text(column_value(ids, row), ids->type, &room);
        const bool is_erased = fates[row] == FATE_ERASED;
        if (str_is_blank(id) || forgotten_has(&erasure->pending, id, kinds) == is_erased) continue;
        if (kinds != ID_ACCOUNT || !is_placeholder(&erasure->placeholders, id)) return true;
    }
    return false;
}

static bool find_stray_rows(OthersSearch *search, const uint8_t *fates, bool *found, Error *err) {
    const bool erases = memchr(fates, FATE_ERASED, search->reader->rows) != NULL;
    for (size_t i = 0; !*found && i < search->people.count; i++) {
        const PersonColumn column = search->people.items[i];
        /* Only an anonymous event can be spared though it has a pending id. */
        if (!erases && !(column.kinds & search->erasure->pending.bits & ID_GUID)) continue;
        const ColumnData *ids;
        if (!table_reader_column(search->reader, column.index, &ids, err)) return false;
        *found = has_stray_row(search, ids, column.kinds, fates);
    }
    return true;
}

/* A newsessionid without its number. */
static Str sessionid_of(const ColumnData *sessions, size_t row) {
    const Str name = value_bytes(column_value(sessions, row), TYPE_TEXT);
    const char *dash = name.len ? memrchr(name.ptr, '-', name.len) : NULL;
    return dash ? str_between(name.ptr, dash) : name;
}

/* The rows of a device's sessionid lie together. Where a group ends, the device alone decides, so
 * that sessions are read only where a row is erased. */
static bool find_split_session(OthersSearch *search, const uint8_t *fates, bool *found,
                               Error *err) {
    TableReader *reader = search->reader;
    const size_t last = reader->rows - 1;
    const ColumnData *devices, *sessions;
    if (!table_reader_column(reader, (size_t)reader->partition.schema.key, &devices, err))
        return false;
    const Hash128 first_device = hash128(value_bytes(column_value(devices, 0), TYPE_TEXT));
    *found = search->has_last && hash_equal(first_device, search->last_device) &&
             search->was_last_erased != (fates[0] == FATE_ERASED);
    search->has_last = true;
    search->was_last_erased = fates[last] == FATE_ERASED;
    search->last_device = hash128(value_bytes(column_value(devices, last), TYPE_TEXT));
    if (!memchr(fates, FATE_ERASED, reader->rows)) return true;
    if (!table_reader_column(reader, (size_t)search->session_column, &sessions, err)) return false;
    for (size_t row = 1; !*found && row <= last; row++)
        *found = (fates[row] == FATE_ERASED) != (fates[row - 1] == FATE_ERASED) &&
                 devices->entries[row] == devices->entries[row - 1] &&
                 str_equal(sessionid_of(sessions, row), sessionid_of(sessions, row - 1));
    return true;
}

bool others_find(OthersSearch *search, const uint8_t *fates, bool *found, Error *err) {
    if (!find_stray_rows(search, fates, found, err)) return false;
    if (*found || search->session_column == NO_COLUMN) return true;
    return find_split_session(search, fates, found, err);
}

void others_close(OthersSearch *search) { LIST_FREE(&search->people); }
