#include "comm/comm.h"

#include "base/stop.h"
#include "comm/links.h"

#include <limits.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { TAG_LENGTH = 1, TAG_FRAME, TAG_ALARM };
/* MPI counts are ints, so anything long travels in frames. */
#define FRAME (256 * KIB)

static struct {
    bool started, alone;
    int rank, size, ranks_on_host, links_watched;
    char host[HOST_NAME_MAX + 2];
    double seconds_waited;
    bool alarmed; /* this rank stopped only because another one failed */
} world = {.size = 1, .ranks_on_host = 1};

static int number_in_environment(const char *name) {
    const char *text = getenv(name);
    return text ? (int)strtol(text, NULL, 10) : 0;
}

bool comm_was_launched(void) {
    return getenv("OMPI_COMM_WORLD_SIZE") || getenv("PMIX_RANK") || getenv("PMI_RANK") ||
           number_in_environment("SLURM_STEP_NUM_TASKS") > 1;
}

static bool refuse_without_pmix(Error *err) {
    world.rank = number_in_environment("SLURM_PROCID"); /* so that one task prints the error */
    return FAIL(err, "Start it with `srun --mpi=pmix`, or with mpirun.",
                "srun started %d tasks, but MPI cannot see them",
                number_in_environment("SLURM_STEP_NUM_TASKS"));
}

/* MPI connects two ranks only when they first talk, so a message goes round the ring first. */
static void watch_other_hosts(void) {
    MPI_Sendrecv(NULL, 0, MPI_BYTE, (world.rank + 1) % world.size, TAG_FRAME, NULL, 0, MPI_BYTE,
                 (world.rank + world.size - 1) % world.size, TAG_FRAME, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
    MPI_Barrier(MPI_COMM_WORLD);
    world.links_watched = links_watch();
}

bool comm_start(Error *err) {
    if (!comm_was_launched()) return true;
    int size = number_in_environment("OMPI_COMM_WORLD_SIZE");
    if (size == 1) return true;
    if (!size && !getenv("PMIX_RANK") && !getenv("PMI_RANK")) return refuse_without_pmix(err);
    if (size && size == number_in_environment("OMPI_COMM_WORLD_LOCAL_SIZE")) {
        /* On one host, looking for networks would take longer than many jobs do. */
        setenv("OMPI_MCA_pml", "ob1", 0);
        setenv("OMPI_MCA_btl", "self,vader", 0);
    }
    /* Containers often forbid reading another process's memory. */
    setenv("OMPI_MCA_btl_vader_single_copy_mechanism", "none", 0);
    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &(int){0});
    world.started = true;
    MPI_Comm_rank(MPI_COMM_WORLD, &world.rank);
    MPI_Comm_size(MPI_COMM_WORLD, &world.size);
    MPI_Comm host;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
    MPI_Comm_size(host, &world.ranks_on_host);
    MPI_Comm_free(&host);
    if (world.size > world.ranks_on_host) watch_other_hosts();
    return size || world.size >= number_in_environment("SLURM_STEP_NUM_TASKS") ||
           refuse_without_pmix(err);
}

void comm_finish(void) {
    if (world.started) MPI_Finalize();
}

int comm_rank(void) { return world.rank; }
int comm_size(void) { return world.size; }
int comm_ranks_on_host(void) { return world.ranks_on_host; }
int comm_links_watched(void) { return world.links_watched; }
double comm_seconds_waited(void) { return world.seconds_waited; }

bool comm_work_alone(bool alone) {
    const bool was_alone = world.alone;
    world.alone = alone;
    world.rank = 0;
    world.size = 1;
    if (alone || !world.started) return was_alone;
    MPI_Comm_rank(MPI_COMM_WORLD, &world.rank);
    MPI_Comm_size(MPI_COMM_WORLD, &world.size);
    return was_alone;
}

const char *comm_host(void) {
    if (!*world.host) gethostname(world.host, sizeof world.host - 1);
    return world.host;
}

bool comm_keep_going(Error *err) {
    int waiting = 0;
    if (world.size > 1)
        MPI_Iprobe(MPI_ANY_SOURCE, TAG_ALARM, MPI_COMM_WORLD, &waiting, MPI_STATUS_IGNORE);
    if (!waiting) return memory_check(err) && stop_check(err);
    world.alarmed = true;
    return FAIL(err, NULL, "another rank failed");
}

/* A rank that fails tells the next one, which stops its work and tells the next in turn. */
static int lowest_failed_rank(bool ok) {
    int next = (world.rank + 1) % world.size, previous = (world.rank + world.size - 1) % world.size;
    MPI_Request alarm = MPI_REQUEST_NULL;
    if (!ok) MPI_Isend(NULL, 0, MPI_BYTE, next, TAG_ALARM, MPI_COMM_WORLD, &alarm);
    int lowest = ok ? INT_MAX : world.rank + (world.alarmed ? world.size : 0);
    world.alarmed = false;
    MPI_Allreduce(MPI_IN_PLACE, &lowest, 1, MPI_INT, MPI_MIN, MPI_COMM_WORLD);
    if (lowest == INT_MAX) return -1;
    /* Every rank now sends and takes exactly one alarm, so none is left for later work. */
    if (ok) MPI_Isend(NULL, 0, MPI_BYTE, next, TAG_ALARM, MPI_COMM_WORLD, &alarm);
    MPI_Recv(NULL, 0, MPI_BYTE, previous, TAG_ALARM, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Wait(&alarm, MPI_STATUS_IGNORE);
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
    MPI_Bcast(err, sizeof *err, MPI_BYTE, failed, MPI_COMM_WORLD);
    err->agreed = true;
    return false;
}

static void reduce(uint64_t *values, size_t count, MPI_Op operation) {
    for (size_t at = 0; world.size > 1 && at < count; at += FRAME)
        MPI_Allreduce(MPI_IN_PLACE, values + at, (int)min_size(count - at, FRAME), MPI_UINT64_T,
                      operation, MPI_COMM_WORLD);
}

void comm_sum(uint64_t *values, size_t count) { reduce(values, count, MPI_SUM); }
void comm_max(uint64_t *values, size_t count) { reduce(values, count, MPI_MAX); }

void comm_sum_before(uint64_t *values, size_t count) {
    for (size_t at = 0; world.size > 1 && at < count; at += FRAME)
        MPI_Exscan(MPI_IN_PLACE, values + at, (int)min_size(count - at, FRAME), MPI_UINT64_T,
                   MPI_SUM, MPI_COMM_WORLD);
    if (comm_is_root() && count) memset(values, 0, count * sizeof *values);
}

void comm_broadcast(void *bytes, size_t len) {
    for (size_t at = 0; world.size > 1 && at < len; at += FRAME)
        MPI_Bcast((char *)bytes + at, (int)min_size(len - at, FRAME), MPI_BYTE, 0, MPI_COMM_WORLD);
}

bool comm_broadcast_buf(Buf *buf, Error *err) {
    size_t len = buf->len;
    comm_broadcast(&len, sizeof len);
    if (!comm_agree(buf_resize(buf, len, 1) || FAIL_MEMORY(err), err)) return false;
    comm_broadcast(buf->data, len);
    return true;
}

/* Sends `out` to one rank while appending another's message to `in`; either may be MPI_PROC_NULL.
 * A message for which there is no memory is still taken, so that its sender is not left waiting. */
static size_t trade(Str out, int to, Buf *in, int from) {
    static char discarded[FRAME];
    uint64_t out_len = out.len, in_len = 0;
    MPI_Sendrecv(&out_len, 1, MPI_UINT64_T, to, TAG_LENGTH, &in_len, 1, MPI_UINT64_T, from,
                 TAG_LENGTH, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    char *room = buf_reserve(in, in_len);
    for (size_t at = 0; at < out_len || at < in_len; at += FRAME) {
        size_t sent = at < out_len ? min_size(out_len - at, FRAME) : 0;
        size_t taken = at < in_len ? min_size(in_len - at, FRAME) : 0;
        MPI_Sendrecv(sent ? out.ptr + at : NULL, (int)sent, MPI_BYTE, sent ? to : MPI_PROC_NULL,
                     TAG_FRAME, room && taken ? room + at : discarded, (int)taken, MPI_BYTE,
                     taken ? from : MPI_PROC_NULL, TAG_FRAME, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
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
                ok = produce(context, to, &out, err) && memory_check(err);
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
