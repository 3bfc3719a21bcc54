#include "logs/wash.h"

#include "base/utf8.h"
#include "comm/comm.h"
#include "comm/profile.h"
#include "logs/day_rule.h"
#include "logs/rejected_tables.h"
#include "store/table_reader.h"

#include <stdio.h>

enum { CARRIED_TOGETHER = 128 * 1024 };

static bool open_screen(Wash *wash, Error *err) {
    const LogBuild *request = wash->request;
    if (!forgotten_read(&wash->forgotten, request->warehouse, err)) return false;
    if (!wash->forgotten.bits) return true;
    /* Once an erasure has finished, stored logs hold none of its ids. */
    if (!wash->forgotten.has_pending && !document_get(request->recipe, "input")) return true;
    return wash->screening->open_for_build(
        &wash->screen, request->warehouse, wash->source->raw->name, wash->day,
        document_get(request->recipe, "settings"), &wash->forgotten, err);
}

static void require_logs(Wash *wash) {
    if (!document_get(wash->request->recipe, "input"))
        commit_require(&wash->build.commit, wash->source->raw->name, wash->day);
}

bool wash_begin(Wash *wash, const LogSource *source, LogBuild *request, uint64_t row_bytes,
                Error *err) {
    Warehouse *warehouse = request->warehouse;
    const Zone *zone = &warehouse->zone;
    *wash = (Wash){
        source,
        request,
        .other_days.width = DAY_COUNTERS,
        .unreadable_split = NO_SPLIT,
        .screening = warehouse->screening,
        .zone = zone,
        .day = request->day,
        .today = zone_day_of(zone, time_now()),
        .start = zone_day_start(zone, request->day),
        .end = zone_day_start(zone, request->day + 1),
        .started = clock_seconds(),
    };
    rejects_open(&wash->rejects, &warehouse->budget);
    build_begin(&wash->build, warehouse, wash->day, row_bytes);
    require_logs(wash);
    if (!comm_agree(settings_restore(warehouse->settings, document_get(request->recipe, "settings"),
                                     &wash->settings, err) &&
                        open_screen(wash, err),
                    err))
        return false;
    if (document_get(request->recipe, "carried_from"))
        wash->carry_days = (int64_t)settings_number(&wash->settings, "wash.carry_days");
    return true;
}

void wash_resume(Wash *wash, LogBuild *request) {
    wash->request = request;
    commit_end(&wash->build.commit);
    commit_begin(&wash->build.commit, request->warehouse);
    require_logs(wash);
}

void wash_end(Wash *wash) {
    commit_end(&wash->build.commit);
    shuffle_free(&wash->rows);
    rejects_close(&wash->rejects);
    tally_free(&wash->other_days);
    buf_free(&wash->carried_line);
    if (wash->screen) wash->screening->close(wash->screen);
    forgotten_free(&wash->forgotten);
    buf_free(&wash->screened);
    feed_close(wash->feed);
    settings_free(&wash->settings);
    profile_phase_done("commit", 0);
}

bool wash_reject(Wash *wash, const Reject *rejected, Error *err) {
    if (line_is_rubbed_out(rejected->line)) {
        wash->counts.forgotten++;
        return true;
    }
    wash->counts.rejected[rejected->reason]++;
    wash->counts.refused += rejected->origin.split != NO_SPLIT && rejected->carried_to == DAY_NONE;
    if (rejected->reason <= REASON_BAD_CSV && wash->unreadable_split == NO_SPLIT)
        wash->unreadable_split = rejected->origin.split;
    return rejects_add(&wash->rejects, rejected, err);
}

void wash_describe_fault(const ScannedLine *line, RejectDetail *detail) {
    snprintf(detail->text, sizeof detail->text, "%s, at byte %zu", line->problem,
             line->problem_at + 1);
}

void wash_note_other_day(Wash *wash, Hash128 hash, Day day, bool travels, Reject *rejected,
                         RejectDetail *detail) {
    const bool is_own = rejected->origin.split != NO_SPLIT;
    const InputFile *log = is_own ? feed_file(wash->feed, rejected->origin.split) : NULL;
    const bool is_unpinned = log && log->kind == INPUT_STORED && !log->has_given_day;
    const bool is_implausible =
        day_is_implausible(day, wash->today) && !day_is_implausible(wash->day, wash->today);
    const bool carried = travels && is_own && !is_implausible && day != wash->day &&
                         day >= wash->day - wash->carry_days &&
                         day <= wash->day + wash->carry_days && day_in_calendar(day);
    const char *why = carried          ? ", whose build takes it from here"
                      : is_implausible ? ", which no working clock shows"
                      : is_unpinned    ? ", more than wash.carry_days from the rest of its file"
                                       : "";
    snprintf(detail->text, sizeof detail->text, "its time is on %s%s", day_text(day).text, why);
    if (!carried && (is_implausible || is_unpinned)) rejected->reason = REASON_WRONG_CLOCK;
    uint64_t *counters =
        tally_counters(&wash->other_days, BYTES_OF(day), carried ? SIZE_MAX : MOST_TALLIED);
    if (counters) counters[DAY_LINES]++;
    if (!counters || !carried) return;
    counters[DAY_CARRIED]++;
    counters[DAY_UNPINNED] += is_unpinned;
    counters[DAY_HASH_LOW] += hash.low;
    counters[DAY_HASH_HIGH] += hash.high;
    wash->counts.carried_out++;
    rejected->carried_to = day;
}

static bool wash_block(Wash *wash, WashRules rules, const LineBlock *block, LineOrigin *origin,
                       Error *err) {
    if (block->kind == BLOCK_LINES) return rules.block(rules.context, block, origin, err);
    const bool too_long = block->kind == BLOCK_TOO_LONG;
    RejectDetail detail = {"longer than 16 MiB"};
    if (!too_long)
        snprintf(detail.text, sizeof detail.text, "not valid in the encoding that %.100s names",
                 source_key(source_of_log(origin->file).text, wash->source->encoding_setting).text);
    Reject rejected = {*origin, too_long ? REASON_TOO_LONG : REASON_BAD_ENCODING, detail.text,
                       block->text, .carried_to = DAY_NONE};
    origin->index++;
    return wash_reject(wash, &rejected, err);
}

static bool screen_block(Wash *wash, LineBlock *block, Error *err) {
    Buf *text = &wash->screened;
    const char *file = feed_file_name(wash->feed, block->split);
    if (file != wash->screened_file || block->starts_file) {
        if (!wash->screening->start_file(wash->screen, wash->day, str_of(file),
                                         feed_file(wash->feed, block->split), STR_NULL, err))
            return false;
        wash->screened_file = file;
    }
    text->len = 0;
    buf_append_str(text, block->text);
    block->text = buf_str(text);
    Charset utf8;
    return charset_open(&utf8, NULL, err) &&
           wash->screening->screen(wash->screen, &utf8, text->data, text->len, err);
}

bool wash_take_block(Wash *wash, WashRules rules, const LineBlock *block, Error *err) {
    Feed *feed = wash->feed;
    const uint64_t first = feed_count_lines(feed, block->split, 0);
    LineOrigin origin = {str_of(feed_file_name(feed, block->split)), block->split, first};
    if (!wash_block(wash, rules, block, &origin, err)) return false;
    feed_count_lines(feed, block->split, origin.index - first);
    wash->counts.lines += origin.index - first;
    return true;
}

static bool wash_feed(Wash *wash, WashRules rules, Error *err) {
    Feed *feed = wash->feed;
    for (LineBlock block;;) {
        if (!feed_next(feed, &block, err)) return false;
        if (block.kind == BLOCK_END) break;
        if (wash->screen && !screen_block(wash, &block, err)) return false;
        if (!wash_take_block(wash, rules, &block, err)) return false;
    }
    wash->counts.joined += feed_joined(feed);
    return true;
}

static bool wash_carried_row(Wash *wash, WashRules rules, TableReader *reader, size_t row,
                             Error *err) {
    const Value *values[REJECTED_COLUMN_COUNT];
    for (size_t i = 0; i < REJECTED_COLUMN_COUNT; i++) {
        const ColumnData *column;
        if (!table_reader_column(reader, i, &column, err)) return false;
        values[i] = column_value(column, row);
    }
    Buf *line = &wash->carried_line;
    line->len = 0;
    /* The line is stored bare. These stand in for whatever was taken off, so that no more is. */
    buf_append_str(line, STR(UTF8_BOM));
    buf_append_str(line, values[REJECTED_LINE]->text);
    buf_append_str(line, STR("\r\n"));
    LineOrigin origin = {values[REJECTED_FILE]->text, NO_SPLIT,
                         (uint64_t)values[REJECTED_LINE_NUMBER]->integer - 1};
    wash->counts.carried_in++;
    return rules.carried(rules.context, buf_str(line), values[REJECTED_HEADER]->text, &origin, err);
}

/* This rank's share of the lines that another day's rejects carry to this one. */
static bool wash_carried(Wash *wash, WashRules rules, const Entry *rejected, Error *err) {
    bool ok = false;
    TableReader reader = {0};
    TRY(table_reader_open(&reader, wash->build.warehouse, rejected, err));
    TRY(reader.partition.schema.column_count == REJECTED_COLUMN_COUNT ||
        FAIL_DAMAGED(err, manifest_path(rejected).text, "it lists other columns than its table's"));
    wash->carried_from = rejected->day;
    for (;;) {
        const ColumnData *days, *numbers;
        TRY(table_reader_next(&reader, err));
        if (!reader.rows) break;
        TRY(table_reader_column(&reader, REJECTED_LINE_NUMBER, &numbers, err));
        TRY(table_reader_column(&reader, REJECTED_CARRIED_TO, &days, err));
        for (size_t row = 0; row < reader.rows; row++) {
            /* By line number, so that one rank sees all the objects of a line, in their order. */
            if (column_value(numbers, row)->integer / CARRIED_TOGETHER % comm_size() != comm_rank())
                continue;
            const Value *day = column_value(days, row);
            TRY(!day->present || day->integer != wash->day ||
                wash_carried_row(wash, rules, &reader, row, err));
        }
    }
    ok = true;
done:
    table_reader_close(&reader);
    return ok;
}

static bool wash_share(Wash *wash, WashRules rules, Error *err) {
    const cJSON *source;
    if (!wash_feed(wash, rules, err)) return false;
    cJSON_ArrayForEach (source, document_get(wash->request->recipe, "carried_from")) {
        Entry entry;
        if (entry_from_document(source, &entry) && !wash_carried(wash, rules, &entry, err))
            return false;
    }
    return true;
}

bool wash_open_feed(Wash *wash, const Buf *scanned, Error *err) {
    char label[64];
    snprintf(label, sizeof label, "%s: reading", log_day_name(wash->source, wash->day).text);
    /* A parser tells files apart by where their names lie, so the old names must still be there. */
    Feed *earlier = wash->feed;
    if (!feed_open_logs(&wash->feed, wash->request->input, scanned, &wash->settings,
                        wash->source->name, label, err))
        return false;
    feed_close(earlier);
    return true;
}

bool wash_read(Wash *wash, WashRules rules, Error *err) {
    if (!wash->feed && !wash_open_feed(wash, NULL, err)) return false;
    if (!comm_agree(wash_share(wash, rules, err), err)) return false;
    feed_number_lines(wash->feed);
    profile_phase_done("scan", feed_bytes_read(wash->feed));
    uint64_t inverted_split = ~(uint64_t)wash->unreadable_split; /* the largest is then the first */
    comm_max(&inverted_split, 1);
    wash->unreadable_split = ~inverted_split;
    counts_sum(&wash->counts, &wash->all);
    return tally_merge(&wash->other_days, err);
}

cJSON *wash_describe(const Wash *wash) {
    const Tally *days = &wash->other_days;
    cJSON *details = cJSON_Duplicate(wash->request->recipe, true);
    if (wash->is_provisional) cJSON_AddTrueToObject(details, "provisional");
    cJSON *carries = cJSON_AddObjectToObject(details, "carries");
    for (uint32_t i = 0; i < days->names.count; i++) {
        const uint64_t *counters = tally_at(days, i);
        if (!counters[DAY_CARRIED]) continue;
        cJSON *carry = cJSON_AddObjectToObject(carries, day_text(day_named(days, i)).text);
        document_set_count(carry, "lines", counters[DAY_CARRIED]);
        if (counters[DAY_UNPINNED]) cJSON_AddTrueToObject(carry, "makes_day");
        document_set_hash(carry, "hash",
                          (Hash128){counters[DAY_HASH_LOW], counters[DAY_HASH_HIGH]});
    }
    return details;
}

bool wash_exchange(Wash *wash, Error *err) {
    Owners *owners = &wash->build.owners;
    if (!shuffle_assign(&wash->rows, owners, err) || !shuffle_exchange(&wash->rows, owners, err))
        return false;
    profile_phase_done("exchange", shuffle_bytes(&wash->rows));
    cJSON *details = wash_describe(wash);
    bool ok = rejects_write(&wash->rejects, &wash->build, wash->source, wash->feed, details, err);
    cJSON_Delete(details);
    if (ok) profile_phase_done("rejects", wash->rejects.waiting.spill.size);
    rejects_close(&wash->rejects);
    return ok;
}

bool wash_account(Wash *wash, Error *err) {
    counts_sum(&wash->counts, &wash->all);
    return counts_check(&wash->all, err);
}
