#include "plan/sources.h"

#include "base/console.h"
#include "base/stop.h"
#include "business/days.h"
#include "business/load.h"
#include "comm/comm.h"
#include "plan/load.h"
#include "plan/log_day.h"

#include <fnmatch.h>
#include <glob.h>
#include <stdlib.h>

#define DAY_MARK "{dt}"
#define ANY_DAY "[0-9][0-9][0-9][0-9]-[0-9][0-9]-[0-9][0-9]"
enum { DAY_LENGTH = sizeof "YYYY-MM-DD" - 1 };

typedef struct {
    Day day;
    Path path;
    uint64_t text_bytes;
} Found;

static const char *with_day(const char *pattern, const char *day, Buf *out) {
    out->len = 0;
    for (const char *mark; (mark = strstr(pattern, DAY_MARK)); pattern = mark + strlen(DAY_MARK))
        buf_printf(out, "%.*s%s", (int)(mark - pattern), pattern, day);
    buf_printf(out, "%s", pattern);
    return buf_text(out);
}

/* The date in `path` that stands where the pattern has {dt}. */
static Day day_in_path(const char *pattern, const char *path, Buf *scratch) {
    for (const char *at = path; strlen(at) >= DAY_LENGTH; at++) {
        Day day;
        if (day_parse((Str){at, DAY_LENGTH}, &day) &&
            fnmatch(with_day(pattern, day_text(day).text, scratch), path, FNM_PATHNAME) == 0)
            return day;
    }
    return DAY_NONE;
}

static int by_day(const void *left, const void *right) {
    const Found *a = left, *b = right;
    return a->day != b->day ? (a->day > b->day) - (a->day < b->day)
                            : strcmp(a->path.text, b->path.text);
}

/* A folder may be made before its first log is whole. What cannot be read is left for the load to
 * report. */
static void add_if_it_has_logs(const Warehouse *warehouse, Day day, const char *path, Buf *found) {
    Input input = {0};
    input_leave_out(&input, warehouse->path);
    if (!input_add_path(&input, path, &(Error){0}) || input_count(&input))
        BUF_PUSH(found, Found, day, path_format("%s", path), input_text_bytes(&input));
    input_free(&input);
}

/* Below, a NULL source is the business data. */
static const char *setting_of(const LogSource *source) {
    return source ? source->path_setting : "business.url";
}

static bool is_new(const Warehouse *warehouse, const LogSource *source, Day day) {
    return source ? !log_day_exists(warehouse, source, day) : day > business_last_day(warehouse);
}

static bool find_new_logs(const Warehouse *warehouse, const LogSource *source, Day last, Buf *found,
                          bool *any_match, Error *err) {
    const char *pattern = settings_text(warehouse->settings, setting_of(source));
    *any_match = !pattern || !*pattern;
    if (*any_match) return true;
    if (!source && (is_url(pattern) || !strstr(pattern, DAY_MARK))) {
        *any_match = true;
        if (!is_new(warehouse, source, last)) return true;
        if (is_url(pattern))
            BUF_PUSH(found, Found, last, path_format("%s", pattern), 0);
        else
            add_if_it_has_logs(warehouse, last, pattern, found);
        return memory_check(err);
    }
    if (!strstr(pattern, DAY_MARK))
        return FAIL_USAGE(err,
                          "For example: /var/log/app/{dt}, or /var/log/app/events-{dt}*.log.gz",
                          "%s must have {dt} where the day stands, and \"%s\" has not",
                          setting_of(source), pattern);
    Buf scratch = {0};
    glob_t matches = {0};
    int status = glob(with_day(pattern, ANY_DAY, &scratch), GLOB_NOSORT, NULL, &matches);
    *any_match = status == 0;
    const bool any_name = strpbrk(path_name(pattern), "*?");
    for (size_t i = 0; status == 0 && i < matches.gl_pathc; i++) {
        const char *path = matches.gl_pathv[i];
        if (any_name && input_skips_name(str_of(path_name(path)))) continue;
        Day day = day_in_path(pattern, path, &scratch);
        if (day != DAY_NONE && day <= last && is_new(warehouse, source, day))
            add_if_it_has_logs(warehouse, day, path, found);
    }
    if (found->len) qsort(found->data, BUF_COUNT(found, Found), sizeof(Found), by_day);
    globfree(&matches);
    buf_free(&scratch);
    return status != GLOB_NOSPACE ? memory_check(err) : FAIL_MEMORY(err);
}

static bool load_day(Warehouse *warehouse, const LogSource *source, const Found *found,
                     size_t count, Error *err) {
    const char **paths = (const char **)memory_new(count, sizeof *paths);
    for (size_t i = 0; paths && i < count; i++) paths[i] = found[i].path.text;
    bool ok =
        comm_agree(stop_check_between_days(err), err) &&
        (source
             ? load_logs(
                   warehouse,
                   &(LoadRequest){source, .paths = paths, .path_count = count, .day = found->day},
                   err)
             : business_load(warehouse,
                             &(BusinessRequest){paths, count, found->day, found->day, false}, err));
    free((void *)paths);
    return ok;
}

static bool load_source(Warehouse *warehouse, const LogSource *source, Day last, bool dry_run,
                        bool *any_new, Error *err) {
    Buf list = {0};
    bool any_match = true;
    bool listed =
        COMM_ON_ROOT(find_new_logs(warehouse, source, last, &list, &any_match, err), err) &&
        comm_broadcast_buf(&list, err);
    if (listed && !any_match)
        console_warn("no file matches %s = %s", setting_of(source),
                     settings_text(warehouse->settings, setting_of(source)));
    const Found *found = BUF_ITEMS(&list, Found);
    bool ok = listed;
    *any_new |= listed && list.len;
    for (size_t i = 0, next; listed && i < BUF_COUNT(&list, Found); i = next) {
        for (next = i + 1; next < BUF_COUNT(&list, Found) && found[next].day == found[i].day;)
            next++;
        Error failure = {0};
        if (dry_run) {
            console_note("%s%s: would load \"%s\"%s, and build it",
                         source ? log_day_name(source, found[i].day).text
                                : day_text(found[i].day).text,
                         source ? "" : " (business)",
                         is_url(found[i].path.text) ? setting_of(source) : found[i].path.text,
                         next > i + 1 ? " and others" : "");
        } else if (!load_day(warehouse, source, found + i, next - i, &failure)) {
            if (!ok) console_error(err); /* The last failure is the caller's to report. */
            *err = failure;
            ok = false;
            /* A later business day would load this one from its own source. */
            if (failure.kind == ERROR_STOPPED || !source) break;
        }
    }
    buf_free(&list);
    return ok;
}

bool sources_load(Warehouse *warehouse, Day last, bool dry_run, bool *any_new, Error *err) {
    bool ok = true;
    for (size_t i = 0; i <= LOG_SOURCE_COUNT; i++) {
        const LogSource *source = i < LOG_SOURCE_COUNT ? &log_sources[i] : NULL;
        Error failure = {0};
        if (load_source(warehouse, source, last, dry_run, any_new, &failure)) continue;
        if (!ok) console_error(err);
        *err = failure;
        ok = false;
        if (failure.kind == ERROR_STOPPED || failure.kind == ERROR_USAGE) break;
    }
    return ok;
}

uint64_t sources_text_bytes(const Warehouse *warehouse, Day last) {
    Buf list = {0};
    uint64_t bytes = 0;
    bool any_match, ok = find_new_logs(warehouse, NULL, last, &list, &any_match, &(Error){0});
    /* Business rows take about twice as long as log lines of their size. */
    for (size_t i = 0; i < BUF_COUNT(&list, Found); i++) BUF_ITEMS(&list, Found)[i].text_bytes *= 2;
    EACH_LOG_SOURCE (source)
        ok = ok && find_new_logs(warehouse, source, last, &list, &any_match, &(Error){0});
    for (size_t i = 0; ok && i < BUF_COUNT(&list, Found); i++)
        bytes += BUF_ITEMS(&list, Found)[i].text_bytes;
    buf_free(&list);
    return bytes;
}
