/* sql_dump_plain.h: the quick way through the rows that dumps are mostly made of: decimals, NULL,
 * and strings with no escapes. For sql_dump.c only. */
#ifndef DAYBOOK_SQL_DUMP_PLAIN_H
#define DAYBOOK_SQL_DUMP_PLAIN_H
#include "input/sql_dump_lexer.h"

/* If such a row is next, and is whole in the file's window, replaces `values` with a Str into the
 * window for each value, and stops on the comma or delimiter after it. Otherwise the lexer stays.
 */
bool sql_plain_row(SqlLexer *lexer, Buf *values, uint64_t *line);
#endif
