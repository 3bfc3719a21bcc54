#include "export/columns.h"

#include "base/console.h"

static bool settle_column(Column *column, const Partition *partition, Error *err) {
    const int index = schema_find(&partition->schema, column->name);
    const ColumnType stored =
        index == NO_COLUMN ? column->type : partition->schema.columns[index].type;
    if (stored == column->type) return true;
    const Entry *entry = &partition->entry;
    const Path where = path_format("%s%s%s", entry->table, entry->day == DAY_NONE ? "" : " for ",
                                   entry->day == DAY_NONE ? "" : day_text(entry->day).text);
    if (stored == TYPE_MAP || column->type == TYPE_MAP)
        return FAIL(err, "Build it again with `daybook run`, or export it as jsonl.",
                    "%s is %s, but %s has it as %s", column->name, type_name(column->type),
                    where.text, type_name(stored));
    if (column->type != TYPE_TEXT)
        console_warn("%s is exported as text, not %s, since %s has it as %s", column->name,
                     type_name(column->type), where.text, type_name(stored));
    column->type = TYPE_TEXT;
    return true;
}

/* Settles the columns from `first` on by the partitions of `days`. */
static bool settle_by(Selection *selection, size_t first, const Selection *days,
                      const Warehouse *warehouse, Error *err) {
    bool ok = true;
    for (size_t i = 0; ok && i < BUF_COUNT(&days->entries, Entry); i++) {
        Partition partition;
        ok = partition_open(&partition, warehouse, &BUF_ITEMS(&days->entries, Entry)[i], err);
        for (size_t c = first; ok && c < selection_width(selection); c++)
            ok = settle_column(&BUF_ITEMS(&selection->columns, Column)[c], &partition, err);
        partition_close(&partition);
    }
    return ok;
}

bool selection_settle_types(Selection *selection, const Warehouse *warehouse, Error *err) {
    const size_t declared = schema_shown(selection->table);
    if (!settle_by(selection, 0, selection, warehouse, err)) return false;
    if (selection_width(selection) == declared) return true;
    Selection all;
    const bool ok = selection_make(&all, warehouse, selection->table, DAY_NONE, INT32_MAX, err) &&
                    settle_by(selection, declared, &all, warehouse, err);
    selection_free(&all);
    return ok;
}
