/* server.h: answers HTTP for a collector until it is stopped, and then publishes what it holds. */
#ifndef DAYBOOK_SERVER_H
#define DAYBOOK_SERVER_H
#include "collect/listener.h"
#include "store/warehouse.h"

/* With `json`, prints {"url"} once it listens. */
MUST_USE bool serve(Warehouse *warehouse, const ListenRequest *request, bool json, Error *err);
#endif
