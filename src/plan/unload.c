/* Withdraws a mistaken load. */
#include "base/console.h"
#include "base/number.h"
#include "comm/comm.h"
#include "plan/load.h"
#include "plan/log_day.h"
#include "store/raw.h"

typedef struct {
    Warehouse *warehouse;
    const LoadRequest *request;
    RawLogs withdrawn, kept; /* on rank 0 */
    bool dropped_tables;
} Unload;

static bool refuse_unknown(const RawLogs *loaded, const char *name, Day day, Error *err) {
    Nearest nearest = {.typed = name};
    for (size_t i = 0; i < raw_count(loaded); i++)
        nearest_offer(&nearest, raw_log(loaded, i)->name);
    error_set(err, ERROR_FAILED, NULL, "no file named \"%s\" is loaded for %s", name,
              day_text(day).text);
    error_hint(err, "`daybook status --dt %s` lists the day's files, such as \"%s\".",
               day_text(day).text, nearest.best ? nearest.best : raw_log(loaded, 0)->name);
    return false;
}

/* Marks the logs loaded under this name or from this path, or else the one whose last part it is.
 */
static bool choose(const RawLogs *loaded, const char *name, Day day, bool *chosen, Error *err) {
    Path path;
    if (strcmp(name, "-") == 0 || !path_resolve(name, &path, &(Error){0}))
        path = path_format("%s", name);
    bool found = false;
    for (size_t i = 0; i < raw_count(loaded); i++) {
        const RawLog *log = raw_log(loaded, i);
        if (strcmp(log->name, name) == 0 || strcmp(log->source, path.text) == 0)
            found = chosen[i] = true;
    }
    const char *match = NULL;
    for (size_t i = 0; !found && i < raw_count(loaded); i++) {
        const char *full = raw_log(loaded, i)->name;
        if (strcmp(path_name(full), name) != 0) continue;
        if (match && strcmp(match, full) != 0)
            return FAIL(err, "Give the whole name.", "\"%s\" could be \"%s\" or \"%s\"", name,
                        match, full);
        match = full;
        chosen[i] = true;
    }
    return found || match || refuse_unknown(loaded, name, day, err);
}

static bool check_without_logs(const Unload *unload, Error *err) {
    const LoadRequest *request = unload->request;
    const bool is_built = log_day_exists(unload->warehouse, request->source, request->day);
    return (is_built && request->force) ||
           FAIL(err,
                is_built ? "Its tables were built from other files. --force withdraws them."
                         : "`daybook status` lists the days that have logs.",
                "no %s logs are loaded for %s", request->source->name, day_text(request->day).text);
}

static bool divide_logs(Unload *unload, Error *err) {
    bool ok = false;
    const LoadRequest *request = unload->request;
    RawLogs loaded = {0};
    if (!raw_read(unload->warehouse, request->source->raw->name, request->day, &loaded, err)) {
        /* This is the way out for a day whose manifest is damaged, so that must not stop it. */
        if (!request->path_count) console_warn("%s", err->message);
        ok = !request->path_count;
        goto done;
    }
    TRY(raw_count(&loaded) || check_without_logs(unload, err));
    bool *chosen = ARENA_NEW(&loaded.arena, bool, raw_count(&loaded));
    TRY(chosen || FAIL_MEMORY(err));
    for (size_t i = 0; i < request->path_count; i++)
        TRY(choose(&loaded, request->paths[i], request->day, chosen, err));
    for (size_t i = 0; i < raw_count(&loaded); i++)
        raw_add_log(chosen[i] || !request->path_count ? &unload->withdrawn : &unload->kept, &loaded,
                    raw_log(&loaded, i));
    ok = true;
done:
    raw_free(&loaded);
    return ok;
}

static bool attempt_commit(void *context, Error *err) {
    bool ok = false;
    Unload *unload = context;
    const Day day = unload->request->day;
    const LogSource *source = unload->request->source;
    Commit commit;
    commit_begin(&commit, unload->warehouse);
    raw_free(&unload->withdrawn);
    raw_free(&unload->kept);
    TRY(COMM_ON_ROOT(divide_logs(unload, err), err));
    bool any_left = raw_count(&unload->kept);
    comm_broadcast(&any_left, sizeof any_left);
    if (any_left) {
        TRY(raw_put(&commit, source->raw->name, day, &unload->kept, err));
    } else {
        commit_drop(&commit, source->raw->name, day);
        TRY(log_day_drop_tables(&commit, source, day, unload->request->force,
                                &unload->dropped_tables, err));
    }
    ok = commit_publish(&commit, err);
done:
    commit_end(&commit);
    return ok;
}

static void report(const Unload *unload) {
    DayText day = day_text(unload->request->day);
    uint64_t files = raw_count(&unload->withdrawn), lines = raw_total(&unload->withdrawn).lines;
    uint64_t left = raw_total(&unload->kept).lines;
    console_note("%s: withdrew %s line%s in %s file%s",
                 log_day_name(unload->request->source, unload->request->day).text,
                 count_text(lines).text, plural(lines), count_text(files).text, plural(files));
    if (left)
        console_note("  the day has %s left; `daybook run --dt %s` brings its tables up to date",
                     count_text(left).text, day.text);
    else
        console_note("  the day has none left%s",
                     unload->dropped_tables ? ", and its tables are withdrawn too" : "");
    if (!unload->request->json) return;
    cJSON *result = cJSON_CreateObject();
    document_set_text(result, "dt", str_of(day.text));
    document_set_text(result, "source", str_of(unload->request->source->name));
    document_set_count(result, "withdrawn_lines", lines);
    document_set_count(result, "lines", left);
    cJSON *listed = cJSON_AddArrayToObject(result, "files");
    for (size_t i = 0; i < files; i++) {
        cJSON *file = document_append_object(listed);
        document_set_text(file, "name", str_of(raw_log(&unload->withdrawn, i)->name));
        document_set_count(file, "lines", raw_log(&unload->withdrawn, i)->sums.lines);
    }
    document_print(result);
    cJSON_Delete(result);
}

bool unload_logs(Warehouse *warehouse, const LoadRequest *request, Error *err) {
    Unload unload = {.warehouse = warehouse, .request = request};
    bool ok = commit_with_retries(warehouse, attempt_commit, &unload, err);
    if (ok && comm_is_root()) report(&unload);
    raw_free(&unload.withdrawn);
    raw_free(&unload.kept);
    return ok;
}
