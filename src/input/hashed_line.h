/* hashed_line.h: lets one reader of some lines spare the next the work of hashing them. */
#ifndef DAYBOOK_HASHED_LINE_H
#define DAYBOOK_HASHED_LINE_H
#include "base/hash.h"
#include "base/list.h"

typedef struct {
    Str text;     /* where it was read; without the line end */
    Hash128 hash; /* hash128 of it */
} HashedLine;

/* In the order of their text. Some lines may be missing, or be there only in part. */
typedef LIST(HashedLine) HashedLines;
#endif
