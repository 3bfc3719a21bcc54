/* Sorts files' lines into days, as load_sorter.h tells. This is what follows the reading. */
#include "comm/comm.h"
#include "comm/profile.h"
#include "load/load_sorter.h"
#include "logs/day_rule.h"

#include <stdlib.h>

/* Of --memory, for the lines that wait. */
#define MOST_WAITING (64 * MIB)
enum { WAITING_SHARE = 8 };
#define MEMORY_A_PRESCANNED_FILE (8 * KIB)

typedef struct {
    FileAndDay name;
    DayLines lines;
} CensusRow;

/* Stores the lines that have waited. */
typedef struct {
    Sorter *sorter;
    Buf census;     /* CensusRow */
    DayRule *rules; /* for each file */
    bool is_open;   /* the intake has a fragment under way */
    Buf strays;     /* SpoolReader, for each list that has any */
} Draining;

static int compare_numbers(int64_t a, int64_t b) { return (a > b) - (a < b); }

static int by_day_then_file(const void *left, const void *right) {
    const FileAndDay *a = left, *b = right;
    return a->day != b->day ? compare_numbers(a->day, b->day) : compare_numbers(a->file, b->file);
}

static int by_file_then_day(const void *left, const void *right) {
    const FileAndDay *a = left, *b = right;
    return a->file != b->file ? compare_numbers(a->file, b->file) : compare_numbers(a->day, b->day);
}

static void list_census(const Tally *tally, Buf *rows) {
    for (uint32_t i = 0; i < tally->names.count; i++) {
        const uint64_t *counters = tally_at(tally, i);
        FileAndDay name;
        memcpy(&name, dict_get(&tally->names, i).ptr, sizeof name);
        BUF_PUSH(rows, CensusRow, name,
                 {(Day)name.day, counters[CENSUS_LINES], counters[CENSUS_DEVICE_TIMED]});
    }
}

static void sort_census(Buf *rows, int (*order)(const void *, const void *)) {
    if (rows->len) qsort(rows->data, BUF_COUNT(rows, CensusRow), sizeof(CensusRow), order);
}

static bool choose_rules(Draining *draining, Error *err) {
    Sorter *sorter = draining->sorter;
    const Day reach = (Day)settings_number(sorter->load->settings, "wash.carry_days");
    const size_t file_count = input_count(&sorter->input);
    draining->rules = ARENA_NEW(&sorter->arena, DayRule, file_count);
    list_census(&sorter->census, &draining->census);
    sort_census(&draining->census, by_file_then_day);
    const CensusRow *rows = BUF_ITEMS(&draining->census, CensusRow);
    Buf days = {0};
    for (size_t file = 0, row = 0; file < file_count && memory_check(err); file++) {
        const FileDay *own = sorter_file_day(sorter, file);
        days.len = 0;
        for (;
             row < BUF_COUNT(&draining->census, CensusRow) && rows[row].name.file == (int64_t)file;
             row++)
            buf_append(&days, &rows[row].lines, sizeof(DayLines));
        draining->rules[file] =
            days.len && !own->holds_strays
                ? day_rule_of(BUF_ITEMS(&days, DayLines), BUF_COUNT(&days, DayLines), reach)
                : (DayRule){own->day, own->day - reach, own->day + reach, own->holds_strays};
    }
    buf_free(&days);
    return memory_check(err);
}

/* The log that takes a file's lines of that day. */
static LogKey log_for(const Draining *draining, size_t file, LineDay day) {
    const FileDay *own = sorter_file_day(draining->sorter, file);
    const DayRule rule = draining->rules[file];
    if (day.day == own->day) return (LogKey){file, own->day, own->holds_strays};
    const bool strays = !day_rule_admits(rule, day.day) ||
                        (day.is_device_time && day_rule_holds_back(rule, day.day));
    return (LogKey){file, strays ? rule.busiest : day.day, strays};
}

static bool end_fragment(Draining *draining, Error *err) {
    const bool was_open = draining->is_open;
    draining->is_open = false;
    return !was_open || raw_intake_end(&draining->sorter->intake, false, err);
}

static bool store(Draining *draining, LogKey log, FragmentKind kind, const Stretch *stretch,
                  Str text, Error *err) {
    Sorter *sorter = draining->sorter;
    const Fragment *open = &sorter->intake.fragment;
    const SplitStart *start = &sorter->starts[stretch->split];
    Charset *charset = &sorter->share.reader.charset;
    if (!draining->is_open || open->split != stretch->split || open->kind != kind ||
        open->log.day != log.day || open->log.is_stray != log.is_stray) {
        if (!end_fragment(draining, err) || !comm_keep_going(err)) return false;
        if (charset->order_by_mark &&
            !charset_start_file(charset, (Str){start->mark, charset->width}, err))
            return false;
        if (!raw_intake_start(&sorter->intake, log, stretch->split, kind, start->start, err))
            return false;
        draining->is_open = true;
    }
    return raw_intake_add(&sorter->intake, (TextRun){stretch->kind, text, stretch->offset},
                          stretch->line, err);
}

static Stretch stretch_in(const SpoolReader *reader, Str *text) {
    Stretch stretch;
    memcpy(&stretch, reader->record.ptr, sizeof stretch);
    *text = (Str){reader->record.ptr + sizeof stretch, reader->record.len - sizeof stretch};
    return stretch;
}

static LogKey log_of_stretch(const Draining *draining, const Stretch *stretch) {
    const Sorter *sorter = draining->sorter;
    LineDay day = stretch->day;
    /* A file's first split starts in the file's own day, so this ends there at the latest. */
    for (size_t split = stretch->split; day.day == DAY_NONE;)
        day = line_day_unpack(sorter->last_days[--split]);
    return log_for(draining, sorter_split(sorter, stretch->split)->file, day);
}

static bool is_stray(const Draining *draining, const Stretch *stretch) {
    return stretch->day.day != DAY_NONE && log_of_stretch(draining, stretch).is_stray;
}

static bool skip_to_stray(const Draining *draining, SpoolReader *reader, Error *err) {
    for (Str text; reader->record.ptr;) {
        const Stretch stretch = stretch_in(reader, &text);
        if (is_stray(draining, &stretch)) break;
        if (!spool_next(reader, err)) return false;
    }
    return true;
}

/* Stores all but its strays. */
static bool drain_list(Draining *draining, size_t list, Error *err) {
    bool ok = false, has_strays = false;
    Spool *waiting = &draining->sorter->waiting;
    SpoolReader reader;
    TRY(spool_read(&reader, waiting, list, err));
    for (Str text; reader.record.ptr;) {
        const Stretch stretch = stretch_in(&reader, &text);
        const FragmentKind kind = stretch.day.day == DAY_NONE ? FRAGMENT_LEAD : FRAGMENT_BODY;
        if (is_stray(draining, &stretch))
            has_strays = true;
        else
            TRY(store(draining, log_of_stretch(draining, &stretch), kind, &stretch, text, err));
        TRY(spool_next(&reader, err));
    }
    if (has_strays) BUF_PUSH(&draining->strays, SpoolReader, .spool = waiting, .list = list);
    ok = memory_check(err);
done:
    spool_reader_close(&reader);
    return ok;
}

static bool comes_before(const SpoolReader *a, const SpoolReader *b) {
    Str text;
    const Stretch x = stretch_in(a, &text), y = stretch_in(b, &text);
    return x.split != y.split ? x.split < y.split : x.turn < y.turn;
}

/* Merges the lists back into the order of the files. Strays are few, and so are their days. */
static bool drain_strays(Draining *draining, Error *err) {
    SpoolReader *readers = BUF_ITEMS(&draining->strays, SpoolReader);
    const size_t count = BUF_COUNT(&draining->strays, SpoolReader);
    for (size_t i = 0; i < count; i++)
        if (!spool_read(&readers[i], readers[i].spool, readers[i].list, err) ||
            !skip_to_stray(draining, &readers[i], err))
            return false;
    for (;;) {
        SpoolReader *first = NULL;
        for (size_t i = 0; i < count; i++)
            if (readers[i].record.ptr && (!first || comes_before(&readers[i], first)))
                first = &readers[i];
        if (!first) return true;
        Str text;
        const Stretch stretch = stretch_in(first, &text);
        const LogKey log = log_of_stretch(draining, &stretch);
        if (!store(draining, log, FRAGMENT_BODY, &stretch, text, err)) return false;
        if (!spool_next(first, err)) return false;
        if (!skip_to_stray(draining, first, err)) return false;
    }
}

/* The rank that read a file's start gives its header to each of the file's other logs. */
static bool copy_headers(Draining *draining, Error *err) {
    Sorter *sorter = draining->sorter;
    size_t *first_splits = ARENA_NEW(&sorter->arena, size_t, input_count(&sorter->input));
    if (!first_splits) return FAIL_MEMORY(err);
    for (size_t i = BUF_COUNT(&sorter->share.splits, Split); i--;)
        first_splits[sorter_split(sorter, i)->file] = i;
    sort_census(&draining->census, by_day_then_file);
    Dict given = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < BUF_COUNT(&draining->census, CensusRow); i++) {
        const CensusRow *row = &BUF_ITEMS(&draining->census, CensusRow)[i];
        const size_t file = (size_t)row->name.file, split = first_splits[file];
        const FileDay *own = sorter_file_day(sorter, file);
        const LogKey log =
            log_for(draining, file, (LineDay){row->lines.day, row->lines.device_timed});
        const int64_t name[] = {row->name.file, log.day, log.is_stray};
        const Str header = sorter->starts[split].header;
        if (!header.len || (log.day == own->day && log.is_stray == own->holds_strays)) continue;
        const uint32_t known = given.count;
        if (dict_add(&given, BYTES_OF(name)) != known) continue;
        ok = store(draining, log, FRAGMENT_HEADER, &(Stretch){.kind = RUN_LINES, .split = split},
                   header, err);
    }
    dict_free(&given);
    return ok;
}

static bool drain(Draining *draining, Error *err) {
    if (!choose_rules(draining, err)) return false;
    for (uint32_t list = 0; list < draining->sorter->lists.count; list++)
        if (!drain_list(draining, list, err)) return false;
    if (!drain_strays(draining, err)) return false;
    if (!copy_headers(draining, err)) return false;
    return end_fragment(draining, err);
}

/* The lines that were stored as they were read are strays too, if the file's first lines misled. */
static void place_logs(const Draining *draining, RawLogs *raw, LogKey *keys) {
    for (size_t i = 0; i < raw_count(raw); i++) {
        const DayRule rule = draining->rules[keys[i].file];
        if (day_rule_admits(rule, keys[i].day)) continue;
        keys[i].day = rule.busiest;
        keys[i].is_stray = raw_log(raw, i)->origin.is_stray = true;
    }
}

/* Turns each split's count of lines into that of the lines before it in its file. */
static void number_splits(Sorter *sorter) {
    uint64_t before = 0;
    for (size_t i = 0; i < BUF_COUNT(&sorter->share.splits, Split); i++) {
        const uint64_t own = sorter->lines[i];
        if (sorter_split(sorter, i)->from == 0) before = 0;
        sorter->lines[i] = before;
        before += own;
    }
}

/* Collective. */
static bool store_waiting_lines(Sorter *sorter, RawLogs *raw, Buf *keys, Error *err) {
    bool ok = false;
    Draining draining = {.sorter = sorter};
    const size_t split_count = BUF_COUNT(&sorter->share.splits, Split);
    comm_sum(sorter->lines, split_count);
    comm_sum(sorter->last_days, split_count);
    number_splits(sorter);
    TRY(tally_merge(&sorter->census, err));
    TRY(comm_agree(drain(&draining, err), err));
    /* The joining is when a load of very many files has most in memory. */
    tally_free(&sorter->census);
    buf_free(&draining.census);
    TRY(raw_intake_join(&sorter->intake, sorter->lines, raw, keys, err));
    place_logs(&draining, raw, BUF_ITEMS(keys, LogKey));
    ok = true;
done:
    for (size_t i = 0; i < BUF_COUNT(&draining.strays, SpoolReader); i++)
        spool_reader_close(&BUF_ITEMS(&draining.strays, SpoolReader)[i]);
    buf_free(&draining.strays);
    buf_free(&draining.census);
    return ok;
}

static bool read_share(Sorter *sorter, Commit *commit, Error *err) {
    const Load *load = sorter->load;
    const LogSource *source = load->request->source;
    const size_t split_count = BUF_COUNT(&sorter->share.splits, Split);
    sorter->starts = ARENA_NEW(&sorter->arena, SplitStart, split_count);
    sorter->lines = ARENA_NEW(&sorter->arena, uint64_t, split_count);
    sorter->last_days = ARENA_NEW(&sorter->arena, uint64_t, split_count);
    if (!memory_check(err) ||
        !raw_intake_open(&sorter->intake, &sorter->share, commit, source->raw->name, err))
        return false;
    if (commit && load_goes_by_time(load) &&
        !line_peek_open(&sorter->peek, source, load->settings, &load->warehouse->zone, err))
        return false;
    while (share_next_split(&sorter->share))
        if (!sorter_read_split(sorter, err)) return false;
    return true;
}

/* In order of day, so that a rank writes one stored file for each. */
static bool list_wanted(Sorter *sorter, Error *err) {
    const Load *load = sorter->load;
    const size_t all = input_count(&load->input);
    FileAndDay *order = ARENA_NEW(&sorter->arena, FileAndDay, all);
    sorter->listed = ARENA_NEW(&sorter->arena, size_t, all);
    if (!memory_check(err)) return false;
    size_t count = 0;
    for (size_t i = 0; i < all; i++)
        if (load->files[i].is_wanted) order[count++] = (FileAndDay){(int64_t)i, load->files[i].day};
    qsort(order, count, sizeof *order, by_day_then_file);
    bool is_same = count == all;
    for (size_t i = 0; i < count; i++) {
        sorter->listed[i] = (size_t)order[i].file;
        is_same &= sorter->listed[i] == i;
    }
    for (size_t i = 0; !is_same && i < count; i++)
        buf_append(&sorter->reordered, input_file(&load->input, sorter->listed[i]),
                   sizeof(InputFile));
    sorter->input.files = is_same ? load->input.files : sorter->reordered;
    return memory_check(err);
}

/* Collective. */
static bool begin_prescan(Sorter *sorter, Error *err) {
    const Load *load = sorter->load;
    const size_t count = input_count(&sorter->input);
    Day *days = ARENA_NEW(&sorter->arena, Day, count);
    if (!comm_agree(true, err)) return false;
    for (size_t i = 0; i < count; i++) days[i] = sorter_file_day(sorter, i)->day;
    if (prescan_begin(load->request->prescan, load->warehouse, &sorter->share, days))
        sorter->prescan = load->request->prescan;
    return true;
}

bool load_sort_lines(Load *load, Commit *commit, RawLogs *raw, Buf *keys, Error *err) {
    bool ok = false;
    const Budget *budget = &load->warehouse->budget;
    Sorter sorter = {load, .census.width = CENSUS_COUNTERS,
                     .waiting = {min_size(budget->memory / WAITING_SHARE, MOST_WAITING),
                                 .spill.folder = budget->scratch}};
    comm_broadcast(load->files, input_count(&load->input) * sizeof *load->files);
    TRY(comm_agree(list_wanted(&sorter, err), err));
    TRY(share_open(&sorter.share, &sorter.input, load_encoding(load),
                   commit ? "Loading" : "Comparing", err));
    sorter.share.reader.framing = framing_of(load->settings, load->request->source->name);
    /* A build would list the files once more, and gains little from so many small ones. */
    const bool has_room = input_count(&sorter.input) <= budget->memory / MEMORY_A_PRESCANNED_FILE;
    if (commit && load->request->prescan && has_room) TRY(begin_prescan(&sorter, err));
    TRY(comm_agree(read_share(&sorter, commit, err), err));
    TRY(store_waiting_lines(&sorter, raw, keys, err));
    if (sorter.prescan) prescan_end(sorter.prescan, &sorter.share, raw, BUF_ITEMS(keys, LogKey));
    for (size_t i = 0; i < BUF_COUNT(keys, LogKey); i++)
        BUF_ITEMS(keys, LogKey)[i].file = sorter.listed[BUF_ITEMS(keys, LogKey)[i].file];
    profile_phase_done(commit ? "store" : "compare",
                       input_text_bytes(&sorter.input) / (uint64_t)comm_size());
    ok = true;
done:
    if (!ok) prescan_drop(sorter.prescan);
    raw_intake_close(&sorter.intake);
    line_peek_close(sorter.peek);
    share_close(&sorter.share);
    spool_close(&sorter.waiting);
    dict_free(&sorter.lists);
    tally_free(&sorter.census);
    buf_free(&sorter.reordered);
    arena_free(&sorter.arena);
    memory_trim_after(input_count(&sorter.input));
    return ok;
}
