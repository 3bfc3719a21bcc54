/* links.h: ends this rank when another host stops answering. For comm/ only.
 *
 * MPI waits for ever on a host that has lost its power or its link. So the kernel is asked to probe
 * MPI's TCP connections, and a thread watches for probes that go unanswered. The other host's
 * kernel answers them however busy its ranks are, so a long silent phase is no alarm.
 * TCP_USER_TIMEOUT would be simpler, but it also fires when the receiver is merely slow to read. */
#ifndef DAYBOOK_LINKS_H
#define DAYBOOK_LINKS_H

/* Watches the TCP connections that are open now, until the process ends. Returns how many. */
int links_watch(void);
#endif
