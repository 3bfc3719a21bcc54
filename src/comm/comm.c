#include "comm/comm.h"

#include "base/assert.h"
#include "base/packed.h"
#include "base/stop.h"
#include "comm/launcher.h"
#include "comm/links.h"

#include <limits.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { TAG_LENGTH = 1, TAG_FRAME, TAG_ALARM, TAG_HELLO };
enum { MOST_ALARMS = 31 };
/* MPI counts are ints, so anything long travels in frames. */
#define FRAME (256 * KIB)

static struct {
    bool started;
    int alone_depth;
    int rank, size, ranks_on_host, links_watched;
    char host[HOST_NAME_MAX + 2];
    double seconds_waited;
    bool alarmed;    /* this rank stopped only because another one failed */
    int alarm_count; /* sent since the last failure was agreed on */
    MPI_Request alarms[MOST_ALARMS];
} world = {.size = 1, .ranks_on_host = 1};

static bool refuse_copies(const Launch *launch, Error *err) {
    world.rank = launch->task; /* so that one task prints the error */
    return FAIL(err, launch->advice, "%s started %d tasks, but MPI cannot see them", launch->name,
                launch->tasks);
}

/* MPI connects two ranks only when they first talk. So a message goes round the ring, and each host
 * greets the hub: the rank that is first to give up on a host, which is beside mpirun if any is. */
static void watch_other_hosts(bool is_first_on_host) {
    int hub = world.rank + (launcher_local_mpirun() ? 0 : world.size);
    int hosts = is_first_on_host;
    MPI_Allreduce(MPI_IN_PLACE, &hub, 1, MPI_INT, MPI_MIN, MPI_COMM_WORLD);
    MPI_Allreduce(MPI_IN_PLACE, &hosts, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    const bool is_hub = world.rank == hub % world.size;
    if (is_first_on_host && !is_hub)
        MPI_Ssend(NULL, 0, MPI_BYTE, hub % world.size, TAG_HELLO, MPI_COMM_WORLD);
    while (is_hub && --hosts)
        MPI_Recv(NULL, 0, MPI_BYTE, MPI_ANY_SOURCE, TAG_HELLO, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Sendrecv(NULL, 0, MPI_BYTE, (world.rank + 1) % world.size, TAG_FRAME, NULL, 0, MPI_BYTE,
                 (world.rank + world.size - 1) % world.size, TAG_FRAME, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
    MPI_Barrier(MPI_COMM_WORLD);
    world.links_watched = links_watch(world.rank, comm_host(), is_hub, hub < world.size);
}

static bool is_on_one_host(void) {
    const char *all = getenv("OMPI_COMM_WORLD_SIZE"), *here = getenv("OMPI_COMM_WORLD_LOCAL_SIZE");
    return all && here && strcmp(all, here) == 0;
}

bool comm_start(Error *err) {
    const Launch launch = launcher_read();
    if (!comm_was_launched() || launch.tasks == 1) return true;
    if (!launch.may_serve_mpi) return refuse_copies(&launch, err);
    if (is_on_one_host()) {
        /* Looking for networks would take longer than many jobs do. */
        setenv("OMPI_MCA_pml", "ob1", 0);
        setenv("OMPI_MCA_btl", "self,vader", 0);
    }
    /* Containers often forbid reading another process's memory. */
    setenv("OMPI_MCA_btl_vader_single_copy_mechanism", "none", 0);
    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &(int){0});
    world.started = true;
    MPI_Comm_rank(MPI_COMM_WORLD, &world.rank);
    MPI_Comm_size(MPI_COMM_WORLD, &world.size);
    if (world.size < launch.tasks) return refuse_copies(&launch, err);
    MPI_Comm host;
    int rank_on_host;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
    MPI_Comm_size(host, &world.ranks_on_host);
    MPI_Comm_rank(host, &rank_on_host);
    MPI_Comm_free(&host);
    if (world.size > world.ranks_on_host) watch_other_hosts(rank_on_host == 0);
    return true;
}

void comm_finish(void) {
    if (!world.started) return;
    links_send_at_once();
    MPI_Finalize();
}

int comm_rank(void) { return world.rank; }
int comm_size(void) { return world.size; }
int comm_ranks_on_host(void) { return world.ranks_on_host; }
int comm_links_watched(void) { return world.links_watched; }
double comm_seconds_waited(void) { return world.seconds_waited; }

void comm_begin_alone(void) {
    world.alone_depth++;
    world.rank = 0;
    world.size = 1;
}

void comm_end_alone(void) {
    ASSERT(world.alone_depth > 0);
    world.alone_depth--;
    if (world.alone_depth || !world.started) return;
    MPI_Comm_rank(MPI_COMM_WORLD, &world.rank);
    MPI_Comm_size(MPI_COMM_WORLD, &world.size);
}

const char *comm_host(void) {
    if (!*world.host) gethostname(world.host, sizeof world.host - 1);
    return world.host;
}

/* An alarm goes to the ranks that are 1, 2, 4... further on, and each passes it on likewise. So all
 * hear of it within a few steps, and no one rank that is busy can hold it up. */
static void raise_alarm(void) {
    if (world.alarm_count) return;
    for (int step = 1; step < world.size; step *= 2)
        MPI_Isend(NULL, 0, MPI_BYTE, (world.rank + step) % world.size, TAG_ALARM, MPI_COMM_WORLD,
                  &world.alarms[world.alarm_count++]);
}

static bool pass_alarm_on(void) {
    int has_come = 0;
    if (world.size > 1)
        MPI_Iprobe(MPI_ANY_SOURCE, TAG_ALARM, MPI_COMM_WORLD, &has_come, MPI_STATUS_IGNORE);
    if (has_come) raise_alarm();
    return has_come;
}

/* Every wait is this loop, so that a waiting rank still passes alarms on, and can abort the job. */
static void await(MPI_Request *request) {
    for (int is_done = 0; !is_done;) {
        if (links_have_lost_host()) MPI_Abort(MPI_COMM_WORLD, 1);
        MPI_Test(request, &is_done, MPI_STATUS_IGNORE);
        if (!is_done) pass_alarm_on();
    }
}

/* Every rank sends and takes the same number of alarms, so none is left for later work. */
static void clear_alarms(void) {
    raise_alarm();
    for (int i = 0; i < world.alarm_count; i++) {
        MPI_Request taken;
        MPI_Irecv(NULL, 0, MPI_BYTE, (world.rank + world.size - (1 << i)) % world.size, TAG_ALARM,
                  MPI_COMM_WORLD, &taken);
        await(&taken);
        await(&world.alarms[i]);
    }
    world.alarm_count = 0;
}

bool comm_keep_going(Error *err) {
    if (!pass_alarm_on()) return memory_check(err) && stop_check(err);
    world.alarmed = true;
    return FAIL(err, NULL, "another rank failed");
}

static void reduce_frame(void *values, size_t count, MPI_Datatype type, MPI_Op operation) {
    MPI_Request request;
    MPI_Iallreduce(MPI_IN_PLACE, values, (int)count, type, operation, MPI_COMM_WORLD, &request);
    await(&request);
}

static void broadcast_from(int rank, void *bytes, size_t len) {
    for (size_t at = 0; world.size > 1 && at < len; at += FRAME) {
        MPI_Request request;
        MPI_Ibcast((char *)bytes + at, (int)min_size(len - at, FRAME), MPI_BYTE, rank,
                   MPI_COMM_WORLD, &request);
        await(&request);
    }
}

static int lowest_failed_rank(bool ok) {
    if (!ok) raise_alarm();
    int lowest = ok ? INT_MAX : world.rank + (world.alarmed ? world.size : 0);
    world.alarmed = false;
    reduce_frame(&lowest, 1, MPI_INT, MPI_MIN);
    if (lowest == INT_MAX) return -1;
    clear_alarms();
    return lowest % world.size;
}

bool comm_agree(bool ok, Error *err) {
    /* Whatever went wrong after memory ran out, that is the cause to report. */
    if (ok || !err->agreed) ok = memory_check(err) && ok;
    if (world.size == 1) return ok;
    double arrived = MPI_Wtime();
    int failed = lowest_failed_rank(ok);
    world.seconds_waited += MPI_Wtime() - arrived;
    if (failed < 0) return true;
    if (failed == world.rank && !err->agreed && err->system_code && failed > 0)
        error_context(err, "on rank %d (host %s)", failed, comm_host());
    broadcast_from(failed, err, sizeof *err);
    err->agreed = true;
    return false;
}

static void reduce(uint64_t *values, size_t count, MPI_Op operation) {
    for (size_t at = 0; world.size > 1 && at < count; at += FRAME)
        reduce_frame(values + at, min_size(count - at, FRAME), MPI_UINT64_T, operation);
}

void comm_sum(uint64_t *values, size_t count) { reduce(values, count, MPI_SUM); }
void comm_max(uint64_t *values, size_t count) { reduce(values, count, MPI_MAX); }

void comm_sum_before(uint64_t *values, size_t count) {
    for (size_t at = 0; world.size > 1 && at < count; at += FRAME) {
        MPI_Request request;
        MPI_Iexscan(MPI_IN_PLACE, values + at, (int)min_size(count - at, FRAME), MPI_UINT64_T,
                    MPI_SUM, MPI_COMM_WORLD, &request);
        await(&request);
    }
    if (comm_is_root() && count) memset(values, 0, count * sizeof *values);
}

void comm_broadcast(void *bytes, size_t len) { broadcast_from(0, bytes, len); }

bool comm_broadcast_buf(Buf *buf, Error *err) {
    size_t len = buf->len;
    comm_broadcast(&len, sizeof len);
    if (!comm_agree(buf_resize(buf, len, 1) || FAIL_MEMORY(err), err)) return false;
    comm_broadcast(buf->data, len);
    return true;
}

static void trade_frame(Str out, int to, void *in, size_t in_len, int from, int tag) {
    MPI_Request sent, taken;
    MPI_Irecv(in, (int)in_len, MPI_BYTE, in_len ? from : MPI_PROC_NULL, tag, MPI_COMM_WORLD,
              &taken);
    MPI_Isend(out.ptr, (int)out.len, MPI_BYTE, out.len ? to : MPI_PROC_NULL, tag, MPI_COMM_WORLD,
              &sent);
    await(&taken);
    await(&sent);
}

/* Sends `out` to one rank while appending another's message to `in`; either may be MPI_PROC_NULL.
 * A message for which there is no memory is still taken, so that its sender is not left waiting. */
static size_t trade(Str out, int to, Buf *in, int from) {
    static char discarded[FRAME];
    uint64_t out_len = out.len, in_len = 0;
    trade_frame(BYTES_OF(out_len), to, &in_len, sizeof in_len, from, TAG_LENGTH);
    char *room = buf_reserve(in, in_len);
    for (size_t at = 0; at < out_len || at < in_len; at += FRAME) {
        size_t sent = at < out_len ? min_size(out_len - at, FRAME) : 0;
        size_t taken = at < in_len ? min_size(in_len - at, FRAME) : 0;
        trade_frame((Str){sent ? out.ptr + at : NULL, sent}, to,
                    room && taken ? room + at : discarded, taken, from, TAG_FRAME);
    }
    if (room) in->len += in_len;
    return in_len;
}

bool comm_gather(Buf *buf, Error *err) {
    /* Up a binomial tree, so that rank 0 hears from only a few ranks. */
    for (int step = 1; step < world.size; step *= 2) {
        if (world.rank & step) {
            Buf nothing = {0};
            trade(buf_str(buf), world.rank - step, &nothing, MPI_PROC_NULL);
            buf_free(&nothing);
            break;
        }
        if (world.rank + step < world.size) trade(STR_NULL, MPI_PROC_NULL, buf, world.rank + step);
    }
    return comm_agree(true, err);
}

bool comm_exchange(MessageProducer *produce, MessageConsumer *consume, void *context, Error *err) {
    bool ok = true;
    Buf out = {0}, in = {0};
    for (int step = 1; step < world.size; step++) {
        int to = (world.rank + step) % world.size;
        int from = (world.rank + world.size - step) % world.size;
        while (to != MPI_PROC_NULL || from != MPI_PROC_NULL) {
            out.len = in.len = 0;
            if (ok && to != MPI_PROC_NULL)
                ok = comm_keep_going(err) && produce(context, to, &out, err) && memory_check(err);
            if (!ok) raise_alarm();
            if (!ok) out.len = 0; /* An empty message ends the sender's turn. */
            if (!trade(buf_str(&out), to, &in, from)) from = MPI_PROC_NULL;
            if (!out.len) to = MPI_PROC_NULL;
            if (ok && in.len) ok = consume(context, buf_str(&in), err);
        }
    }
    buf_free(&out);
    buf_free(&in);
    return comm_agree(ok, err);
}
