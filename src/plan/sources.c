#include "plan/sources.h"

#include "base/console.h"
#include "base/packed.h"
#include "base/stop.h"
#include "business/days.h"
#include "business/load.h"
#include "catalog/source_list.h"
#include "comm/comm.h"
#include "input/path_day.h"
#include "input/s3.h"
#include "load/external.h"
#include "load/load.h"
#include "load/path_pattern.h"
#include "load/prescan.h"
#include "load/seen_files.h"
#include "plan/day_counts.h"

#include <stdlib.h>

/* What one source has that is new. A NULL source is the business data. */
typedef struct {
    const Warehouse *warehouse;
    const LogSource *source;
    Day last;
    bool any_match;
    uint64_t text_bytes;
    Buf batches;     /* each a SourceBatch, its packed paths, and its states */
    Doubts *overdue; /* if set, it gains the new files that are no longer being written */
} SourceSearch;

/* The files that have one date in their names, and are loaded together. */
typedef struct {
    Day day;
    size_t path_count;  /* of those that are new */
    size_t state_count; /* of those that are loaded once it is done: see seen_files.h */
} SourceBatch;

static const char *setting_of(const LogSource *source) {
    return source ? source->path_setting : "business.url";
}

static void add_batch(SourceSearch *search, Day day, const Buf *paths, const Buf *states) {
    const SourceBatch batch = {day, BUF_COUNT(paths, const char *), BUF_COUNT(states, Hash128)};
    if (!batch.path_count) return;
    buf_append(&search->batches, &batch, sizeof batch);
    for (size_t i = 0; i < batch.path_count; i++) {
        const char *path = BUF_ITEMS(paths, const char *)[i];
        pack(&search->batches, (Str){path, strlen(path) + 1});
    }
    buf_append_str(&search->batches, buf_str(states));
}

/* Whether the path has files. One that cannot be read is left for the load to report. */
static bool weigh(SourceSearch *search, const char *path, Input *input) {
    input_leave_out(input, search->warehouse->path);
    const bool has_files = !input_add_path(input, path, &(Error){0}) || input_count(input);
    /* Business rows take about twice as long as log lines of their size. */
    search->text_bytes += input_text_bytes(input) * (search->source ? 1 : 2);
    return has_files;
}

static void find_business_day(SourceSearch *search, const PathMatch *matches, size_t count) {
    Buf paths = {0};
    const Day loaded = business_last_day(search->warehouse);
    if (matches->day > search->last) return;
    if (matches->day < loaded && !business_awaits_extract(search->warehouse, matches->day)) return;
    if (matches->day == loaded && !business_is_unfinished(search->warehouse, loaded)) return;
    for (size_t i = 0; i < count; i++) {
        Input input = {0};
        if (is_url(matches[i].path) || weigh(search, matches[i].path, &input))
            BUF_PUSH(&paths, const char *, matches[i].path);
        input_free(&input);
    }
    add_batch(search, matches->day, &paths, &(Buf){0});
    buf_free(&paths);
}

/* A file that is named for a day to come may hold the last one's lines, as after a rotation. If
 * not, it is still being written. */
static bool is_due(SourceSearch *search, Day named, const char *path) {
    Input input = {0};
    const uint64_t before = search->text_bytes;
    bool due = weigh(search, path, &input);
    if (due && named > search->last) {
        const Day day = input_count(&input) ? log_first_day(search->warehouse, search->source,
                                                            input_file(&input, 0))
                                            : DAY_NONE;
        due = day != DAY_NONE && day <= search->last;
    }
    if (!due) search->text_bytes = before;
    input_free(&input);
    return due;
}

static void note_if_overdue(const SourceSearch *search, Day named, const InputFile *file) {
    if (named == DAY_NONE) named = day_in_file_name(path_name(file->name), "");
    const Day written = zone_day_of(&search->warehouse->zone, file->modified / 1000000);
    const Day day = named == DAY_NONE ? written : named;
    if (search->overdue && day <= search->last)
        doubts_add(search->overdue, DOUBT_MISSING, (Subject)search->source->id, day,
                   path_format("`daybook run` has not loaded \"%s\"", file->name).text);
}

static bool find_logs_of_day(SourceSearch *search, const PathMatch *matches, size_t count,
                             Error *err) {
    Input files = {.only_lists = true};
    Buf paths = {0}, states = {0};
    input_leave_out(&files, search->warehouse->path);
    for (size_t i = 0; i < count; i++)
        if (!input_add_path(&files, matches[i].path, &(Error){0}) && matches->day <= search->last)
            BUF_PUSH(&paths, const char *, matches[i].path); /* for the load to report */
    bool *is_new = ARENA_NEW(&files.arena, bool, input_count(&files));
    const bool ok = memory_check(err) && seen_files_find_new(search->warehouse, search->source,
                                                             matches->day, &files, is_new, err);
    for (size_t i = 0; ok && i < input_count(&files); i++) {
        const InputFile *file = input_file(&files, i);
        if (is_new[i] && !is_due(search, matches->day, file->name)) continue;
        if (is_new[i]) note_if_overdue(search, matches->day, file);
        if (is_new[i]) BUF_PUSH(&paths, const char *, file->name);
        const Hash128 state = external_file_state(file);
        buf_append(&states, &state, sizeof state);
    }
    add_batch(search, matches->day, &paths, &states);
    buf_free(&paths);
    buf_free(&states);
    input_free(&files);
    return ok;
}

static bool find_new_input(SourceSearch *search, Error *err) {
    const char *pattern = settings_text(search->warehouse->settings, setting_of(search->source));
    search->any_match = true;
    if (!pattern || !*pattern) return true;
    if (!search->source && (is_url(pattern) || !strstr(pattern, DAY_MARK))) {
        find_business_day(search, &(PathMatch){search->last, pattern}, 1);
        return memory_check(err);
    }
    Arena arena = {0};
    Buf list = {0};
    bool ok = path_pattern_match(pattern, &arena, &list, err);
    const PathMatch *matches = BUF_ITEMS(&list, PathMatch);
    const size_t count = BUF_COUNT(&list, PathMatch);
    search->any_match = count;
    for (size_t first = 0, end = 0; ok && first < count; first = end) {
        while (end < count && matches[end].day == matches[first].day) end++;
        if (search->source)
            ok = find_logs_of_day(search, matches + first, end - first, err);
        else
            find_business_day(search, matches + first, end - first);
    }
    buf_free(&list);
    arena_free(&arena);
    return ok && memory_check(err);
}

static void preview_batch(const LogSource *source, const SourceBatch *batch, const char *path) {
    const Path day = batch->day == DAY_NONE ? path_format("%s", setting_of(source))
                     : source ? path_format("%s", log_day_name(source, batch->day).text)
                              : path_format("%s (business)", day_text(batch->day).text);
    console_note("%s: would load \"%s\"%s, and build it", day.text,
                 is_url(path) ? setting_of(source) : path,
                 batch->path_count > 1 ? " and others" : "");
}

/* Moves `*at` past the batch. */
static bool load_batch(Warehouse *warehouse, const LogSource *source, const RunRequest *run,
                       const char **at, Error *err) {
    bool ok = false;
    SourceBatch batch;
    Buf list = {0}, states = {0};
    memcpy(&batch, *at, sizeof batch);
    *at += sizeof batch;
    for (size_t i = 0; i < batch.path_count; i++) BUF_PUSH(&list, const char *, unpack(at).ptr);
    buf_append(&states, *at, batch.state_count * sizeof(Hash128));
    *at += batch.state_count * sizeof(Hash128);
    const char **paths = BUF_ITEMS(&list, const char *);
    TRY(comm_agree(stop_check_between_days(err), err));
    prescan_make_room(run->prescan);
    if (run->dry_run) {
        preview_batch(source, &batch, *paths);
    } else if (source) {
        const LoadRequest request = {.source = source,
                                     .paths = paths,
                                     .path_count = batch.path_count,
                                     .day = DAY_NONE,
                                     .follows_files = true,
                                     .prescan = source->id == SOURCE_APP ? run->prescan : NULL};
        TRY(load_logs(warehouse, &request, err));
        TRY(seen_files_put(warehouse, source, batch.day, &states, err));
    } else {
        TRY(business_load(warehouse,
                          &(BusinessRequest){paths, batch.path_count, batch.day, .last = batch.day},
                          err));
    }
    ok = true;
done:
    buf_free(&list);
    buf_free(&states);
    return ok;
}

static bool load_source(Warehouse *warehouse, const LogSource *source, RunRequest *run,
                        Error *err) {
    SourceSearch search = {warehouse, source, run->last, .any_match = true};
    const bool listed =
        COMM_ON_ROOT(find_new_input(&search, err), err) && comm_broadcast_buf(&search.batches, err);
    if (listed && !search.any_match)
        console_warn("no file matches %s = %s", setting_of(source),
                     settings_text(warehouse->settings, setting_of(source)));
    const Str batches = buf_str(&search.batches);
    bool ok = listed;
    run->has_new_input |= listed && batches.len;
    for (const char *at = batches.ptr; listed && at < batches.ptr + batches.len;) {
        Error failure = {0};
        if (load_batch(warehouse, source, run, &at, &failure)) continue;
        if (!ok) console_error(err); /* The last failure is the caller's to report. */
        *err = failure;
        ok = false;
        /* A later business day would load this one from its own source. */
        if (failure.kind == ERROR_STOPPED || !source) break;
    }
    buf_free(&search.batches);
    return ok;
}

/* Every source that can have a path, and last NULL for the business data. */
typedef struct {
    Arena arena;
    const LogSource *items[MOST_SOURCES + LOG_SOURCE_COUNT + 1];
    size_t count;
} SourceList;

static SourceList list_sources(const Settings *settings) {
    SourceList list = {0};
    EACH_SOURCE (name, settings) {
        const LogSource *source = log_source_declared(settings, name.text, &list.arena);
        if (source && list.count <= MOST_SOURCES) list.items[list.count++] = source;
    }
    list.items[list.count++] = &mall_source;
    list.items[list.count++] = NULL;
    return list;
}

bool sources_load(Warehouse *warehouse, RunRequest *run, Error *err) {
    SourceList list = list_sources(warehouse->settings);
    bool ok = comm_agree(true, err);
    for (size_t i = 0, count = ok ? list.count : 0; i < count; i++) {
        const LogSource *source = list.items[i];
        Error failure = {0};
        if (load_source(warehouse, source, run, &failure)) continue;
        if (!ok) console_error(err);
        *err = failure;
        ok = false;
        if (failure.kind == ERROR_STOPPED || failure.kind == ERROR_USAGE) break;
    }
    arena_free(&list.arena);
    return ok;
}

uint64_t sources_text_bytes(const Warehouse *warehouse, Day last) {
    uint64_t bytes = 0;
    SourceList list = list_sources(warehouse->settings);
    for (size_t i = 0; i < list.count; i++) {
        SourceSearch search = {warehouse, list.items[i], .last = last};
        if (find_new_input(&search, &(Error){0})) bytes += search.text_bytes;
        buf_free(&search.batches);
    }
    arena_free(&list.arena);
    return bytes;
}

static bool has_day(const Warehouse *warehouse, const LogSource *source, Day day) {
    const Entry raw = source ? warehouse_find(warehouse, source->raw->name, day) : (Entry){0};
    if (source && entry_exists(&raw) && !(raw.marks & MARK_EXPIRED) &&
        sources_are_declared(warehouse->settings))
        return log_source_has_logs(warehouse, source, day);
    return source ? counted_day_after(warehouse, source, day - 1) == day
                  : business_last_day(warehouse) >= day;
}

bool sources_find_overdue(const Warehouse *warehouse, Day last, Doubts *doubts, Error *err) {
    bool ok = true;
    SourceList list = list_sources(warehouse->settings);
    for (size_t i = 0; ok && i < list.count; i++) {
        const LogSource *source = list.items[i];
        const Subject subject = source ? (Subject)source->id : SUBJECT_BUSINESS;
        const char *pattern = settings_text(warehouse->settings, setting_of(source));
        if (!pattern || !*pattern) continue;
        SourceSearch search = {warehouse, source, last, .overdue = doubts};
        /* A reader of the warehouse does not wait on the network, and may have no keys. */
        ok = !source || is_s3_path(pattern) || find_new_input(&search, err);
        buf_free(&search.batches);
        if (!has_day(warehouse, source, last))
            doubts_add(doubts, DOUBT_MISSING, subject, last,
                       path_format("nothing has come from %s", setting_of(source)).text);
    }
    arena_free(&list.arena);
    return ok;
}
