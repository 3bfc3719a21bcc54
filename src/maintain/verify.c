/* Rank 0 checks the commit records and lists the partitions; the ranks take their files in turn.
 * A file can vanish meanwhile because a writer replaced its partition and gc ran. So a finding
 * counts only if the latest state still needs the partition; if not, its successor is checked. */
#include "maintain/verify.h"

#include "base/number.h"
#include "catalog/snapshots.h"
#include "catalog/source_list.h"
#include "comm/comm.h"
#include "maintain/check.h"
#include "maintain/findings.h"
#include "maintain/line_totals.h"
#include "maintain/needed.h"
#include "store/commit.h"
#include "store/log.h"
#include "store/shared_folder.h"

enum { MOST_ROUNDS = 5 };
/* A partition with fewer rows is one rank's work, and its size is only guessed. */
enum { FEW_ROWS = 20000, BYTES_A_ROW = 20 };

typedef struct {
    Warehouse *warehouse;
    const VerifyRequest *request;
    Buf findings; /* all on rank 0, between rounds */
    uint64_t files, bytes;
    Dict large_tables; /* those with a partition that is not small */

    /* On rank 0. */
    uint64_t records;
    bool log_is_whole;
    Needed checked;
} Verification;

/* To verify some days, it is enough to check the records and the checkpoint that give their state.
 * Any gap is still found. */
static void skip_old_records(Warehouse *replay, LogExtent log) {
    Warehouse latest = {.path = replay->path};
    if (log.records == log.highest && log_load_checkpoint(&latest, log.highest))
        log_load_checkpoint(replay, latest.commit_count - 1);
    warehouse_close(&latest);
}

static bool check_log(Verification *verification, Error *err) {
    bool ok = false;
    Warehouse replay = {.path = verification->warehouse->path};
    LogRecord record = {0};
    Buf *findings = &verification->findings;
    verification->log_is_whole = true;
    LogExtent log;
    TRY(log_list(&replay, &log, err));
    if (verification->request->first != DAY_NONE) skip_old_records(&replay, log);
    verification->records = log.highest - replay.commit_count;
    for (uint64_t number = replay.commit_count + 1; number <= log.highest; number++) {
        if (!log_read(&replay, number, &record, err)) {
            verification->log_is_whole = false;
            TRY(findings_add(findings, &replay, FILE_RECORD, NULL,
                             log_record_path(&replay, number).text, err));
        } else if (verification->log_is_whole) {
            TRY(log_apply(&replay, &record, err));
            TRY(log_check_checkpoint(&replay, err) ||
                findings_add(findings, &replay, FILE_CHECKPOINT, NULL,
                             log_checkpoint_path(&replay, number).text, err));
        }
    }
    ok = true;
done:
    buf_free(&record.changes);
    warehouse_close(&replay);
    return ok;
}

/* The rows of a table with no dt, as of reference data, say nothing of its size. */
static bool is_small(const Entry *entry) {
    return entry->day != DAY_NONE && entry->rows < FEW_ROWS;
}

/* Fills the empty `needed`, and returns about how many bytes its files have. */
static uint64_t list_needed(const Warehouse *warehouse, const VerifyRequest *request,
                            Needed *needed) {
    for (size_t i = 0; i < BUF_COUNT(&warehouse->entries, Entry); i++) {
        const Entry *entry = &BUF_ITEMS(&warehouse->entries, Entry)[i];
        if (entry->day == DAY_NONE || (entry->day >= request->first && entry->day <= request->last))
            needed_add(needed, entry);
    }
    uint64_t bytes = 0;
    for (size_t i = 0; i < needed_count(needed); i++) {
        const Entry entry = needed_entry(needed, i);
        if (is_small(&entry) && !table_may_keep_references(entry.table)) {
            bytes += entry.rows * BYTES_A_ROW;
            continue;
        }
        Partition partition;
        if (partition_open(&partition, warehouse, &entry, &(Error){0}) &&
            document_get(partition.manifest, "counts") && !(entry.marks & MARK_FROZEN))
            needed_add_references(needed, &partition);
        bytes += document_count(partition.manifest, "bytes");
        partition_close(&partition);
    }
    return bytes;
}

WorkSize verify_size(const Warehouse *warehouse, const VerifyRequest *request) {
    Needed needed = {0};
    const uint64_t bytes = list_needed(warehouse, request, &needed);
    const WorkSize size = {(double)needed_count(&needed), (double)bytes};
    needed_free(&needed);
    return size;
}

static bool is_own_turn(size_t turn) { return turn % (size_t)comm_size() == (size_t)comm_rank(); }

static size_t turn_of(const char *name) { return hash64(str_of(name)) >> 32; }

/* Turns depend on no manifest, so ranks agree on them even if only some could read one. Days have
 * the same few tables, so plain turns could give one rank all the large ones. */
static bool check_share(Verification *verification, const Entry *entry, FileChecker *checker,
                        Error *err) {
    const Warehouse *warehouse = verification->warehouse;
    Buf *findings = &verification->findings;
    const bool may_share = days_may_share_files(entry->table);
    const bool is_one_turn =
        may_share ? dict_find(&verification->large_tables, str_of(entry->table)) == DICT_NONE
                  : is_small(entry);
    size_t turn = turn_of(may_share && is_one_turn ? entry->table : manifest_path(entry).text);
    if (is_one_turn && !is_own_turn(turn)) return true;
    Partition partition;
    const cJSON *file;
    const bool opened = partition_open(&partition, warehouse, entry, err);
    bool ok =
        (opened && (!is_own_turn(turn) || check_counts(warehouse, &partition, err))) ||
        findings_add(findings, warehouse, FILE_MANIFEST, entry,
                     path_format("%s/%s", warehouse->path, manifest_path(entry).text).text, err);
    cJSON_ArrayForEach (file, document_get(partition.manifest, "files")) {
        /* One rank has a shared file for all of its days, and reads it once if it is sound. */
        const Path path = partition_file(&partition, file);
        if (!is_one_turn)
            turn = may_share ? turn_of(partition_file_name(&partition, file).text) : turn + 1;
        if (!ok || !opened || !is_own_turn(turn) ||
            dict_find(&checker->sound, str_of(path.text)) != DICT_NONE)
            continue;
        verification->files++;
        if (!check_file(checker, &partition, file, err))
            ok = findings_add(findings, warehouse, FILE_DATA, entry, path.text, err);
        else if (may_share)
            dict_add(&checker->sound, str_of(path.text));
    }
    partition_close(&partition);
    return ok;
}

/* Collective. Checks the partitions of rank 0's `needed` that have not been checked. */
static bool check_round(Verification *verification, const Needed *needed, uint64_t bytes,
                        Error *err) {
    Buf list = {0};
    for (size_t i = 0; i < needed_count(needed); i++) {
        const Entry entry = needed_entry(needed, i);
        if (!needed_has(&verification->checked, &entry)) buf_append(&list, &entry, sizeof entry);
        needed_add(&verification->checked, &entry);
    }
    const Progress progress = progress_start(bytes, true, "Verifying");
    FileChecker checker = {.progress = &progress};
    bool ok = comm_broadcast_buf(&list, err);
    const Entry *entries = BUF_ITEMS(&list, Entry);
    for (size_t i = 0; ok && i < BUF_COUNT(&list, Entry); i++)
        if (!is_small(&entries[i])) dict_add(&verification->large_tables, str_of(entries[i].table));
    for (size_t i = 0; ok && i < BUF_COUNT(&list, Entry); i++)
        ok = check_share(verification, &entries[i], &checker, err) && comm_keep_going(err);
    ok = comm_agree(ok, err) && comm_gather(&verification->findings, err);
    if (!comm_is_root()) verification->findings.len = 0;
    verification->bytes += checker.bytes_read;
    buf_free(&checker.block);
    dict_free(&checker.sound);
    buf_free(&list);
    return ok;
}

/* Says whether there were any. */
static bool drop_outdated_findings(Buf *findings, const Needed *needed) {
    Finding *all = BUF_ITEMS(findings, Finding);
    size_t count = BUF_COUNT(findings, Finding), kept = 0;
    for (size_t i = 0; i < count; i++)
        if (!entry_exists(&all[i].entry) || needed_has(needed, &all[i].entry)) all[kept++] = all[i];
    findings->len = kept * sizeof *all;
    return kept < count;
}

static bool check_partitions(Verification *verification, Error *err) {
    Warehouse *warehouse = verification->warehouse;
    bool ok = true, again = true;
    for (int round = 0; ok && again; round++) {
        Needed needed = {0};
        uint64_t bytes = 0;
        if (comm_is_root() && (!round || verification->findings.len))
            bytes = list_needed(warehouse, verification->request, &needed);
        again = (drop_outdated_findings(&verification->findings, &needed) || !round) &&
                round < MOST_ROUNDS;
        comm_broadcast(&again, sizeof again);
        ok = !again ||
             (check_round(verification, &needed, bytes, err) && warehouse_refresh(warehouse, err));
        needed_free(&needed);
    }
    comm_sum(&verification->files, 1);
    comm_sum(&verification->bytes, 1);
    return ok;
}

/* Marks what is damaged, and unmarks what has been restored. */
static bool commit_marks(void *context, Error *err) {
    Verification *verification = context;
    Needed damaged = {0};
    for (size_t i = 0; i < BUF_COUNT(&verification->findings, Finding); i++)
        needed_add(&damaged, &BUF_ITEMS(&verification->findings, Finding)[i].entry);
    Commit commit;
    commit_begin(&commit, verification->warehouse);
    for (size_t i = 0; i < BUF_COUNT(&commit.warehouse->entries, Entry); i++) {
        const Entry entry = BUF_ITEMS(&commit.warehouse->entries, Entry)[i];
        if (entry.day == DAY_NONE || !needed_has(&verification->checked, &entry) ||
            needed_has(&damaged, &entry) == !!(entry.marks & MARK_DAMAGED))
            continue;
        const unsigned old = entry.marks & MARK_DAMAGED;
        commit_mark(&commit, entry.table, entry.day, old ^ MARK_DAMAGED, old);
    }
    bool ok = !commit.changes.len || commit_publish(&commit, err);
    commit_end(&commit);
    needed_free(&damaged);
    return ok;
}

static bool record_marks(Verification *verification) {
    Error failure = {0};
    if (!verification->log_is_whole) return false;
    const bool marked = COMM_ALONE(
        commit_with_retries(verification->warehouse, commit_marks, verification, &failure));
    if (!marked) console_warn("`run` and `status` will not know of this: %s", failure.message);
    return marked;
}

static void add_line_totals(const Verification *verification, cJSON *result) {
    const VerifyRequest *request = verification->request;
    cJSON *lines = cJSON_AddObjectToObject(result, "lines");
    EACH_LOG_SOURCE (source) {
        cJSON *totals = line_totals(verification->warehouse, source, request->first, request->last);
        if (!totals) continue;
        line_totals_print(source, totals);
        document_put(lines, source->name, totals);
    }
}

static bool conclude(Verification *verification, Error *err) {
    const bool marked = record_marks(verification), json = verification->request->json;
    findings_sort(&verification->findings);
    const size_t count = BUF_COUNT(&verification->findings, Finding);
    cJSON *result = cJSON_CreateObject();
    cJSON_AddBoolToObject(result, "ok", !count);
    document_set_count(result, "commits", verification->records);
    document_set_count(result, "partitions", needed_count(&verification->checked));
    document_set_count(result, "files", verification->files);
    document_set_count(result, "bytes", verification->bytes);
    cJSON *damaged = cJSON_AddArrayToObject(result, "damaged");
    for (size_t i = 0; i < count; i++) {
        cJSON *item = finding_to_document(&BUF_ITEMS(&verification->findings, Finding)[i],
                                          verification->warehouse, marked);
        Error shown;
        error_set(&shown, ERROR_DAMAGED, document_text(item, "advice"), "%s",
                  document_text(item, "problem"));
        console_error(&shown);
        document_put(damaged, NULL, item);
    }
    if (verification->log_is_whole) add_line_totals(verification, result);
    if (json) document_print(result);
    cJSON_Delete(result);
    console_note("Checked %s commit record%s, and %s file%s (%s) with their manifests%s",
                 count_text(verification->records).text, plural(verification->records),
                 count_text(verification->files).text, plural(verification->files),
                 size_text(verification->bytes).text, count ? "" : ": all sound");
    return !count ||
           FAIL(err, "Follow the hints above, then verify again.", "%s file%s damaged or missing",
                count_text(count).text, count == 1 ? " is" : "s are");
}

static bool check_has_days(const Warehouse *warehouse, const VerifyRequest *request, Error *err) {
    for (size_t i = 0; i < BUF_COUNT(&warehouse->entries, Entry); i++) {
        const Day day = BUF_ITEMS(&warehouse->entries, Entry)[i].day;
        if (day >= request->first && day <= request->last) return true;
    }
    return request->first == DAY_NONE ||
           FAIL(err, "`daybook status` lists the days.", "there is nothing to verify for %s%s%s",
                day_text(request->first).text, request->last > request->first ? " to " : "",
                request->last > request->first ? day_text(request->last).text : "");
}

/* A rank with another folder would take sound files for missing. Where rank 0 cannot write, as in a
 * read-only backup, that cannot be told, but nor can a false finding be recorded. */
static bool check_shared_if_writable(const Warehouse *warehouse, Error *err) {
    Error found = {0};
    if (warehouse_check_shared(warehouse, &found) || found.system_code) return true;
    *err = found;
    return false;
}

bool verify_warehouse(Warehouse *warehouse, const VerifyRequest *request, Error *err) {
    bool ok = false;
    Verification verification = {.warehouse = warehouse, .request = request};
    TRY(COMM_ON_ROOT(check_log(&verification, err), err));
    comm_broadcast(&verification.log_is_whole, sizeof verification.log_is_whole);
    if (warehouse_open(warehouse, WAREHOUSE_MUST_EXIST, err)) {
        TRY(check_has_days(warehouse, request, err));
        TRY(check_shared_if_writable(warehouse, err));
        TRY(check_partitions(&verification, err));
    } else {
        TRY(!verification.log_is_whole);
        *err = (Error){0};
        console_warn("the tables cannot be checked without their commit records");
    }
    ok = COMM_ON_ROOT(conclude(&verification, err), err);
done:
    buf_free(&verification.findings);
    dict_free(&verification.large_tables);
    needed_free(&verification.checked);
    return ok;
}
