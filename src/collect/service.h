/* service.h: what the commands that run until they are stopped have in common. */
#ifndef DAYBOOK_SERVICE_H
#define DAYBOOK_SERVICE_H

/* Sleeps, unless a signal comes. */
void pause_for(double seconds);
/* What every long-running command starts with: see stop_only_when_ready. */
void service_start(void);
#endif
