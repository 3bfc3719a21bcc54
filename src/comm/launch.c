/* Starting local ranks through mpirun, for `--ranks`. */
#include "comm/comm.h"

#include "base/console.h"
#include "base/io.h"

#include <errno.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int comm_local_cores(void) {
    cpu_set_t allowed;
    return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
}

void comm_launch(int ranks, char **argv, Error *err) {
    Path program;
    if (!path_resolve("/proc/self/exe", &program, err)) return;
    char count[16], width[16];
    snprintf(count, sizeof count, "%d", ranks);
    snprintf(width, sizeof width, "%u", console_width());
    const char *const environment[][2] = {
        {CONSOLE_WIDTH_VARIABLE, width},
        {"OMPI_ALLOW_RUN_AS_ROOT", "1"},
        {"OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1"},
        {"OMPI_MCA_plm", "isolated"},                /* local ranks need no ssh */
        {"OMPI_MCA_ras", "^slurm"},                  /* and stay local inside an allocation */
        {"OMPI_MCA_odls_base_sigkill_timeout", "0"}, /* a failed job ends at once */
        {"OMPI_MCA_mpi_yield_when_idle", "1"},       /* the cores may have other work */
        {"PMIX_MCA_gds", "hash"},                    /* quicker to set up than shared memory */
        {"HWLOC_PLUGINS_PATH", "/dev/null"},
        {"HWLOC_COMPONENTS", "-pci,-opencl,-gl,-linuxio"}, /* finding devices is slow */
    };
    for (size_t i = 0; i < COUNT_OF(environment); i++)
        setenv(environment[i][0], environment[i][1], 0);

    const char *const start[] = {"mpirun", "--quiet", "--oversubscribe", "--bind-to", "none",
                                 "-n",     count,     program.text};
    Buf command = {0};
    buf_append(&command, start, sizeof start);
    for (char **argument = argv + 1; *argument; argument++) BUF_PUSH(&command, char *, *argument);
    BUF_PUSH(&command, char *, NULL);
    if (memory_check(err)) {
        execvp(start[0], BUF_ITEMS(&command, char *));
        error_set_system(err, errno, "could not start mpirun");
        error_hint(err, "Install Open MPI (openmpi-bin), or run one process with --ranks 1.");
    }
    buf_free(&command);
}
