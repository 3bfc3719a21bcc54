/* mall_parser.h: a mall log's lines, in any of their dialects, as the engine's fields. */
#ifndef DAYBOOK_MALL_PARSER_H
#define DAYBOOK_MALL_PARSER_H
#include "base/date.h"
#include "catalog/catalog.h"
#include "engine/row.h"
#include "json/scanner.h"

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
enum { MALL_BAD_ELEMENT = MALL_TABLE_COUNT };
enum { MARK_PREFIXED = 1, MARK_NO_EVENTS = 2 };
#define MALL_LAYOUT ((RowLayout){1, 1, M_MARKS, M_MARKS, M_FIELD_COUNT})

/* The first column of a table that its section fills. */
static inline size_t mall_section_start(MallTable table) {
    return table == MALL_START_LOG || table == MALL_PAGE_LOG ? MALL_COMMON_COUNT
           : table == MALL_BASE_EVENT_LOG                    ? MALL_EVENT_END + 2
           : table < MALL_PAGE_LOG                           ? MALL_EVENT_END
                                   : MALL_PAGE_END + (table != MALL_PAGE_ERROR_LOG);
}

typedef enum { KIND_UNKNOWN, KIND_PAGE, KIND_EVENT, KIND_START } MallKind;

/* Valid until the next line is parsed. */
typedef struct {
    ScannedLine scanned; /* its hash leaves out the space around the line */
    bool bad_prefix, prefixed;
    MallKind kind;
    bool is_start; /* a start line, or a page-format line with `start` */
    bool timed;
    int64_t time;
} MallLine;

typedef struct MallParser MallParser;

/* Free it even after a failure. */
MUST_USE bool mall_parser_create(MallParser **out, Error *err);
/* As scanner_start_block and scanner_next. */
MUST_USE bool mall_parser_start_block(MallParser *parser, size_t len, Error *err);
const char *mall_parser_next(MallParser *parser, const char *at, MallLine *line);
/* The padded fields of the last line, which must be of a known kind. Gives how many bad elements
 * they hold. */
size_t mall_parser_fields(MallParser *parser, const MallLine *line, Str fields[M_FIELD_COUNT]);
/* Takes NULL too. */
void mall_parser_free(MallParser *parser);

/* A value of an integer column. The text must be padded, and not NULL. */
bool mall_integer(Str text, int64_t *value);
/* DAY_NONE for a time that is not in the calendar. */
Day mall_day_of(const Zone *zone, int64_t time);
#endif
