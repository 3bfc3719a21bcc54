/* ship.h: follows log files, and sends their lines and counts until it is stopped. */
#ifndef DAYBOOK_SHIP_H
#define DAYBOOK_SHIP_H
#include "collect/sender.h"

typedef struct {
    SenderOptions to;
    const char *const *patterns;
    size_t pattern_count;
    const char *state_path;
    bool once; /* stop at the end of the files */
} ShipRequest;

/* Adds the lines that were acknowledged to `*lines`. */
MUST_USE bool ship(const ShipRequest *request, uint64_t *lines, Error *err);
#endif
