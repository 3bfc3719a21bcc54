/* closing.h: merges a day's small files once the day is over and its lines have stopped coming. */
#ifndef DAYBOOK_CLOSING_H
#define DAYBOOK_CLOSING_H
#include "store/collected.h"

typedef struct {
    Warehouse *warehouse;
    Buf days;
} Closing;

/* Starts with the last week's days, which an earlier process may have left. */
void closing_start(Closing *closing, Warehouse *warehouse);
/* Notes the raw partitions among a commit's changes. */
void closing_note(Closing *closing, const Buf *changes);
/* Merges what is due; at a stop, every day that is over. A failure is only a warning. */
void closing_merge(Closing *closing, bool is_stopping);
void closing_free(Closing *closing);
#endif
