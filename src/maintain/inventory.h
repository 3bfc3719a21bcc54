/* inventory.h: the files that commits have made in a warehouse, published or not. A file counts
 * only if it lies in the folder of a table that daybook knows, and is named as daybook names them.
 * Commit records, checkpoints and settings are not among them, but their temporary copies are.
 *
 * Most files bear the id of their folder's current partition, and so are in use. Leaving those out
 * spares a look at each, and the reading of nearly every manifest. */
#ifndef DAYBOOK_INVENTORY_H
#define DAYBOOK_INVENTORY_H
#include "base/dict.h"
#include "store/warehouse.h"

typedef struct {
    const char *path; /* from the warehouse */
    uint64_t bytes;
    int64_t begun;    /* when its commit was, by its name */
    int64_t modified; /* also in milliseconds */
} OwnFile;

/* `Inventory inventory = {0}` is empty. */
typedef struct {
    bool is_complete; /* set this to leave no file out */
    Buf files;        /* OwnFile */
    Buf day_folders;  /* const char *, from the warehouse: those that have no partition */
    Dict tables;      /* in whose folders the files lie */
    bool may_have_references;
    Arena arena;
} Inventory;

MUST_USE bool inventory_take(Inventory *inventory, const Warehouse *warehouse, Error *err);
/* False if the partition cannot need any of the files. */
bool inventory_may_be_named_by(const Inventory *inventory, const Entry *entry);
void inventory_free(Inventory *inventory);
#endif
