/* Stands in for the C library's allocators. */
#include "fault.h"

#include <stddef.h>
#include <sys/syscall.h>
#include <sys/types.h>
#include <unistd.h>

void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *old, size_t size);

static bool fails(const void *caller) {
    const Kind kind = is_in_program(caller) ? KIND_OWN
                      : is_in_hdf5(caller)  ? KIND_HDF5
                                            : KIND_LIBRARY;
    if (fault_is_due(kind)) return fault_strike();
    fault_end_call(kind, true, "allocate");
    return false;
}

void *malloc(size_t size) { return fails(CALLER) ? NULL : __libc_malloc(size); }

void *calloc(size_t count, size_t size) {
    return fails(CALLER) ? NULL : __libc_calloc(count, size);
}

void *realloc(void *old, size_t size) { return fails(CALLER) ? NULL : __libc_realloc(old, size); }

/* So that what HDF5 copies counts as HDF5's. */
char *strdup(const char *text) {
    const size_t size = __builtin_strlen(text) + 1;
    char *copy = fails(CALLER) ? NULL : __libc_malloc(size);
    return copy ? __builtin_memcpy(copy, text, size) : NULL;
}

void *mmap64(void *start, size_t size, int protection, int flags, int fd, off_t offset) {
    const long mapped =
        fails(CALLER) ? -1 : syscall(SYS_mmap, start, size, protection, flags, fd, offset);
    return (void *)mapped; /* NOLINT(performance-no-int-to-ptr) */
}
