/* shared_folder.h: checks that the ranks' warehouse paths all lead to one folder. */
#ifndef DAYBOOK_SHARED_FOLDER_H
#define DAYBOOK_SHARED_FOLDER_H
#include "store/warehouse.h"

/* A name for a passing file at the top of the warehouse, which `gc` knows. */
Path probe_path(const Warehouse *warehouse, UniqueName name);
/* Fails unless this rank sees a file that another has just made. */
MUST_USE bool probe_is_seen(const Warehouse *warehouse, UniqueName name, Error *err);

/* Collective. Rank 0 makes a file, and the folder if need be, and the others look for it. */
MUST_USE bool warehouse_check_shared(const Warehouse *warehouse, Error *err);
/* Collective. Fails unless rank 0 sees every file of the other ranks, at its full size.
 * `made` holds a rank's packed paths, each inside the warehouse. */
MUST_USE bool warehouse_check_files_shared(const Warehouse *warehouse, Str made, Error *err);
#endif
