/* intake.h: turns added rows into segments. For engine/ only. */
#ifndef DAYBOOK_INTAKE_H
#define DAYBOOK_INTAKE_H
#include "engine/shuffle.h"

MUST_USE bool intake_open(Shuffle *shuffle, Error *err);
/* Closes every segment and frees the intake. Does nothing the second time. */
MUST_USE bool intake_finish(Shuffle *shuffle, Error *err);
void intake_free(Shuffle *shuffle);
#endif
