/* needed.h: a set of partitions, with the reference data that their manifests record. */
#ifndef DAYBOOK_NEEDED_H
#define DAYBOOK_NEEDED_H
#include "base/dict.h"
#include "store/partition.h"

/* `Needed needed = {0}` is empty. */
typedef struct {
    Dict manifests; /* their paths */
    Buf entries;    /* Entry, beside `manifests` */
} Needed;

static inline size_t needed_count(const Needed *needed) {
    return BUF_COUNT(&needed->entries, Entry);
}
static inline Entry needed_entry(const Needed *needed, size_t index) {
    return BUF_ITEMS(&needed->entries, Entry)[index];
}
/* Does nothing if the entry is there already, or does not exist. */
void needed_add(Needed *needed, const Entry *entry);
/* Reference data lies in these tables' partitions with no dt. */
static inline bool is_reference_table(const char *table) {
    return str_starts_with(str_of(table), STR("dim."));
}
/* False if the table's manifests never record reference data. */
bool table_may_keep_references(const char *table);
/* Adds the reference data that a day keeps for its rebuilds. */
void needed_add_references(Needed *needed, const Partition *partition);
bool needed_has(const Needed *needed, const Entry *entry);
void needed_free(Needed *needed);
#endif
