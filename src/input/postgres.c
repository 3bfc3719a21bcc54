#include "input/postgres.h"

#include "base/caseless.h"
#include "base/quoted.h"
#include "base/stop.h"
#include "input/server_timeout.h"

#include <poll.h>

#define FORM "Write postgresql://user@host:port/database, with %40 for an @ in a name, and so on."
#define PASSWORD_PLACES "$PGPASSWORD or ~/.pgpass"
#define LOST_HINT "Check the server, then run the same command again."

/* What follows the "://", or NULL. */
static const char *after_scheme(const char *text) {
    static const char *const SCHEMES[] = {"postgresql://", "postgres://", "jdbc:postgresql://"};
    return caseless_after(text, SCHEMES, COUNT_OF(SCHEMES));
}

bool is_postgres_url(const char *text) { return after_scheme(text) != NULL; }

static bool refuse_password(Error *err) {
    return FAIL_USAGE(err,
                      "Put it in " PASSWORD_PLACES ", where other users cannot see it. Write any "
                      "other @ as %40.",
                      "the PostgreSQL URL holds a password");
}

/* Gives the URL as libpq takes it: without ?timeout=, which is daybook's own. */
static bool take_timeout(Str rest, Buf *url, unsigned *timeout, Error *err) {
    Str part;
    str_split(&rest, '?', &part);
    buf_printf(url, "postgresql://%.*s", STR_ARG(part));
    for (char mark = '?'; str_split(&rest, '&', &part);) {
        Str value = part, name;
        if (!part.len || !str_split(&value, '=', &name)) continue;
        if (!str_equal(name, STR("timeout"))) {
            buf_printf(url, "%c%.*s", mark, STR_ARG(part));
            mark = '&';
        } else if (!server_timeout_parse(value, timeout)) {
            return FAIL_USAGE(err, "Write it as timeout=10m, from 1s to 7d.",
                              "the PostgreSQL URL has a wrong timeout");
        }
    }
    return memory_check(err);
}

static const char *option_of(const PQconninfoOption *options, const char *keyword) {
    for (; options->keyword; options++)
        if (!strcmp(options->keyword, keyword) && options->val) return options->val;
    return "";
}

static bool parse_url(const char *text, Postgres *db, Buf *url, Error *err) {
    const char *rest = after_scheme(text), *at = strrchr(rest, '@');
    /* Before parsing, which would take a password with a / or ? in it for something else. */
    if ((at && memchr(rest, ':', (size_t)(at - rest))) || strcasestr(rest, "password="))
        return refuse_password(err);
    db->timeout = SERVER_TIMEOUT;
    if (!take_timeout(str_of(rest), url, &db->timeout, err)) return false;
    /* libpq's own message would quote the URL. */
    PQconninfoOption *options = PQconninfoParse(buf_text(url), NULL);
    if (!options)
        return FAIL_USAGE(err, FORM " The options are libpq's, such as sslmode, and timeout.",
                          "the PostgreSQL URL is malformed, or has an unknown option");
    const char *user = option_of(options, "user"), *port = option_of(options, "port");
    const bool has_password =
        *option_of(options, "password") || *option_of(options, "sslpassword") || strchr(user, ':');
    const bool has_port = strspn(port, "0123456789,") == strlen(port);
    db->shown = path_format("postgresql://%s%s%s%s%s/%s", user, *user ? "@" : "",
                            option_of(options, "host"), *port ? ":" : "", port,
                            option_of(options, "dbname"));
    PQconninfoFree(options);
    if (has_password) return refuse_password(err);
    return has_port || FAIL_USAGE(err, FORM, "the port in the PostgreSQL URL is not a number");
}

bool postgres_url_show(const char *text, Path *shown, Error *err) {
    Postgres db = {0};
    Buf url = {0};
    const bool ok = parse_url(text, &db, &url, err);
    if (ok) *shown = db.shown;
    buf_free(&url);
    return ok;
}

static bool fail_saying(const Postgres *db, const char *message, const char *hint, Error *err) {
    return stop_check(err) &&
           FAIL(err, hint, "%s: %.*s", db->shown.text, (int)strcspn(message, "\n"), message);
}

static bool fail_lost(const Postgres *db, Error *err) {
    return fail_saying(db, PQerrorMessage(db->handle), LOST_HINT, err);
}

static bool fail_with_result(const Postgres *db, const PGresult *result, Error *err) {
    const char *state = PQresultErrorField(result, PG_DIAG_SQLSTATE);
    const char *message = PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY);
    if (!state || !message) return fail_lost(db, err);
    const char *hint = LOST_HINT;
    if (!strcmp(state, "42501"))
        hint = "The user needs USAGE on the schema and SELECT on the table; and BYPASSRLS, if a "
               "policy would hide some of its rows.";
    if (!strcmp(state, "40001"))
        hint =
            "A standby cancels long reads. Turn on its hot_standby_feedback, or read the primary.";
    return fail_saying(db, message, hint, err);
}

static void ignore_notice(void *context, const char *message) {
    (void)context;
    (void)message;
}

bool postgres_open(Postgres *db, const char *text, Error *err) {
    bool ok = false;
    Buf url = {0};
    TRY(parse_url(text, db, &url, err));
    /* The URL overrides what is before it, and is overridden by what is after. */
    const char *keywords[] = {"connect_timeout", "fallback_application_name", "dbname",
                              "client_encoding", NULL};
    const char *values[] = {"10", "daybook", buf_text(&url), "UTF8", NULL};
    db->handle = PQconnectdbParams(keywords, values, true);
    TRY(db->handle || FAIL_MEMORY(err));
    PQsetNoticeProcessor(db->handle, ignore_notice, NULL);
    if (PQstatus(db->handle) != CONNECTION_OK) {
        fail_saying(db, PQerrorMessage(db->handle),
                    "Check the host, the port, the database and the user, and the password "
                    "in " PASSWORD_PLACES ".",
                    err);
        error_context(err, "could not connect");
        goto done;
    }
    ok = true;
done:
    buf_free(&url);
    return ok;
}

void postgres_close(Postgres *db) {
    PQfinish(db->handle);
    db->handle = NULL;
}

static bool receive(const Postgres *db, Error *err) {
    enum { TICKS_A_SECOND = 5 };
    struct pollfd socket = {.fd = PQsocket(db->handle), .events = POLLIN};
    if (socket.fd < 0) return fail_lost(db, err);
    for (unsigned tick = 0; tick < db->timeout * TICKS_A_SECOND; tick++) {
        if (!stop_check(err)) return false;
        if (poll(&socket, 1, 1000 / TICKS_A_SECOND) > 0)
            return PQconsumeInput(db->handle) || fail_lost(db, err);
    }
    return FAIL(err, LOST_HINT " If it is only slow, add ?timeout=1h to the URL.",
                "%s: the server was silent for %u s", db->shown.text, db->timeout);
}

/* Takes results until there are no more, or the rows of a COPY begin. */
static bool take_results(const Postgres *db, Error *err) {
    for (;;) {
        while (PQisBusy(db->handle))
            if (!receive(db, err)) return false;
        PGresult *result = PQgetResult(db->handle);
        if (!result) return true;
        const ExecStatusType status = PQresultStatus(result);
        const bool ok = status == PGRES_COMMAND_OK || status == PGRES_TUPLES_OK ||
                        status == PGRES_COPY_OUT || fail_with_result(db, result, err);
        PQclear(result);
        if (!ok || status == PGRES_COPY_OUT) return ok;
    }
}

bool postgres_run(Postgres *db, const char *sql, Error *err) {
    if (!memory_check(err)) return false;
    return PQsendQuery(db->handle, sql) ? take_results(db, err) : fail_lost(db, err);
}

bool postgres_copy(Postgres *db, const char *select, CopyVisitor *visit, void *context,
                   Error *err) {
    Buf sql = {0};
    buf_printf(&sql, "COPY (%s) TO STDOUT", select);
    bool ok = postgres_run(db, buf_text(&sql), err);
    buf_free(&sql);
    while (ok) {
        char *line = NULL;
        const int len = PQgetCopyData(db->handle, &line, true);
        /* Only the result that follows says whether those were all of the rows. */
        if (len == -1) return take_results(db, err);
        if (len < 0) return fail_lost(db, err);
        ok = len ? visit(context, (Str){line, (size_t)len - 1}, err) : receive(db, err);
        PQfreemem(line);
    }
    return false;
}

void postgres_quote_name(Buf *sql, Str name) { append_quoted(sql, name, '"'); }

void postgres_quote_text(Buf *sql, Str text) {
    buf_append_str(sql, STR("convert_from(decode('"));
    buf_append_hex(sql, text);
    buf_append_str(sql, STR("', 'hex'), 'UTF8')"));
}
