/* quoting.h: how a text is spelt in JSON and in CSV. Invalid UTF-8 becomes U+FFFD. */
#ifndef DAYBOOK_QUOTING_H
#define DAYBOOK_QUOTING_H
#include "base/buf.h"
#include "table/column_data.h"

typedef struct {
    bool json;           /* a JSON string */
    bool csv;            /* in a CSV cell. With `json`, in one that is already between quotes */
    bool guard_formulas; /* put ' before a CSV cell that a spreadsheet would run */
    bool terminal;       /* let no control character through */
} Quoting;

/* A text on its way out. It is taken in slices, since escaping can make it six times as long. */
typedef struct {
    Quoting quoting;
    Str rest;
    Str opening, closing;
} QuotedText;

/* Unless it is empty, `text` must be padded. */
QuotedText quote_start(Quoting quoting, Str text);
/* Appends the next slice. False if it was the last. */
bool quote_slice(QuotedText *text, Buf *out);
/* Appends all of it. */
void quote_text(Quoting quoting, Str text, Buf *out);
/* Replaces `out` with a row's map as a JSON object, and gives that. */
Str quote_map(const ColumnData *map, size_t row, Buf *out);
#endif
