/* A file that has the path and size of one already loaded is measured first. If it is the same, and
 * all of its logs are there and sound, it need not be parsed and stored again. */
#include "comm/comm.h"
#include "load/load_arrival.h"

#include <stdlib.h>

/* The loaded logs of the days that have been looked at. */
typedef struct {
    Load *load;
    Dict days;
    RawLogs logs;
    Dict sources; /* by day, path and size; and by day and file */
    Buf firsts;   /* size_t, beside `sources`: the first such log */
    Buf nexts;    /* size_t, beside `logs`: the next of the same day and file, or NO_LOG */
} KnownLogs;

#define NO_LOG SIZE_MAX

/* Hashes take less memory than paths, and a namesake is only a guess. */
static Hash128 origin_key(Day day, const char *path, uint64_t bytes) {
    return hash128(str_of(path_format("%d %llu %s", day, (unsigned long long)bytes, path).text));
}

static Hash128 file_key(Day day, Hash128 file) { return HASH_THEN_VALUE(file, day); }

/* Makes `log` the first under the key, and gives the one that was. */
static size_t put_first(KnownLogs *known, Hash128 key, size_t log) {
    const uint32_t number = dict_add(&known->sources, BYTES_OF(key));
    if (number == BUF_COUNT(&known->firsts, size_t)) BUF_PUSH(&known->firsts, size_t, NO_LOG);
    if (number >= BUF_COUNT(&known->firsts, size_t)) return NO_LOG;
    const size_t was = BUF_ITEMS(&known->firsts, size_t)[number];
    BUF_ITEMS(&known->firsts, size_t)[number] = log;
    return was;
}

static size_t find_first(const KnownLogs *known, Hash128 key) {
    const uint32_t number = dict_find(&known->sources, BYTES_OF(key));
    const size_t *firsts = BUF_ITEMS(&known->firsts, size_t);
    return firsts && number != DICT_NONE ? firsts[number] : NO_LOG;
}

static bool read_day(KnownLogs *known, Day day, Error *err) {
    const uint32_t count = known->days.count;
    if (dict_add(&known->days, BYTES_OF(day)) < count) return true;
    const Load *load = known->load;
    const size_t first = raw_count(&known->logs);
    if (!raw_read(load->warehouse, load->request->source->raw->name, day, &known->logs, err))
        return false;
    for (size_t i = first; i < raw_count(&known->logs); i++) {
        const RawLog *log = raw_log(&known->logs, i);
        size_t next = NO_LOG;
        if (!log->server) {
            put_first(known, origin_key(day, log->source, log->source_bytes), i);
            next = put_first(known, file_key(day, log->origin.file), i);
        }
        BUF_PUSH(&known->nexts, size_t, next);
    }
    return memory_check(err);
}

static const RawLog *find_namesake(const KnownLogs *known, size_t index) {
    const Load *load = known->load;
    const InputFile *file = input_file(&load->input, index);
    const size_t found =
        find_first(known, origin_key(load->files[index].day, file->path, file->size));
    if (file->kind == INPUT_PIPE || found == NO_LOG) return NULL;
    const RawLog *log = raw_log(&known->logs, found);
    const bool was_sorted_alike =
        hash_equal(log->origin.reading, load->reading) && !log->origin.is_refiled;
    return was_sorted_alike || !load_goes_by_time(load) ? log : NULL;
}

static bool want_namesakes(KnownLogs *known, Error *err) {
    Load *load = known->load;
    for (size_t i = 0; i < input_count(&load->input); i++) {
        if (load->files[i].day == DAY_NONE) continue;
        if (!read_day(known, load->files[i].day, err)) return false;
        load->files[i].is_wanted = find_namesake(known, i);
    }
    return true;
}

/* Mostly it is the file's own, which needs no copy. */
static const char *name_for_report(Load *load, size_t file, const RawLog *log) {
    const char *own = input_file(&load->input, file)->name;
    return strcmp(own, log->name) == 0 ? own : arena_copy(&load->arena, str_of(log->name)).ptr;
}

/* Adds an arrival for each of the file's sound logs in that day. */
static bool add_arrivals(KnownLogs *known, size_t file, Hash128 identity, Day day, Error *err) {
    Load *load = known->load;
    if (!read_day(known, day, err)) return false;
    for (size_t i = find_first(known, file_key(day, identity)); i != NO_LOG;
         i = BUF_ITEMS(&known->nexts, size_t)[i]) {
        const RawLog *log = raw_log(&known->logs, i);
        if (raw_log_is_sound(&known->logs, log))
            BUF_PUSH(&load->arrivals, Arrival, {file, day, log->origin.is_stray}, .sums = log->sums,
                     .outcome = OUTCOME_EQUALS, .other = name_for_report(load, file, log));
    }
    return memory_check(err);
}

static bool check_file(KnownLogs *known, size_t file, Hash128 identity, bool *is_loaded,
                       Error *err) {
    Load *load = known->load;
    if (!read_day(known, load->files[file].day, err)) return false;
    LogOrigin origin = find_namesake(known, file)->origin;
    if (!hash_equal(origin.file, identity)) return true;
    if (!load_goes_by_time(load) && origin.log_count != 1) return true;
    const size_t before = load->arrivals.len;
    const char *table = load->request->source->raw->name;
    for (Day day = origin.first; day != DAY_NONE && day <= origin.last;
         day = warehouse_after(load->warehouse, table, day).day)
        if (!add_arrivals(known, file, origin.file, day, err)) return false;
    *is_loaded = (load->arrivals.len - before) / sizeof(Arrival) == origin.log_count;
    if (!*is_loaded) load->arrivals.len = before;
    return true;
}

static bool want_the_rest(KnownLogs *known, const Buf *identities, const LogKey *keys, Error *err) {
    Load *load = known->load;
    for (size_t i = 0; i < input_count(&load->input); i++)
        load->files[i].is_wanted = load->files[i].day != DAY_NONE;
    for (size_t i = 0; i < BUF_COUNT(identities, Hash128); i++) {
        bool is_loaded = false;
        if (!check_file(known, keys[i].file, BUF_ITEMS(identities, Hash128)[i], &is_loaded, err))
            return false;
        load->files[keys[i].file].is_wanted = !is_loaded;
    }
    return true;
}

static void drop_days(KnownLogs *known) {
    dict_free(&known->days);
    dict_free(&known->sources);
    buf_free(&known->firsts);
    buf_free(&known->nexts);
    raw_free(&known->logs);
}

bool load_find_known(Load *load, Error *err) {
    bool ok = false;
    KnownLogs known = {.load = load};
    RawLogs measured = {0};
    Buf keys = {0}, identities = {0};
    TRY(COMM_ON_ROOT(want_namesakes(&known, err), err));
    drop_days(&known); /* They are read again, so as not to be held beside the measuring. */
    TRY(load_sort_lines(load, NULL, &measured, &keys, err));
    for (size_t i = 0; i < raw_count(&measured); i++)
        buf_append(&identities, &raw_log(&measured, i)->sums.identity, sizeof(Hash128));
    raw_free(&measured);
    ok = COMM_ON_ROOT(want_the_rest(&known, &identities, BUF_ITEMS(&keys, LogKey), err), err);
done:
    buf_free(&keys);
    buf_free(&identities);
    raw_free(&measured);
    drop_days(&known);
    return ok;
}
