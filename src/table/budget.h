/* budget.h: what one rank may use. docs/architecture.md shows how the memory is shared out. */
#ifndef DAYBOOK_BUDGET_H
#define DAYBOOK_BUDGET_H
#include <stddef.h>

typedef struct {
    size_t memory;       /* --memory */
    const char *scratch; /* the folder for what does not fit */
} Budget;
#endif
