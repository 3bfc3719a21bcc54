/* business_tables.h: the shop's database as it is kept in ODS, and the optional calendar. The key
 * of an ODS table is its first column. A day's business.keep columns follow the declared ones, as
 * text; its manifest lists them. */
#ifndef DAYBOOK_BUSINESS_TABLES_H
#define DAYBOOK_BUSINESS_TABLES_H
#include "table/schema.h"

enum { KEYS_KEY, KEYS_TABLE, KEYS_LATEST, KEYS_HASH, KEYS_COLUMN_COUNT };
extern const Schema business_keys_table; /* see business/known.h */

extern const Schema calendar_table;
extern const Schema *const business_tables[]; /* ends in NULL */
#endif
