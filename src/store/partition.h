/* partition.h: a published partition's manifest. */
#ifndef DAYBOOK_PARTITION_H
#define DAYBOOK_PARTITION_H
#include "base/long_document.h"
#include "store/layers.h"
#include "store/warehouse.h"

typedef struct {
    Entry entry;
    const char *root; /* the warehouse's folder */
    cJSON *manifest;  /* NULL if the partition does not exist, which reads as having no rows */
    Schema schema;    /* the columns as stored, without descriptions; none for raw files */
    Layers layers;
    ListInFile logs; /* if it lists many: see partition_list_logs */
    Arena arena;
} Partition;

/* Not collective. The entry need not be the current one, nor exist. Close it even after a failure.
 */
MUST_USE bool partition_open(Partition *partition, const Warehouse *warehouse, const Entry *entry,
                             Error *err);
/* The same for reading its rows as those of `schema`: it fails if they have expired, or if the
 * columns differ other than by those that the table has gained since. */
MUST_USE bool partition_open_as(Partition *partition, const Warehouse *warehouse,
                                const Schema *schema, const Entry *entry, Error *err);
/* Safe on `Partition partition = {0}`. */
void partition_close(Partition *partition);

/* Opens a cursor on a raw partition's "logs". Only a few are in `manifest` itself. */
static inline void partition_list_logs(const Partition *partition, ListCursor *logs) {
    list_cursor_open(logs, document_get(partition->manifest, "logs"), &partition->logs);
}

/* The path of a file that the manifest lists, by its "path". */
Path partition_file(const Partition *partition, const cJSON *file);
/* The same from the warehouse's folder. The file may lie in another day's. */
Path partition_file_name(const Partition *partition, const cJSON *file);
/* The "path" by which any partition of the table can list the file. */
Path partition_share_file(const Partition *partition, const cJSON *file);

typedef struct {
    void (*note)(void *context, size_t bytes_read);
    void *context;
} ReadProgress;
/* Compares all of a listed file with its size and checksum. `block` is working memory, and
 * `progress` may be NULL. */
MUST_USE bool partition_check_file(const Partition *partition, const cJSON *listed, Buf *block,
                                   const ReadProgress *progress, Error *err);
/* A copy of what the manifest says besides its columns and files, for one that replaces it. */
cJSON *partition_details(const Partition *partition);
/* Adds a table's columns and key to a manifest. */
void manifest_set_schema(cJSON *manifest, const Schema *schema);
#endif
