/* sync.h: what the steps of one business load share. For business/ only.
 *
 *   read     every source row is typed, packed and sent to the rank that owns its key
 *   select   each key's rows meet what earlier days know of it, and are put on their days. Order
 *            lines first meet their order, and so are selected in a second round, in which
 *            rejects also meet the earlier ones, and ids their parents
 *   write    the partitions whose content differs from what the warehouse has */
#ifndef DAYBOOK_BUSINESS_SYNC_H
#define DAYBOOK_BUSINESS_SYNC_H
#include "business/load.h"
#include "business/rules.h"
#include "engine/build.h"
#include "engine/tally.h"
#include "input/input.h"
#include "store/cell_screen.h"
#include "table/spool.h"

typedef enum {
    ROW_SOUND,
    ROW_BAD_VALUE,
    ROW_NO_KEY,
    ROW_NO_TIME,
    ROW_DUPLICATE,
    FAULT_COUNT
} RowFault;
extern const char *const fault_names[FAULT_COUNT];

enum { NO_FILE = 0xFFFFFF };

/* What travels in a shuffled row's tag. */
typedef union {
    Hash128 tag;
    struct {
        uint64_t line : 40, file : 24; /* line 0 is none. URLs are numbered after the files */
        Day day;                       /* of a KIND_REFERENCE */
        uint8_t table, fault, bad_values;
        bool is_orphan;
    };
} Origin;

/* A shuffled row's time is its table's number, or one of these. */
enum { KIND_OLD_REJECT = MOST_TABLES, KIND_REJECT, KIND_REFERENCE /* plus the parent's number */ };
/* Its fields. FIELD_VALUES holds the value_bytes of each column, packed. */
enum { FIELD_KEY, FIELD_VALUES, FIELD_REJECT, FIELD_ORDER_TIME, FIELD_COUNT };

/* A record in `selected` is a packed row or, to spare memory, this, if the row is still in its
 * shuffle. No row starts with a NULL. */
typedef struct __attribute__((packed)) {
    uint8_t mark; /* PACKED_NULL */
    const char *row;
} RowPointer;

/* Of one table on one day. After the load's last day: by how much `kept` and `late` fall. */
typedef struct {
    uint64_t kept, rejected[FAULT_COUNT], late, orphan, bad_value, unknown_code;
    Hash128 content;
} DayCounts;

/* Of one table in the source. */
typedef struct {
    uint64_t read, undated, bad, present, lacks_later_time;
    uint64_t columns_with_example;            /* bits */
    uint64_t forgotten;                       /* of those read */
    uint64_t float_keys, unchanged_keys;      /* like 12.0; stored as written. Both: ids are text */
    uint64_t decimal_commas, maybe_thousands; /* numbers like 2,50; like 1.400 */
    uint64_t dropped;   /* rows that the load's days had, and lose; counted if later days exist */
    bool is_first;      /* no earlier day has the table */
    Day summed_through; /* the last day that ods.business_keys spares reading */
    size_t first_list, list_count; /* in `known` */
} TableState;

typedef enum {
    NOTE_MISSING = 'm',
    NOTE_EXTRA = 'x',
    NOTE_BAD_VALUE = 'b',
    NOTE_CODE = 'c',
    NOTE_FILE = 'f'
} NoteKind;

typedef struct {
    Warehouse *warehouse;
    const BusinessRequest *request;
    Rules rules;
    Input input;
    const char **urls, **shown_urls;
    size_t url_count;

    bool ids_are_text;      /* an earlier attempt found that 12.0 must not be taken as 12 */
    uint64_t shortened_ids; /* those that were so taken */

    Day first, last; /* of this load */
    Day end;         /* the last day that it may change */
    Build build;
    TableState *tables;
    DayCounts *counts;
    Forgotten forgotten;
    RowScreen *screens; /* beside `tables` */
    Tally notes;        /* a NoteKind, a table's number, a column's, and a text */
    Shuffle rounds[2];
    Spool known, parents; /* see known.h */
    Spool selected;       /* a list for each of `counts` */
    Spool given_up;       /* likewise, after the last day: the keys that a partition loses */
    Buf scratch;
    Arena arena;
} BusinessSync;

/* The rejects take the place after the last table. */
static inline size_t sync_slot(const BusinessSync *sync, Day day, size_t table) {
    return (size_t)(day - sync->first) * (sync->rules.count + 1) + table;
}
/* A copy is selected and counted once, for all of the load's days. */
static inline size_t sync_slot_of_rows(const BusinessSync *sync, Day day, size_t table) {
    const bool is_copy = table < sync->rules.count && !rule_is_timed(&sync->rules.tables[table]);
    return sync_slot(sync, is_copy ? sync->first : day, table);
}
/* Whether this load would take the table, if the source has it. */
static inline bool sync_wants(const BusinessSync *sync, size_t table, Day day) {
    const Sync kind = sync->rules.tables[table].sync;
    return kind != SYNC_NONE &&
           (kind != SYNC_ONCE || (sync->tables[table].is_first && day == sync->first));
}
/* The table to take from the source's table of that name, or NO_TABLE. */
static inline size_t sync_table_from(const BusinessSync *sync, Str source) {
    const size_t table = rules_find_source(&sync->rules, source);
    return table != NO_TABLE && sync_wants(sync, table, sync->first) ? table : NO_TABLE;
}
/* Whether a changed table's rows must be compared with the known ones, for want of a time. */
static inline bool sync_compares(const BusinessSync *sync, size_t table) {
    const TableRule *rule = &sync->rules.tables[table];
    return rule->sync == SYNC_CHANGED &&
           (rule->time_count < 2 || sync->tables[table].lacks_later_time);
}
void sync_note(BusinessSync *sync, NoteKind kind, size_t table, size_t column, Str text);

/* The steps, in order. The first two fill the first round; the others are collective. */
MUST_USE bool sync_read_files(BusinessSync *sync, Error *err);
MUST_USE bool sync_read_database(BusinessSync *sync, size_t url, Error *err);
MUST_USE bool sync_select(BusinessSync *sync, Error *err);
/* `reports` has one for each day of the load, and each gains "changed". */
MUST_USE bool sync_write(BusinessSync *sync, cJSON *reports, Error *err);
#endif
