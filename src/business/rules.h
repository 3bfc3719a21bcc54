/* rules.h: which tables a business load takes, and how: the built-in ones as the settings change
 * them, then the user's own. */
#ifndef DAYBOOK_BUSINESS_RULES_H
#define DAYBOOK_BUSINESS_RULES_H
#include "base/settings.h"
#include "input/columns.h"
#include "table/schema.h"

typedef enum { SYNC_FULL, SYNC_NEW, SYNC_CHANGED, SYNC_ONCE, SYNC_NONE, SYNC_COUNT } Sync;
extern const char *const sync_names[SYNC_COUNT];

enum { MOST_TABLES = 255, MOST_TIMES = 4, MOST_PARENTS = 3, MOST_CODES = 2 };
#define NO_TABLE SIZE_MAX

typedef struct {
    size_t column, table;
} Parent;

typedef struct {
    size_t column;
    const char *setting;
    Str mapping;
    int first, last; /* the usual codes */
} CodeRule;

typedef struct {
    const char *name, *source; /* without the layer; in the shop's database */
    Sync sync;
    bool is_essential;
    bool is_parent;
    bool dated_by_order; /* its first parent's time counts, where there is one, and not its own */
    Schema schema;       /* the key is its first column */
    Column columns[MOST_WANTED_COLUMNS];
    WantedColumn wanted[MOST_WANTED_COLUMNS];
    /* The columns that put a row on a day. In a full copy, they only choose among repeated keys. */
    size_t times[MOST_TIMES], time_count;
    size_t placed; /* in the table of orders: the column that dates their lines */
    Parent parents[MOST_PARENTS];
    size_t parent_count;
    CodeRule codes[MOST_CODES];
    size_t code_count;
} TableRule;

static inline bool rule_is_timed(const TableRule *rule) {
    return rule->sync == SYNC_NEW || rule->sync == SYNC_CHANGED;
}
static inline Layout rule_layout(const TableRule *rule) {
    return (Layout){rule->wanted, rule->schema.column_count, .ranks_names = true};
}

typedef struct {
    TableRule *tables; /* a table of orders comes before that of their lines */
    size_t count;
    size_t orders; /* ods.order_info, whose partitions mark the loaded days */
    Arena arena;
} Rules;

#define ORDERS_TABLE "ods.order_info"

/* The rules borrow from `settings`. Free them even after a failure. */
MUST_USE bool rules_make(Rules *rules, const Settings *settings, Error *err);
/* The table that is taken from the one of that name in the source, or NO_TABLE. */
size_t rules_find_source(const Rules *rules, Str source);
void rules_free(Rules *rules);
#endif
