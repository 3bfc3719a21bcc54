#include "load/prescan.h"

#include "app/app_build.h"
#include "app/app_source.h"
#include "base/search.h"
#include "comm/comm.h"
#include "input/rotation.h"
#include "load/prescan_lines.h"
#include "logs/day_rule.h"

/* A row's position holds the number of its split. Splits that are scanned here take numbers far
 * apart, so that the day's other logs can be numbered between them. */
#define SPLIT_NUMBERS ((size_t)1 << (63 - RECORD_BITS))
#define NO_PLACE SIZE_MAX
/* Of --memory: about what a build leaves free. */
enum { SPARE_SHARE = 8 };

static ScannedSplit *splits_of(const Prescan *prescan) {
    return BUF_ITEMS(&prescan->splits, ScannedSplit);
}

static size_t split_count(const Prescan *prescan) {
    return BUF_COUNT(&prescan->splits, ScannedSplit);
}

static size_t number_gap(const Prescan *prescan) {
    return SPLIT_NUMBERS / (split_count(prescan) + 1);
}

static AppWash *wash_of(const Prescan *prescan) { return app_build_wash(prescan->build); }

static bool on_any_rank(bool is_so) {
    uint64_t any = is_so;
    comm_max(&any, 1);
    return any;
}

void prescan_drop(Prescan *prescan) {
    if (!prescan) return;
    app_build_free(prescan->build);
    cJSON_Delete(prescan->recipe);
    LIST_FREE(&prescan->logs);
    buf_free(&prescan->bytes);
    buf_free(&prescan->splits);
    buf_free(&prescan->places);
    buf_free(&prescan->last_line);
    LIST_FREE(&prescan->hashed);
    *prescan = (Prescan){.last = prescan->last};
}

void prescan_make_room(Prescan *prescan) {
    if (!prescan || !prescan->build) return;
    const size_t spare = prescan->request.warehouse->budget.memory / SPARE_SHARE;
    if (on_any_rank(shuffle_memory(&wash_of(prescan)->day->rows) > spare)) prescan_drop(prescan);
}

/* Files that follow each other, and have one day. */
typedef struct {
    Day day;
    size_t first, end;
    uint64_t text_bytes;
} DayFiles;

static DayFiles largest_day(const Input *input, const Day *days, Day last, Day today) {
    DayFiles largest = {0};
    for (size_t end = 0; end < input_count(input);) {
        DayFiles files = {days[end], end, end, 0};
        for (; files.end < input_count(input) && days[files.end] == files.day; files.end++)
            files.text_bytes += input_file(input, files.end)->text_bytes;
        const bool will_be_built = files.day <= last && !day_is_implausible(files.day, today);
        if (will_be_built && files.text_bytes > largest.text_bytes) largest = files;
        end = files.end;
    }
    return largest;
}

static int in_reading_order(const void *left, const void *right, void *input) {
    const size_t a = ((const PrescanLog *)left)->file, b = ((const PrescanLog *)right)->file;
    const int order = rotation_order(input_file(input, a)->name, input_file(input, b)->name);
    return order ? order : (a > b) - (a < b);
}

/* The load's first split of that file, or of a later one. */
static size_t first_split(const Buf *splits, size_t file) {
    return COUNT_BEFORE(i, BUF_COUNT(splits, Split), BUF_ITEMS(splits, Split)[i].file < file);
}

/* Fills the empty `input` with the files, as the day's logs will be listed. */
static void list_splits(Prescan *prescan, const Share *share, DayFiles files, Input *input) {
    const Split *splits = BUF_ITEMS(&share->splits, Split);
    const size_t count = BUF_COUNT(&share->splits, Split);
    size_t *places = buf_resize(&prescan->places, count, sizeof *places);
    for (size_t i = files.first; i < files.end; i++) LIST_PUSH(&prescan->logs, .file = i);
    buf_zeroed(&prescan->bytes, prescan->logs.count, sizeof(uint64_t));
    if (!places || !prescan->logs.count) return;
    qsort_r(prescan->logs.items, prescan->logs.count, sizeof(PrescanLog), in_reading_order,
            (void *)share->input);
    for (size_t i = 0; i < count; i++) places[i] = NO_PLACE;
    for (size_t log = 0; log < prescan->logs.count; log++) {
        const size_t file = prescan->logs.items[log].file;
        input_add_file(input, input_file(share->input, file));
        for (size_t i = first_split(&share->splits, file); i < count && splits[i].file == file;
             i++) {
            places[i] = split_count(prescan);
            BUF_PUSH(&prescan->splits, ScannedSplit, log, .starts_file = splits[i].from == 0);
        }
    }
    for (size_t i = 0; i < split_count(prescan); i++)
        splits_of(prescan)[i].number = (i + 1) * number_gap(prescan);
}

/* What a build reads back must be the very lines that the load sees. That is not so if they are
 * converted or screened, or if a stray quotation mark can join one to its new neighbours. */
static bool lines_stay_as_read(const Warehouse *warehouse, const Share *share) {
    const Entry forgotten = warehouse_find(warehouse, FORGOTTEN_TABLE, DAY_NONE);
    return !entry_exists(&forgotten) && !share->reader.charset.converts &&
           share->reader.framing != FRAMING_CSV && !input_has_pipe(share->input);
}

static bool begin_build(Prescan *prescan, Warehouse *warehouse, Day day, const Input *input) {
    Error ignored = {0}; /* The day's own build will meet it again. */
    prescan->recipe = cJSON_CreateObject();
    document_put(prescan->recipe, "settings",
                 log_source_settings(&app_source, warehouse->settings));
    cJSON_AddArrayToObject(prescan->recipe, "carried_from");
    prescan->request =
        (LogBuild){.warehouse = warehouse, .day = day, .recipe = prescan->recipe, .input = input};
    const bool ok = app_build_begin(&prescan->build, &prescan->request, &ignored) &&
                    wash_open_feed(wash_of(prescan)->day, &prescan->splits, &ignored);
    prescan->request.input = NULL;
    return ok;
}

bool prescan_begin(Prescan *prescan, Warehouse *warehouse, const Share *share, const Day *days) {
    const Day today = zone_day_of(&warehouse->zone, time_now());
    DayFiles files = largest_day(share->input, days, prescan->last, today);
    comm_broadcast(&files, sizeof files);
    /* Of days that are about as large, the first is built first. */
    if (files.text_bytes <= 2 * prescan->text_bytes || !lines_stay_as_read(warehouse, share))
        return false;
    prescan_drop(prescan);
    prescan->text_bytes = files.text_bytes;
    Input input = {0};
    list_splits(prescan, share, files, &input);
    const bool has_begun = begin_build(prescan, warehouse, files.day, &input);
    if (!has_begun) prescan_drop(prescan);
    input_free(&input);
    return has_begun;
}

bool prescan_start_split(Prescan *prescan, const Share *share) {
    const size_t split = (size_t)(share->split - BUF_ITEMS(&share->splits, Split));
    prescan->split = BUF_ITEMS(&prescan->places, size_t)[split];
    if (prescan->split == NO_PLACE) return false;
    prescan->starts_file = splits_of(prescan)[prescan->split].starts_file;
    prescan->is_table = share->reader.framing != FRAMING_JSON;
    prescan->has_failed |= share->reader.is_csv || share->reader.ends_in_cr;
    return !prescan->has_failed;
}

/* A build cuts a line that is longer than a run into records anew, perhaps at other places. */
static bool can_scan(Prescan *prescan, Str lines) {
    prescan->has_failed |= lines.len > RUN_LIMIT;
    return !prescan->has_failed;
}

static LineBlock block_of(const Prescan *prescan, Str lines) {
    return (LineBlock){.kind = BLOCK_LINES,
                       .text = lines,
                       .split = splits_of(prescan)[prescan->split].number,
                       .starts_file = prescan->starts_file};
}

static void count_bytes(Prescan *prescan, size_t len) {
    BUF_ITEMS(&prescan->bytes, uint64_t)[splits_of(prescan)[prescan->split].file] += len;
    if (len) prescan->starts_file = false;
}

size_t prescan_ordinary_lines(Prescan *prescan, Str lines, uint64_t *count) {
    *count = prescan->hashed.count = 0;
    if (!can_scan(prescan, lines)) return 0;
    AppWash *wash = wash_of(prescan);
    const LineBlock block = block_of(prescan, lines);
    const uint64_t lines_before = wash->day->counts.lines;
    size_t len = 0;
    prescan->has_failed =
        !app_wash_ordinary_lines(wash, &block, &len, &prescan->hashed, &(Error){0});
    if (prescan->has_failed) return 0;
    *count = wash->day->counts.lines - lines_before;
    count_bytes(prescan, len);
    return len;
}

void prescan_other_lines(Prescan *prescan, TextRun run) {
    if (!can_scan(prescan, run.bytes)) return;
    LineBlock block = block_of(prescan, run.bytes);
    if (!str_ends_with(run.bytes, STR("\n"))) {
        prescan->last_line.len = 0;
        buf_append_str(&prescan->last_line, run.bytes);
        buf_append_char(&prescan->last_line, '\n');
        block.text = buf_str(&prescan->last_line);
    }
    Error ignored = {0};
    prescan->has_failed =
        !memory_check(&ignored) || !app_wash_block(wash_of(prescan), &block, &ignored);
    count_bytes(prescan, run.bytes.len);
}

void prescan_skip_lines(Prescan *prescan) {
    /* A table's first line gives its layout, and the stored log will start with another. */
    prescan->has_failed |= prescan->starts_file && prescan->is_table;
}

/* It changes with the log's name, and with any of its stored bytes. */
static Hash128 signature_of(const InputFile *log) {
    Hash128 hash = hash128(str_of(log->name));
    for (size_t i = 0; i < log->piece_count; i++)
        hash = HASH_THEN_VALUE(hash, log->pieces[i].checksum);
    return hash;
}

/* Every line that went to a log was scanned. So were any with no time at the start of a split,
 * wherever they went. Equal sizes thus mean equal lines. */
static void sign_logs(Prescan *prescan, const Share *share, const RawLogs *stored,
                      const LogKey *keys) {
    const size_t *places = BUF_ITEMS(&prescan->places, size_t);
    for (size_t i = 0; i < raw_count(stored); i++) {
        const size_t split = places[first_split(&share->splits, keys[i].file)];
        if (split == NO_PLACE || keys[i].day != prescan->request.day || keys[i].is_stray) continue;
        const size_t place = splits_of(prescan)[split].file;
        const InputFile log = raw_log_as_file(raw_log(stored, i));
        if (log.text_bytes == BUF_ITEMS(&prescan->bytes, uint64_t)[place])
            prescan->logs.items[place].signature = signature_of(&log);
    }
}

void prescan_end(Prescan *prescan, const Share *share, const RawLogs *stored, const LogKey *keys) {
    if (on_any_rank(prescan->has_failed)) {
        prescan_drop(prescan);
        return;
    }
    comm_sum(BUF_ITEMS(&prescan->bytes, uint64_t), prescan->logs.count);
    sign_logs(prescan, share, stored, keys);
}

static bool has_same_rules(const Prescan *prescan, const LogBuild *request) {
    const Wash *wash = wash_of(prescan)->day;
    const Warehouse *warehouse = request->warehouse;
    const cJSON *carried = document_get(request->recipe, "carried_from");
    return carried && !cJSON_GetArraySize(carried) &&
           cJSON_Compare(document_get(request->recipe, "settings"),
                         document_get(prescan->recipe, "settings"), true) &&
           !commit_misses_erasure(&wash->build.commit) &&
           strcmp(wash->build.commit.zone.name, warehouse->zone.name) == 0 &&
           wash->today == zone_day_of(&warehouse->zone, time_now());
}

/* Appends each scanned log's place in the input, if all are there and in order. */
static bool find_logs(const Prescan *prescan, const Input *input, Buf *places) {
    size_t found = 0;
    for (size_t i = 0; i < input_count(input) && found < prescan->logs.count; i++) {
        const InputFile *log = input_file(input, i);
        if (log->has_given_day ||
            !hash_equal(signature_of(log), prescan->logs.items[found].signature))
            continue;
        BUF_PUSH(places, size_t, i);
        found++;
    }
    const size_t other_splits = input_count(input) - found + (size_t)comm_size();
    /* The build was sized for its own files. */
    return found == prescan->logs.count && other_splits < number_gap(prescan) &&
           input_text_bytes(input) / 4 <= prescan->text_bytes;
}

/* Collective. If the prescan fits the request, has its splits name the request's logs. */
static bool fit_splits(Prescan *prescan, const LogBuild *request) {
    Buf places = {0};
    const bool differs = !has_same_rules(prescan, request) ||
                         (comm_is_root() && !find_logs(prescan, request->input, &places));
    const bool fits = !on_any_rank(differs) && comm_broadcast_buf(&places, &(Error){0});
    for (size_t i = 0; fits && i < split_count(prescan); i++) {
        ScannedSplit *split = &splits_of(prescan)[i];
        split->file = BUF_ITEMS(&places, size_t)[split->file];
        split->lines = feed_count_lines(wash_of(prescan)->day->feed, split->number, 0);
    }
    buf_free(&places);
    return fits;
}

bool prescan_build(Prescan *prescan, LogBuild *request, Error *err) {
    if (!prescan || !prescan->build || prescan->request.day != request->day) {
        prescan_make_room(prescan);
        return app_build(request, err);
    }
    if (!fit_splits(prescan, request)) {
        prescan_drop(prescan);
        return app_build(request, err);
    }
    Wash *wash = wash_of(prescan)->day;
    wash_resume(wash, request);
    const bool ok =
        wash_open_feed(wash, &prescan->splits, err) && app_build_finish(prescan->build, err);
    prescan_drop(prescan);
    return ok;
}
