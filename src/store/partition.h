/* partition.h: a published partition's manifest. */
#ifndef DAYBOOK_PARTITION_H
#define DAYBOOK_PARTITION_H
#include "store/warehouse.h"
#include "table/schema.h"

typedef struct {
    Entry entry;
    const char *folder;
    cJSON *manifest; /* NULL if the partition does not exist, which reads as having no rows */
    Schema schema;   /* the columns as stored, without descriptions; none for raw files */
    Arena arena;
} Partition;

/* Not collective. The entry need not be the current one, nor exist. Close it even after a failure.
 */
MUST_USE bool partition_open(Partition *partition, const Warehouse *warehouse, const Entry *entry,
                             Error *err);
/* Safe on `Partition partition = {0}`. */
void partition_close(Partition *partition);

/* The path of a file that the manifest lists, by its "path". */
Path partition_file(const Partition *partition, const cJSON *file);
/* A copy of what the manifest says besides its columns and files, for one that replaces it. */
cJSON *partition_details(const Partition *partition);
/* Adds a table's columns and key to a manifest. */
void manifest_set_schema(cJSON *manifest, const Schema *schema);
#endif
