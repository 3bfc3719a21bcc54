#include "business/staging.h"

#include "base/caseless.h"
#include "business/values.h"
#include "comm/comm.h"

static StagedTable *staged_table(const BusinessSync *sync, size_t table) {
    return &sync->staging->tables[table - sync->rules.count];
}
static size_t width_of(const StagedTable *table) {
    return BUF_COUNT(&table->columns, SourceColumn);
}
static SourceColumn *columns_of(const StagedTable *table) {
    return BUF_ITEMS(&table->columns, SourceColumn);
}

bool staging_require(BusinessSync *sync, const char *name, StagedTable **table, Error *err) {
    Rules *rules = &sync->rules;
    Staging *staging = sync->staging;
    size_t number = rules_find_source(rules, str_of(name));
    if (!sync_stages(sync, number)) {
        number = rules->count + staging->count;
        if (number == MOST_TABLES)
            return FAIL_USAGE(err, "Read fewer.", "a business load reads at most %d tables",
                              MOST_TABLES);
        staging->tables[staging->count++].name = name;
        rules->staged[rules->staged_count++] = name;
    }
    *table = staged_table(sync, number);
    return true;
}

static bool is_taken_from(const TableRule *rule, const StagedTable *table) {
    return rule_has_source(rule) && str_same_name(str_of(rule->source), str_of(table->name));
}

static bool is_needed(const Rules *rules, const StagedTable *table, Str column) {
    for (size_t i = 0; i < BUF_COUNT(&table->mentioned, const char *); i++)
        if (caseless_equal(column, str_of(BUF_ITEMS(&table->mentioned, const char *)[i])))
            return true;
    for (const TableRule *rule = rules->tables; rule < rules->tables + rules->count; rule++)
        for (size_t i = 0; is_taken_from(rule, table) && i < rule->schema.column_count; i++)
            if (name_is_among(column, rule->wanted[i].names)) return true;
    return table->is_read_whole;
}

static bool place_column(BusinessSync *sync, StagedTable *table, SourceHeader header, size_t at,
                         Error *err) {
    const Str name = str_trim(header.columns[at]);
    Buf *positions = &sync->staging->positions;
    size_t i = 0;
    if (!name.len) return true;
    while (i < width_of(table) && !caseless_equal(name, str_of(columns_of(table)[i].name))) i++;
    if (i == width_of(table)) {
        BUF_PUSH(&table->columns, SourceColumn, arena_copy(&sync->arena, name).ptr,
                 .is_read = is_needed(&sync->rules, table, name));
        BUF_PUSH(positions, size_t, SIZE_MAX);
        if (!memory_check(err)) return false;
    }
    SourceColumn *column = &columns_of(table)[i];
    if (!column->is_read) return true;
    if (BUF_ITEMS(positions, size_t)[i] != SIZE_MAX)
        return FAIL(err, "Remove or rename the one that is not meant.",
                    "%s has two columns named \"%s\"", table->name, column->name);
    BUF_ITEMS(positions, size_t)[i] = at;
    const SourceType type = header.types ? header.types[at] : (SourceType){0};
    if (!column->declared.kind) column->declared = type;
    return !type.kind || type.kind == column->declared.kind ||
           FAIL(err, "Give the load only one shop's tables.", "%s.%s is declared with two types",
                table->name, column->name);
}

/* A dump with no types is read as a CSV file would be that gives no clues. */
static bool start_no_survey(BusinessSync *sync, Error *err) {
    const CsvFile csv = {.names = &STR("the value"), .width = 1, .split.separator = ','};
    return sync->staging->no_survey.width ||
           csv_survey_start(&sync->staging->no_survey, &csv,
                            stated_notations(sync->warehouse->settings), err);
}

bool staging_start(TableArrival *arrival, BusinessSync *sync, size_t number, size_t file,
                   SourceHeader header, Error *err) {
    Staging *staging = sync->staging;
    StagedTable *table = staged_table(sync, number);
    *arrival = (TableArrival){sync, number, .file = file};
    if (header.name.ptr && table->spelling && !caseless_equal(header.name, str_of(table->spelling)))
        return FAIL(err, "Rename the one that is not meant.",
                    "the tables %s and %.*s could both be %s", table->spelling,
                    STR_ARG(header.name), table->name);
    if (!table->spelling) table->spelling = arena_copy(&sync->arena, header.name).ptr;
    table->is_present = true;
    table->is_csv |= !header.name.ptr;
    staging->csv = header.csv;
    staging->positions.len = 0;
    for (size_t i = 0; i < width_of(table); i++) BUF_PUSH(&staging->positions, size_t, SIZE_MAX);
    bool ok = memory_check(err) && start_no_survey(sync, err), has_instants = false;
    for (size_t at = 0; ok && at < header.count; at++) {
        ok = place_column(sync, table, header, at, err);
        has_instants |= header.types && header.types[at].kind == SOURCE_INSTANT;
    }
    staging->is_zoned = header.zone && has_instants;
    return ok && (!staging->is_zoned || zone_open(header.zone, &arrival->zone, err));
}

bool staging_reads(const TableArrival *arrival, size_t position) {
    const Buf *positions = &arrival->sync->staging->positions;
    for (size_t i = 0; i < BUF_COUNT(positions, size_t); i++)
        if (BUF_ITEMS(positions, size_t)[i] == position) return true;
    return false;
}

bool staging_check_schema(const BusinessSync *sync, size_t number, Str schema, Error *err) {
    const StagedTable *table = staged_table(sync, number);
    return !table->schema || !schema.ptr || caseless_equal(schema, str_of(table->schema)) ||
           FAIL(err, "Name the shop's schema, by adding ?options=-csearch_path%3DNAME to the URL.",
                "a mapping reads %s.%s, but the search path leads to %.*s.%s", table->schema,
                table->name, STR_ARG(schema), table->name);
}

static void keep_doubt(TableArrival *arrival, SourceColumn *column, Error *doubt) {
    error_context(doubt, "the table %s", staged_table(arrival->sync, arrival->table)->name);
    if (!column->doubt) {
        column->doubt = ARENA_NEW(&arrival->sync->arena, Error, 1);
        if (column->doubt) *column->doubt = *doubt;
    }
    *doubt = (Error){0};
}

/* Only its file can explain a value such as 1,200 or 3/4/2024. Whether that matters is not known
 * until the column's type is. */
static bool add_undeclared(TableArrival *arrival, SourceColumn *column, size_t at, Str text,
                           Error *err) {
    Staging *staging = arrival->sync->staging;
    CsvRows *csv = staging->csv;
    const CsvSurvey *survey = csv ? &csv->survey : &staging->no_survey;
    const Str trimmed = str_trim(text);
    if (!csv) at = 0;
    Plain plain;
    plain.fits = plain.is_ambiguous = 0;
    if (source_column_may_be_ambiguous(column, trimmed))
        notation_read(trimmed, ALL_NOTATIONS, &plain);
    const bool is_ambiguous = plain.is_ambiguous;
    if (is_ambiguous && csv && !csv_rows_survey(csv, err)) return false;
    const bool has_reading =
        is_ambiguous && csv_survey_read(survey, at, trimmed, ALL_NOTATIONS, &plain, err);
    if (is_ambiguous && !has_reading) keep_doubt(arrival, column, err);
    if (has_reading)
        source_column_pack_both(column, text, plain_text(&plain), &staging->record);
    else
        pack(&staging->record, text);
    source_column_guess(column, trimmed, survey, at, &arrival->sync->warehouse->zone);
    source_column_measure(column, plain.fits ? plain_text(&plain) : trimmed);
    return true;
}

static bool add_cell(TableArrival *arrival, SourceColumn *column, size_t at, Str text, Error *err) {
    Staging *staging = arrival->sync->staging;
    const SourceKind kind = column->declared.kind;
    char room[SQL_TEXT_ROOM];
    if (text.ptr && kind <= SOURCE_TEXT && UNLIKELY(!is_padded_utf8(text)))
        return arrival_fail_in_encoding(staged_table(arrival->sync, arrival->table)->name,
                                        column->name, err);
    if (text.ptr && kind == SOURCE_UNDECLARED)
        return add_undeclared(arrival, column, at, text, err);
    if (text.ptr && kind == SOURCE_INSTANT && staging->is_zoned) {
        const SqlValue local =
            source_column_time(text, &arrival->zone, &arrival->sync->warehouse->zone);
        if (local.kind != SQL_NULL) text = sql_value_text(&local, room);
    }
    if (text.ptr) source_column_measure(column, text);
    pack(&staging->record, text);
    return true;
}

bool staging_add(TableArrival *arrival, const Str *cells, uint64_t line, Error *err) {
    Staging *staging = arrival->sync->staging;
    StagedTable *table = staged_table(arrival->sync, arrival->table);
    const SourceOrigin origin = {.line = line & 0xFFFFFFFFFF, .file = arrival->file & NO_FILE};
    staging->record.len = 0;
    for (size_t i = 0; i < width_of(table); i++) {
        const size_t at = BUF_ITEMS(&staging->positions, size_t)[i];
        SourceColumn *column = &columns_of(table)[i];
        if (column->is_read &&
            !add_cell(arrival, column, at, at == SIZE_MAX ? STR_NULL : cells[at], err))
            return false;
    }
    table->rows++;
    return memory_check(err) && spool_add(&staging->rows, (size_t)(table - staging->tables),
                                          BYTES_OF(origin), buf_str(&staging->record), err);
}

static bool release_row(TableArrival *arrival, const StagedTable *table, Str record, Str *cells,
                        Error *err) {
    SourceOrigin origin;
    memcpy(&origin, record.ptr, sizeof origin);
    const char *at = record.ptr + sizeof origin, *end = record.ptr + record.len;
    for (size_t i = 0; i < width_of(table); i++)
        cells[i] = columns_of(table)[i].is_read && at < end ? unpack(&at) : STR_NULL;
    const TableRule *rule = &arrival->sync->rules.tables[arrival->table];
    for (size_t i = 0; i < arrival->choice.count; i++) {
        const size_t column = arrival->choice.positions[i];
        if (column == SIZE_MAX) continue;
        const bool is_text = rule->columns[i].type == TYPE_TEXT;
        if (!source_column_check(&columns_of(table)[column], is_text, err)) return false;
        cells[column] = source_column_text(&columns_of(table)[column], cells[column], is_text);
    }
    arrival->file = origin.file;
    return comm_keep_going(err) && arrival_add(arrival, cells, origin.line, err);
}

static bool release_table(BusinessSync *sync, size_t list, size_t rule, Error *err) {
    const StagedTable *table = &sync->staging->tables[list];
    Str *cells = ARENA_NEW(&sync->arena, Str, width_of(table) + 1);
    if (!cells) return FAIL_MEMORY(err);
    sync->tables[rule].present = 1;
    if (!width_of(table)) return true; /* A dump has only locked it. */
    for (size_t i = 0; i < width_of(table); i++) cells[i] = str_of(columns_of(table)[i].name);
    TableArrival arrival;
    SpoolReader rows = {0};
    bool ok = arrival_start(&arrival, sync, rule, NO_FILE, cells, width_of(table), err) &&
              spool_read(&rows, &sync->staging->rows, list, err);
    if (ok && table->is_csv) arrival_expect_float_ids(&arrival);
    arrival.has_plain_numbers = table->is_csv;
    while (ok && rows.record.ptr)
        ok = release_row(&arrival, table, rows.record, cells, err) && spool_next(&rows, err);
    spool_reader_close(&rows);
    return ok;
}

bool staging_release(BusinessSync *sync, Error *err) {
    for (size_t list = 0; list < sync->staging->count; list++) {
        const StagedTable *table = &sync->staging->tables[list];
        for (size_t rule = 0; table->is_present && rule < sync->rules.count; rule++)
            if (is_taken_from(&sync->rules.tables[rule], table) &&
                !release_table(sync, list, rule, err))
                return false;
    }
    return true;
}

void staging_free(Staging *staging) {
    if (!staging) return;
    for (size_t i = 0; i < staging->count; i++) {
        buf_free(&staging->tables[i].mentioned);
        buf_free(&staging->tables[i].columns);
    }
    spool_close(&staging->rows);
    dict_free(&staging->names);
    csv_survey_free(&staging->no_survey);
    buf_free(&staging->positions);
    buf_free(&staging->record);
    memset(staging, 0, sizeof *staging);
}
