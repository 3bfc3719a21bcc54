/* alike.h: checks that all ranks were started alike. Ranks that differ would hang, or mix rules. */
#ifndef DAYBOOK_ALIKE_H
#define DAYBOOK_ALIKE_H
#include "base/buf.h"

typedef struct {
    char text[96];
} RankName;
/* This rank for a message, as in "rank 3 (host node07)". */
RankName rank_name(void);

/* Collective. Fails unless every rank has rank 0's `lines`, each of which ends in a NUL. The error
 * quotes a line that differs. */
MUST_USE bool ranks_alike(Str lines, const char *hint, Error *err);
/* Collective. It comes before any other message, as their layout may change between releases. */
MUST_USE bool ranks_have_one_version(Error *err);
#endif
