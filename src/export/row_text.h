/* row_text.h: a group of decoded rows as JSON lines or CSV.
 *
 * row_text_prepare spells each distinct value once, which tells how long the group's text will be
 * before any of it is written; row_text_write then only copies. */
#ifndef DAYBOOK_ROW_TEXT_H
#define DAYBOOK_ROW_TEXT_H
#include "export/destination.h"
#include "rows/quoting.h"
#include "table/column_data.h"

typedef struct {
    Quoting quoting; /* of a text column: `json` or `csv` gives the format */
    const Column *columns;
    size_t column_count;
    struct SpeltColumn *spelt;
    size_t rows;
    Buf pool;       /* the text of every cell of the group */
    Buf long_texts; /* those that would make the pool too large */
    Buf out;
    uint64_t bytes; /* of the prepared group */
} RowText;

/* `columns` must outlive `text`. Close it even after a failure. */
MUST_USE bool row_text_open(RowText *text, Quoting quoting, const Column *columns,
                            size_t column_count, Error *err);
/* Appends CSV's header line. */
void row_text_header(const RowText *text, Buf *out);
/* Takes the data of each column, which must last until the group is written, and sets `bytes`. */
MUST_USE bool row_text_prepare(RowText *text, const ColumnData *const *data, size_t rows,
                               Error *err);
MUST_USE bool row_text_write(RowText *text, Destination *destination, Error *err);
/* Safe on `RowText text = {0}`. */
void row_text_close(RowText *text);
#endif
