/* A load stores its files first, and only then compares them with the days' logs and commits. So a
 * pipe is read once, and a conflict with another load repeats only the last, short step. A file
 * that looks like one already loaded is measured beforehand, which spares storing it again. */
#include "plan/load.h"

#include "base/packed.h"
#include "comm/comm.h"
#include "comm/profile.h"
#include "input/stream.h"
#include "plan/load_arrival.h"
#include "store/raw_intake.h"
#include "store/raw_overlap.h"

#include <stdlib.h>

#define TEXT_BYTES_A_SECOND 8e8

/* The arrivals of one day. */
typedef struct {
    Day day;
    Arrival *arrivals;
    size_t count;
    LogSums total; /* on rank 0: of the day's logs once the load is done */
} LoadDay;

typedef struct {
    Warehouse *warehouse;
    const LoadRequest *request;
    Input input;
    Arrival *arrivals; /* in order of day */
    LoadDay *days, *days_end;
    Commit staging; /* owns the stored files; each attempt has a commit of its own */
    RawLogs stored; /* on rank 0 */
    Dict published; /* on rank 0: the paths of the stored files that the commit names */
    Arena arena;
} Load;

static bool list_files(const Warehouse *warehouse, const LoadRequest *request, Input *input,
                       Error *err) {
    input->takes_pipes = true;
    input_leave_out(input, warehouse->path);
    for (size_t i = 0; i < request->path_count; i++)
        if (!input_add_path(input, request->paths[i], err)) return false;
    return input_count(input) ||
           FAIL(err,
                "In a folder, names that start with . or _ or end in .tmp, .crc or .index are "
                "skipped. Name such a file itself to load it.",
                "there is no file to load in \"%s\"%s", request->path_count ? *request->paths : "",
                request->path_count > 1 ? " or the other folders" : "");
}

double load_estimate_seconds(const Warehouse *warehouse, const LoadRequest *request) {
    Input input = {0};
    bool shareable = list_files(warehouse, request, &input, &(Error){0}) &&
                     (input_count(&input) > 1 || input_file(&input, 0)->kind == INPUT_PLAIN) &&
                     !input_has_pipe(&input);
    double seconds = shareable ? (double)input_text_bytes(&input) / TEXT_BYTES_A_SECOND : 0;
    input_free(&input);
    return seconds;
}

static int by_day_then_file(const void *left, const void *right) {
    const Arrival *a = left, *b = right;
    if (a->day != b->day) return a->day < b->day ? -1 : 1;
    return (a->file > b->file) - (a->file < b->file);
}

static bool find_arrivals(Load *load, Error *err) {
    Input listed = {0};
    bool ok = COMM_ON_ROOT(list_files(load->warehouse, load->request, &listed, err), err) &&
              input_share(&listed, &load->input, err);
    input_free(&listed);
    const size_t count = input_count(&load->input);
    Arrival *arrivals = load->arrivals = ARENA_NEW(&load->arena, Arrival, count);
    load->days = load->days_end = ARENA_NEW(&load->arena, LoadDay, count);
    if (!ok || !comm_agree(true, err) ||
        !load_tell_days(load->warehouse, load->request, &load->input, arrivals, err))
        return false;
    qsort(arrivals, count, sizeof *arrivals, by_day_then_file);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && arrivals[end].day == arrivals[first].day)
            arrivals[end++].outcome = OUTCOME_EMPTY;
        *load->days_end++ = (LoadDay){arrivals[first].day, &arrivals[first], end - first, {0}};
    }
    return true;
}

/* Collective. Reads the files that rank 0 wants, and stores them unless `commit` is NULL. */
static bool read_wanted(Load *load, Commit *commit, RawLogs *raw, Error *err) {
    const size_t count = input_count(&load->input);
    Input wanted = {0};
    Buf days = {0};
    comm_broadcast(load->arrivals, count * sizeof *load->arrivals);
    for (const Arrival *arrival = load->arrivals; arrival < load->arrivals + count; arrival++) {
        if (!arrival->wanted) continue;
        input_add_file(&wanted, input_file(&load->input, arrival->file));
        BUF_PUSH(&days, Day, arrival->day);
    }
    Intake intake = {.input = &wanted,
                     .days = BUF_ITEMS(&days, Day),
                     .encoding = settings_text(load->warehouse->settings,
                                               load->request->source->encoding_setting),
                     .table = load->request->source->raw->name,
                     .commit = commit,
                     .salvage = load->request->salvage};
    bool ok = comm_agree(true, err) && raw_take_in(&intake, raw, err);
    for (size_t i = 0, next = 0; ok && comm_is_root() && i < count; i++) {
        if (!load->arrivals[i].wanted) continue;
        const RawLog *log = raw_log(raw, next++);
        load->arrivals[i].sums = log->sums;
        load->arrivals[i].stored = commit && log->sums.lines ? log : NULL;
    }
    profile_phase_done(commit ? "store" : "compare",
                       input_text_bytes(&wanted) / (uint64_t)comm_size());
    input_free(&wanted);
    buf_free(&days);
    return ok;
}

/* The loaded logs of the days at hand, by where they came from. */
typedef struct {
    Dict keys;
    Buf logs; /* Namesake, beside `keys` */
} Sources;

typedef struct {
    const char *name;
    Hash128 identity;
    size_t index; /* among its day's logs */
} Namesake;

static Path source_key(Day day, const char *path, uint64_t bytes) {
    return path_format("%d %llu %s", day, (unsigned long long)bytes, path);
}

static const Namesake *find_namesake(const Load *load, const Sources *sources,
                                     const Arrival *arrival) {
    const InputFile *file = input_file(&load->input, arrival->file);
    uint32_t number =
        dict_find(&sources->keys, str_of(source_key(arrival->day, file->path, file->size).text));
    bool found = file->kind != INPUT_PIPE && number < BUF_COUNT(&sources->logs, Namesake);
    return found ? &BUF_ITEMS(&sources->logs, Namesake)[number] : NULL;
}

static bool want_namesakes(Load *load, Sources *sources, Error *err) {
    for (LoadDay *day = load->days; day < load->days_end; day++) {
        RawLogs loaded = {0};
        bool ok =
            raw_read(load->warehouse, load->request->source->raw->name, day->day, &loaded, err);
        for (size_t i = raw_count(&loaded); ok && i-- > 0;) {
            const RawLog *log = raw_log(&loaded, i);
            Path key = source_key(day->day, log->source, log->source_bytes);
            if (dict_add(&sources->keys, str_of(key.text)) == BUF_COUNT(&sources->logs, Namesake))
                BUF_PUSH(&sources->logs, Namesake, arena_copy(&load->arena, str_of(log->name)).ptr,
                         log->sums.identity, i);
        }
        for (size_t i = 0; ok && i < day->count; i++) {
            const Namesake *namesake = find_namesake(load, sources, &day->arrivals[i]);
            day->arrivals[i].wanted =
                namesake && raw_log_is_sound(&loaded, raw_log(&loaded, namesake->index));
        }
        raw_free(&loaded);
        if (!ok) return false;
    }
    return true;
}

static bool store_new_files(Load *load, Error *err) {
    Sources sources = {0};
    RawLogs measured = {0};
    bool ok = COMM_ON_ROOT(want_namesakes(load, &sources, err), err) &&
              read_wanted(load, NULL, &measured, err);
    for (size_t i = 0; ok && i < input_count(&load->input); i++) {
        Arrival *arrival = &load->arrivals[i];
        const Namesake *namesake = find_namesake(load, &sources, arrival);
        bool is_loaded =
            arrival->wanted && namesake && hash_equal(namesake->identity, arrival->sums.identity);
        if (is_loaded) {
            arrival->outcome = OUTCOME_EQUALS;
            arrival->other = namesake->name;
        }
        arrival->wanted = !is_loaded && arrival->day != DAY_NONE;
    }
    dict_free(&sources.keys);
    buf_free(&sources.logs);
    raw_free(&measured);
    return ok && read_wanted(load, &load->staging, &load->stored, err);
}

/* `all` has `old_count` loaded logs, and then those of `fresh`. */
static void note_outcomes(Load *load, const RawLogs *all, size_t old_count, Arrival *const *fresh,
                          const size_t *keeper) {
    for (size_t i = raw_count(all); i-- > 0;) {
        const RawLog *log = raw_log(all, i), *kept = raw_log(all, keeper[i]);
        if (i >= old_count) {
            Arrival *arrival = fresh[i - old_count];
            bool as_long = log->sums.text_bytes == kept->sums.text_bytes;
            arrival->outcome = log == kept ? OUTCOME_ADDED
                               : as_long   ? OUTCOME_EQUALS
                                           : OUTCOME_BEGINS;
            arrival->other = log == kept ? NULL : arena_copy(&load->arena, str_of(kept->name)).ptr;
            arrival->lines_replaced = 0;
        } else if (keeper[i] >= old_count) {
            Arrival *arrival = fresh[keeper[i] - old_count];
            arrival->outcome = OUTCOME_EXTENDS;
            arrival->other = arena_copy(&load->arena, str_of(log->name)).ptr;
            arrival->lines_replaced += log->sums.lines;
        }
    }
}

/* Fills the empty `all` with the day's logs, but for damaged ones that have arrived again. */
static bool read_loaded(const Load *load, const LoadDay *day, RawLogs *all, Error *err) {
    RawLogs loaded = {0};
    Dict arrived = {0};
    for (size_t i = 0; i < day->count; i++)
        if (day->arrivals[i].stored) dict_add(&arrived, BYTES_OF(day->arrivals[i].sums.identity));
    bool ok = raw_read(load->warehouse, load->request->source->raw->name, day->day, &loaded, err);
    for (size_t i = 0; ok && i < raw_count(&loaded); i++) {
        const RawLog *log = raw_log(&loaded, i);
        if (dict_find(&arrived, BYTES_OF(log->sums.identity)) == DICT_NONE ||
            raw_log_is_sound(&loaded, log))
            raw_add_log(all, &loaded, log);
    }
    dict_free(&arrived);
    raw_free(&loaded);
    return ok;
}

/* Fills the empty `kept` with the logs that the day should have. */
static bool merge_day(Load *load, LoadDay *day, RawLogs *kept, bool *changes, Error *err) {
    bool ok = false;
    RawLogs all = {0};
    TRY(read_loaded(load, day, &all, err));
    const size_t old_count = raw_count(&all);
    Arrival **fresh = ARENA_NEW(&all.arena, Arrival *, day->count);
    size_t *keeper = ARENA_NEW(&all.arena, size_t, old_count + day->count);
    for (size_t i = 0; fresh && i < day->count; i++) {
        if (!day->arrivals[i].stored) continue;
        fresh[raw_count(&all) - old_count] = &day->arrivals[i];
        raw_add_log(&all, &load->stored, day->arrivals[i].stored);
    }
    TRY(memory_check(err));
    day->total = raw_total(&all);
    if (raw_count(&all) > old_count) {
        TRY(raw_find_overlaps(&all, keeper, err));
        note_outcomes(load, &all, old_count, fresh, keeper);
        for (size_t i = 0; i < raw_count(&all); i++) {
            if (keeper[i] != i) continue;
            raw_add_log(kept, &all, raw_log(&all, i));
            *changes = i >= old_count;
        }
        day->total = raw_total(kept);
    }
    ok = memory_check(err);
done:
    raw_free(&all);
    return ok;
}

static bool put_day(Load *load, Commit *commit, LoadDay *day, bool *changes, Error *err) {
    RawLogs kept = {0};
    bool ok = COMM_ON_ROOT(merge_day(load, day, &kept, changes, err), err);
    comm_broadcast(changes, sizeof *changes);
    if (ok && *changes)
        ok = raw_put(commit, load->request->source->raw->name, day->day, &kept, err);
    for (size_t i = 0; ok && *changes && i < raw_count(&kept); i++)
        for (size_t piece = 0; piece < raw_log(&kept, i)->piece_count; piece++)
            dict_add(&load->published, str_of(raw_log(&kept, i)->pieces[piece].path));
    raw_free(&kept);
    return ok;
}

/* Whether the stored files may be gone, or may hold someone who has since been forgotten. */
static bool must_store_again(const Load *load) {
    return load->staging.footing.time <= load->warehouse->fence.time ||
           commit_misses_erasure(&load->staging);
}

static bool attempt_commit(void *context, Error *err) {
    bool ok = false, any_changes = false;
    Load *load = context;
    if (commit_misses_erasure(&load->staging))
        return FAIL(err, "Run the same command again.", "someone was forgotten during this load");
    if (must_store_again(load))
        return FAIL(err, GRACE_HINT, "gc deleted files that this load may need");
    Commit commit;
    commit_begin(&commit, load->warehouse);
    commit.footing.time = load->staging.footing.time;
    dict_clear(&load->published);
    for (LoadDay *day = load->days; day < load->days_end; day++) {
        bool changes = false;
        TRY(put_day(load, &commit, day, &changes, err));
        any_changes = any_changes || changes;
    }
    ok = !any_changes || commit_publish(&commit, err);
done:
    load->staging.visible = commit.visible;
    commit_end(&commit);
    return ok;
}

static void discard_unpublished(const Load *load) {
    for (uint32_t i = 0; i < load->stored.paths.count; i++) {
        Path path = raw_path(&load->stored, i);
        if (dict_find(&load->published, str_of(path.text)) == DICT_NONE) io_discard(path.text);
    }
}

/* The whole load is done again only if its stored files will not do. */
static bool attempt_load(void *blank, Error *err) {
    bool ok = false;
    Load load = *(const Load *)blank;
    Warehouse *warehouse = load.warehouse;
    commit_begin(&load.staging, warehouse);
    TRY(find_arrivals(&load, err));
    profile_phase_done("list", 0);
    TRY(store_new_files(&load, err) && commit_sync_files(&load.staging, err));
    TRY(commit_with_retries(warehouse, attempt_commit, &load, err));
    discard_unpublished(&load);
    profile_phase_done("commit", 0);
    for (const LoadDay *day = load.days; comm_is_root() && day < load.days_end; day++)
        load_report_day(load.request, &load.input, day->arrivals, day->count, day->total);
    ok = true;
done:
    if (!ok && (err->kind == ERROR_FAILED || err->kind == ERROR_CONFLICT)) {
        const bool lost_files = !load.staging.visible && must_store_again(&load);
        err->kind = lost_files && !input_has_pipe(&load.input) ? ERROR_CONFLICT : ERROR_FAILED;
        if (input_has_pipe(&load.input)) err->system_code = 0; /* or gc might yet be blamed */
    }
    commit_end(&load.staging);
    for (size_t i = 0; i < input_count(&load.input); i++)
        stream_close(input_file(&load.input, i)->opened);
    input_free(&load.input);
    raw_free(&load.stored);
    dict_free(&load.published);
    arena_free(&load.arena);
    return ok;
}

bool load_logs(Warehouse *warehouse, const LoadRequest *request, Error *err) {
    return commit_with_retries(warehouse, attempt_load,
                               &(Load){.warehouse = warehouse, .request = request}, err);
}
