/* Puts a load's partitions in its commit, and mends the later days that now hold a row too many. */
#include "business/days.h"
#include "business/known.h"
#include "business/rejects.h"
#include "business/report.h"
#include "business/values.h"
#include "catalog/catalog.h"
#include "comm/comm.h"

typedef struct {
    BusinessSync *sync;
    Day day;
    size_t table;
    Partition old; /* of a later day */
} Writing;

static const Schema *schema_of(const BusinessSync *sync, size_t table) {
    return table < sync->rules.count ? &sync->rules.tables[table].schema : &business_rejected_table;
}

/* Rows in a shuffle lie far apart, so a batch of them is fetched before any is written. */
static bool write_batch(SpoolReader *rows, TableWriter *writer, Error *err) {
    const char *batch[32];
    size_t count = 0;
    for (RowPointer pointer; count < COUNT_OF(batch) && rows->record.ptr &&
                             (uint8_t)*rows->record.ptr == PACKED_NULL;) {
        memcpy(&pointer, rows->record.ptr, sizeof pointer);
        batch[count++] = pointer.row;
        __builtin_prefetch(pointer.row);
        __builtin_prefetch(pointer.row + 64);
        if (!spool_next(rows, err)) return false;
    }
    for (size_t i = 0; i < count; i++)
        if (!row_write(writer, batch[i], err)) return false;
    return count || (row_write(writer, rows->record.ptr, err) && spool_next(rows, err));
}

static bool fill_selected(void *context, TableWriter *writer, Error *err) {
    const Writing *writing = context;
    BusinessSync *sync = writing->sync;
    const size_t slot = sync_slot_of_rows(sync, writing->day, writing->table);
    SpoolReader rows;
    bool ok = spool_read(&rows, &sync->selected, slot, err);
    while (ok && rows.record.ptr) ok = write_batch(&rows, writer, err);
    spool_reader_close(&rows);
    writer->content = comm_is_root() ? sync->counts[slot].content : (Hash128){0, 0};
    return ok;
}

static bool put_partition(Writing *writing, const Schema *schema, TableFiller *fill,
                          const cJSON *report, Error *err) {
    BusinessSync *sync = writing->sync;
    cJSON *details = cJSON_CreateObject();
    cJSON_AddStringToObject(details, "description", schema_of(sync, writing->table)->description);
    if (writing->table == sync->rules.orders) document_put_copy(details, "counts", report);
    sync->build.day = writing->day;
    const bool ok = build_table(&sync->build, schema, fill, writing, details, err);
    cJSON_Delete(details);
    return ok;
}

static bool is_loaded(const BusinessSync *sync, size_t table, Day day) {
    return table == sync->rules.count ||
           (sync_wants(sync, table, day) && sync->tables[table].present);
}

static bool must_change(const BusinessSync *sync, size_t table, Day day) {
    const Entry old = warehouse_find(sync->warehouse, schema_of(sync, table)->name, day);
    if (!is_loaded(sync, table, day)) return entry_exists(&old) && sync_wants(sync, table, day);
    return !entry_exists(&old) || old.marks ||
           !hash_equal(old.content, sync->counts[sync_slot_of_rows(sync, day, table)].content);
}

/* Collective. A manifest that cannot be read is replaced. */
static bool has_same_report(const BusinessSync *sync, Day day, const cJSON *report) {
    cJSON *old = NULL;
    bool is_same = comm_is_root() && business_report_of(sync->warehouse, day, &old, &(Error){0}) &&
                   cJSON_Compare(old, report, true);
    cJSON_Delete(old);
    comm_broadcast(&is_same, sizeof is_same);
    return is_same;
}

/* The orders' partition holds the report, and by changing tells other writers that the day has. */
static bool write_day(BusinessSync *sync, Day day, const cJSON *report, bool *changed, Error *err) {
    *changed = !has_same_report(sync, day, report);
    for (size_t table = 0; table <= sync->rules.count; table++)
        *changed |= must_change(sync, table, day);
    for (size_t table = 0; *changed && table <= sync->rules.count; table++) {
        if (table != sync->rules.orders && !must_change(sync, table, day)) continue;
        const Schema *schema = schema_of(sync, table);
        if (!is_loaded(sync, table, day))
            commit_drop(&sync->build.commit, schema->name, day);
        else if (!put_partition(&(Writing){sync, day, .table = table}, schema, fill_selected,
                                report, err))
            return false;
    }
    return true;
}

static bool reject_stored_row(const Writing *writing, const Value *row, Error *err) {
    Buf values = {0}, description = {0};
    row_pack(&writing->old.schema, row, &values);
    if (memory_check(err))
        reject_describe(&writing->old.schema, buf_str(&values), ROW_DUPLICATE, &description);
    const Origin origin = {
        .file = NO_FILE, .table = (uint8_t)writing->table, .fault = ROW_DUPLICATE};
    const bool ok = memory_check(err) &&
                    reject_add(writing->sync, writing->day, origin, buf_str(&description), err);
    buf_free(&values);
    buf_free(&description);
    return ok;
}

/* The table's list has a record for each row to leave out: whether it is a duplicate, and its key.
 */
static bool fill_with_rest(void *context, TableWriter *writer, Error *err) {
    bool ok = false;
    const Writing *writing = context;
    BusinessSync *sync = writing->sync;
    SortedTable rows = {0};
    SpoolReader gone = {0};
    TRY(spool_read(&gone, &sync->given_up, sync_slot(sync, writing->day, writing->table), err));
    TRY(sorted_table_open(&rows, sync->warehouse, &writing->old.schema, writing->old.entry,
                          &sync->build.owners, err));
    while (rows.row) {
        if (gone.record.ptr &&
            str_equal((Str){gone.record.ptr + 1, gone.record.len - 1}, rows.position.key))
            TRY((!*gone.record.ptr || reject_stored_row(writing, rows.row, err)) &&
                spool_next(&gone, err));
        else
            TRY(table_writer_add(writer, rows.row, err));
        TRY(sorted_table_next(&rows, err));
    }
    ok = true;
done:
    sorted_table_close(&rows);
    spool_reader_close(&gone);
    return ok;
}

static bool fill_with_more_rejects(void *context, TableWriter *writer, Error *err) {
    const Writing *writing = context;
    BusinessSync *sync = writing->sync;
    const Hash128 added = sync->counts[sync_slot(sync, writing->day, writing->table)].content;
    TableCursor rows = {0};
    bool ok = !comm_is_root() || table_cursor_open(&rows, sync->warehouse, &business_rejected_table,
                                                   &writing->old.entry, NULL, err);
    while (ok && rows.row)
        ok = table_writer_add(writer, rows.row, err) && table_cursor_next(&rows, err);
    table_cursor_close(&rows);
    ok = ok && fill_selected(context, writer, err);
    writer->content = added;
    if (comm_is_root()) hash_add(&writer->content, writing->old.entry.content);
    return ok;
}

static bool mend_partition(BusinessSync *sync, Day day, size_t table, const cJSON *report,
                           Error *err) {
    Writing writing = {sync, day, .table = table};
    const Entry entry = warehouse_find(sync->warehouse, schema_of(sync, table)->name, day);
    const bool of_rejects = table == sync->rules.count;
    const bool ok =
        comm_agree(partition_open(&writing.old, sync->warehouse, &entry, err), err) &&
        put_partition(&writing, of_rejects ? &business_rejected_table : &writing.old.schema,
                      of_rejects ? fill_with_more_rejects : fill_with_rest, report, err);
    partition_close(&writing.old);
    return ok;
}

static bool mend_later_day(BusinessSync *sync, Day day, Error *err) {
    bool ok = false;
    const DayCounts *counts = &sync->counts[sync_slot(sync, day, 0)];
    uint64_t changes = 0, duplicates = 0;
    cJSON *report = NULL;
    for (size_t table = 0; table < sync->rules.count; table++) {
        changes |= counts[table].kept | counts[table].late;
        duplicates += counts[table].rejected[ROW_DUPLICATE];
    }
    if (!changes) return true;
    TRY(COMM_ON_ROOT(business_report_of(sync->warehouse, day, &report, err), err));
    report_mend(sync, day, report);
    for (size_t table = 0; table < sync->rules.count; table++)
        TRY((!counts[table].kept && table != sync->rules.orders) ||
            mend_partition(sync, day, table, report, err));
    ok = !duplicates || mend_partition(sync, day, sync->rules.count, NULL, err);
done:
    cJSON_Delete(report);
    return ok;
}

bool sync_write(BusinessSync *sync, cJSON *reports, Error *err) {
    bool any_changed = false;
    Day day = sync->first;
    cJSON *result;
    cJSON_ArrayForEach (result, reports) {
        bool changed;
        if (!write_day(sync, day++, document_get(result, "business"), &changed, err)) return false;
        cJSON_AddBoolToObject(result, "changed", changed);
        any_changed |= changed;
    }
    if (!any_changed) return true;
    for (; day <= sync->end; day++)
        if (!mend_later_day(sync, day, err)) return false;
    return known_save(sync, err) && commit_publish(&sync->build.commit, err);
}
