#include "comm/links.h"

#include "base/io.h"
#include "comm/comm.h"
#include "comm/launcher.h"

#include <mpi.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

/* TCP retries at doubling intervals, about 13 s and 26 s into a cut. So one of 10 s is survived. */
enum { SILENCE_SECONDS = 16, PROBE_SECONDS = 2, MOST_PROBES = 127 };
enum { DEFERENCE_SECONDS = 4, ABORT_SECONDS = 5 };
enum { MOST_LINKS = 4096 };

typedef struct {
    char text[INET6_ADDRSTRLEN];
} Address;

typedef struct {
    int fd;
    Address peer;
    int silent_seconds;
} TcpLink;

static struct {
    TcpLink links[MOST_LINKS];
    int count, rank, limit_seconds;
    bool can_end_launcher;
    _Atomic bool has_lost_host;
    const char *host;
} watch;

/* Empty unless `fd` is connected over IP. */
static Address address_of(int fd, bool of_peer) {
    Address address = {""};
    struct sockaddr_storage storage = {0};
    struct sockaddr *end = (struct sockaddr *)&storage;
    socklen_t len = sizeof storage;
    if ((of_peer ? getpeername(fd, end, &len) : getsockname(fd, end, &len)) == 0 &&
        (storage.ss_family == AF_INET || storage.ss_family == AF_INET6))
        getnameinfo(end, len, address.text, sizeof address.text, NULL, 0, NI_NUMERICHOST);
    return address;
}

static bool set_option(int fd, int level, int name, int value) {
    return setsockopt(fd, level, name, &value, sizeof value) == 0;
}

static bool add_link(void *context, const char *name, Error *err) {
    (void)context, (void)err;
    const int fd = (int)strtol(name, NULL, 10);
    const Address peer = address_of(fd, true);
    if (fd > STDERR_FILENO && *peer.text && strcmp(peer.text, address_of(fd, false).text) != 0 &&
        set_option(fd, IPPROTO_TCP, TCP_KEEPIDLE, PROBE_SECONDS) &&
        set_option(fd, IPPROTO_TCP, TCP_KEEPINTVL, PROBE_SECONDS) &&
        set_option(fd, IPPROTO_TCP, TCP_KEEPCNT, MOST_PROBES) &&
        set_option(fd, SOL_SOCKET, SO_KEEPALIVE, 1))
        watch.links[watch.count++] = (TcpLink){fd, peer, 0};
    return watch.count < MOST_LINKS;
}

static bool stop_delays(void *context, const char *name, Error *err) {
    (void)context, (void)err;
    const int fd = (int)strtol(name, NULL, 10);
    const Address peer = address_of(fd, true);
    if (fd > STDERR_FILENO && *peer.text && strcmp(peer.text, address_of(fd, false).text) == 0)
        set_option(fd, IPPROTO_TCP, TCP_NODELAY, 1);
    return true;
}

void links_send_at_once(void) {
    (void)!io_list_folder("/proc/self/fd", stop_delays, NULL, &(Error){0});
}

/* MPI may have closed the link, and its number may since have gone to another file. */
static bool awaits_answer(const TcpLink *link) {
    struct tcp_info info = {0};
    socklen_t len = sizeof info;
    return getsockopt(link->fd, IPPROTO_TCP, TCP_INFO, &info, &len) == 0 &&
           (info.tcpi_probes || info.tcpi_retransmits) && info.tcpi_last_ack_recv >= 1000 &&
           strcmp(address_of(link->fd, true).text, link->peer.text) == 0;
}

/* The ranks cannot agree on anything now, so the launcher is asked to end them. Merely exiting
 * would leave srun waiting for the lost host, unless it had --kill-on-bad-exit. */
static void give_up(const TcpLink *link) {
    dprintf(STDERR_FILENO,
            "daybook: rank %d (host %s) has had no answer from host %s for %d s\n"
            "  hint: Nothing unfinished was published. Fix the host or its link, or leave it "
            "out, then run the same command again.\n",
            watch.rank, watch.host, link->peer.text, link->silent_seconds);
    launcher_end_after_exit();
    watch.has_lost_host = true;
    kill(getpid(), SIGUSR2);
    sleep(ABORT_SECONDS); /* The main thread may be stuck, or its abort may get no answer. */
    _exit(1);
}

bool links_have_lost_host(void) { return watch.has_lost_host; }

static void *watch_links(void *unused) {
    for (;;) {
        sleep(1);
        for (TcpLink *link = watch.links; link < watch.links + watch.count; link++) {
            link->silent_seconds = awaits_answer(link) ? link->silent_seconds + 1 : 0;
            if (link->silent_seconds >= watch.limit_seconds) give_up(link);
        }
    }
    return unused;
}

/* One of Open MPI's settings, as this host has it; 0 if there is no such setting. */
static int mpi_setting(const char *name) {
    int index, count, value = 0;
    MPI_T_cvar_handle handle;
    if (MPI_T_cvar_get_index(name, &index) != MPI_SUCCESS ||
        MPI_T_cvar_handle_alloc(index, NULL, &handle, &count) != MPI_SUCCESS)
        return 0;
    MPI_T_cvar_read(handle, &value);
    MPI_T_cvar_handle_free(&handle);
    return value;
}

bool comm_launcher_outwaits_lost_hosts(void) {
    if (!watch.count || watch.can_end_launcher ||
        MPI_T_init_thread(MPI_THREAD_FUNNELED, &(int){0}) != MPI_SUCCESS)
        return false;
    const int seconds =
        mpi_setting("oob_tcp_keepalive_time") +
        mpi_setting("oob_tcp_keepalive_intvl") * mpi_setting("oob_tcp_keepalive_probes");
    MPI_T_finalize();
    /* Once the ranks have given up, mpirun has an order under way, and its probes stop.
     * Open MPI 5 shows no such settings, and must not be given them: it would exit 0. */
    return !seconds || seconds >= SILENCE_SECONDS;
}

int links_watch(int rank, const char *host, bool is_hub, bool hub_is_beside_mpirun) {
    watch.limit_seconds = SILENCE_SECONDS + (is_hub ? 0 : DEFERENCE_SECONDS);
    watch.can_end_launcher = hub_is_beside_mpirun || !getenv("OMPI_COMM_WORLD_SIZE");
    watch.rank = rank;
    watch.host = host;
    (void)!io_list_folder("/proc/self/fd", add_link, NULL, &(Error){0});
    if (!watch.count) return 0;
    /* Signals are for the main thread, whose waits they must interrupt. */
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_t thread;
    bool started = pthread_create(&thread, NULL, watch_links, NULL) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (started) pthread_detach(thread);
    return started ? watch.count : 0;
}
