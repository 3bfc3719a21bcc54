#include "erase/forget_cells.h"
#include "catalog/source_list.h"
#include "erase/screening.h"

#include "base/number.h"
#include "catalog/business_tables.h"
#include "erase/anonymous.h"
#include "erase/personal.h"
#include "table/map.h"

typedef struct {
    Fate fate;
    Str masked;
} CellVerdict;

typedef struct {
    ColumnRole role;
    bool is_at_stake;
    bool is_judged; /* in this group, so that it has verdicts */
    Buf verdicts;   /* CellVerdict: for each entry; in a map, for each text and then each key */
    Buf map_keys, map_values; /* of the last row that was asked for */
} Watched;

static size_t column_count(const Cells *cells) { return BUF_COUNT(&cells->columns, Watched); }
static Watched *watched(const Cells *cells, size_t column) {
    return &BUF_ITEMS(&cells->columns, Watched)[column];
}
static bool holds_table(const Cells *cells, const Schema *table) {
    return strcmp(cells->reader.partition.entry.table, table->name) == 0;
}
static bool holds_keys(const Cells *cells) {
    return holds_table(cells, &business_keys_table) || holds_table(cells, &business_changes_table);
}

static TableTraits traits_of_table(const Erasure *erasure, const char *table) {
    const Settings *settings = erasure->warehouse->settings;
    const char *user_columns = user_columns_setting(settings, table);
    const Schema *schema = catalog_get(str_of(table));
    const Job *job = job_of_table(erasure->request->jobs, table);
    unsigned origins = job ? job->deep_origins : schema ? origin_of_table(schema) : 0;
    if (schema == &business_keys_table) origins = FROM_BUSINESS;
    unsigned kinds = (origins & FROM_APP ? IDS_OF_APP : 0) |
                     (origins & (FROM_MALL | FROM_BUSINESS) ? IDS_OF_MALL : 0);
    /* A table that a user has loaded may hold any id. */
    for (const char *const *input = job ? job->inputs : NULL; input && *input; input++) {
        const Schema *read = catalog_get(str_of(*input));
        if (read && !catalog_declares(read) && !read->dated) kinds = 0;
        /* A job may pass on a user column, but its `id` could be anything's. */
        const char *named = user_columns_setting(settings, *input);
        if (named && strcmp(named, "id") != 0 && strcmp(named, "none") != 0) user_columns = named;
    }
    const bool is_users =
        job ? job->is_users : !schema || (!catalog_declares(schema) && origins != FROM_BUSINESS);
    return (TableTraits){kinds ? kinds : IDS_OF_ALL, origins & FROM_APP,
                         log_source_of_table(table) != NULL, is_users, user_columns};
}

bool cells_open(Cells *cells, Erasure *erasure, const Entry *entry, Error *err) {
    Forgotten *pending = &erasure->pending;
    *cells = (Cells){
        .erasure = erasure, .mentions.forgotten = pending, .placeholders = &erasure->placeholders};
    if (!table_reader_open(&cells->reader, erasure->warehouse, entry, err)) return false;
    const Schema *schema = &cells->reader.partition.schema;
    const TableTraits traits = traits_of_table(erasure, entry->table);
    cells->holds_rejects = catalog_has_part(&rejected_view, entry->table) &&
                           schema->column_count == REJECTED_COLUMN_COUNT;
    for (size_t i = 0; i < schema->column_count; i++) {
        ColumnRole role = column_role(schema, i, traits);
        if (cells->holds_rejects && i == REJECTED_LINE) role.within = traits.kinds;
        if (holds_keys(cells) && i == KEYS_KEY) role.kinds = ID_USER;
        if (holds_keys(cells) && i != KEYS_KEY) role = (ColumnRole){0};
        BUF_PUSH(&cells->columns, Watched, role,
                 .is_at_stake = role_is_at_stake(role, schema->columns[i].type, pending));
    }
    others_open(&cells->others, erasure, &cells->reader, traits);
    const bool has_files =
        cJSON_GetArraySize(document_get(cells->reader.partition.manifest, "files"));
    const LogSource *source =
        cells->holds_rejects && has_files ? log_source_of_table(entry->table) : NULL;
    if (source)
        cells->lines = (LogScreen){erasure->warehouse, source, .mentions.forgotten = pending};
    if (!memory_check(err)) return false;
    if (source && !log_screen_start_day(&cells->lines, entry->day, err)) return false;
    return !source || !(cells->lines.app.wants_csv || sources_are_declared(&cells->lines.all)) ||
           raw_read(erasure->warehouse, source->raw->name, entry->day, &cells->raw, err);
}

bool cells_are_at_stake(const Cells *cells) {
    for (size_t i = 0; i < column_count(cells); i++)
        if (watched(cells, i)->is_at_stake) return true;
    return false;
}

static CellVerdict verdict_of(Cells *cells, Fate fate) {
    return (CellVerdict){fate,
                         fate ? arena_copy(&cells->texts, buf_str(&cells->masked)) : STR_NULL};
}

static CellVerdict judge_text(Cells *cells, ColumnRole role, Str text) {
    return verdict_of(cells, cell_screen(&cells->mentions, role, text, &cells->masked));
}

static char *copy_to_mask(Cells *cells, Str text) {
    cells->masked.len = 0;
    buf_append_str(&cells->masked, text);
    return cells->masked.data;
}

/* The line is {"TABLE":{"COLUMN":"VALUE",...}}, and goes if that row is theirs. The next
 * load rejects an order of theirs afresh, stripped. */
static CellVerdict judge_business_reject(Cells *cells, Str line) {
    if (!mentions_find(&cells->mentions, line, IDS_OF_MALL)) return (CellVerdict){0};
    cJSON *parsed = cJSON_ParseWithLength(line.ptr, line.len);
    const cJSON *row = parsed ? parsed->child : NULL, *item;
    bool is_own = false;
    cJSON_ArrayForEach (item, row) {
        if (!cJSON_IsString(item) || !row->string || !item->string) continue;
        const Path table = path_format("ods.%s", row->string);
        const Schema schema = {table.text, .columns = &(Column){.name = item->string},
                               .column_count = 1, .key = NO_KEY};
        const char *user_columns =
            user_columns_setting(cells->erasure->warehouse->settings, table.text);
        const ColumnRole role = column_role(
            &schema, 0, (TableTraits){.kinds = IDS_OF_MALL, .user_columns = user_columns});
        is_own |= role.owns &&
                  forgotten_has(cells->mentions.forgotten, str_of(item->valuestring), role.kinds);
    }
    cJSON_Delete(parsed);
    return is_own ? (CellVerdict){.fate = FATE_ERASED}
                  : judge_text(cells, (ColumnRole){.within = ID_USER | ID_MID}, line);
}

static CellVerdict judge_value(Cells *cells, size_t column, const Value *value, ColumnType type) {
    char digits[20 + PADDING];
    if (type == TYPE_INTEGER)
        return judge_text(cells, watched(cells, column)->role,
                          str_between(digits, format_integer(digits, value->integer)));
    if (cells->holds_rejects && column == REJECTED_LINE)
        return judge_business_reject(cells, value->text);
    if (!cells->holds_rejects || column != REJECTED_FILE)
        return judge_text(cells, watched(cells, column)->role, value->text);
    char *name = copy_to_mask(cells, value->text);
    const bool masked = forgotten_mask_name(cells->mentions.forgotten, name, cells->masked.len);
    return verdict_of(cells, masked ? FATE_MASKED : FATE_KEPT);
}

static void worsen(Cells *cells, size_t row, Fate fate) {
    uint8_t *known = &BUF_ITEMS(&cells->fates, uint8_t)[row];
    if (fate == FATE_STRIPPED)
        BUF_ITEMS(&cells->is_of_buyer, bool)[row] = true;
    else if (fate > *known)
        *known = (uint8_t)fate;
}

static bool is_keyed_by_user(const Cells *cells, Str table) {
    const Schema *schema = catalog_get(table);
    return schema &&
           column_role(schema, 0, traits_of_table(cells->erasure, schema->name)).kinds == ID_USER;
}

/* A key of ods.business_keys or ods.business_changes is a user's only in some tables. */
static bool spare_other_keys(Cells *cells, Error *err) {
    const ColumnData *tables;
    if (!table_reader_column(&cells->reader, KEYS_TABLE, &tables, err)) return false;
    for (size_t row = 0; row < cells->reader.rows; row++) {
        uint8_t *fate = &BUF_ITEMS(&cells->fates, uint8_t)[row];
        if (*fate && !is_keyed_by_user(cells, column_value(tables, row)->text)) *fate = FATE_KEPT;
    }
    return true;
}

static bool find_owner(Cells *cells, Str device, size_t row, SessionOwner *owner, Error *err) {
    const ColumnData *sessions, *times;
    if (!table_reader_column(&cells->reader, APP_SESSIONID, &sessions, err)) return false;
    const SessionName name = {device, value_bytes(column_value(sessions, row), TYPE_TEXT)};
    *owner = SESSION_UNKNOWN;
    if (!anonymous_may_know(cells->mentions.forgotten, name)) return true;
    if (!table_reader_column(&cells->reader, APP_TIMESTAMP, &times, err)) return false;
    *owner = anonymous_owner(cells->mentions.forgotten, name, column_value(times, row)->integer);
    return true;
}

/* An event goes with its guid, unless it is anonymous and its session says otherwise, or its day
 * was built under other placeholders. An anonymous one may then bear an account's guid by way of a
 * placeholder device, and be a stranger's; or bear a placeholder account's, and be the forgotten
 * person's. One that has a provisional account counts as anonymous, as its line does. */
static bool judge_events(Cells *cells, const ColumnData *guids, const CellVerdict *verdicts,
                         Error *err) {
    const ColumnData *accounts, *devices;
    Forgotten *forgotten = cells->mentions.forgotten;
    const Day day = cells->reader.partition.entry.day;
    if (!table_reader_column(&cells->reader, APP_ACCOUNT, &accounts, err) ||
        !table_reader_column(&cells->reader, APP_DEVICEID, &devices, err))
        return false;
    for (size_t row = 0; row < cells->reader.rows; row++) {
        const Str account = value_bytes(column_value(accounts, row), TYPE_TEXT),
                  device = value_bytes(column_value(devices, row), TYPE_TEXT);
        Fate fate = verdicts[guids->entries[row]].fate;
        SessionOwner owner = SESSION_UNKNOWN;
        const bool is_anonymous =
            names_nothing(cells->placeholders, account) || is_provisional(device, account);
        if (is_anonymous && !find_owner(cells, device, row, &owner, err)) return false;
        if (owner != SESSION_UNKNOWN) {
            fate = owner == SESSION_THEIRS ? FATE_ERASED : FATE_KEPT;
        } else if (is_anonymous && (fate || !str_is_blank(account))) {
            if (is_placeholder(cells->placeholders, device)) continue;
            if (forgotten_has(forgotten, device, ID_ANONYMOUS) &&
                forgotten_bits(forgotten, device, day) & ID_ANONYMOUS)
                fate = FATE_ERASED;
        }
        worsen(cells, row, fate);
    }
    return true;
}

static bool judge_plain(Cells *cells, size_t column, const ColumnData *data, Error *err) {
    CellVerdict *verdicts =
        buf_zeroed(&watched(cells, column)->verdicts, data->entry_count, sizeof *verdicts);
    if (!verdicts) return FAIL_MEMORY(err);
    bool any = false;
    for (size_t i = 1; i < data->entry_count; i++) {
        verdicts[i] = judge_value(cells, column, &data->values[i], data->type);
        any |= verdicts[i].fate != FATE_KEPT;
    }
    if (column == DETAIL_GUID && holds_table(cells, &detail_table))
        return judge_events(cells, data, verdicts, err);
    for (size_t row = 0; any && row < cells->reader.rows; row++)
        worsen(cells, row, verdicts[data->entries[row]].fate);
    if (!holds_keys(cells) || column != KEYS_KEY) return true;
    memset(verdicts, 0, data->entry_count * sizeof *verdicts);
    return spare_other_keys(cells, err);
}

/* Only a carried CSV line has its header beside it. The others' is in their log, if that is kept.
 */
static bool find_header(Cells *cells, Str header, Str file, Error *err) {
    const RawLogs *raw = &cells->raw;
    if (!log_screen_start_log(&cells->lines, file, err)) return false;
    for (size_t i = 0; !header.ptr && i < raw_count(raw); i++) {
        const RawLog *log = raw_log(raw, i);
        if (!str_equal(str_of(log->name), file)) continue;
        const InputFile stored = input_stored_file(log->name, log->pieces, log->piece_count);
        return erasure_screening.start_file(&cells->lines, cells->lines.day, file, &stored,
                                            STR_NULL, err);
    }
    log_screen_start_text(&cells->lines, header);
    return true;
}

/* Each row has a verdict of its own here, since a CSV line is read by its own header. */
static bool judge_log_lines(Cells *cells, const ColumnData *lines, Error *err) {
    const ColumnData *headers, *files;
    CellVerdict *verdicts =
        buf_zeroed(&watched(cells, REJECTED_LINE)->verdicts, cells->reader.rows, sizeof *verdicts);
    if (!verdicts) return FAIL_MEMORY(err);
    if (!table_reader_column(&cells->reader, REJECTED_HEADER, &headers, err) ||
        !table_reader_column(&cells->reader, REJECTED_FILE, &files, err))
        return false;
    for (size_t row = 0; row < cells->reader.rows; row++) {
        Fate fate;
        if ((!row || headers->entries[row] != headers->entries[row - 1] ||
             files->entries[row] != files->entries[row - 1]) &&
            !find_header(cells, column_value(headers, row)->text, column_value(files, row)->text,
                         err))
            return false;
        char *line = copy_to_mask(cells, column_value(lines, row)->text);
        if (!log_screen_line(&cells->lines, line, cells->masked.len, &fate, err)) return false;
        verdicts[row] = verdict_of(cells, fate);
        worsen(cells, row, fate);
    }
    return true;
}

/* A text's verdict says only whether it is worth a look, as its fate depends on its key. */
static CellVerdict judge_pair(Cells *cells, const Watched *column, const ColumnData *map,
                              MapPair pair) {
    if (LIKELY(!BUF_ITEMS(&column->verdicts, CellVerdict)[pair.text].fate)) return (CellVerdict){0};
    const Str key = dict_get(&map->keys, pair.key);
    ColumnRole role = {kinds_named_by(key, column->role.within), .within = column->role.within};
    role.is_plain = role.kinds && is_plain_id_name(key);
    return judge_text(cells, role, map->texts[pair.text]);
}

static bool judge_map(Cells *cells, Watched *column, const ColumnData *map, Error *err) {
    CellVerdict *texts =
        buf_zeroed(&column->verdicts, map->text_count + map->keys.count + 1, sizeof *texts);
    if (!texts) return FAIL_MEMORY(err);
    CellVerdict *keys = texts + map->text_count;
    bool any = false;
    for (size_t i = 1; i < map->text_count; i++) {
        if (!mentions_find(&cells->mentions, map->texts[i], column->role.within)) continue;
        texts[i].fate = FATE_MASKED;
        any = true;
    }
    for (uint32_t i = 0; i < map->keys.count; i++) {
        keys[i] = judge_text(cells, (ColumnRole){0}, dict_get(&map->keys, i));
        any |= keys[i].fate != FATE_KEPT;
    }
    for (size_t row = 0; any && row < cells->reader.rows; row++)
        for (uint32_t i = map->first_pairs[row]; i < map->first_pairs[row + 1]; i++)
            if (keys[map->pairs[i].key].fate || judge_pair(cells, column, map, map->pairs[i]).fate)
                worsen(cells, row, FATE_MASKED);
    return true;
}

static bool holds_log_lines(const Cells *cells, size_t column) {
    return cells->lines.source && column == REJECTED_LINE;
}

static bool judge_column(Cells *cells, size_t column, const ColumnData *data, Error *err) {
    if (data->type == TYPE_MAP) return judge_map(cells, watched(cells, column), data, err);
    if (holds_log_lines(cells, column)) return judge_log_lines(cells, data, err);
    return judge_plain(cells, column, data, err);
}

static bool listed_text_may_change(Cells *cells, ColumnRole role, ColumnType type, bool are_keys) {
    for (size_t i = 0; i < BUF_COUNT(&cells->listed, Str); i++) {
        Str text = BUF_ITEMS(&cells->listed, Str)[i];
        if (type == TYPE_TEXT) {
            if (cell_screen(&cells->mentions, role, text, &cells->masked)) return true;
        } else if (are_keys) {
            for (Str key; map_next_key(&text, &key);)
                if (mentions_find(&cells->mentions, key, 0)) return true;
        } else if (mentions_find(&cells->mentions, text, role.within)) {
            return true;
        }
    }
    return false;
}

/* Nearly every column is cleared by its distinct texts, or just by their lengths, and so is never
 * decoded. */
static bool needs_judging(Cells *cells, size_t column, bool *needs, Error *err) {
    TableReader *reader = &cells->reader;
    const ColumnType type = reader->partition.schema.columns[column].type;
    const ColumnRole role = watched(cells, column)->role;
    *needs = watched(cells, column)->is_at_stake;
    if (!*needs || (type != TYPE_TEXT && type != TYPE_MAP)) return true;
    if (cells->holds_rejects || table_reader_is_merging(reader)) return true;
    const size_t shortest = role_shortest_text(role, cells->mentions.forgotten);
    if (!table_reader_texts(reader, column, false, shortest, &cells->listed, err)) return false;
    *needs = listed_text_may_change(cells, role, type, true);
    if (*needs || type != TYPE_MAP) return true;
    if (!table_reader_texts(reader, column, true, shortest, &cells->listed, err)) return false;
    *needs = listed_text_may_change(cells, role, type, false);
    return true;
}

/* A buyer's row changes only if it has something to lose. */
static bool strip_rows(Cells *cells, Error *err) {
    const bool *is_of_buyer = BUF_ITEMS(&cells->is_of_buyer, bool);
    uint8_t *fates = BUF_ITEMS(&cells->fates, uint8_t);
    if (!memchr(is_of_buyer, true, cells->reader.rows)) return true;
    for (size_t i = 0; i < column_count(cells); i++) {
        const ColumnData *data;
        if (!watched(cells, i)->role.is_dropped) continue;
        if (!table_reader_column(&cells->reader, i, &data, err)) return false;
        for (size_t row = 0; row < cells->reader.rows; row++)
            if (is_of_buyer[row] && fates[row] != FATE_ERASED && column_value(data, row)->present)
                fates[row] = FATE_STRIPPED;
    }
    return true;
}

bool cells_judge(Cells *cells, Erased *erased, Error *err) {
    const uint8_t *fates = buf_zeroed(&cells->fates, cells->reader.rows, 1);
    if (!fates || !buf_zeroed(&cells->is_of_buyer, cells->reader.rows, sizeof(bool)))
        return FAIL_MEMORY(err);
    arena_free(&cells->texts);
    for (size_t i = 0; i < column_count(cells); i++) {
        const ColumnData *data;
        if (!needs_judging(cells, i, &watched(cells, i)->is_judged, err)) return false;
        if (!watched(cells, i)->is_judged) continue;
        if (!table_reader_column(&cells->reader, i, &data, err)) return false;
        if (!judge_column(cells, i, data, err)) return false;
    }
    if (!strip_rows(cells, err)) return false;
    if (!others_find(&cells->others, fates, &erased->concerns_others, err)) return false;
    for (size_t row = 0; row < cells->reader.rows; row++) {
        erased->erased += fates[row] == FATE_ERASED;
        erased->masked += fates[row] == FATE_MASKED || fates[row] == FATE_STRIPPED;
    }
    return memory_check(err);
}

static Map map_of_row(Cells *cells, Watched *column, const ColumnData *map, size_t row,
                      bool is_masked) {
    column->map_keys.len = column->map_values.len = 0;
    for (uint32_t i = map->first_pairs[row]; i < map->first_pairs[row + 1]; i++) {
        const MapPair pair = map->pairs[i];
        CellVerdict key = {0}, text = {0};
        if (is_masked) {
            key = BUF_ITEMS(&column->verdicts, CellVerdict)[map->text_count + pair.key];
            text = judge_pair(cells, column, map, pair);
        }
        buf_append_str(&column->map_keys, key.fate ? key.masked : dict_get(&map->keys, pair.key));
        buf_append_char(&column->map_keys, MAP_KEY_END);
        pack(&column->map_values, text.fate ? text.masked : map->texts[pair.text]);
    }
    return (Map){buf_str(&column->map_keys), buf_str(&column->map_values)};
}

bool cells_value(Cells *cells, size_t column, size_t row, Value *value, Error *err) {
    const ColumnData *data;
    if (!table_reader_column(&cells->reader, column, &data, err)) return false;
    Watched *own = watched(cells, column);
    const bool is_masked = own->is_judged && cells->fates.data[row];
    *value = *column_value(data, row);
    if (own->role.is_dropped && cells->fates.data[row] == FATE_STRIPPED) {
        *value = (Value){0};
    } else if (data->type == TYPE_MAP && value->present) {
        value->map = map_of_row(cells, own, data, row, is_masked);
    } else if (data->type == TYPE_TEXT && is_masked) {
        const CellVerdict *verdict = &BUF_ITEMS(
            &own->verdicts, CellVerdict)[holds_log_lines(cells, column) ? row : data->entries[row]];
        if (verdict->fate == FATE_MASKED) value->text = verdict->masked;
    }
    return true;
}

void cells_close(Cells *cells) {
    for (size_t i = 0; i < column_count(cells); i++) {
        buf_free(&watched(cells, i)->verdicts);
        buf_free(&watched(cells, i)->map_keys);
        buf_free(&watched(cells, i)->map_values);
    }
    Buf *buffers[] = {&cells->fates, &cells->columns, &cells->masked, &cells->is_of_buyer,
                      &cells->listed};
    for (size_t i = 0; i < COUNT_OF(buffers); i++) buf_free(buffers[i]);
    arena_free(&cells->texts);
    mentions_free(&cells->mentions);
    others_close(&cells->others);
    log_screen_close(&cells->lines);
    raw_free(&cells->raw);
    table_reader_close(&cells->reader);
}
