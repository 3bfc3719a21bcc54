#include "comm/profile.h"

#include "base/console.h"
#include "base/date.h"
#include "base/number.h"
#include "comm/comm.h"

#include <stdio.h>
#include <stdlib.h>

enum { RANK_BITS = 24 };

static struct {
    const char *name;
    double seconds;
    uint64_t bytes;
    uint64_t peak_kib; /* of the process, by the end of the phase */
} phases[256];
static size_t phase_count;
static double charged_until;
static bool is_wanted;

static double working_clock(void) { return clock_seconds() - comm_seconds_waited(); }

/* Not from getrusage, which starts a process at the peak of the one that launched it. */
static uint64_t peak_kib_so_far(void) {
    const Str label = STR("VmHWM:");
    uint64_t kib = 0;
    FILE *status = fopen("/proc/self/status", "re");
    if (!status) return 0;
    for (char line[256]; !kib && fgets(line, sizeof line, status);)
        if (str_starts_with(str_of(line), label)) kib = strtoull(line + label.len, NULL, 10);
    fclose(status);
    return kib;
}

void profile_start(void) { charged_until = working_clock(); }

void profile_want(void) { is_wanted = true; }

void profile_phase_done(const char *name, uint64_t bytes) {
    size_t at = 0;
    while (at < phase_count && strcmp(phases[at].name, name) != 0) at++;
    if (at == COUNT_OF(phases)) return;
    if (at == phase_count) phases[phase_count++].name = name;
    double now = working_clock();
    phases[at].seconds += now - charged_until;
    phases[at].bytes += bytes;
    if (is_wanted) phases[at].peak_kib = peak_kib_so_far();
    charged_until = now;
}

/* Collective. The largest value on any rank, and which rank has it. */
static uint64_t largest(uint64_t value, int *rank) {
    uint64_t tagged = value << RANK_BITS | (uint64_t)comm_rank();
    comm_max(&tagged, 1);
    *rank = (int)(tagged & ((1u << RANK_BITS) - 1));
    return tagged >> RANK_BITS;
}

void profile_report(void) {
    int width = 10;
    for (size_t i = 0; i < phase_count; i++)
        width = (int)max_size((size_t)width, strlen(phases[i].name));
    console_aside("%-*s %9s %9s %10s %13s %12s", width, "phase", "seconds", "mean", "bytes",
                  "slowest rank", "peak memory");
    for (size_t i = 0; i < phase_count; i++) {
        int rank;
        uint64_t sums[] = {(uint64_t)(phases[i].seconds * 1e6), phases[i].bytes},
                 peak_kib = phases[i].peak_kib;
        uint64_t slowest = largest(sums[0], &rank);
        comm_sum(sums, COUNT_OF(sums));
        comm_max(&peak_kib, 1);
        console_aside("%-*s %9.3f %9.3f %10s %13d %12s", width, phases[i].name,
                      (double)slowest / 1e6, (double)sums[0] / 1e6 / comm_size(),
                      size_text(sums[1]).text, rank, size_text(peak_kib * KIB).text);
    }
}
