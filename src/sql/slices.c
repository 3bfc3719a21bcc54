#include "sql/slices.h"

#include "comm/comm.h"
#include "engine/ordered.h"
#include "events/raw_rows.h"
#include "sql/held.h"

#include <stdlib.h>

enum {
    SLICE_ROWS = 24000,
    MOST_READ_IN_PLACE = 8, /* partitions; each keeps a file open and a group decoded */
};

typedef struct SliceSource {
    size_t stream_count;
    RowStream streams[MOST_READ_IN_PLACE];
    bool is_exchanged;
    Shuffle shuffle;
    Ordered ordered;
} SliceSource;

/* Rows that some rank has found it needs exchanged. */
typedef struct {
    uint64_t plan;
    Days days;
} Need;

typedef struct Slices {
    const Build *build;
    unsigned first, end; /* the slice's buckets */
    double width;        /* that the next slice should have */
    uint64_t rows;       /* that this one holds */
    bool failed_to_load;
    Buf needs;
} Slices;

void slice_source_free(SliceSource *source) {
    if (!source) return;
    for (size_t i = 0; i < source->stream_count; i++) row_stream_close(&source->streams[i]);
    ordered_close(&source->ordered);
    shuffle_free(&source->shuffle);
    free(source);
}

/* Gives the holding a source, which has streams only if every partition can be read in place. */
static bool open_source(Holding *holding, Error *err) {
    const SqlTable *table = holding->plan->table;
    const SqlColumn *split = table_column(table, table->split);
    SliceSource *source = holding->source = memory_new(1, sizeof *source);
    if (!source) return FAIL_MEMORY(err);
    source->is_exchanged =
        holding->total_rows && (holding->end_entry - holding->first_entry > MOST_READ_IN_PLACE ||
                                raw_reader_of(table->schema));
    for (size_t i = holding->first_entry;
         holding->total_rows && !source->is_exchanged && i < holding->end_entry; i++) {
        RowStream *stream = &source->streams[source->stream_count++];
        if (!row_stream_open(stream, holding->plan, i, i + 1, err) ||
            !row_stream_next_group(stream, err))
            return false;
        const Schema *stored = &stream->scan.reader.partition.schema;
        source->is_exchanged =
            stream->scan.rows &&
            (stored->key == NO_KEY || stored->key != schema_find(stored, split->name) ||
             stored->columns[stored->key].type != split->type);
    }
    while (source->is_exchanged && source->stream_count)
        row_stream_close(&source->streams[--source->stream_count]);
    return true;
}

static bool load_in_place(Holding *holding, RowStream *stream, const Slices *slices, Error *err) {
    while (stream->scan.rows) {
        const size_t from = table_reader_rows_before(&stream->scan.reader, slices->first);
        const size_t to = table_reader_rows_before(&stream->scan.reader, slices->end);
        if (!row_stream_select(stream, from, to, err) ||
            !holding_add_selected(holding, stream, err))
            return false;
        if (to < stream->scan.rows) break;
        if (!row_stream_next_group(stream, err)) return false;
    }
    return true;
}

static bool load_exchanged(Holding *holding, const Slices *slices, Error *err) {
    Ordered *rows = &holding->source->ordered;
    while (rows->row && bucket_at(rows->row->place) < slices->end)
        if ((bucket_at(rows->row->place) >= slices->first &&
             !holding_add_row(holding, rows->row->fields[1], err)) ||
            !ordered_next(rows, err))
            return false;
    return true;
}

static bool refuse_expired(const Holding *holding, Error *err) {
    for (size_t i = holding->first_entry; i < holding->end_entry; i++) {
        const Entry *entry = &BUF_ITEMS(&holding->plan->table->entries, Entry)[i];
        if (entry->marks & MARK_EXPIRED) return entry_refuse_expired(entry, err);
    }
    return true;
}

bool slice_load(Holding *holding, Error *err) {
    const Sql *sql = holding->plan->table->sql;
    Slices *slices = sql->slices;
    slices->failed_to_load =
        !holding->source && !(refuse_expired(holding, err) && open_source(holding, err));
    if (slices->failed_to_load) return false;
    SliceSource *source = holding->source;
    holding->is_held = true;
    if (source->is_exchanged && !source->ordered.shuffle) {
        /* The run goes on with no rows here, only to find what else it needs. */
        Need need = {0, holding->days};
        while (BUF_ITEMS(&sql->plans, ReadPlan *)[need.plan] != holding->plan) need.plan++;
        buf_append(&slices->needs, &need, sizeof need);
        return true;
    }
    bool ok = !source->is_exchanged || load_exchanged(holding, slices, err);
    for (size_t i = 0; ok && i < source->stream_count; i++)
        ok = load_in_place(holding, &source->streams[i], slices, err);
    slices->rows += holding_rows(holding);
    slices->failed_to_load = !ok;
    return ok;
}

static uint64_t place_of_bucket(const void *context, Str bucket) {
    (void)context;
    return bucket_start((unsigned)integer_in(bucket));
}

static bool send_selected(RowStream *stream, Shuffle *shuffle, Buf *packed, Error *err) {
    const int split = stream->plan->table->split;
    for (size_t next = 0; next < stream->row_count;) {
        const size_t row = stream->rows[next];
        const SqlValue key = row_stream_value(stream, split, row);
        const uint64_t bucket = bucket_at(place_of(key.kind == SQL_NULL   ? STR_NULL
                                                   : key.kind == SQL_TEXT ? key.text
                                                                          : BYTES_OF(key.integer)));
        packed->len = 0;
        buf_append(packed, &bucket, sizeof bucket);
        held_row_pack(stream, &next, packed);
        if (!memory_check(err)) return false;
        const Str fields[] = {{packed->data, sizeof bucket},
                              {packed->data + sizeof bucket, packed->len - sizeof bucket}};
        /* In the order of their ids, whichever rank read them. */
        if (!shuffle_add(shuffle, fields, 0,
                         (Hash128){.high = (uint64_t)row_stream_id(stream, row)}, err))
            return false;
    }
    return true;
}

/* Ranks take whole partitions in turn, or if there are few, their groups. */
static bool send_share(Holding *holding, Error *err) {
    const size_t ranks = (size_t)comm_size(), rank = (size_t)comm_rank();
    const bool by_partition = holding->end_entry - holding->first_entry >= 4 * ranks ||
                              raw_reader_of(holding->plan->table->schema);
    bool ok = true;
    Buf packed = {0};
    for (size_t entry = holding->first_entry, turn = 0; ok && entry < holding->end_entry; entry++) {
        if (by_partition && entry % ranks != rank) continue;
        RowStream stream;
        ok = row_stream_open(&stream, holding->plan, entry, entry + 1, err);
        while (ok && (ok = row_stream_next_group(&stream, err)) && stream.scan.rows)
            if (by_partition || turn++ % ranks == rank)
                ok = row_stream_select(&stream, 0, stream.scan.rows, err) &&
                     held_columns_load(&stream, err) &&
                     send_selected(&stream, &holding->source->shuffle, &packed, err);
        row_stream_close(&stream);
    }
    buf_free(&packed);
    return ok;
}

/* Collective. */
static bool exchange(Sql *sql, const Need *need, Error *err) {
    const Build *build = sql->slices->build;
    Holding *holding = holding_for(BUF_ITEMS(&sql->plans, ReadPlan *)[need->plan], need->days);
    if (!comm_agree(holding ? holding->source || open_source(holding, err) : FAIL_MEMORY(err),
                    err) ||
        !holding)
        return false;
    SliceSource *source = holding->source;
    if (source->ordered.shuffle) return true;
    holding_clear(holding);
    ShufflePlan plan = build_plan(build, PLAIN_LAYOUT(1, 2), SHUFFLE_SIDE);
    plan.expected_bytes = holding->total_rows * 64 / (uint64_t)comm_size();
    plan.place = place_of_bucket;
    return comm_agree(shuffle_create(&source->shuffle, &plan, err) && send_share(holding, err),
                      err) &&
           shuffle_exchange(&source->shuffle, &build->owners, err) &&
           comm_agree(ordered_open(&source->ordered, &source->shuffle, READ_ROWS, err), err);
}

static void drop_slice(Sql *sql) {
    for (size_t p = 0; p < BUF_COUNT(&sql->plans, ReadPlan *); p++) {
        const ReadPlan *plan = BUF_ITEMS(&sql->plans, ReadPlan *)[p];
        for (size_t h = 0;
             plan->table->split != NO_COLUMN && h < BUF_COUNT(&plan->holdings, Holding *); h++)
            holding_clear(BUF_ITEMS(&plan->holdings, Holding *)[h]);
    }
}

/* Moves on to this rank's next slice. It is empty when none is left. */
static void next_slice(Sql *sql) {
    Slices *slices = sql->slices;
    const int *owner = slices->build->owners.rank;
    if (slices->end > slices->first) {
        /* What is read whole is read again for each slice, and must not outweigh it. */
        const double growth =
            (double)max_size(SLICE_ROWS, 2 * sql->whole_rows) / (double)(slices->rows + 1);
        slices->width = (slices->end - slices->first) * (growth < 64 ? growth : 64);
    }
    drop_slice(sql);
    slices->rows = 0;
    for (slices->first = slices->end;
         slices->first < BUCKET_COUNT && owner[slices->first] != comm_rank();)
        slices->first++;
    for (slices->end = slices->first; slices->end < BUCKET_COUNT &&
                                      owner[slices->end] == comm_rank() &&
                                      slices->end - slices->first < slices->width;)
        slices->end++;
}

/* Runs slices until there are none left, or one needs rows that have not been exchanged. */
static bool run_until_blocked(Sql *sql, const SliceSink *sink, Error *err) {
    Slices *slices = sql->slices;
    for (slices->needs.len = 0; slices->first < slices->end; next_slice(sql)) {
        const SqlValue *row = NULL;
        bool ok;
        sql->whole_rows = 0;
        do
            ok = sql_next(sql, &row, err) &&
                 (!row || slices->needs.len || sink->take(sink->context, row, err));
        while (ok && row);
        sqlite3_reset(sql->statement);
        const bool whole = !slices->needs.len;
        /* The failure may have been only for want of those rows. */
        if (!whole)
            ok = ok ||
                 (err->kind == ERROR_FAILED && !slices->failed_to_load && !sql->outgrew_memory);
        if (!ok || !memory_check(err) ||
            !sink->end(sink->context, slices->first, slices->end, whole, err))
            return false;
        if (!whole) break;
    }
    return true;
}

bool sql_run_slices(Sql *sql, const Build *build, const SliceSink *sink, Error *err) {
    bool ok = false;
    Slices slices = {build, .width = 4};
    sql->slices = &slices;
    next_slice(sql);
    do {
        TRY(comm_agree(run_until_blocked(sql, sink, err), err) && comm_gather(&slices.needs, err) &&
            comm_broadcast_buf(&slices.needs, err));
        for (size_t i = 0; i < BUF_COUNT(&slices.needs, Need); i++)
            TRY(exchange(sql, &BUF_ITEMS(&slices.needs, Need)[i], err));
    } while (slices.needs.len);
    ok = true;
done:
    plans_free(sql);
    sql->slices = NULL;
    buf_free(&slices.needs);
    return ok;
}
