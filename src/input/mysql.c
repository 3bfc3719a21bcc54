#include "input/mysql.h"

#include "base/quoted.h"
#include "base/stop.h"

#include <errmsg.h>
#include <mysqld_error.h>
#include <stdio.h>
#include <sys/socket.h>

enum { CONNECT_SECONDS = 10 };
/* The ways to log in that do not hand the server the password as it is. */
#define GUARDED_LOGINS                                                                             \
    "mysql_native_password,caching_sha2_password,sha256_password,client_ed25519,parsec"

static const char *hint_for(unsigned code) {
    switch (code) {
    case ER_ACCESS_DENIED_ERROR:
    case ER_ACCESS_DENIED_NO_PASSWORD_ERROR:
        return "Check the user, and the password in $" MYSQL_PASSWORD_VARIABLE " or ~/.my.cnf. "
               "If the account needs a certificate, add ?ssl-cert=FILE&ssl-key=FILE to the URL.";
    case ER_BAD_DB_ERROR: return "Check the database's name, or create it first.";
    case ER_DBACCESS_DENIED_ERROR:
    case ER_TABLEACCESS_DENIED_ERROR:
    case ER_COLUMNACCESS_DENIED_ERROR:
        return "Check the database's name, and what this user has been granted in it.";
    case CR_CONNECTION_ERROR:
    case CR_CONN_HOST_ERROR:
    case CR_UNKNOWN_HOST: return "Check the host and the port, and that the server is running.";
    case CR_SSL_CONNECTION_ERROR:
        return "The server must offer TLS, with a certificate for the URL's host name. Name its "
               "authority's certificate with ?ssl-ca=FILE. The certificates that MySQL makes for "
               "itself name no host: add &ssl-mode=VERIFY_CA for those.";
    case CR_PLUGIN_NOT_ALLOWED:
        return "This account's login would send the password unprotected. Add ?ssl=true or "
               "?ssl-ca=FILE to the URL.";
    case CR_SERVER_GONE_ERROR:
    case CR_SERVER_LOST:
        return "Check the server, then run the same command again. If it is only slow, add "
               "?timeout=1h to the URL.";
    case ER_LOCK_WAIT_TIMEOUT:
    case ER_LOCK_DEADLOCK: return "Another client holds the table. Run the same command again.";
    default: return NULL;
    }
}

bool database_fail(const Database *db, Error *err) {
    const unsigned code = mysql_errno(db->handle);
    return stop_check(err) && FAIL(err, hint_for(code), "%s: %s (MySQL error %u)",
                                   db->url.shown.text, mysql_error(db->handle), code);
}

static const char *or_null(const Path *path) { return *path->text ? path->text : NULL; }

static bool set_tls_options(MYSQL *handle, const MysqlUrl *url, TlsMode mode) {
    const my_bool uses_tls = mode > TLS_DISABLED ? 1 : 0;
    const my_bool checks_name = mode == TLS_VERIFY_IDENTITY ? 1 : 0;
    /* The library checks the certificate if, and only if, it has an authority or checks the name.
     */
    if (uses_tls)
        mysql_ssl_set(handle, or_null(&url->ssl_key), or_null(&url->ssl_cert),
                      mode >= TLS_VERIFY_CA ? or_null(&url->ssl_ca) : NULL, NULL, NULL);
    /* Unless it checks the name or has a fingerprint, even an empty one, it would go on with a
     * server that offers no TLS, and send it the password as if there were TLS. */
    if (uses_tls && !checks_name && mysql_options(handle, MARIADB_OPT_TLS_PEER_FP, ""))
        return false;
    return !mysql_options(handle, MYSQL_OPT_SSL_ENFORCE, &uses_tls) &&
           !mysql_options(handle, MYSQL_OPT_SSL_VERIFY_SERVER_CERT, &checks_name) &&
           (mode >= TLS_VERIFY_CA ||
            !mysql_options(handle, MARIADB_OPT_RESTRICTED_AUTH, GUARDED_LOGINS));
}

static bool set_options(MYSQL *handle, const MysqlUrl *url) {
    const unsigned no_files = 0, connect = (unsigned)min_size(url->timeout, CONNECT_SECONDS);
    const unsigned protocol = *url->socket.text ? MYSQL_PROTOCOL_SOCKET : MYSQL_PROTOCOL_TCP;
    return !mysql_options(handle, MYSQL_SET_CHARSET_NAME, "utf8mb4") &&
           !mysql_options(handle, MYSQL_OPT_LOCAL_INFILE, &no_files) &&
           !mysql_options(handle, MYSQL_OPT_PROTOCOL, &protocol) &&
           !mysql_options(handle, MYSQL_OPT_CONNECT_TIMEOUT, &connect) &&
           !mysql_options(handle, MYSQL_OPT_READ_TIMEOUT, &url->timeout) &&
           !mysql_options(handle, MYSQL_OPT_WRITE_TIMEOUT, &url->timeout);
}

static bool log_in(Database *db, TlsMode mode, const char *password, Error *err) {
    const MysqlUrl *url = &db->url;
    database_close(db);
    db->handle = mysql_init(NULL);
    if (!db->handle || !set_options(db->handle, url) || !set_tls_options(db->handle, url, mode))
        return FAIL_MEMORY(err);
    if (!mysql_real_connect(db->handle, *url->socket.text ? "localhost" : url->host.text,
                            or_null(&url->user), password, url->database.text, url->port,
                            or_null(&url->socket), 0))
        return database_fail(db, err);
    return mode < TLS_REQUIRED || mysql_get_ssl_cipher(db->handle) ||
           FAIL(err, hint_for(CR_SSL_CONNECTION_ERROR), "%s: the server has no TLS",
                url->shown.text);
}

static bool connect_as_asked(Database *db, const char *password, Error *err) {
    const TlsMode mode = db->url.tls;
    if (mode == TLS_VERIFY_CA && !*db->url.ssl_ca.text)
        return FAIL(err, "Name its certificate with ?ssl-ca=FILE. MySQL keeps its own as ca.pem.",
                    "ssl-mode VERIFY_CA needs an authority");
    if (log_in(db, mode, password, err)) return true;
    return mode == TLS_PREFERRED && db->handle &&
           mysql_errno(db->handle) == CR_SSL_CONNECTION_ERROR &&
           log_in(db, TLS_DISABLED, password, err);
}

bool database_open(Database *db, const MysqlUrl *given, Error *err) {
    bool ok = false;
    Buf password = {0};
    db->url = *given;
    const MysqlUrl *url = &db->url;
    TRY(mysql_url_add_login(&db->url, &password, err));
    TRY(connect_as_asked(db, buf_text(&password), err));
    /* A server may be set to ignore the character set that a client asks for as it connects. It
     * also drops a client that pauses between rows for longer than a minute. */
    char setup[128];
    snprintf(setup, sizeof setup, "SET NAMES utf8mb4, net_read_timeout=%u, net_write_timeout=%u",
             url->timeout, url->timeout);
    ok = database_run(db, str_of(setup), err);
done:
    if (!ok) error_context(err, "could not connect");
    if (!ok) database_close(db);
    buf_free(&password);
    return ok;
}

void database_close(Database *db) {
    if (db->handle) mysql_close(db->handle);
    db->handle = NULL;
}

static bool visit_rows(Database *db, MYSQL_RES *result, DatabaseVisitor *visit, void *context,
                       Error *err) {
    Buf cells = {0};
    const size_t count = mysql_num_fields(result);
    Str *values = buf_resize(&cells, count, sizeof(Str));
    const DatabaseRow row = {count, mysql_fetch_fields(result), values};
    bool ok = values || FAIL_MEMORY(err);
    for (MYSQL_ROW texts; ok && (texts = mysql_fetch_row(result));) {
        const unsigned long *lengths = mysql_fetch_lengths(result);
        for (size_t i = 0; i < count; i++) values[i] = (Str){texts[i], texts[i] ? lengths[i] : 0};
        ok = stop_check(err) && (!visit || visit(context, &row, err));
    }
    buf_free(&cells);
    /* Otherwise freeing the result would first fetch the rest of it. */
    if (!ok) shutdown(mysql_get_socket(db->handle), SHUT_RDWR);
    return ok && (!mysql_errno(db->handle) || database_fail(db, err));
}

bool database_select(Database *db, Str sql, DatabaseVisitor *visit, void *context, Error *err) {
    if (!memory_check(err) || !stop_check(err)) return false;
    if (mysql_real_query(db->handle, sql.ptr, sql.len)) return database_fail(db, err);
    MYSQL_RES *result = mysql_use_result(db->handle);
    if (!result) return !mysql_field_count(db->handle) || database_fail(db, err);
    const bool ok = visit_rows(db, result, visit, context, err);
    mysql_free_result(result);
    return ok;
}

bool database_run(Database *db, Str sql, Error *err) {
    return database_select(db, sql, NULL, NULL, err);
}

void database_quote_name(Buf *sql, Str name) { append_quoted(sql, name, '`'); }

void database_quote_text(Buf *sql, Str text) {
    buf_append_str(sql, STR("_utf8mb4 X'"));
    buf_append_hex(sql, text);
    buf_append_char(sql, '\'');
}

void database_escape(const Database *db, Buf *sql, Str text) {
    char *to = text.len ? buf_reserve(sql, 2 * text.len + 1) : NULL;
    if (to) sql->len += mysql_real_escape_string(db->handle, to, text.ptr, text.len);
}
