/* functions.h: what daybook's SQL functions share. For sql/ only. */
#ifndef DAYBOOK_SQL_FUNCTIONS_H
#define DAYBOOK_SQL_FUNCTIONS_H
#include "sql/session.h"

#define FUNCTION_FLAGS (SQLITE_UTF8 | SQLITE_DETERMINISTIC)

__extension__ typedef __int128 Wide;
static inline Wide wide_size(Wide value) { return value < 0 ? -value : value; }

/* Fails the statement if the value does not fit 64 bits. */
void give_wide(sqlite3_context *result, Wide value);
/* False if one is NULL, which makes the result NULL; or not an integer, which is an error. */
bool take_integers(sqlite3_context *result, sqlite3_value **arguments, int count,
                   int64_t *integers);

int share_function_create(sqlite3 *db);
int extremes_create(Sql *sql);
#endif
