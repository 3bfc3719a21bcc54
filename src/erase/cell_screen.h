/* cell_screen.h: what erasure does to a table's rows, going by its columns' names and values. */
#ifndef DAYBOOK_CELL_SCREEN_H
#define DAYBOOK_CELL_SCREEN_H
#include "erase/mentions.h"
#include "store/screening.h"

typedef struct {
    unsigned kinds;           /* those that its source can have */
    bool is_from_app;         /* some of its rows are made from app logs */
    bool is_log;              /* its rows are from log lines, whose other ids are only mentions */
    bool is_users;            /* a user has named its columns, so an id may be in any */
    const char *user_columns; /* those that a setting says hold the mall's user; or NULL */
} TableTraits;

typedef struct {
    unsigned kinds;  /* of the id that the column holds; 0 if it is not known to hold one */
    unsigned within; /* those that JSON in it may name */
    bool is_plain;   /* it holds such an id and nothing else */
    bool owns;       /* a row that has the id there is that person's */
    bool is_loose;   /* any id but a number counts, if it is all of the cell */
    bool strips;     /* a row that it `owns` is stripped, and not erased */
    bool is_dropped; /* from a stripped row */
} ColumnRole;

ColumnRole column_role(const Schema *schema, size_t column, TableTraits traits);
/* False if no cell of the column could have any other fate than to be kept. */
bool role_is_at_stake(ColumnRole role, ColumnType type, const Forgotten *forgotten);
/* A text that is shorter than this is always kept. */
size_t role_shortest_text(ColumnRole role, const Forgotten *forgotten);
/* For a padded text, or a number written out. If it is masked, `masked` is replaced with it. */
Fate cell_screen(Mentions *mentions, ColumnRole role, Str text, Buf *masked);

/* These screen the rows of a table that is being loaded: see store/screening.h. */
RowScreen *row_screen_open(Forgotten *forgotten, const Schema *schema, TableTraits traits);
Fate row_screen(RowScreen *screen, Str *cells);
void row_screen_close(RowScreen *screen);
#endif
