#include "events/raw_rows.h"

#include "catalog/catalog.h"
#include "events/app_log.h"

const RawReader *raw_reader_of(const Schema *table) {
    return catalog_stored(table) == &app_log_table ? &app_log_reader : NULL;
}
