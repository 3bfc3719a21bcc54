/* entry.h: what a commit record says of one partition, and where that partition's files are. */
#ifndef DAYBOOK_ENTRY_H
#define DAYBOOK_ENTRY_H
#include "base/document.h"

enum { FORMAT_VERSION = 2 };

typedef enum {
    MARK_EXPIRED = 1, /* retention took its rows; its `content` is still theirs */
    MARK_FROZEN = 2,  /* retention took the raw logs that it was built from */
    MARK_DAMAGED = 4, /* as `verify` last found it */
    /* It has figures from input that was unloaded. Users no longer see it; it stays only so that
     * its day is built again with the same settings. */
    MARK_WITHDRAWN = 8,
    MARK_STALE = 16, /* `forget` has erased rows on which other people's rest */
} Mark;

/* One published partition. */
typedef struct {
    char table[68];
    Day day;         /* DAY_NONE if the table has no dt */
    UniqueName id;   /* of the commit that wrote it; empty if there is no such partition */
    Hash128 content; /* of its rows, whatever their order and files */
    uint64_t marks;  /* Mark bits */
    uint64_t rows;   /* its manifest's "rows"; of raw logs, the "lines" */
    Hash128 basis;   /* its manifest's "basis": see job/record.h, and business/restated.h */
    /* If `forget` has rewritten it: the `id` that it had. Its `content` is also still the old one,
     * so that nothing turns stale, unless it has MARK_STALE. */
    UniqueName first_id;
} Entry;

/* That of a partition which does not exist. */
Entry entry_none(const char *table, Day day);
static inline bool entry_exists(const Entry *entry) { return *entry->id.text; }

/* Whether a later day's business load has corrected it. */
static inline bool entry_is_restated(const Entry *entry) {
    return entry->basis.low && strncmp(entry->table, "ods.", strlen("ods.")) == 0;
}

/* Its content before any such correction. */
static inline Hash128 entry_first_content(const Entry *entry) {
    return entry_is_restated(entry) ? entry->basis : entry->content;
}

/* Relative to the warehouse. */
Path partition_folder(const char *table, Day day);
Path manifest_path(const Entry *entry);
/* "TABLE for DAY", or the table alone, for messages. */
Path entry_name(const Entry *entry);

/* For a partition whose rows are needed but have expired. */
static inline bool entry_refuse_expired(const Entry *entry, Error *err) {
    return FAIL(err,
                "If the raw logs are still there, `daybook run --dt A --to B --force` brings "
                "it back, where A is the first of the expired days that lead up to it.",
                "%s has expired", entry_name(entry).text);
}

/* An entry as JSON, in commit records and in manifests that name what they were built from. */
cJSON *entry_to_document(const Entry *entry);
bool entry_from_document(const cJSON *document, Entry *entry);
/* Whether an entry from a file is one that daybook could have written, and so is safe to use. */
bool entry_is_sound(const Entry *entry);
/* Refuses a record or manifest that a later release wrote. */
MUST_USE bool check_format(const cJSON *document, const char *path, Error *err);
#endif
