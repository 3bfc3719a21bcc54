/* inventory.h: the files that commits have made in a warehouse, published or not. A file counts
 * only if it lies in the folder of a table that daybook knows, and is named as daybook names them.
 * Commit records, checkpoints and settings are not among them, but their temporary copies are. */
#ifndef DAYBOOK_INVENTORY_H
#define DAYBOOK_INVENTORY_H
#include "store/warehouse.h"

typedef struct {
    const char *path; /* from the warehouse */
    uint64_t bytes;
    int64_t begun;    /* when its commit was, by its name */
    int64_t modified; /* also in milliseconds */
} OwnFile;

/* `Inventory inventory = {0}` is empty. */
typedef struct {
    Buf files;       /* OwnFile */
    Buf day_folders; /* const char *: from the warehouse */
    Arena arena;
} Inventory;

MUST_USE bool inventory_take(Inventory *inventory, const Warehouse *warehouse, Error *err);
void inventory_free(Inventory *inventory);
#endif
