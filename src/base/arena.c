#include "base/arena.h"

#include <stdalign.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

struct ArenaBlock {
    struct ArenaBlock *older;
    size_t size;
    alignas(16) char bytes[];
};

void *arena_new(Arena *arena, size_t count, size_t size) {
    size_t len;
    if (__builtin_mul_overflow(count, size, &len)) len = SIZE_MAX;
    len = (min_size(len, SIZE_MAX / 4) + 15) & ~(size_t)15;
    struct ArenaBlock *block = arena->newest;
    if (!block || block->size - arena->used < len) {
        size_t block_size = max_size(len, block ? min_size(2 * block->size, MIB) : 4 * KIB);
        block = memory_new(1, sizeof *block + block_size + PADDING);
        if (!block) return NULL;
        block->older = arena->newest;
        block->size = block_size;
        *arena = (Arena){block, 0};
    }
    arena->used += len;
    return block->bytes + arena->used - len;
}

Str arena_copy(Arena *arena, Str s) {
    char *copy = s.ptr ? arena_new(arena, s.len + 1, 1) : NULL;
    return copy ? (Str){memcpy(copy, s.ptr, s.len), s.len} : STR_NULL;
}

char *arena_printf(Arena *arena, const char *format, ...) {
    va_list args;
    va_start(args, format);
    size_t size = (size_t)vsnprintf(NULL, 0, format, args) + 1;
    va_end(args);
    char *text = arena_new(arena, size, 1);
    if (!text) return NULL;
    va_start(args, format);
    vsnprintf(text, size, format, args);
    va_end(args);
    return text;
}

void arena_free(Arena *arena) {
    for (struct ArenaBlock *block = arena->newest, *older; block; block = older) {
        older = block->older;
        free(block);
    }
    *arena = (Arena){0};
}
