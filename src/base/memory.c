#include "base/memory.h"

#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

static _Atomic bool exhausted;
static Error cause; /* if it was a file that failed; set before `exhausted` */

static void *noted(void *allocation) {
    if (!allocation) exhausted = true;
    return allocation;
}

void *memory_new(size_t count, size_t size) { return noted(calloc(max_size(count, 1), size)); }

void *memory_resize(void *old, size_t size) { return noted(realloc(old, max_size(size, 1))); }

/* Huge pages are not asked for: a virtual machine returns free ones to its host, and getting them
 * back costs more than they save. */
void *memory_map(size_t size) {
    void *start = mmap(NULL, size, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return noted(start == MAP_FAILED ? NULL : start);
}

void memory_keep_freed(void) {
    mallopt(M_MMAP_THRESHOLD, 8 * MIB);
    mallopt(M_TRIM_THRESHOLD, 32 * MIB);
}

void memory_trim_after(size_t items) {
    enum { LONG_LIST = 10000 };
    if (items < LONG_LIST) return;
    malloc_trim(0);
    /* More such lists follow. In the heap, each would leave its old places behind as it grew. */
    mallopt(M_MMAP_THRESHOLD, 2 * MIB);
    mallopt(M_TRIM_THRESHOLD, 4 * MIB);
}

void memory_unmap(void *start, size_t size) {
    if (start) munmap(start, size);
}

void memory_populate(void *start, size_t size) {
#ifdef MADV_POPULATE_WRITE
    (void)madvise(start, size, MADV_POPULATE_WRITE); /* If it fails, the pages come by faults. */
#else
    (void)start, (void)size;
#endif
}

void memory_give_back(void *start, size_t size) {
    const size_t page = (size_t)sysconf(_SC_PAGESIZE), before = -(uintptr_t)start & (page - 1);
    if (size >= before + page)
        (void)madvise((char *)start + before, (size - before) & ~(page - 1), MADV_DONTNEED);
}

void memory_note_failure(void) { exhausted = true; }

void memory_note_error(const Error *failure) {
    if (!exhausted) cause = *failure;
    exhausted = true;
}

bool memory_check(Error *err) {
    if (!exhausted) return true;
    if (!*cause.message) return FAIL_MEMORY(err);
    *err = cause;
    return false;
}

static void lower(uint64_t *limit, uint64_t other) {
    if (other && other < *limit) *limit = other;
}

static uint64_t number_in_file(const char *folder, const char *group, const char *name) {
    char text[4352];
    snprintf(text, sizeof text, "%s%s/%s", folder, group, name);
    FILE *file = fopen(text, "re");
    if (!file) return 0;
    uint64_t number = fgets(text, sizeof text, file) ? strtoull(text, NULL, 10) : 0;
    fclose(file);
    return number;
}

/* A limit may be set on the process's own group or on any group above it. */
static void lower_to_cgroups(uint64_t *limit) {
    FILE *file = fopen("/proc/self/cgroup", "re");
    if (!file) return;
    for (char line[4096]; fgets(line, sizeof line, file);) {
        line[strcspn(line, "\n")] = '\0';
        char *group = strchr(line, '/');
        if (!group || !(strstr(line, "::") || strstr(line, ":memory:"))) continue;
        for (char *end = group + strlen(group); end; end = strrchr(group, '/')) {
            *end = '\0';
            lower(limit, number_in_file("/sys/fs/cgroup", group, "memory.max"));
            lower(limit, number_in_file("/sys/fs/cgroup/memory", group, "memory.limit_in_bytes"));
        }
    }
    fclose(file);
}

static uint64_t number_in_environment(const char *name) {
    const char *text = getenv(name);
    return text ? strtoull(text, NULL, 10) : 0;
}

uint64_t memory_of_host(void) {
    uint64_t limit = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
    lower_to_cgroups(&limit);
    lower(&limit, number_in_environment("SLURM_MEM_PER_NODE") * MIB);
    lower(&limit, number_in_environment("SLURM_MEM_PER_CPU") * MIB *
                      number_in_environment("SLURM_CPUS_ON_NODE"));
    struct rlimit cap;
    if (getrlimit(RLIMIT_AS, &cap) == 0) lower(&limit, cap.rlim_cur);
    return limit;
}
