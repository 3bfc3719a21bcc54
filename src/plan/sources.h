/* sources.h: the input that app.path, mall.path and business.url name, which a bare `run` loads
 * first. */
#ifndef DAYBOOK_SOURCES_H
#define DAYBOOK_SOURCES_H
#include "store/warehouse.h"

/* Collective. Loads each day up to `last` that has files but is neither loaded nor built. A day
 * that fails does not stop the others. With `dry_run`, only says what it would load. Sets
 * `*any_new` if there is such a day. */
MUST_USE bool sources_load(Warehouse *warehouse, Day last, bool dry_run, bool *any_new, Error *err);
/* Not collective. Roughly how many bytes of logs that would be. */
uint64_t sources_text_bytes(const Warehouse *warehouse, Day last);
#endif
