/* quoted.h: texts and names as SQL and daybook.ini write them, with each quote in them doubled. */
#ifndef DAYBOOK_QUOTED_H
#define DAYBOOK_QUOTED_H
#include "base/buf.h"

/* Appends `text` between two of `quote`: in SQL, ' for a string, or " for a name. */
void append_quoted(Buf *out, Str text, char quote);
/* The same without those two, for a part of what stands between them. */
void append_within_quotes(Buf *out, Str text, char quote);
#endif
