#include "business/known.h"

#include "business/dating.h"
#include "business/days.h"
#include "catalog/business_tables.h"
#include "comm/comm.h"

/* The most days that a load reads besides ods.business_keys, before it renews that. */
enum { DAYS_BETWEEN_SUMS = 7 };

static bool is_remembered(const BusinessSync *sync, size_t table) {
    return rule_is_timed(&sync->rules.tables[table]) && sync->tables[table].present;
}

/* Of all that a table's versions up to a day depend on. */
static Hash128 fingerprint(const BusinessSync *sync, size_t table, Day through) {
    const TableRule *rule = &sync->rules.tables[table];
    Hash128 hash = HASH_THEN_VALUE(((Hash128){0, 0}), rule->sync);
    for (size_t i = 0; i < rule->time_count; i++)
        hash = hash_then(hash, str_of(rule->columns[rule->times[i]].name));
    for (size_t i = 0; sync_compares(sync, table) && i < rule->schema.column_count; i++)
        hash =
            hash_then(HASH_THEN_VALUE(hash, rule->columns[i].type), str_of(rule->columns[i].name));
    for (Day day = business_first_day(sync->warehouse); day <= through; day++) {
        const Entry entry = warehouse_find(sync->warehouse, rule->schema.name, day);
        hash = HASH_THEN_VALUE(hash, entry.content);
    }
    return hash;
}

/* Sets each table's `summed_through`. */
static bool find_sum(BusinessSync *sync, const Entry *entry, Error *err) {
    Partition sum = {0};
    const bool ok = entry->marks || partition_open(&sum, sync->warehouse, entry, err);
    for (size_t table = 0; table < sync->rules.count; table++) {
        const cJSON *about = document_get(document_get(sum.manifest, "tables"),
                                          sync->rules.tables[table].schema.name);
        Day through;
        const bool holds =
            ok && is_remembered(sync, table) &&
            day_parse(str_of(document_text(about, "through")), &through) && through < sync->first &&
            hash_equal(document_hash(about, "made_from"), fingerprint(sync, table, through));
        sync->tables[table].summed_through = holds ? through : DAY_NONE;
    }
    partition_close(&sum);
    return ok;
}

static bool read_sum(BusinessSync *sync, const Entry *entry, Error *err) {
    SortedTable keys = {0};
    Dict names = {0};
    for (size_t table = 0; table < sync->rules.count; table++)
        dict_add(&names, str_of(sync->rules.tables[table].schema.name));
    bool ok = sorted_table_open(&keys, sync->warehouse, &business_keys_table, *entry,
                                &sync->build.owners, err);
    for (; ok && keys.row; ok = ok && sorted_table_next(&keys, err)) {
        const Value *row = keys.row;
        const uint32_t table =
            row[KEYS_TABLE].present ? dict_find(&names, row[KEYS_TABLE].text) : DICT_NONE;
        if (table == DICT_NONE || sync->tables[table].summed_through == DAY_NONE) continue;
        const Version version = {keys.position.place,
                                 row[KEYS_LATEST].present ? row[KEYS_LATEST].integer : INT64_MIN,
                                 row[KEYS_HASH].present ? (uint64_t)row[KEYS_HASH].integer : 0,
                                 sync->tables[table].summed_through, .table = (uint8_t)table};
        ok = spool_add(&sync->known, sync->tables[table].first_list, BYTES_OF(version),
                       keys.position.key, err);
    }
    sorted_table_close(&keys);
    dict_free(&names);
    return ok;
}

/* A day may have had other columns than the table has now. Those that it lacks stay NULL. */
static bool decode_columns(TableReader *reader, const TableRule *rule, bool all,
                           const ColumnData **columns, Error *err) {
    const Schema *stored = &reader->partition.schema;
    for (size_t i = 0; i < rule->schema.column_count; i++) {
        bool is_needed = all || !i;
        for (size_t t = 0; t < rule->time_count; t++) is_needed |= rule->times[t] == i;
        const int at = i ? schema_find(stored, rule->columns[i].name) : 0;
        if (is_needed && at != NO_COLUMN && stored->columns[at].type == rule->columns[i].type &&
            !table_reader_column(reader, (size_t)at, &columns[i], err))
            return false;
    }
    return columns[0] ||
           FAIL_DAMAGED(err, manifest_path(&reader->partition.entry).text, "its key is not text");
}

static bool read_group(BusinessSync *sync, TableReader *reader, size_t table, size_t list,
                       Error *err) {
    const TableRule *rule = &sync->rules.tables[table];
    const bool compares = sync_compares(sync, table);
    const Day day = reader->partition.entry.day;
    const ColumnData *columns[MOST_WANTED_COLUMNS] = {0};
    if (!decode_columns(reader, rule, compares, columns, err)) return false;
    Str values[MOST_WANTED_COLUMNS] = {{0}};
    for (size_t row = 0; row < reader->rows; row++) {
        for (size_t i = 0; i < rule->schema.column_count; i++)
            if (columns[i])
                values[i] = value_bytes(column_value(columns[i], row), rule->columns[i].type);
        const uint64_t place = place_of(values[0]);
        if (sync->build.owners.rank[bucket_at(place)] != comm_rank()) continue;
        sync->tables[table].dropped += day >= sync->first && day <= sync->last; /* until retaken */
        sync->scratch.len = 0;
        for (size_t i = 0; compares && i < rule->schema.column_count; i++)
            pack(&sync->scratch, values[i]);
        const Dating dating = dating_of(rule, values, STR_NULL);
        const Version version = {place,
                                 dating.latest,
                                 compares ? hash64(buf_str(&sync->scratch)) : 0,
                                 day,
                                 (uint8_t)table,
                                 dating_has(&dating, day),
                                 dating.days[0] != DAY_NONE && dating.days[0] < day};
        if (!spool_add(&sync->known, list, BYTES_OF(version), values[0], err)) return false;
    }
    return comm_keep_going(err);
}

static bool read_partition(BusinessSync *sync, size_t table, Day day, size_t list, Error *err) {
    const Entry entry = warehouse_find(sync->warehouse, sync->rules.tables[table].schema.name, day);
    if (entry.marks & MARK_EXPIRED && !hash_equal(entry.content, (Hash128){0, 0}))
        return FAIL(err,
                    "Load a later day; or withdraw every day, and load them again from the first.",
                    "%s has expired, and its keys are needed to tell which rows are new",
                    entry_name(&entry).text);
    if (!entry.rows) return true;
    TableReader reader;
    bool ok = table_reader_open(&reader, sync->warehouse, &entry, err);
    reader.owners = &sync->build.owners;
    while (ok && (ok = table_reader_next(&reader, err)) && reader.rows)
        ok = read_group(sync, &reader, table, list, err);
    table_reader_close(&reader);
    return ok;
}

static Day first_day_to_read(const BusinessSync *sync, size_t table) {
    const Day summed = sync->tables[table].summed_through;
    return summed == DAY_NONE ? business_first_day(sync->warehouse) : summed + 1;
}

bool known_read(BusinessSync *sync, Error *err) {
    const Entry sum = warehouse_find(sync->warehouse, business_keys_table.name, DAY_NONE);
    if (business_first_day(sync->warehouse) == DAY_NONE) return true;
    if (!find_sum(sync, &sum, err)) return false;
    const Day last = sync->end > sync->last ? sync->end : sync->first - 1;
    bool needs_sum = false;
    for (size_t table = 0, next = 0; table < sync->rules.count; table++) {
        TableState *state = &sync->tables[table];
        if (!is_remembered(sync, table)) continue;
        needs_sum |= state->summed_through != DAY_NONE;
        state->first_list = next++;
        for (Day day = first_day_to_read(sync, table); day <= last; day++)
            if (!read_partition(sync, table, day, next++, err)) return false;
        state->list_count = next - state->first_list;
    }
    return !needs_sum || read_sum(sync, &sum, err);
}

/* A new table's rows never change, so their keys are enough. */
static bool write_version(BusinessSync *sync, TableWriter *writer, const Version *version, Str key,
                          Error *err) {
    const bool changes = sync->rules.tables[version->table].sync == SYNC_CHANGED;
    const Value row[KEYS_COLUMN_COUNT] = {
        [KEYS_KEY] = text_value(key),
        [KEYS_TABLE] = text_value(str_of(sync->rules.tables[version->table].schema.name)),
        [KEYS_LATEST] = {changes && version->latest != INT64_MIN, .integer = version->latest},
        [KEYS_HASH] = {sync_compares(sync, version->table), .integer = (int64_t)version->hash},
    };
    return table_writer_add(writer, row, err);
}

static bool write_sum(void *context, TableWriter *writer, Error *err) {
    BusinessSync *sync = context;
    KnownKeys keys = {0};
    Buf *key = &sync->scratch;
    bool ok = true;
    for (size_t table = 0; ok && table < sync->rules.count; table++)
        ok = known_open_stored(&keys, sync, table, err);
    while (ok && keys.position.key.ptr) {
        const Version version = keys.version;
        key->len = 0;
        buf_append_str(key, keys.position.key);
        ok = known_next(&keys, err);
        const bool is_latest =
            keys.version.table != version.table || !str_equal(keys.position.key, buf_str(key));
        ok = ok && (!is_latest || write_version(sync, writer, &version, buf_str(key), err));
    }
    known_close(&keys);
    return ok;
}

bool known_save(BusinessSync *sync, Error *err) {
    if (business_first_day(sync->warehouse) == DAY_NONE || sync->end > sync->last) return true;
    const Day through = sync->first - 1;
    bool is_due = false;
    cJSON *details = cJSON_CreateObject(), *tables = cJSON_AddObjectToObject(details, "tables");
    for (size_t table = 0; table < sync->rules.count; table++) {
        if (!is_remembered(sync, table)) continue;
        is_due |= sync->first - first_day_to_read(sync, table) >= DAYS_BETWEEN_SUMS;
        cJSON *about = cJSON_AddObjectToObject(tables, sync->rules.tables[table].schema.name);
        cJSON_AddStringToObject(about, "through", day_text(through).text);
        document_set_hash(about, "made_from", fingerprint(sync, table, through));
    }
    const bool ok =
        !is_due || build_table(&sync->build, &business_keys_table, write_sum, sync, details, err);
    cJSON_Delete(details);
    return ok;
}
