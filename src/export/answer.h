/* answer.h: a statement's rows on standard output. */
#ifndef DAYBOOK_ANSWER_H
#define DAYBOOK_ANSWER_H
#include "rows/quoting.h"
#include "sql/sql.h"

/* As JSON lines or CSV if `quoting` says so, or else as a table for people. */
MUST_USE bool answer_print(Sql *sql, Quoting quoting, uint64_t *rows, Error *err);
#endif
