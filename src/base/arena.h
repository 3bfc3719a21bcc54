/* arena.h: memory that is released all at once. `Arena arena = {0}` is ready.
 * Allocations are zeroed, aligned and padded. Each function gives NULL when memory has run out. */
#ifndef DAYBOOK_ARENA_H
#define DAYBOOK_ARENA_H
#include "base/memory.h"
#include "base/str.h"

typedef struct {
    struct ArenaBlock *newest;
    size_t used; /* of the newest block */
} Arena;

#define ARENA_NEW(arena, Type, count) ((Type *)arena_new(arena, count, sizeof(Type)))
void *arena_new(Arena *arena, size_t count, size_t size);
/* A copy that also ends in a NUL. The copy of NULL is NULL. */
Str arena_copy(Arena *arena, Str s);
PRINTF_LIKE(2) char *arena_printf(Arena *arena, const char *format, ...);
void arena_free(Arena *arena);
#endif
