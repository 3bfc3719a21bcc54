/* rejected_tables.h: what each source did not keep. */
#ifndef DAYBOOK_REJECTED_TABLES_H
#define DAYBOOK_REJECTED_TABLES_H
#include "table/schema.h"

enum {
    REJECTED_SOURCE,
    REJECTED_FILE,
    REJECTED_LINE_NUMBER,
    REJECTED_REASON,
    REJECTED_DETAIL,
    REJECTED_LINE,
    REJECTED_CARRIED_TO,
    REJECTED_HEADER,
    REJECTED_COLUMN_COUNT
};

/* Each source replaces only its own partitions; ods.rejected is the view of all three. */
extern const Schema app_rejected_table, mall_rejected_table, business_rejected_table;
extern const Schema rejected_view;

extern const Schema *const rejected_tables[]; /* with the view; ends in NULL */
#endif
