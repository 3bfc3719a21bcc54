/* mall_fields.h: a mall line as a row of the engine, from mall_parser.h to mall_rows.h. */
#ifndef DAYBOOK_MALL_FIELDS_H
#define DAYBOOK_MALL_FIELDS_H
#include "catalog/catalog.h"
#include "engine/row.h"

/* The first fields are the common columns up to MALL_APP, as text. A *section* is the values of a
 * table's own columns, packed; NULL if the line gives no such row. A *list* is its elements, each
 * a byte and then:
 *
 *   for a MallTable        in `et`: the element's text, its time and its name, packed, and then the
 *                          table's section, unless it is MALL_BASE_EVENT_LOG. Elsewhere: the
 * section for MALL_BAD_ELEMENT   the element's text, packed */
enum {
    M_MARKS = MALL_SERVER_TIME, /* one byte: the bits below */
    M_START,
    M_PAGE,
    M_ERROR,
    M_EVENTS,
    M_ACTIONS,
    M_DISPLAYS,
    M_FIELD_COUNT
};
#define MALL_BAD_ELEMENT MALL_TABLE_COUNT
enum { MARK_PREFIXED = 1, MARK_NO_EVENTS = 2 };
#define MALL_LAYOUT ((RowLayout){1, 1, M_MARKS, M_MARKS, M_FIELD_COUNT})

/* The first column of a table that its section fills. */
static inline size_t mall_section_start(MallTable table) {
    return table == MALL_START_LOG || table == MALL_PAGE_LOG ? MALL_COMMON_COUNT
           : table == MALL_BASE_EVENT_LOG                    ? MALL_EVENT_END + 2
           : table < MALL_PAGE_LOG                           ? MALL_EVENT_END
                                   : MALL_PAGE_END + (table != MALL_PAGE_ERROR_LOG);
}

typedef struct {
    MallTable table; /* or MALL_BAD_ELEMENT, which has only its text */
    size_t seq;
    Str text, time, name; /* of an event */
    const char *section;
} MallElement;

typedef struct {
    Str rest;
    size_t seq;
} MallList;

static inline MallList mall_list(Str field) { return (MallList){field, 0}; }

static ALWAYS_INLINE bool mall_list_next(MallList *list, MallElement *element) {
    if (!list->rest.len) return false;
    const char *at = list->rest.ptr;
    const MallTable table = (MallTable)*at++;
    *element = (MallElement){table, .seq = list->seq++};
    if (table < MALL_PAGE_LOG || table == MALL_BAD_ELEMENT) element->text = unpack(&at);
    if (table < MALL_PAGE_LOG) {
        element->time = unpack(&at);
        element->name = unpack(&at);
    }
    element->section = at;
    const size_t end = table == MALL_BAD_ELEMENT ? 0 : mall_tables[table]->column_count;
    for (size_t column = mall_section_start(table); column < end; column++) unpack(&at);
    list->rest = str_between(at, list->rest.ptr + list->rest.len);
    return true;
}
#endif
