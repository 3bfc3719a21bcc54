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
/* Not collective. How many bytes of an open warehouse that would read. */
uint64_t verify_bytes(const Warehouse *warehouse, const VerifyRequest *request);
#endif
