#include "collect/subprocess.h"

#include <errno.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MOST_SUBPROCESSES = 4, NICENESS = 10, OUTPUT_FD = 3 };
/* The child's exit status says what its output is. */
enum { HAS_RESULT, HAS_NOTHING, HAS_MESSAGE };

static int under_way;

bool subprocesses_are_busy(void) { return under_way >= MOST_SUBPROCESSES; }

/* In the child. A socket that stayed open here would outlast the collector's closing it. */
static int do_work(File *output, pid_t parent, SubprocessWork *work, void *context) {
    Buf result = {0};
    Error failure = {0};
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent) return HAS_NOTHING;
    output->fd = dup2(output->fd, OUTPUT_FD);
    if (output->fd < 0) return HAS_NOTHING;
    closefrom(OUTPUT_FD + 1);
    setpriority(PRIO_PROCESS, 0, NICENESS);
    const bool ok = work(context, &result, &failure);
    if (!file_write(output, ok ? buf_str(&result) : str_of(failure.message), &(Error){0}))
        return HAS_NOTHING;
    return ok ? HAS_RESULT : HAS_MESSAGE;
}

bool subprocess_start(Subprocess *subprocess, const char *scratch, SubprocessWork *work,
                      void *context, Error *err) {
    if (!file_create_scratch(&subprocess->output, scratch, err)) return false;
    signal(SIGCHLD, SIG_DFL); /* If it were ignored, there would be no status to wait for. */
    const pid_t parent = getpid(), child = fork();
    if (child == 0) _exit(do_work(&subprocess->output, parent, work, context));
    if (child < 0) return FAIL_SYSTEM(err, errno, "could not start a process");
    subprocess->process = child;
    under_way++;
    return true;
}

static void reap(Subprocess *subprocess, int options) {
    pid_t ended;
    while ((ended = waitpid(subprocess->process, &subprocess->status, options)) < 0 &&
           errno == EINTR) {
    }
    if (!ended) return;
    subprocess->process = 0;
    under_way--;
}

bool subprocess_is_over(Subprocess *subprocess) {
    if (subprocess->process) reap(subprocess, WNOHANG);
    return !subprocess->process;
}

bool subprocess_result(Subprocess *subprocess, Buf *result, Error *err) {
    const int outcome =
        WIFEXITED(subprocess->status) ? WEXITSTATUS(subprocess->status) : HAS_NOTHING;
    if (outcome != HAS_RESULT && outcome != HAS_MESSAGE)
        return FAIL(err, NULL, "the process that made the page was killed, or could not write it");
    return file_read_range(&subprocess->output, 0, UINT32_MAX, result, err) &&
           (outcome == HAS_RESULT || FAIL(err, NULL, "%s", buf_text(result)));
}

void subprocess_close(Subprocess *subprocess) {
    if (subprocess->process) {
        kill(subprocess->process, SIGKILL);
        reap(subprocess, 0);
    }
    file_close(&subprocess->output);
}
