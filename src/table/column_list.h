/* column_list.h: columns as people declare them, separated by commas:
 * NAME, then perhaps :TYPE, * if it must exist, and (ALIAS) or (ALIAS ALIAS ...). */
#ifndef DAYBOOK_COLUMN_LIST_H
#define DAYBOOK_COLUMN_LIST_H
#include "base/arena.h"
#include "table/schema.h"

typedef struct {
    const char *name; /* in lower case */
    bool has_type, is_required;
    ColumnType type;     /* without one, a time if the name ends in _time, and otherwise text */
    const char *aliases; /* separated by commas; or NULL */
} ListedColumn;

/* A type that a user may give a column. Fails with ERROR_USAGE. */
MUST_USE bool column_type_parse(Str name, ColumnType *type, Error *err);
/* Reads one item of a list. Fails with ERROR_USAGE. */
MUST_USE bool column_parse(Str item, Arena *arena, ListedColumn *column, Error *err);
#endif
