/* forget_parts.h: the steps of forget.h. For erase/forget*.c only.
 * Each is for a rank that works alone. */
#ifndef DAYBOOK_FORGET_PARTS_H
#define DAYBOOK_FORGET_PARTS_H
#include "base/number.h"
#include "erase/forget.h"
#include "erase/log_screen.h"

typedef struct {
    Warehouse *warehouse;
    const ForgetRequest *request;
    Forgotten all; /* with those of earlier commands */
    Forgotten pending;
    Placeholders placeholders;
    Commit commit;         /* of the partitions at hand; unused in a dry run */
    Dict clean_files;      /* the shared table files that hold nothing pending */
    Dict clean_pieces;     /* the checksums of raw logs' pieces that hold nothing pending */
    SignInWatcher watcher; /* of raw logs, if any */
} Erasure;

/* Rows, or lines, of one partition. */
typedef struct {
    uint64_t erased, masked;
    bool changes;
    bool concerns_others; /* see forget_others.h */
} Erased;

typedef struct {
    char digits[20];
} IdText;

/* A text or an integer, as ids are recorded. */
static inline Str id_text(const Value *value, ColumnType type, IdText *room) {
    if (!value->present || type == TYPE_TEXT) return value->present ? value->text : STR_NULL;
    return str_between(room->digits, format_integer(room->digits, value->integer));
}

/* Each puts the partition in the commit without the pending ids, if it holds any. */
MUST_USE bool forget_in_logs(Erasure *erasure, const LogSource *source, const Entry *entry,
                             Erased *erased, Error *err);
/* It may share the files of `parent`, which hold none of those ids. */
MUST_USE bool forget_in_table(Erasure *erasure, const Entry *entry, const Entry *parent,
                              Erased *erased, Error *err);

/* Each adds to `found` the ids that follow from the pending ones. In order: the guids of
 * accounts and devices; from one partition, anonymous events; and the guids of the visitors whose
 * events those are. */
MUST_USE bool links_find_guids(Erasure *erasure, Forgotten *found, Error *err);
MUST_USE bool links_find(Erasure *erasure, const Entry *entry, Forgotten *found, Error *err);
MUST_USE bool links_find_visitors(Erasure *erasure, Forgotten *found, Error *err);
/* The last day of which a device's anonymous events are erased. In a warehouse that is kept up to
 * date it is today, whose logs were written before the erasure but are still to come. */
Day links_last_day(const Warehouse *warehouse);
/* Beside links_find_visitors: the guid of the provisional account of such a visitor's device, or of
 * a pending one, if only that device has the account. */
MUST_USE bool links_find_provisional(Erasure *erasure, Forgotten *found, Error *err);
/* Beside links_find: the devices that only the loaded logs show to be an account's alone. */
MUST_USE bool links_find_unbuilt(Erasure *erasure, Forgotten *found, Error *err);
/* For links_find: the sessions of a day's events whose owner is not the one that their guid says.
 */
MUST_USE bool links_find_sessions(Erasure *erasure, const Entry *events, Forgotten *found,
                                  Error *err);
#endif
