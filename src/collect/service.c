#include "collect/service.h"

#include "base/stop.h"

#include <math.h>
#include <poll.h>
#include <signal.h>
#include <sys/resource.h>

void pause_for(double seconds) {
    if (seconds > 0) poll(NULL, 0, (int)ceil(fmin(seconds, 3600) * 1000));
}

void service_start(void) {
    stop_only_when_ready();
    signal(SIGPIPE, SIG_IGN);
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) != 0) return;
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
}
