/* diagnose.h: says what a file is, when it is not a log of JSON lines. */
#ifndef DAYBOOK_DIAGNOSE_H
#define DAYBOOK_DIAGNOSE_H
#include "base/buf.h"

/* Looks at the start of a file whose lines were rejected, after decompression and `encoding`.
 * If it knows the form (pretty-printed JSON, an array, another encoding, CSV, a prefix before each
 * object, an archive), it appends what the file is and what to do, as whole sentences.
 * `source` is the kind of log that it was taken for: "app" or "mall". */
void diagnose_log(Str start, const char *file_name, const char *source, const char *encoding,
                  Buf *advice);
#endif
