#include "base/console.h"
#include "catalog/snapshots.h"
#include "catalog/source_list.h"
#include "comm/comm.h"
#include "engine/tally.h"
#include "erase/forget_parts.h"
#include "erase/personal.h"
#include "geo/area_table.h"
#include "maintain/sweep.h"
#include "rows/discover.h"

#include <stdlib.h>

enum { MOST_PASSES = 20, IDS_AT_ONCE = 1024 };
enum { TALLY_PARTITIONS, TALLY_ERASED, TALLY_MASKED, TALLY_WIDTH };
static const char *const tally_names[TALLY_WIDTH] = {"partitions", "erased", "masked"};

typedef struct {
    Erasure erasure;
    int rank, ranks;
    Dict settled;              /* the manifests of the partitions that this rank has done */
    Tally tally;               /* by table */
    uint64_t rewritten, stale; /* partitions */
    bool has_found_links;
    Error damage; /* the first that this rank met */

    /* The partitions at hand: a source's raw logs, or else all the tables, of one day. */
    Day day;
    const LogSource *source;
} Forgetting;

/* A damaged partition does not hold up the others. */
static bool survive_damage(Forgetting *forgetting, Error *err) {
    if (err->kind != ERROR_DAMAGED) return false;
    if (!*forgetting->damage.message) forgetting->damage = *err;
    *err = (Error){0};
    return true;
}

static const LogSource *source_of_raw(const char *table) {
    const LogSource *source = log_source_of_table(table);
    return source && strcmp(table, source->raw->name) == 0 ? source : NULL;
}

static bool is_own_work(const Forgetting *forgetting, Day day, const LogSource *source) {
    const uint32_t turn = (uint32_t)day + (source ? source->id + 1u : 0);
    return turn % (uint32_t)forgetting->ranks == (uint32_t)forgetting->rank;
}

/* Days that may share files are rewritten in order, so one rank takes all of such a table. */
static bool is_own_partition(const Forgetting *forgetting, const Entry *entry) {
    if (!days_may_share_files(entry->table))
        return is_own_work(forgetting, entry->day, forgetting->source);
    return hash64(str_of(entry->table)) % (uint64_t)forgetting->ranks == (uint64_t)forgetting->rank;
}

static bool is_settled(const Forgetting *forgetting, const Entry *entry) {
    return dict_find(&forgetting->settled, str_of(manifest_path(entry).text)) != DICT_NONE;
}

/* Reference data names nobody, and days keep older copies of it. */
static bool awaits_its_turn(const Forgetting *forgetting, const Entry *entry) {
    return !table_is_internal(entry->table) && strcmp(entry->table, area_table.name) != 0 &&
           is_own_partition(forgetting, entry) && !is_settled(forgetting, entry);
}

typedef struct {
    Entry entry;
    Erased erased;
} ErasureOutcome;

static bool erase_partition(Forgetting *forgetting, ErasureOutcome *outcome, Error *err) {
    Erasure *erasure = &forgetting->erasure;
    const CommitPoint start = commit_point(&erasure->commit);
    const Entry *entry = &outcome->entry;
    Entry parent = warehouse_before(erasure->warehouse, entry->table, entry->day);
    if (!is_settled(forgetting, &parent)) parent = (Entry){0};
    if (!(forgetting->source
              ? forget_in_logs(erasure, forgetting->source, entry, &outcome->erased, err)
              : forget_in_table(erasure, entry, &parent, &outcome->erased, err))) {
        if (entry->marks & MARK_DAMAGED && is_damage(err)) err->kind = ERROR_DAMAGED;
        outcome->erased = (Erased){0};
        commit_roll_back(&erasure->commit, start);
        return survive_damage(forgetting, err);
    }
    if (erasure->request->dry_run) return true;
    if (outcome->erased.changes) commit_stand_in(&erasure->commit, entry);
    if (outcome->erased.concerns_others && !(entry->marks & MARK_STALE))
        commit_mark(&erasure->commit, entry->table, entry->day, MARK_STALE, 0);
    if (outcome->erased.changes) outcome->entry.id = erasure->commit.id;
    return true;
}

static void note_outcome(Forgetting *forgetting, const ErasureOutcome *outcome) {
    dict_add(&forgetting->settled, str_of(manifest_path(&outcome->entry).text));
    forgetting->stale += outcome->erased.concerns_others;
    if (!outcome->erased.changes) return;
    uint64_t *counters = tally_counters(&forgetting->tally, str_of(outcome->entry.table), SIZE_MAX);
    if (!counters) return;
    counters[TALLY_PARTITIONS]++;
    counters[TALLY_ERASED] += outcome->erased.erased;
    counters[TALLY_MASKED] += outcome->erased.masked;
    forgetting->rewritten++;
}

static bool attempt_day(void *context, Error *err) {
    bool ok = false;
    Forgetting *forgetting = context;
    Warehouse *warehouse = forgetting->erasure.warehouse;
    Commit *commit = &forgetting->erasure.commit;
    Buf outcomes = {0};
    commit_begin(commit, warehouse);
    for (size_t i = warehouse_position(warehouse, forgetting->day);
         i < warehouse_position(warehouse, forgetting->day + 1); i++) {
        ErasureOutcome outcome = {.entry = BUF_ITEMS(&warehouse->entries, Entry)[i]};
        if (source_of_raw(outcome.entry.table) != forgetting->source ||
            !awaits_its_turn(forgetting, &outcome.entry))
            continue;
        TRY(erase_partition(forgetting, &outcome, err));
        buf_append(&outcomes, &outcome, sizeof outcome);
    }
    TRY(memory_check(err));
    TRY(!commit->changes.len || commit_publish(commit, err));
    for (size_t i = 0; i < BUF_COUNT(&outcomes, ErasureOutcome); i++)
        note_outcome(forgetting, &BUF_ITEMS(&outcomes, ErasureOutcome)[i]);
    ok = true;
done:
    commit_end(commit);
    buf_free(&outcomes);
    return ok;
}

/* Each rank is a writer of its own here, so its snapshot moves apart from the others'. */
static bool erase_own_days(Forgetting *forgetting, Error *err) {
    Warehouse *warehouse = forgetting->erasure.warehouse;
    const Progress progress =
        progress_start(BUF_COUNT(&warehouse->entries, Entry), false, "Erasing");
    for (size_t at = 0; at < BUF_COUNT(&warehouse->entries, Entry);
         at = warehouse_position(warehouse, forgetting->day + 1)) {
        forgetting->day = BUF_ITEMS(&warehouse->entries, Entry)[at].day;
        for (size_t part = 0; part <= LOG_SOURCE_COUNT; part++) {
            forgetting->source = part ? log_sources[part - 1] : NULL;
            if (!commit_with_retries(warehouse, attempt_day, forgetting, err)) return false;
        }
        progress_show(&progress, at);
    }
    return true;
}

/* Collective. Every rank does `work` by itself. */
static bool each_alone(Forgetting *forgetting, bool (*work)(Forgetting *, Error *), Error *err) {
    const bool ok = COMM_ALONE(work(forgetting, err));
    err->agreed = false;
    return comm_agree(ok, err);
}

static void adopt_pending(Erasure *erasure) {
    IdCursor ids;
    forgotten_free(&erasure->pending);
    erasure->pending = forgotten_like(&erasure->all);
    forgotten_open_cursor(&erasure->all, &ids);
    for (ForgottenId id; id_cursor_next(&ids, &id);)
        if (id.state == ID_PENDING) forgotten_add(&erasure->pending, id);
    id_cursor_close(&ids);
}

/* NULL unless the account starts with a declared source's name and a colon. */
static Str account_as_sent(const Settings *settings, Str account) {
    Str name;
    str_split(&account, OWN_ACCOUNT_MARK, &name);
    return source_is_declared(settings, path_format("%.*s", STR_ARG(name)).text) ? account
                                                                                 : STR_NULL;
}

/* Collective. Reads the record, and adds this command's ids to it. Those that an earlier command
 * left pending become this one's if it `adopts` them. */
static bool read_record(Forgetting *forgetting, bool adopts, Error *err) {
    const Erasure *erasure = &forgetting->erasure;
    Forgotten *all = &forgetting->erasure.all;
    forgotten_free(all);
    if (!comm_agree(forgotten_read(all, erasure->warehouse, err) && forgotten_make_salt(all, err),
                    err))
        return false;
    comm_broadcast(&all->salt, sizeof all->salt);
    if (!adopts) return true;
    for (size_t i = 0; i < erasure->request->id_count; i++) {
        const NamedId *named = &erasure->request->ids[i];
        forgotten_add(all, forgotten_id(all, named->kind, named->value, 0, 0));
        /* Lines have a source's own account without its prefix, so they are found by that word. */
        const Str sent = named->kind == ID_ACCOUNT
                             ? account_as_sent(erasure->warehouse->settings, named->value)
                             : STR_NULL;
        if (id_shape(sent).word_length)
            forgotten_add(all, forgotten_id(all, ID_ANONYMOUS, sent, LAST_DAY, LAST_DAY));
    }
    adopt_pending(&forgetting->erasure);
    return comm_agree(true, err);
}

typedef enum { RECORD_FIRST, RECORD_AGAIN, RECORD_DONE } RecordStep;
typedef struct {
    Forgetting *forgetting;
    RecordStep step;
} Recording;

static bool attempt_record(void *context, Error *err) {
    const Recording *recording = context;
    Erasure *erasure = &recording->forgetting->erasure;
    const bool is_done = recording->step == RECORD_DONE;
    if (!warehouse_refresh(erasure->warehouse, err)) return false;
    if (!read_record(recording->forgetting, recording->step == RECORD_FIRST, err)) return false;
    IdCursor ids;
    forgotten_open_cursor(&erasure->pending, &ids);
    for (ForgottenId id; id_cursor_next(&ids, &id);) {
        id.state = is_done ? ID_FINISHED : ID_PENDING;
        forgotten_add(&erasure->all, id);
    }
    id_cursor_close(&ids);
    Commit commit;
    commit_begin(&commit, erasure->warehouse);
    const bool ok =
        forgotten_put(&erasure->all, &commit, !is_done, err) && commit_publish(&commit, err);
    commit_end(&commit);
    return ok;
}

static bool record(Forgetting *forgetting, RecordStep step, Error *err) {
    const Erasure *erasure = &forgetting->erasure;
    if (erasure->request->dry_run)
        return step != RECORD_FIRST || read_record(forgetting, true, err);
    return commit_with_retries(erasure->warehouse, attempt_record, &(Recording){forgetting, step},
                               err);
}

/* Collective. Makes what any rank has `found` pending on all, a part at a time. */
static bool share_found(Forgetting *forgetting, Forgotten *found, Error *err) {
    bool ok = false;
    Buf part = {0};
    IdCursor ids;
    forgotten_open_cursor(found, &ids);
    do {
        id_cursor_read(&ids, IDS_AT_ONCE, &part);
        TRY(comm_gather(&part, err));
        TRY(comm_broadcast_buf(&part, err));
        for (size_t i = 0; i < BUF_COUNT(&part, ForgottenId); i++)
            forgotten_add(&forgetting->erasure.pending, BUF_ITEMS(&part, ForgottenId)[i]);
        forgetting->has_found_links |= part.len > 0;
    } while (part.len);
    ok = comm_agree(true, err);
done:
    id_cursor_close(&ids);
    buf_free(&part);
    return ok;
}

static bool find_own_links(Forgetting *forgetting, Forgotten *found, Error *err) {
    const Buf *entries = &forgetting->erasure.warehouse->entries;
    for (size_t i = 0; i < BUF_COUNT(entries, Entry); i++) {
        const Entry *entry = &BUF_ITEMS(entries, Entry)[i];
        if (is_own_work(forgetting, entry->day, NULL) &&
            !links_find(&forgetting->erasure, entry, found, err) &&
            !survive_damage(forgetting, err))
            return false;
    }
    return true;
}

static bool find_unbuilt(Forgetting *forgetting, Forgotten *found, Error *err) {
    if (!comm_is_root()) return true;
    return links_find_unbuilt(&forgetting->erasure, found, err) || survive_damage(forgetting, err);
}

static bool find_guids(Forgetting *forgetting, Forgotten *found, Error *err) {
    return !comm_is_root() || links_find_guids(&forgetting->erasure, found, err);
}

static bool find_provisional(Forgetting *forgetting, Forgotten *found, Error *err) {
    if (!comm_is_root()) return true;
    return links_find_provisional(&forgetting->erasure, found, err) ||
           survive_damage(forgetting, err);
}

static bool find_visitors(Forgetting *forgetting, Forgotten *found, Error *err) {
    return !comm_is_root() || links_find_visitors(&forgetting->erasure, found, err);
}

/* Each step goes on from what those before it have found. */
static bool attempt_links(void *context, Error *err) {
    static bool (*const steps[])(Forgetting *, Forgotten *, Error *) = {
        find_unbuilt, find_guids, find_own_links, find_visitors, find_provisional};
    Forgetting *forgetting = context;
    bool ok = true;
    for (size_t i = 0; ok && i < COUNT_OF(steps); i++) {
        Forgotten found = forgotten_like(&forgetting->erasure.pending);
        ok = comm_agree(steps[i](forgetting, &found, err), err);
        if (ok) ok = share_found(forgetting, &found, err);
        forgotten_free(&found);
    }
    return ok;
}

static bool erase_everywhere(Forgetting *forgetting, Error *err) {
    for (int pass = 0; pass < MOST_PASSES; pass++) {
        forgetting->rewritten = 0;
        if (!each_alone(forgetting, erase_own_days, err)) return false;
        comm_sum(&forgetting->rewritten, 1);
        if (!forgetting->rewritten || forgetting->erasure.request->dry_run) return true;
        if (!record(forgetting, RECORD_AGAIN, err)) return false;
    }
    return FAIL(err, "Run the same command again when they are done.",
                "other commands keep building tables from rows that are not erased yet");
}

static bool delete_the_rest(const Erasure *erasure, cJSON *result, Error *err) {
    Warehouse *warehouse = erasure->warehouse;
    comm_begin_alone();
    cJSON *swept = cJSON_CreateObject();
    const bool ok =
        sweep_all_files(warehouse, swept, err) && erasure->request->empty_inbox(warehouse, err);
    document_set_count(result, "deleted_files",
                       (uint64_t)cJSON_GetArraySize(document_get(swept, "deleted")));
    cJSON_Delete(swept);
    comm_end_alone();
    err->agreed = false;
    return ok;
}

static int by_name(const void *left, const void *right, void *names) {
    return str_compare(dict_get(names, *(const uint32_t *)left),
                       dict_get(names, *(const uint32_t *)right));
}

static void describe(Tally *tally, cJSON *result) {
    Buf order = {0};
    uint64_t totals[TALLY_WIDTH] = {0};
    cJSON *tables = cJSON_CreateObject();
    for (uint32_t i = 0; i < tally->names.count; i++) buf_append(&order, &i, sizeof i);
    const size_t count = BUF_COUNT(&order, uint32_t);
    if (count) qsort_r(order.data, count, sizeof(uint32_t), by_name, &tally->names);
    for (size_t i = 0; i < count; i++) {
        const uint32_t number = BUF_ITEMS(&order, uint32_t)[i];
        cJSON *item = cJSON_AddObjectToObject(
            tables, path_format("%.*s", STR_ARG(dict_get(&tally->names, number))).text);
        for (size_t c = 0; c < TALLY_WIDTH; c++) {
            document_set_count(item, tally_names[c], tally_at(tally, number)[c]);
            totals[c] += tally_at(tally, number)[c];
        }
    }
    for (size_t c = 0; c < TALLY_WIDTH; c++) document_set_count(result, tally_names[c], totals[c]);
    document_put(result, "tables", tables);
    buf_free(&order);
}

static bool is_undamaged(const Forgetting *forgetting, Error *err) {
    if (!*forgetting->damage.message) return true;
    return FAIL(err, "Fix it as `daybook verify` says, then run the same command again.",
                "the erasure is not complete: %s", forgetting->damage.message);
}

static bool check_own_tables(const Erasure *erasure, Error *err) {
    bool has_user = false;
    for (size_t i = 0; i < erasure->request->id_count; i++)
        has_user |= erasure->request->ids[i].kind == ID_USER;
    for (size_t i = 0; has_user && i < catalog_count(); i++)
        if (!check_user_is_known(erasure->warehouse->settings, catalog_at(i), err)) return false;
    return true;
}

bool forget_people(Warehouse *warehouse, const ForgetRequest *request, cJSON *result, Error *err) {
    bool ok = false;
    Forgetting forgetting = {{warehouse, .request = request},
                             .rank = comm_rank(),
                             .ranks = comm_size(),
                             .tally.width = TALLY_WIDTH};
    Error damage = {0};
    placeholders_open(&forgetting.erasure.placeholders,
                      settings_text(warehouse->settings, PLACEHOLDERS_SETTING));
    TRY(comm_agree(check_own_tables(&forgetting.erasure, err), err));
    TRY(record(&forgetting, RECORD_FIRST, err));
    TRY(commit_with_retries(warehouse, attempt_links, &forgetting, err));
    if (forgetting.has_found_links) TRY(record(&forgetting, RECORD_AGAIN, err));
    TRY(erase_everywhere(&forgetting, err));
    TRY(tally_merge(&forgetting.tally, err));
    comm_sum(&forgetting.stale, 1);
    document_set_count(result, "stale", forgetting.stale);
    describe(&forgetting.tally, result);
    const bool is_whole = comm_agree(is_undamaged(&forgetting, &damage), &damage);
    TRY(!is_whole || record(&forgetting, RECORD_DONE, err));
    TRY(request->dry_run || COMM_ON_ROOT(delete_the_rest(&forgetting.erasure, result, err), err));
    if (!is_whole) *err = damage;
    ok = is_whole;
done:
    forgotten_free(&forgetting.erasure.all);
    forgotten_free(&forgetting.erasure.pending);
    dict_free(&forgetting.erasure.clean_pieces);
    dict_free(&forgetting.erasure.clean_files);
    dict_free(&forgetting.settled);
    tally_free(&forgetting.tally);
    return ok;
}
