/* links.h: ends this rank when another host stops answering. For comm/ only.
 *
 * MPI waits for ever on a host that has lost its power or its link. So the kernel is asked to probe
 * MPI's TCP connections, and a thread watches for probes that go unanswered. The other host's
 * kernel answers them however busy its ranks are, so a long silent phase is no alarm.
 * TCP_USER_TIMEOUT would be simpler, but it also fires when the receiver is merely slow to read.
 *
 * Only the main thread may call MPI. So the watching thread stops its work with a signal, and it
 * aborts the job at its next wait. mpirun would then wait for the lost host's daemon, for as long
 * as TCP tries. It is killed if it runs on a host that has ranks. */
#ifndef DAYBOOK_LINKS_H
#define DAYBOOK_LINKS_H
#include <stdbool.h>

/* Watches the TCP connections that are open now, until the process ends. Returns how many. The hub
 * gives up before the others, so that as a rule there is one message. */
int links_watch(int rank, const char *host, bool is_hub, bool hub_is_beside_mpirun);
/* If so, abort the job. The process exits by itself a few seconds later. */
bool links_have_lost_host(void);

/* A rank's connection to its host's launcher holds a short message back until the last one has been
 * acknowledged. MPI_Finalize sends several that get no answer, and would wait 40 ms for that. */
void links_send_at_once(void);
#endif
