#include "store/table_reader.h"

#include "base/assert.h"
#include "comm/comm.h"

#include <stdlib.h>

bool table_reader_open(TableReader *reader, const Warehouse *warehouse, const Entry *entry,
                       Error *err) {
    *reader = (TableReader){0};
    return partition_open(&reader->partition, warehouse, entry, err) &&
           table_reader_rewind(reader, err);
}

static void drop_stack(TableReader *reader) {
    layer_stack_close(reader->stack);
    reader->stack = NULL;
    reader->rows = reader->first_row = 0;
}

static bool start(TableReader *reader, size_t layers, bool has_daily, Error *err) {
    drop_stack(reader);
    layer_reader_close(&reader->stored);
    if (!layer_reader_open(&reader->stored, &reader->partition, 0, err)) return false;
    reader->stored.caches_chunks = reader->partition.layers.count > 1;
    return layers == 1 ||
           layer_stack_open(&reader->stack, &reader->partition, layers, has_daily, err);
}

bool table_reader_rewind(TableReader *reader, Error *err) {
    return start(reader, reader->partition.layers.count, true, err);
}

bool table_reader_take_layers(TableReader *reader, size_t count, Error *err) {
    return start(reader, count, false, err);
}

void table_reader_take_file(TableReader *reader, const cJSON *listed) {
    drop_stack(reader);
    layer_reader_take_file(&reader->stored, listed);
}

/* Building the day of a shared file again leaves the other days that share it as they are. */
static bool hint_at_sharing(const TableReader *reader, Error *err) {
    if (is_damage(err) && reader->partition.entry.day != DAY_NONE)
        error_hint(err, "Restore the file from a backup. Several days may share it: `daybook "
                        "verify` finds them, and says how to rebuild them.");
    return false;
}

bool table_reader_next(TableReader *reader, Error *err) {
    if (reader->stack) {
        reader->first_row += reader->rows;
        return layer_stack_next(reader->stack, &reader->partition, &reader->rows, err) ||
               hint_at_sharing(reader, err);
    }
    const bool ok = layer_reader_next(&reader->stored, &reader->partition, reader->owners, err);
    reader->rows = reader->stored.rows;
    reader->first_row = reader->stored.first_row;
    return ok;
}

bool table_reader_column(TableReader *reader, size_t column, const ColumnData **data, Error *err) {
    if (!reader->stack) return layer_reader_column(&reader->stored, column, data, err);
    return layer_stack_column(reader->stack, column, data, err) || hint_at_sharing(reader, err);
}

bool table_reader_integers(TableReader *reader, size_t column, ColumnData *data, Error *err) {
    if (!reader->stack) return layer_reader_integers(&reader->stored, column, data, err);
    return FAIL_DAMAGED(err, manifest_path(&reader->partition.entry).text,
                        "its table cannot have layers");
}

bool table_reader_key(TableReader *reader, size_t column, Str key, ColumnData *data, Error *err) {
    if (!reader->stack) return layer_reader_key(&reader->stored, column, key, data, err);
    return layer_stack_key(reader->stack, column, key, data, err) || hint_at_sharing(reader, err);
}

bool table_reader_texts(TableReader *reader, size_t column, bool of_map_values, size_t shortest,
                        Buf *texts, Error *err) {
    ASSERT(!reader->stack);
    return layer_reader_texts(&reader->stored, column, of_map_values, shortest, texts, err);
}

size_t table_reader_rows_before(const TableReader *reader, unsigned bucket) {
    return reader->stack ? layer_stack_rows_before(reader->stack, bucket)
                         : layer_reader_rows_before(&reader->stored, bucket);
}

size_t table_reader_bucket_end(TableReader *reader, size_t row, unsigned *bucket) {
    return reader->stack ? layer_stack_bucket_end(reader->stack, row, bucket)
                         : layer_reader_bucket_end(&reader->stored, row, bucket);
}

ColumnRange table_reader_range(const TableReader *reader, size_t column) {
    ASSERT(reader->rows);
    return reader->stack ? layer_stack_range(reader->stack, column)
                         : layer_reader_range(&reader->stored, column);
}

void table_reader_close(TableReader *reader) {
    layer_stack_close(reader->stack);
    layer_reader_close(&reader->stored);
    partition_close(&reader->partition);
    *reader = (TableReader){0};
}

bool table_reader_open_as(TableReader *reader, const Warehouse *warehouse, const Schema *schema,
                          const Entry *entry, Error *err) {
    *reader = (TableReader){0};
    return partition_open_as(&reader->partition, warehouse, schema, entry, err) &&
           table_reader_rewind(reader, err);
}

bool table_cursor_open(TableCursor *cursor, const Warehouse *warehouse, const Schema *schema,
                       const Entry *entry, const Owners *owners, Error *err) {
    *cursor = (TableCursor){0};
    if (!table_reader_open_as(&cursor->reader, warehouse, schema, entry, err)) return false;
    const Schema *stored = &cursor->reader.partition.schema;
    cursor->reader.owners = owners;
    cursor->values =
        memory_new(max_size(stored->column_count, schema->column_count), sizeof *cursor->values);
    cursor->columns =
        (const ColumnData **)memory_new(stored->column_count, sizeof(const ColumnData *));
    return memory_check(err) && table_cursor_next(cursor, err);
}

/* Stops on the next row of a wanted bucket, or at the end. */
static bool seek_wanted_row(TableCursor *cursor, Error *err) {
    TableReader *reader = &cursor->reader;
    while (cursor->next_row == cursor->bucket_end) {
        if (cursor->next_row == reader->rows) {
            cursor->next_row = cursor->bucket_end = 0;
            cursor->is_decoded = false;
            if (!table_reader_next(reader, err)) return false;
            if (!reader->rows) break;
        }
        unsigned bucket;
        cursor->bucket_end = table_reader_bucket_end(reader, cursor->next_row, &bucket);
        if (reader->owners && reader->owners->rank[bucket] != comm_rank())
            cursor->next_row = cursor->bucket_end;
    }
    return true;
}

bool table_cursor_next(TableCursor *cursor, Error *err) {
    const size_t count = cursor->reader.partition.schema.column_count;
    cursor->row = NULL;
    if (!seek_wanted_row(cursor, err)) return false;
    if (!cursor->reader.rows) return true;
    for (size_t i = 0; !cursor->is_decoded && i < count; i++)
        if (!table_reader_column(&cursor->reader, i, &cursor->columns[i], err)) return false;
    cursor->is_decoded = true;
    for (size_t i = 0; i < count; i++)
        cursor->values[i] =
            LIKELY(cursor->columns[i]->type != TYPE_MAP)
                ? *column_value(cursor->columns[i], cursor->next_row)
                : column_whole_value(cursor->columns[i], cursor->next_row, &cursor->map_values);
    cursor->next_row++;
    cursor->row = cursor->values;
    return true;
}

void table_cursor_close(TableCursor *cursor) {
    table_reader_close(&cursor->reader);
    free(cursor->values);
    buf_free(&cursor->map_values);
    free((void *)cursor->columns);
    *cursor = (TableCursor){0};
}
