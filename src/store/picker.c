#include "store/picker.h"

#include "table/row_values.h"

bool picker_open(Picker *picker, const Warehouse *warehouse, const Schema *schema,
                 const Entry *entry, Error *err) {
    *picker = (Picker){.schema = schema};
    if (!partition_open_as(&picker->partition, warehouse, schema, entry, err)) return false;
    const bool has_all_columns = picker->partition.schema.column_count >= schema->column_count;
    return has_all_columns || !entry_exists(entry) ||
           FAIL(err, NULL, "%s has other columns", entry_name(entry).text);
}

bool pick_value(Picker *picker, LayerReader *layer, size_t column, size_t row, Error *err) {
    const Hash128 key = {layer->file.checksum,
                         (layer->first_row - layer->file_start + row) << 16 | column};
    const Str known = picker->cache ? cache_find(&picker->cache->known, key) : STR_NULL;
    if (known.ptr) {
        buf_append_str(&picker->row, known);
        return memory_check(err);
    }
    const ColumnData *data;
    if (!layer_reader_column(layer, column, &data, err)) return false;
    const size_t start = picker->row.len;
    const Value value = column_whole_value(data, row, &picker->map_values);
    pack(&picker->row, value_bytes(&value, data->type));
    if (data->type == TYPE_MAP && value.present) pack(&picker->row, value.map.keys);
    if (!memory_check(err)) return false;
    if (picker->cache)
        cache_put(&picker->cache->known, key,
                  (Str){picker->row.data + start, picker->row.len - start});
    return true;
}

bool pick_row(Picker *picker, LayerReader *layer, size_t row, Error *err) {
    picker->row.len = 0;
    for (size_t column = 0; column < picker->schema->column_count; column++)
        if (!pick_value(picker, layer, column, row, err)) return false;
    return true;
}

bool pick_place(Picker *picker, LayerReader *layer, size_t row, uint64_t *place, Error *err) {
    picker->row.len = 0;
    if (!pick_value(picker, layer, (size_t)picker->schema->key, row, err)) return false;
    *place = place_of(unpack(&(const char *){buf_str(&picker->row).ptr}));
    return true;
}

void picker_close(Picker *picker) {
    partition_close(&picker->partition);
    buf_free(&picker->row);
    buf_free(&picker->map_values);
}
