#include "plan/withdrawal.h"

#include "base/console.h"
#include "catalog/source_list.h"
#include "job/record.h"
#include "plan/doubts.h"
#include "plan/job_plan.h"

/* A job's partition that may have to go. */
typedef struct {
    Entry entry;
    size_t first_read, read_count;
    bool is_settled;
} Candidate;

typedef struct {
    Commit *commit;
    Warehouse after; /* the snapshot, with the commit's own changes */
    JobList jobs;
    JobPlanner job_planner;
    Ledger gone;    /* the partitions whose figures are withdrawn */
    Day first_gone; /* earlier days of jobs read them only as days ahead; DAY_NONE if any can */
    Buf candidates, reads;
    Doubts kept;
    uint64_t hidden;
    Error failure; /* the first, if it has a message */
} Withdrawal;

/* `unload` is the way out for a damaged day, so only other failures stop it. */
static void note_failure(Withdrawal *withdrawal, const Error *failure) {
    if (!is_damage(failure) && !*withdrawal->failure.message) withdrawal->failure = *failure;
}

/* Leaves it closed, and so with no manifest, if that cannot be read. */
static void open_manifest(Withdrawal *withdrawal, const Entry *entry, Partition *partition) {
    Error failure = {0};
    if (partition_open(partition, &withdrawal->after, entry, &failure)) return;
    note_failure(withdrawal, &failure);
    partition_close(partition);
}

static void note_gone(Withdrawal *withdrawal, const Entry *entry) {
    ledger_apply(&withdrawal->gone, &(Buf){(char *)entry, sizeof *entry, 0});
    /* The days before a source's first read that one. */
    const Entry before = warehouse_before(withdrawal->commit->warehouse, entry->table, entry->day);
    const Day reach = entry_exists(&before) ? entry->day : DAY_NONE;
    if (reach < withdrawal->first_gone) withdrawal->first_gone = reach;
}

static void hide(Withdrawal *withdrawal, const Entry *entry) {
    if (!entry_exists(entry) || entry->marks & MARK_EXPIRED) return;
    commit_mark(withdrawal->commit, entry->table, entry->day, MARK_WITHDRAWN, 0);
    note_gone(withdrawal, entry);
    withdrawal->hidden++;
}

static void hide_log_day(Withdrawal *withdrawal, const LogSource *source, Day day) {
    for (size_t i = 0; log_source_table(source, i); i++) {
        const Entry entry =
            warehouse_find(&withdrawal->after, log_source_table(source, i)->name, day);
        hide(withdrawal, &entry);
    }
}

/* DAY_FROZEN for a day that was not built from ODS, and DAY_NO_INPUT if it cannot be told. */
static DayState state_of_log_day(Withdrawal *withdrawal, const LogSource *source, Day day) {
    Planner planner = {.warehouse = &withdrawal->after};
    DayPlan plan;
    Error failure = {0};
    const bool ok = planner_plan(&planner, source, day, &(DayRequest){0}, &plan, &failure);
    if (!ok) note_failure(withdrawal, &failure);
    const DayState state = !ok                                  ? DAY_NO_INPUT
                           : document_get(plan.recipe, "input") ? DAY_FROZEN
                                                                : plan.state;
    day_plan_free(&plan);
    planner_close(&planner);
    return state;
}

/* The lines that a day carried to others are in their tables. */
static void hide_carried_lines(Withdrawal *withdrawal, const LogSource *source, Day day) {
    const Warehouse *before = withdrawal->commit->warehouse;
    const Entry marker = warehouse_find(before, log_source_marker(source)->name, day);
    Partition built;
    const cJSON *carry;
    open_manifest(withdrawal, &marker, &built);
    cJSON_ArrayForEach (carry, document_get(built.manifest, "carries")) {
        Day other;
        if (!day_parse(str_of(carry->string), &other)) continue;
        const DayState state = state_of_log_day(withdrawal, source, other);
        if (state == DAY_FRESH || state == DAY_STALE) hide_log_day(withdrawal, source, other);
    }
    partition_close(&built);
}

static void follow_change(Withdrawal *withdrawal, Entry change) {
    const Entry old = warehouse_find(withdrawal->commit->warehouse, change.table, change.day);
    const LogSource *source = log_source_of_table(change.table);
    const bool is_raw = source && strcmp(change.table, source->raw->name) == 0;
    if (!entry_exists(&old)) return;
    if (!entry_exists(&change)) {
        note_gone(withdrawal, &old);
        if (source && strcmp(change.table, log_source_marker(source)->name) == 0)
            hide_carried_lines(withdrawal, source, change.day);
    } else if (is_raw && state_of_log_day(withdrawal, source, change.day) == DAY_STALE) {
        /* A day that is still fresh was built before those lines were loaded. */
        hide_log_day(withdrawal, source, change.day);
        note_gone(withdrawal, &old);
        hide_carried_lines(withdrawal, source, change.day);
    }
}

static bool is_of_job(const Entry *entry) { return entry->basis.low && !entry_is_restated(entry); }

/* Adds the jobs' partitions from `first` up to, but not with, `end`. */
static void add_candidates(Withdrawal *withdrawal, Day first, Day end) {
    const Warehouse *after = &withdrawal->after;
    for (size_t i = warehouse_position(after, first); i < warehouse_position(after, end); i++) {
        const Entry *entry = &BUF_ITEMS(&after->entries, Entry)[i];
        if (!is_of_job(entry)) continue;
        const size_t known = BUF_COUNT(&withdrawal->reads, TableRead);
        Partition partition;
        open_manifest(withdrawal, entry, &partition);
        record_list_reads(partition.manifest, &withdrawal->reads);
        partition_close(&partition);
        BUF_PUSH(&withdrawal->candidates, Candidate, *entry, known,
                 .read_count = BUF_COUNT(&withdrawal->reads, TableRead) - known);
    }
}

static bool no_longer_runs(Withdrawal *withdrawal, const Entry *entry) {
    const Job *job = job_of_table(&withdrawal->jobs, entry->table);
    JobPlan plan;
    Error failure = {0};
    if (!job) return false;
    if (job_plan(&withdrawal->job_planner, job, entry->day, &(DayRequest){0}, &plan, NULL,
                 &failure))
        return plan.drops;
    note_failure(withdrawal, &failure);
    return false;
}

/* Says whether it rests on what is gone. */
static bool consider(Withdrawal *withdrawal, const Candidate *candidate) {
    const Entry *entry = &candidate->entry;
    bool has_read_gone = false, has_read_expired = false;
    const Job *job = job_of_table(&withdrawal->jobs, entry->table);
    for (size_t i = 0; i < candidate->read_count; i++) {
        const TableRead *read =
            &BUF_ITEMS(&withdrawal->reads, TableRead)[candidate->first_read + i];
        if (job && job_only_peeks_at(job, read->table)) continue;
        /* With no rows, it has taken nothing from the days ahead. */
        const Day last =
            job && !entry->rows ? job_last_needed(job, entry->day, read->last) : read->last;
        has_read_gone |=
            ledger_sum(&withdrawal->gone, read->table, read->first, last).partitions > 0;
        has_read_expired |=
            ledger_sum(&withdrawal->job_planner.ledger, read->table, read->first, read->last)
                .expired > 0;
    }
    const bool day_has_lost_input =
        entry->day != DAY_NONE &&
        ledger_day_after(&withdrawal->gone, NULL, entry->day - 1) == entry->day;
    if ((has_read_gone || day_has_lost_input) && no_longer_runs(withdrawal, entry)) {
        commit_drop(withdrawal->commit, entry->table, entry->day);
        note_gone(withdrawal, entry);
    } else if (!has_read_gone) {
        return false;
    } else if (!has_read_expired) {
        hide(withdrawal, entry);
    } else if (!(entry->marks & MARK_EXPIRED)) {
        doubts_add_table(&withdrawal->kept, DOUBT_OUTDATED, entry->table, entry->day,
                         "it keeps the unloaded figures, since other input of it has expired");
    }
    return true;
}

/* Each day settles before the next, so that running totals take one pass. */
static bool pass_over_candidates(Withdrawal *withdrawal) {
    Candidate *all = BUF_ITEMS(&withdrawal->candidates, Candidate);
    const size_t count = BUF_COUNT(&withdrawal->candidates, Candidate);
    bool found_any = false;
    for (size_t start = 0, end = 0; start < count;) {
        bool found = false;
        for (end = start; end < count && all[end].entry.day == all[start].entry.day; end++) {
            if (all[end].is_settled) continue;
            all[end].is_settled = consider(withdrawal, &all[end]);
            found |= all[end].is_settled;
        }
        found_any |= found;
        if (!found) start = end;
    }
    return found_any;
}

static void withdraw_from_jobs(Withdrawal *withdrawal) {
    add_candidates(withdrawal, DAY_NONE, FIRST_DAY);
    Day listed_from = LAST_DAY + 1, ahead = 0;
    for (size_t i = 0; i < job_count(&withdrawal->jobs); i++)
        if (job_at(&withdrawal->jobs, i)->days_ahead > ahead)
            ahead = job_at(&withdrawal->jobs, i)->days_ahead;
    do {
        const Day first = day_later(withdrawal->first_gone, FIRST_DAY + ahead) - ahead;
        add_candidates(withdrawal, first, listed_from);
        listed_from = first;
    } while (pass_over_candidates(withdrawal));
}

bool withdraw_derived(Commit *commit, Error *err) {
    bool ok = false;
    Withdrawal withdrawal = {commit, .first_gone = LAST_DAY};
    withdrawal.job_planner =
        (JobPlanner){&withdrawal.after, &withdrawal.jobs, .named = {DAY_NONE, DAY_NONE}};
    TRY(commit_show(commit, 0, &withdrawal.after, err));
    for (size_t i = 0, count = BUF_COUNT(&commit->changes, Entry); i < count; i++)
        follow_change(&withdrawal, BUF_ITEMS(&commit->changes, Entry)[i]);
    TRY(job_list_open(&withdrawal.jobs, &withdrawal.after, err));
    job_planner_sync(&withdrawal.job_planner);
    withdraw_from_jobs(&withdrawal);
    TRY(memory_check(err));
    if (*withdrawal.failure.message) *err = withdrawal.failure;
    TRY(!*withdrawal.failure.message);
    doubts_warn(&withdrawal.kept, NULL);
    if (withdrawal.hidden)
        console_note("Tables that have these figures among others are hidden until `daybook run` "
                     "builds them again");
    ok = true;
done:
    doubts_free(&withdrawal.kept);
    buf_free(&withdrawal.candidates);
    buf_free(&withdrawal.reads);
    ledger_free(&withdrawal.gone);
    job_planner_close(&withdrawal.job_planner);
    job_list_close(&withdrawal.jobs);
    warehouse_close(&withdrawal.after);
    return ok;
}
