#include "input/mysql_url.h"

#include "base/caseless.h"
#include "base/choice.h"
#include "base/utf8.h"
#include "input/server_timeout.h"

#include <curl/curl.h>
#include <stdlib.h>

#define FORM "Write mysql://user@host:port/database, with %40 for an @ in a name, and so on."
enum { DEFAULT_PORT = 3306 };

/* What follows the "://", or NULL. */
static const char *after_scheme(const char *text) {
    static const char *const SCHEMES[] = {"mysql://", "mariadb://", "jdbc:mysql://",
                                          "jdbc:mariadb://"};
    return caseless_after(text, SCHEMES, COUNT_OF(SCHEMES));
}

bool is_mysql_url(const char *text) { return after_scheme(text) != NULL; }

static bool refuse_password(Error *err) {
    return FAIL_USAGE(err,
                      "Put it in $" MYSQL_PASSWORD_VARIABLE " or ~/.my.cnf, where other users "
                      "cannot see it. Write any other @ as %40.",
                      "the MySQL URL holds a password");
}

static bool is_named(Str name, const char *known) { return str_same_name(name, str_of(known)); }

/* The text options that a URL and ~/.my.cnf share. */
static Path *login_option(MysqlUrl *url, Str name) {
    if (is_named(name, "user")) return &url->user;
    if (is_named(name, "ssl-ca")) return &url->ssl_ca;
    if (is_named(name, "ssl-cert")) return &url->ssl_cert;
    return is_named(name, "ssl-key") ? &url->ssl_key : NULL;
}

static bool is_yes(Str value) {
    return !value.ptr || is_named(value, "true") || is_named(value, "1") || is_named(value, "on");
}

/* TLS_UNSET if there is none of that name. */
static TlsMode tls_mode_named(Str name) {
    static const char *const NAMES[] = {"disabled", "preferred", "required", "verify_ca",
                                        "verify_identity"};
    size_t index;
    if (!choice_find(CHOICES_OF(NAMES), name, &index)) return TLS_UNSET;
    return (TlsMode)(TLS_DISABLED + index);
}

static bool unescape(Str text, Path *out, Error *err) {
    int len = 0;
    char *plain = curl_easy_unescape(NULL, text.len ? text.ptr : "", (int)text.len, &len);
    if (!plain) return FAIL_MEMORY(err);
    *out = path_format("%s", plain);
    curl_free(plain);
    return strlen(out->text) == (size_t)len ||
           FAIL_USAGE(err, FORM, "a part of the MySQL URL is too long, or holds %%00");
}

static bool set_option(MysqlUrl *url, Str value, Error *err) {
    Str name;
    str_split(&value, '=', &name);
    if (is_named(name, "password") || is_named(name, "pwd")) return refuse_password(err);
    Path *text = is_named(name, "socket") ? &url->socket : login_option(url, name);
    if (text && value.len) return unescape(value, text, err);
    if (is_named(name, "ssl") &&
        (is_yes(value) || is_named(value, "false") || is_named(value, "0"))) {
        if (!url->tls && is_yes(value)) url->tls = TLS_VERIFY_IDENTITY;
        return true;
    }
    if (is_named(name, "ssl-mode") && tls_mode_named(value)) {
        url->tls = tls_mode_named(value);
        return true;
    }
    if (is_named(name, "timeout") && server_timeout_parse(value, &url->timeout)) return true;
    return FAIL_USAGE(err,
                      "The options are ssl-mode=DISABLED, PREFERRED, REQUIRED, VERIFY_CA or "
                      "VERIFY_IDENTITY, ssl=true, ssl-ca=FILE, ssl-cert=FILE, ssl-key=FILE, "
                      "socket=FILE and timeout=10m.",
                      "the MySQL URL has an unknown option, or one with a wrong value");
}

static Path url_part(CURLU *parsed, CURLUPart which) {
    char *text = NULL;
    const Path part = path_format("%s", curl_url_get(parsed, which, &text, 0) ? "" : text);
    curl_free(text);
    return part;
}

static bool take_parts(CURLU *parsed, MysqlUrl *url, Error *err) {
    const Path user = url_part(parsed, CURLUPART_USER), host = url_part(parsed, CURLUPART_HOST);
    const Path path = url_part(parsed, CURLUPART_PATH), query = url_part(parsed, CURLUPART_QUERY);
    const Path port = url_part(parsed, CURLUPART_PORT);
    const char *database = path.text + (*path.text == '/');
    if (!*database || strchr(database, '/'))
        return FAIL_USAGE(err, FORM, "the MySQL URL must end in the name of one database");
    if (strcasestr(user.text, "%3A")) return refuse_password(err);
    url->port = *port.text ? (unsigned)strtoul(port.text, NULL, 10) : DEFAULT_PORT;
    if (!url->port) return FAIL_USAGE(err, FORM, "the MySQL URL has port 0");
    const int bracket = *host.text == '[';
    url->host = path_format("%.*s", (int)strlen(host.text) - 2 * bracket, host.text + bracket);
    url->shown = path_format("mysql://%s%s%s:%u/%s", user.text, *user.text ? "@" : "", host.text,
                             url->port, database);
    for (Str rest = str_of(query.text), option; str_split(&rest, '&', &option);)
        if (option.len && !set_option(url, option, err)) return false;
    return (!*user.text || unescape(str_of(user.text), &url->user, err)) &&
           unescape(str_of(database), &url->database, err);
}

bool mysql_url_parse(const char *text, MysqlUrl *url, Error *err) {
    *url = (MysqlUrl){.timeout = SERVER_TIMEOUT};
    const char *rest = after_scheme(text);
    if (!rest) return FAIL_USAGE(err, FORM, "this is not a MySQL URL");
    /* Before parsing, which would take a password with a / or ? in it for something else. */
    const char *at = strrchr(rest, '@');
    if (at && memchr(rest, ':', (size_t)(at - rest))) return refuse_password(err);
    CURLU *parsed = curl_url();
    if (!parsed) return FAIL_MEMORY(err);
    const bool fits = strlen(rest) < sizeof(Path) / 2 && *rest != '/' && !strchr(rest, '#');
    const CURLUcode code =
        fits ? curl_url_set(parsed, CURLUPART_URL, path_format("mysql://%s", rest).text,
                            CURLU_NON_SUPPORT_SCHEME | CURLU_PATH_AS_IS)
             : CURLUE_MALFORMED_INPUT;
    const bool ok =
        code ? FAIL_USAGE(err, FORM, "could not read the MySQL URL: %s", curl_url_strerror(code))
             : take_parts(parsed, url, err);
    curl_url_cleanup(parsed);
    return ok;
}

/* A value as MySQL's option files spell it: perhaps quoted, with escapes, before a # comment. */
static void read_value(Str text, Buf *out) {
    static const char LETTERS[] = "btnrs\\\"'", MEANINGS[] = "\b\t\n\r \\\"'";
    char quote = 0;
    for (size_t i = 0; i < text.len; i++) {
        const char c = text.ptr[i];
        if (c == '#' && !quote) text.len = i;
        if (c == '\\' && quote) i++;
        if ((c == '"' || c == '\'') && (!quote || quote == c)) quote = (char)(quote ? 0 : c);
    }
    text = str_trim(text);
    if (text.len > 1 && (*text.ptr == '"' || *text.ptr == '\'') &&
        text.ptr[text.len - 1] == *text.ptr)
        text = (Str){text.ptr + 1, text.len - 2};
    out->len = 0;
    for (size_t i = 0; i < text.len; i++) {
        const char *letter = text.ptr[i] == '\\' && i + 1 < text.len
                                 ? memchr(LETTERS, text.ptr[i + 1], sizeof LETTERS - 1)
                                 : NULL;
        buf_append(out, letter ? MEANINGS + (letter - LETTERS) : text.ptr + i, 1);
        i += letter != NULL;
    }
}

/* The client library could read this file, but it would then obey the rest of it too: another
 * character set, statements to run, TLS with no verification. */
static bool read_option_file(Str text, MysqlUrl *options, Buf *password, Error *err) {
    Buf value = {0};
    bool ours = false, verifies = false, ok = true;
    text = utf8_without_bom(text);
    for (Str line, name; ok && str_split(&text, '\n', &line);) {
        line = str_trim(line);
        if (str_starts_with(line, STR("[")) && str_split(&line, ']', &name)) {
            name = str_trim((Str){name.ptr + 1, name.len - 1});
            ours = is_named(name, "client") || is_named(name, "client-server") ||
                   is_named(name, "client-mariadb") || is_named(name, "daybook");
        } else if (ours && str_split(&line, '=', &name)) {
            name = str_trim(name);
            read_value(line, is_named(name, "password") ? password : &value);
            Path *option = login_option(options, name);
            if (option) *option = path_format("%s", buf_text(&value));
            if (is_named(name, "ssl") || is_named(name, "ssl-verify-server-cert"))
                verifies |= !line.ptr || is_yes(buf_str(&value));
            if (!is_named(name, "ssl-mode")) continue;
            options->tls = tls_mode_named(buf_str(&value));
            ok = options->tls ||
                 FAIL(err, "Write DISABLED, PREFERRED, REQUIRED, VERIFY_CA or VERIFY_IDENTITY.",
                      "~/.my.cnf has an unknown ssl-mode");
        }
    }
    if (verifies && !options->tls) options->tls = TLS_VERIFY_IDENTITY;
    buf_free(&value);
    return ok;
}

static bool names_certificate(const MysqlUrl *url) {
    return *url->ssl_ca.text || *url->ssl_cert.text || *url->ssl_key.text;
}

/* A certificate with no mode asks for every check. One in the URL is not undone by a file that
 * turns TLS off. */
static TlsMode choose_tls_mode(const MysqlUrl *url, const MysqlUrl *file) {
    if (url->tls) return url->tls;
    if (names_certificate(url)) return file->tls == TLS_VERIFY_CA ? file->tls : TLS_VERIFY_IDENTITY;
    if (file->tls) return file->tls;
    if (names_certificate(file)) return TLS_VERIFY_IDENTITY;
    return *url->socket.text ? TLS_DISABLED : TLS_PREFERRED;
}

bool mysql_url_add_login(MysqlUrl *url, Buf *password, Error *err) {
    const char *home = getenv("HOME"), *given = getenv(MYSQL_PASSWORD_VARIABLE);
    const Path path = path_format("%s/.my.cnf", home ? home : "");
    FileInfo info = {0};
    Buf text = {0};
    MysqlUrl file = {0};
    Error unseen; /* A service's home is often closed to it. */
    const bool exists = home && io_info(path.text, &info, &unseen) && info.exists;
    const bool ok = (!exists || io_read_file(path.text, &text, err)) &&
                    read_option_file(buf_str(&text), &file, password, err);
    buf_free(&text);
    if (given && *given) {
        password->len = 0;
        buf_append_str(password, str_of(given));
    }
    url->tls = choose_tls_mode(url, &file);
    if (!*url->user.text) url->user = file.user;
    if (!*url->ssl_ca.text) url->ssl_ca = file.ssl_ca;
    if (!*url->ssl_cert.text) url->ssl_cert = file.ssl_cert;
    if (!*url->ssl_key.text) url->ssl_key = file.ssl_key;
    return ok && memory_check(err);
}
