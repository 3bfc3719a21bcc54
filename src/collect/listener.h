/* listener.h: where `serve` listens, and whom it lets in. */
#ifndef DAYBOOK_LISTENER_H
#define DAYBOOK_LISTENER_H
#include "base/io.h"

#define DEFAULT_LISTEN "127.0.0.1:8470"

typedef struct {
    const char *address;                     /* HOST:PORT; port 0 takes any that is free */
    const char *certificate_file, *key_file; /* both NULL without TLS */
    bool without_tls;                        /* by the user's word */
} ListenRequest;

typedef struct {
    int socket; /* -1 once it is handed over */
    Path url;
    bool is_loopback;
    const char *token; /* NULL if none is asked for */
    Buf certificate, key;
} Listener;

/* Refuses to listen beyond loopback without a token and TLS. Close it even after a failure. */
MUST_USE bool listener_open(Listener *listener, const ListenRequest *request, Error *err);
void listener_close(Listener *listener);

/* Each takes a request's values, or NULL for those that it lacks. */
bool listener_takes_token(const Listener *listener, const char *token);
/* Whether a web page of another site may have had the user's browser make the request. */
bool listener_finds_foreign(const Listener *listener, const char *host, const char *origin);
#endif
