/* findings.h: the damaged files that verify has found, and what to do about each. */
#ifndef DAYBOOK_FINDINGS_H
#define DAYBOOK_FINDINGS_H
#include "store/warehouse.h"

typedef enum { FILE_RECORD, FILE_CHECKPOINT, FILE_MANIFEST, FILE_DATA } FileRole;

/* It holds no pointer, so ranks can send it. */
typedef struct {
    FileRole role;
    Entry entry;    /* of a manifest or data file */
    char path[256]; /* from the warehouse */
    char problem[sizeof((Error){0}).message];
} Finding;

/* Adds a Finding for the file at `path`, in the warehouse, which failed with `err`. Fails instead
 * if that says nothing about the file, as when memory has run out. `entry` may be NULL. */
MUST_USE bool findings_add(Buf *findings, const Warehouse *warehouse, FileRole role,
                           const Entry *entry, const char *path, Error *err);
/* Orders them by path, and leaves one for each file. */
void findings_sort(Buf *findings);
/* `marked` is whether the damage has been recorded for `run`. */
cJSON *finding_to_document(const Finding *finding, const Warehouse *warehouse, bool marked);
#endif
