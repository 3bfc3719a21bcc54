/* export.h: writes a selection's rows out. Each format has a function of the same shape. */
#ifndef DAYBOOK_EXPORT_H
#define DAYBOOK_EXPORT_H
#include "rows/selection.h"

typedef enum { EXPORT_JSONL, EXPORT_CSV } ExportFormat;

typedef struct {
    const Warehouse *warehouse;
    Selection selection;
    ExportFormat format;
    const char *out;
    bool raw, excel; /* for CSV: no guard against formulas; a byte-order mark */

    uint64_t rows, bytes; /* written by all ranks; known to rank 0 */
} Export;

/* Collective. JSON lines or CSV, to one file or stream. */
MUST_USE bool export_text(Export *export, Error *err);
/* Whether export_text can use more than one rank. */
bool export_text_is_shared(const Export *export);
#endif
