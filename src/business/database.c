/* Reads a running MySQL or MariaDB: every table as of one moment, and only the wanted columns. */
#include "base/console.h"
#include "business/arrival.h"
#include "input/mysql.h"

typedef struct {
    BusinessSync *sync;
    Database db;
    Str tables[MOST_TABLES]; /* the server's names; NULL where it has no such table */
    Buf names;               /* Str: the columns of the table at hand */
    Buf are_timestamps;      /* bool: likewise */
    Arrival arrival;
    Buf copies;
    Progress progress;
    uint64_t rows;
} Live;

static bool note_table(void *context, const DatabaseRow *row, Error *err) {
    Live *live = context;
    const Str name = row->values[0], engine = row->values[1];
    const size_t table = sync_table_from(live->sync, name);
    if (table == NO_TABLE) return true;
    if (live->tables[table].ptr)
        return FAIL(err, "Rename the one that is not meant.",
                    "the tables %.*s and %.*s could both be %s", STR_ARG(live->tables[table]),
                    STR_ARG(name), live->sync->rules.tables[table].source);
    live->tables[table] = arena_copy(&live->sync->arena, name);
    if (name_is_among(engine, "MyISAM,Aria,MEMORY,CSV,ARCHIVE"))
        console_warn("%.*s uses %.*s, which has no snapshots: it may be read later than the others",
                     STR_ARG(name), STR_ARG(engine));
    return memory_check(err);
}

static bool note_column(void *context, const DatabaseRow *row, Error *err) {
    Live *live = context;
    const Str name = arena_copy(&live->sync->arena, row->values[0]);
    buf_append(&live->names, &name, sizeof name);
    BUF_PUSH(&live->are_timestamps, bool, str_starts_with(row->values[1], STR("timestamp")));
    return memory_check(err);
}

static bool take_row(void *context, const DatabaseRow *row, Error *err) {
    Live *live = context;
    Str cells[MOST_WANTED_COLUMNS];
    memcpy(cells, row->values, row->count * sizeof *cells);
    pad_all(cells, row->count, &live->copies);
    if (++live->rows % 4096 == 0) progress_show(&live->progress, live->rows);
    return memory_check(err) && arrival_add(&live->arrival, cells, 0, err);
}

/* Afterwards, the arrival's positions are those of the statement's result. */
static void select_columns(Live *live, Buf *sql) {
    Arrival *arrival = &live->arrival;
    buf_append_str(sql, STR("SELECT "));
    for (size_t i = 0, selected = 0; i < arrival->choice.count; i++) {
        size_t *at = &arrival->choice.positions[i];
        if (*at == SIZE_MAX) continue;
        if (selected) buf_append_char(sql, ',');
        database_quote_name(sql, BUF_ITEMS(&live->names, Str)[*at]);
        arrival->zoned |= (uint64_t)BUF_ITEMS(&live->are_timestamps, bool)[*at] << i;
        *at = selected++;
    }
}

static bool read_table(Live *live, size_t table, size_t file, Error *err) {
    bool ok = false;
    Buf sql = {0};
    live->names.len = live->are_timestamps.len = 0;
    buf_append_str(&sql, STR("SHOW COLUMNS FROM "));
    database_quote_name(&sql, live->tables[table]);
    TRY(database_select(&live->db, buf_str(&sql), note_column, live, err));
    TRY(arrival_start(&live->arrival, live->sync, table, file, BUF_ITEMS(&live->names, Str),
                      BUF_COUNT(&live->names, Str), err) &&
        zone_open("+00:00", &live->arrival.zone, err));
    sql.len = 0;
    select_columns(live, &sql);
    buf_append_str(&sql, STR(" FROM "));
    database_quote_name(&sql, live->tables[table]);
    ok = database_select(&live->db, buf_str(&sql), take_row, live, err);
done:
    buf_free(&sql);
    return ok;
}

bool sync_read_database(BusinessSync *sync, size_t url, Error *err) {
    bool ok = false;
    MysqlUrl parsed;
    Live live = {sync, .progress = progress_start(0, false, "reading rows from MySQL")};
    TRY(mysql_url_parse(sync->urls[url], &parsed, err) && database_open(&live.db, &parsed, err));
    TRY(database_run(
        &live.db, STR("SET time_zone = '+00:00', sql_select_limit = 18446744073709551615"), err));
    TRY(database_run(&live.db, STR("SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ"),
                     err));
    TRY(database_run(&live.db, STR("START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY"), err));
    TRY(database_select(&live.db,
                        STR("SELECT table_name, engine FROM information_schema.tables "
                            "WHERE table_schema = DATABASE()"),
                        note_table, &live, err));
    for (size_t table = 0; table < sync->rules.count; table++)
        TRY(!live.tables[table].ptr ||
            read_table(&live, table, input_count(&sync->input) + url, err));
    ok = true;
done:
    database_close(&live.db);
    buf_free(&live.names);
    buf_free(&live.are_timestamps);
    buf_free(&live.copies);
    return ok;
}
