/* verify.h: checks everything that the current state needs, and marks the damaged partitions. */
#ifndef DAYBOOK_VERIFY_H
#define DAYBOOK_VERIFY_H
#include "store/warehouse.h"

typedef struct {
    Day first, last; /* The commit records and the tables with no dt are checked in any case. */
    bool json;
} VerifyRequest;

/* Collective. Opens the warehouse, and reports each damaged file. Fails if there is any. */
MUST_USE bool verify_warehouse(Warehouse *warehouse, const VerifyRequest *request, Error *err);

typedef struct {
    double partitions, bytes;
} WorkSize;
/* Not collective. About how much of an open warehouse that would read. */
WorkSize verify_size(const Warehouse *warehouse, const VerifyRequest *request);
#endif
