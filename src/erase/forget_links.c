/* The ids that follow from those that were named. */
#include "app/bindings.h"
#include "erase/forget_parts.h"
#include "store/table_reader.h"

typedef struct {
    Erasure *erasure;
    const Entry *entry;
    Forgotten *found;
    bool has_matched;
} Linking;

static void note(const Erasure *erasure, Forgotten *found, IdBits kind, Str value, Day first,
                 Day last) {
    /* Days that were built under other settings may have bound a placeholder device. */
    if (kind == ID_ANONYMOUS && is_placeholder(&erasure->placeholders, value)) return;
    if (id_shape(value).word_length)
        forgotten_add(found, forgotten_id(found, kind, value, first, last));
}

/* Rows whose `from` holds a pending id give one of kind `gives` in `to`, if `unless` names nobody.
 */
typedef struct {
    const char *from, *to, *unless;
    IdBits kind, gives;
} IdRelation;

static bool follow_in_group(Linking *linking, TableReader *reader, const IdRelation *link,
                            Error *err) {
    const Schema *schema = &reader->partition.schema;
    const int from = schema_find(schema, link->from), to = schema_find(schema, link->to),
              unless = link->unless ? schema_find(schema, link->unless) : NO_COLUMN;
    const ColumnData *ids, *others, *vetoes = NULL;
    if (from == NO_COLUMN || to == NO_COLUMN) return true;
    if (!table_reader_column(reader, (size_t)from, &ids, err)) return false;
    const Day day = link->gives == ID_ANONYMOUS ? linking->entry->day : 0;
    bool matches = false;
    for (size_t row = 0; row < reader->rows; row++) {
        IdText room;
        if (!row || ids->entries[row] != ids->entries[row - 1])
            matches = forgotten_has(&linking->erasure->pending,
                                    id_text(column_value(ids, row), ids->type, &room), link->kind);
        if (!matches) continue;
        linking->has_matched = true;
        if (!table_reader_column(reader, (size_t)to, &others, err) ||
            (unless != NO_COLUMN && !table_reader_column(reader, (size_t)unless, &vetoes, err)))
            return false;
        if (!vetoes || names_nothing(&linking->erasure->placeholders,
                                     id_text(column_value(vetoes, row), vetoes->type, &room)))
            note(linking->erasure, linking->found, link->gives,
                 id_text(column_value(others, row), others->type, &room), day, day);
    }
    return true;
}

static bool follow(Erasure *erasure, const Entry *entry, IdRelation link, Forgotten *found,
                   Error *err) {
    if (!(erasure->pending.bits & link.kind)) return true;
    Linking linking = {erasure, entry, .found = found};
    TableReader reader;
    bool ok = table_reader_open(&reader, erasure->warehouse, entry, err);
    while (ok) {
        ok = table_reader_next(&reader, err);
        if (!ok || !reader.rows) break;
        ok = follow_in_group(&linking, &reader, &link, err);
    }
    table_reader_close(&reader);
    if (!ok || !linking.has_matched || link.gives != ID_ANONYMOUS) return ok;
    return !(erasure->pending.bits & ID_ACCOUNT) || links_find_sessions(erasure, entry, found, err);
}

bool links_find_guids(Erasure *erasure, Forgotten *found, Error *err) {
    const Entry users = warehouse_find(erasure->warehouse, user_table.name, DAY_NONE),
                devices = warehouse_find(erasure->warehouse, tmpid_table.name, DAY_NONE);
    return follow(erasure, &users, (IdRelation){"account", "user_id", NULL, ID_ACCOUNT, ID_GUID},
                  found, err) &&
           follow(erasure, &devices, (IdRelation){"deviceid", "user_id", NULL, ID_DEVICE, ID_GUID},
                  found, err);
}

/* Whether the device's events from before anyone signed in on it are to be erased. */
static bool has_pending_visitor(Forgotten *pending, Str device) {
    return forgotten_has(pending, device, ID_ANONYMOUS) &&
           forgotten_bits(pending, device, FIRST_DAY) & ID_ANONYMOUS;
}

static bool is_namesake(Forgotten *pending, Str account) {
    if (forgotten_has(pending, account, ID_ACCOUNT)) return false;
    return forgotten_has(pending, account, ID_DEVICE) || has_pending_visitor(pending, account);
}

/* Accounts that bear the name of a device which is pending, or whose visitor is. */
typedef struct {
    Erasure *erasure;
    Forgotten provisional; /* seen on that device */
    Forgotten elsewhere;   /* seen on another, or on none */
} Namesakes;

static bool sort_namesakes_in_group(Namesakes *namesakes, TableReader *reader, Error *err) {
    const Schema *schema = &reader->partition.schema;
    const ColumnData *accounts, *devices;
    const int account_column = schema_find(schema, "account");
    const int device_column = schema_find(schema, "deviceid");
    if (account_column == NO_COLUMN || device_column == NO_COLUMN) return true;
    if (!table_reader_column(reader, (size_t)account_column, &accounts, err)) return false;
    bool matches = false;
    for (size_t row = 0; row < reader->rows; row++) {
        const Str account = value_bytes(column_value(accounts, row), TYPE_TEXT);
        if (!row || accounts->entries[row] != accounts->entries[row - 1])
            matches = is_namesake(&namesakes->erasure->pending, account);
        if (!matches) continue;
        if (!table_reader_column(reader, (size_t)device_column, &devices, err)) return false;
        const Str device = value_bytes(column_value(devices, row), TYPE_TEXT);
        Forgotten *set =
            is_provisional(device, account) ? &namesakes->provisional : &namesakes->elsewhere;
        note(namesakes->erasure, set, ID_ACCOUNT, account, 0, 0);
    }
    return true;
}

static bool sort_namesakes(Namesakes *namesakes, const Entry *entry, Error *err) {
    if (entry->marks & MARK_EXPIRED) return true;
    TableReader reader;
    bool ok = table_reader_open(&reader, namesakes->erasure->warehouse, entry, err);
    while (ok) {
        ok = table_reader_next(&reader, err);
        if (!ok || !reader.rows) break;
        ok = sort_namesakes_in_group(namesakes, &reader, err);
    }
    table_reader_close(&reader);
    return ok;
}

static bool note_provisional_guids(Namesakes *namesakes, Forgotten *found, Error *err) {
    const Erasure *erasure = namesakes->erasure;
    const Entry users = warehouse_find(erasure->warehouse, user_table.name, DAY_NONE);
    TableCursor rows;
    bool ok = table_cursor_open(&rows, erasure->warehouse, &user_table, &users, NULL, err);
    for (IdText room; ok && rows.row; ok = table_cursor_next(&rows, err)) {
        const Str account = rows.row[user_table.key].text;
        if (forgotten_has(&namesakes->provisional, account, ID_ACCOUNT) &&
            !forgotten_has(&namesakes->elsewhere, account, ID_ACCOUNT))
            note(erasure, found, ID_GUID, id_text(&rows.row[USER_ID], TYPE_INTEGER, &room), 0, 0);
    }
    table_cursor_close(&rows);
    return ok;
}

bool links_find_provisional(Erasure *erasure, Forgotten *found, Error *err) {
    if (!(erasure->pending.bits & (ID_DEVICE | ID_ANONYMOUS))) return true;
    bool ok = false;
    const Buf *entries = &erasure->warehouse->entries;
    const Entry weights = warehouse_before(erasure->warehouse, bind_table.name, INT32_MAX);
    Namesakes namesakes = {erasure, forgotten_like(found), forgotten_like(found)};
    TRY(!entry_exists(&weights) || sort_namesakes(&namesakes, &weights, err));
    /* A row with no device, or with a placeholder, has no weight. */
    for (size_t i = 0; namesakes.provisional.bits && i < BUF_COUNT(entries, Entry); i++) {
        const Entry *entry = &BUF_ITEMS(entries, Entry)[i];
        if (strcmp(entry->table, detail_table.name) == 0 ||
            strcmp(entry->table, trait_change_table.name) == 0)
            TRY(sort_namesakes(&namesakes, entry, err));
    }
    ok = !namesakes.provisional.bits || note_provisional_guids(&namesakes, found, err);
done:
    forgotten_free(&namesakes.provisional);
    forgotten_free(&namesakes.elsewhere);
    return ok;
}

bool links_find_visitors(Erasure *erasure, Forgotten *found, Error *err) {
    if (!(erasure->pending.bits & ID_ANONYMOUS)) return true;
    const Entry entry = warehouse_find(erasure->warehouse, tmpid_table.name, DAY_NONE);
    TableCursor rows;
    bool ok = table_cursor_open(&rows, erasure->warehouse, &tmpid_table, &entry, NULL, err);
    for (IdText room; ok && rows.row; ok = table_cursor_next(&rows, err)) {
        if (has_pending_visitor(&erasure->pending, rows.row[TMPID_DEVICEID].text))
            note(erasure, found, ID_GUID, id_text(&rows.row[TMPID_USER_ID], TYPE_INTEGER, &room), 0,
                 0);
    }
    table_cursor_close(&rows);
    return ok;
}

Day links_last_day(const Warehouse *warehouse) {
    enum { MOST_DAYS_UNDER_WAY = 7 };
    const Day loaded = warehouse_before(warehouse, app_log_table.name, INT32_MAX).day,
              today = zone_day_of(&warehouse->zone, time_now());
    return loaded >= today - MOST_DAYS_UNDER_WAY ? day_later(loaded, today) : loaded;
}

/* A day's weights also hold for the days after it that are yet to be built. */
static Day last_day_of_weights(const Warehouse *warehouse, Day day) {
    const Day next = warehouse_after(warehouse, bind_table.name, day).day;
    return next != DAY_NONE ? next - 1 : day_later(links_last_day(warehouse), day);
}

/* Those of the `shared` devices that no account had before this day were a visitor's until then. If
 * the day before has expired, nothing tells who came first. */
static bool note_first_sign_ins(const Erasure *erasure, Day day, Forgotten *shared,
                                Forgotten *found, Error *err) {
    const Entry before = warehouse_before(erasure->warehouse, bind_table.name, day);
    if (!shared->bits || before.marks & MARK_EXPIRED) return true;
    Forgotten owned = forgotten_like(shared);
    TableCursor rows;
    bool ok = table_cursor_open(&rows, erasure->warehouse, &bind_table, &before, NULL, err);
    for (; ok && rows.row; ok = table_cursor_next(&rows, err))
        if (forgotten_has(shared, rows.row[BIND_DEVICEID].text, ID_ANONYMOUS) &&
            !is_placeholder(&erasure->placeholders, rows.row[BIND_ACCOUNT].text))
            note(erasure, &owned, ID_ANONYMOUS, rows.row[BIND_DEVICEID].text, 0, 0);
    table_cursor_close(&rows);
    IdCursor devices;
    forgotten_open_cursor(shared, &devices);
    for (ForgottenId device; ok && id_cursor_next(&devices, &device);)
        if (!forgotten_has_value_of(&owned, &device)) forgotten_add(found, device);
    id_cursor_close(&devices);
    forgotten_free(&owned);
    return ok;
}

/* The devices whose heaviest account is pending. This holds where the detail has expired. Weights
 * only grow, so a device with one account has never had another, and its whole past is theirs. */
static bool follow_weights(Erasure *erasure, const Entry *entry, Forgotten *found, Error *err) {
    if (!(erasure->pending.bits & ID_ACCOUNT) || entry->marks & MARK_EXPIRED) return true;
    const Day last = last_day_of_weights(erasure->warehouse, entry->day);
    Buf device = {0};
    Forgotten shared = forgotten_like(found);
    TableCursor rows;
    bool ok = table_cursor_open(&rows, erasure->warehouse, &bind_table, entry, NULL, err);
    while (ok && rows.row) {
        int64_t weight = INT64_MIN, time = 0;
        bool is_pending = false;
        size_t accounts = 0;
        device.len = 0;
        buf_append_str(&device, rows.row[BIND_DEVICEID].text);
        do {
            const Value *row = rows.row;
            const bool is_account =
                !is_placeholder(&erasure->placeholders, row[BIND_ACCOUNT].text) &&
                !is_provisional(buf_str(&device), row[BIND_ACCOUNT].text);
            accounts += is_account;
            if (is_account && binding_outweighs(row[BIND_WEIGHT].integer,
                                                row[BIND_LAST_LOGTIME].integer, weight, time)) {
                weight = row[BIND_WEIGHT].integer;
                time = row[BIND_LAST_LOGTIME].integer;
                is_pending = forgotten_has(&erasure->pending, row[BIND_ACCOUNT].text, ID_ACCOUNT);
            }
            ok = table_cursor_next(&rows, err);
        } while (ok && rows.row && str_equal(rows.row[BIND_DEVICEID].text, buf_str(&device)));
        if (!is_pending) continue;
        note(erasure, found, ID_ANONYMOUS, buf_str(&device), accounts > 1 ? entry->day : FIRST_DAY,
             last);
        if (accounts > 1)
            note(erasure, &shared, ID_ANONYMOUS, buf_str(&device), FIRST_DAY, entry->day);
    }
    table_cursor_close(&rows);
    ok = ok && note_first_sign_ins(erasure, entry->day, &shared, found, err);
    forgotten_free(&shared);
    buf_free(&device);
    return ok;
}

bool links_find(Erasure *erasure, const Entry *entry, Forgotten *found, Error *err) {
    if (strcmp(entry->table, bind_table.name) == 0)
        return follow_weights(erasure, entry, found, err);
    if (strcmp(entry->table, detail_table.name) == 0)
        return follow(erasure, entry,
                      (IdRelation){"guid", "deviceid", "account", ID_GUID, ID_ANONYMOUS}, found,
                      err);
    return (strcmp(entry->table, "ods.order_info") != 0 &&
            strcmp(entry->table, "dwd.fact_order") != 0 &&
            strcmp(entry->table, "dwd.fact_order_info") != 0) ||
           follow(erasure, entry, (IdRelation){"user_id", "id", NULL, ID_USER, ID_ORDER}, found,
                  err);
}
