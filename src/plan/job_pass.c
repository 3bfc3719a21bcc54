/* Rank 0 plans each job and tells the others. */
#include "plan/job_pass.h"

#include "base/assert.h"
#include "base/console.h"
#include "base/number.h"
#include "base/stop.h"
#include "comm/comm.h"
#include "comm/profile.h"
#include "job/job_file.h"
#include "job/record.h"
#include "job/sql_job.h"
#include "store/patch.h"

#include <stdlib.h>

/* Some of the jobs, on one day. Corrections are small, so a round that makes them goes on to the
 * next days, and they share its commit. */
typedef struct {
    JobPass *pass;
    bool (*includes)(const Job *job);
    Day first_day;
    bool may_go_on, has_corrected; /* the latter: on the day under way */
    bool is_begun;
    Build build;
    Warehouse view;       /* the snapshot, with what the round has built */
    size_t first_outcome; /* of this round */
    size_t built, left;
    bool is_corrected; /* the last job was, and not built whole */
} Round;

typedef struct {
    size_t job; /* the count of them if none is left */
    JobPlan plan;
} Order;

static bool is_dated(const Job *job) { return job->tables[0]->dated; }
static bool reads_only_business(const Job *job) {
    return is_dated(job) && job->deep_origins == FROM_BUSINESS;
}
static bool reads_more_than_business(const Job *job) {
    return is_dated(job) && !reads_only_business(job);
}
static bool reads_no_days(const Job *job) { return !is_dated(job) && !job->deep_origins; }
static bool sums_up_days(const Job *job) { return !is_dated(job) && job->deep_origins; }

static bool is_in_range(const JobPass *pass, Day day) {
    return day == DAY_NONE || (day >= pass->first && day <= pass->last);
}

/* The days just before the range were built without it, and must now take it in. */
static bool reaches_range(const JobPass *pass, const Job *job) {
    return pass->day + job->deep_days_ahead >= pass->first &&
           ledger_sum(&pass->planner.ledger, job_name(job), pass->day, pass->day).partitions;
}

static bool plan_job(const JobPass *pass, size_t index, JobPlan *plan, cJSON **settings,
                     Error *err) {
    const Job *job = job_at(pass->planner.jobs, index);
    const bool in_range = is_in_range(pass, pass->day);
    plan->state = DAY_NO_INPUT;
    if (!job_pass_wants(pass, index) || !(in_range || job->is_input || reaches_range(pass, job)))
        return true;
    /* A table with no dt is rebuilt by force only with all days. */
    const bool as_asked = in_range && (pass->day != DAY_NONE || pass->first == DAY_NONE);
    return job_plan(&pass->planner, job, pass->day, as_asked ? &pass->each : &(DayRequest){0}, plan,
                    settings, err);
}

static void block(JobPass *pass, const Job *job) {
    for (size_t t = 0; t < job_table_count(job); t++)
        job_planner_block(&pass->planner, job->tables[t]->name, pass->day);
}

static bool builds_on_previous_day(const Job *job) {
    return job_uses(job, PARAMETER_PREVIOUS_DT) && (!job->sql || job->sql->reads_itself);
}

static bool input_is_blocked(const JobPass *pass, const Job *job, const JobPlan *plan) {
    for (const char *const *input = job->inputs; *input; input++) {
        const Job *maker = job_of_table(pass->planner.jobs, *input);
        /* Its own table may be named only by a check. has_read_blocked catches other reads. */
        if (maker == job && (plan->drops || !builds_on_previous_day(job))) continue;
        const Day day = maker == job ? plan->days[PARAMETER_PREVIOUS_DT] : pass->day;
        if ((maker && maker->fault) ||
            ledger_sum(&pass->planner.blocked, *input, day, day).partitions)
            return true;
    }
    return false;
}

static bool has_read_blocked(const JobPass *pass, const Job *job, const Buf *reads) {
    for (size_t i = 0; i < BUF_COUNT(reads, TableRead); i++) {
        const TableRead *read = &BUF_ITEMS(reads, TableRead)[i];
        if (job_only_peeks_at(job, read->table)) continue;
        const Day last = job_last_needed(job, pass->day, read->last);
        if (ledger_sum(&pass->planner.blocked, read->table, read->first, last).partitions)
            return true;
    }
    return false;
}

static bool was_tried(const JobPass *pass, const Job *job) {
    return ledger_sum(&pass->planner.blocked, job_name(job), pass->day, pass->day).partitions;
}

static void add_outcome(JobPass *pass, JobOutcome outcome, const Error *failure) {
    if (!comm_is_root() || !buf_reserve(&pass->outcomes, sizeof outcome)) return;
    if (failure && !(outcome.failure = memory_new(1, sizeof *failure))) return;
    if (failure) *outcome.failure = *failure;
    buf_append(&pass->outcomes, &outcome, sizeof outcome);
}

/* It holds up no other job: new days go on from the figures as they were. */
static void add_missed_correction(JobPass *pass, const Job *job, const JobPlan *plan) {
    const JobOutcome *known = BUF_ITEMS(&pass->outcomes, JobOutcome);
    for (size_t i = 0; i < BUF_COUNT(&pass->outcomes, JobOutcome); i++)
        if (known[i].failure && known[i].job == job && known[i].day == pass->day) return;
    Error failure = {0};
    error_set(&failure, ERROR_FAILED, NULL, "the day has been corrected, but %s", plan->reason);
    error_hint(&failure,
               "`daybook run --dt A --to %s --force` brings that back, where A is the first of the "
               "expired days that lead up to it. To do without the correction, set "
               "business.closed to the last such day.",
               day_text(pass->day).text);
    add_outcome(pass, (JobOutcome){.job = job, pass->day}, &failure);
}

/* Moves `order` on to the next job with work to do, and leaves its settings in `message`. */
static bool find_work(Round *round, Order *order, Buf *message, Error *err) {
    JobPass *pass = round->pass;
    for (; order->job < job_count(pass->planner.jobs); order->job++) {
        const Job *job = job_at(pass->planner.jobs, order->job);
        cJSON *settings = NULL;
        /* A table that has gained or lost its dt has partitions of the other kind to drop. */
        const bool is_other_kind = is_dated(job) == (pass->day == DAY_NONE);
        if (job->stage != pass->stage || !(is_other_kind || round->includes(job)) ||
            was_tried(pass, job))
            continue;
        if (!plan_job(pass, order->job, &order->plan, &settings, err)) return false;
        if (settings) document_format(settings, message);
        cJSON_Delete(settings);
        if (strcmp(order->plan.changed_by.text, pass->news_after.text) > 0)
            doubts_add_table(&pass->left_out, DOUBT_OUTDATED, job_name(job), pass->day,
                             order->plan.reason);
        if (order->plan.misses_correction) add_missed_correction(pass, job, &order->plan);
        if (order->plan.awaits_revival) {
            pass->goes_again |= job_plan_revival(&pass->planner, job, pass->day);
            message->len = 0;
            continue;
        }
        if (!job_needs_building(&order->plan)) continue;
        if (!input_is_blocked(pass, job, &order->plan)) break;
        block(pass, job);
        round->left++;
        message->len = 0;
    }
    return true;
}

/* Collective. Leaves the run and the commit as they were if the correction gives way. */
static bool correct_job(JobRun *run, bool *is_corrected, Error *err) {
    Commit *commit = &run->build->commit;
    const CommitPoint start = commit_point(commit);
    const Entry entry = warehouse_find(run->warehouse, job_name(run->job), run->build->day);
    Partition built = {0};
    build_assign_evenly(run->build, 0);
    *is_corrected = COMM_ON_ROOT(partition_open(&built, run->warehouse, &entry, err), err);
    run->built = built.manifest;
    *is_corrected = *is_corrected && run->job->correct(run, err);
    run->built = NULL;
    partition_close(&built);
    if (*is_corrected || !correction_gives_way(err)) return *is_corrected;
    *err = (Error){0};
    commit_roll_back(commit, start);
    cJSON_Delete(run->details);
    run->details = NULL;
    run->reads.len = 0;
    return comm_agree(true, err);
}

/* Collective. `*left` says whether it failed only because of an earlier failure. */
static bool build_job(Round *round, const Job *job, const JobPlan *plan, Str recorded, bool *left,
                      Error *err) {
    JobPass *pass = round->pass;
    Settings settings = {0};
    JobRun run = {job, &round->view, &settings, &round->build, .ledger = &pass->planner.ledger};
    memcpy(run.days, plan->days, sizeof run.days);
    cJSON *record = cJSON_ParseWithLength(recorded.ptr, recorded.len);
    const size_t known = BUF_COUNT(&round->build.commit.changes, Entry);
    bool ok = comm_agree(
        record_restore_settings(job, record, pass->warehouse->settings, &settings, err), err);
    round->is_corrected = false;
    if (ok && plan->is_correctable) ok = correct_job(&run, &round->is_corrected, err);
    round->has_corrected |= round->is_corrected;
    if (ok && !round->is_corrected) ok = job->build(&run, err);
    *left = comm_is_root() && has_read_blocked(pass, job, &run.reads);
    ok = ok && comm_agree(!*left || FAIL(err, NULL, "what it reads was not built"), err) &&
         commit_show(&round->build.commit, known, &round->view, err) &&
         (!job->check || job->check(&run, err));
    cJSON_Delete(record);
    cJSON_Delete(run.details);
    buf_free(&run.reads);
    settings_free(&settings);
    return ok;
}

/* Collective. A job's days follow from the tables that it names, so a mistyped name must not cost
 * it any. */
static bool drop_job(Round *round, const Job *job, Error *err) {
    Commit *commit = &round->build.commit;
    const size_t known = BUF_COUNT(&commit->changes, Entry);
    if (job->sql && !COMM_ON_ROOT(sql_job_find_tables(job, err), err)) return false;
    for (size_t t = 0; t < job_table_count(job); t++)
        commit_drop(commit, job->tables[t]->name, round->pass->day);
    return commit_show(commit, known, &round->view, err);
}

/* Collective. Whether the whole round must end, and not only this job: a disk that has failed one
 * write may have lost others. */
static bool ends_round(Error *err) {
    return err->kind == ERROR_STOPPED || err->kind == ERROR_CONFLICT || err->system_code ||
           !comm_agree(true, err);
}

/* A bit for each of the job's tables that has other rows in the round than before it. */
static unsigned changed_tables(const Round *round, const Job *job) {
    const JobPass *pass = round->pass;
    unsigned bits = 0;
    for (size_t t = 0; t < job_table_count(job); t++) {
        const Entry old = warehouse_find(pass->warehouse, job->tables[t]->name, pass->day);
        const Entry now = warehouse_find(&round->view, job->tables[t]->name, pass->day);
        bits |= (unsigned)!hash_equal(old.content, now.content) << t;
    }
    return bits;
}

/* On rank 0, once the ledger has what the job has put. A job that fills earlier days too may have
 * read those before they were there. */
static bool is_built_fresh(const Round *round, const Job *job, const JobPlan *plan) {
    const Entry built = warehouse_find(&round->view, job_name(job), round->pass->day);
    if (job->has_history || !memory_check(&(Error){0})) return true;
    return strcmp(built.id.text, round->build.commit.id.text) == 0 &&
           hash_equal(built.basis, record_basis(job, plan->days, &round->pass->planner.ledger));
}

static bool carry_out(Round *round, const Order *order, Str settings, Error *err) {
    JobPass *pass = round->pass;
    Commit *commit = &round->build.commit;
    const Job *job = job_at(pass->planner.jobs, order->job);
    const double started = clock_seconds();
    const CommitPoint point = commit_point(commit);
    const size_t known = BUF_COUNT(&commit->changes, Entry);
    bool left = false;
    const bool ok = order->plan.drops ? drop_job(round, job, err)
                                      : build_job(round, job, &order->plan, settings, &left, err);
    profile_phase_done(job_name(job), 0);
    if (ok) {
        const Buf changes = {commit->changes.data + known * sizeof(Entry),
                             commit->changes.len - known * sizeof(Entry), 0};
        if (comm_is_root()) ledger_apply(&pass->planner.ledger, &changes);
        ASSERT(!comm_is_root() || order->plan.drops || is_built_fresh(round, job, &order->plan));
        JobOutcome outcome = {job, pass->day, clock_seconds() - started,
                              .dropped = order->plan.drops};
        if (!outcome.dropped)
            outcome.written = round->is_corrected ? changed_tables(round, job) : ~0u;
        add_outcome(pass, outcome, NULL);
        round->built++;
        return true;
    }
    if (ends_round(err)) return false;
    if (!left) add_outcome(pass, (JobOutcome){.job = job, pass->day}, err);
    round->left += left;
    *err = (Error){0};
    block(pass, job);
    commit_roll_back(commit, point);
    return commit_show(commit, 0, &round->view, err);
}

static void forget_unpublished(Round *round) {
    Buf *outcomes = &round->pass->outcomes;
    size_t kept = round->first_outcome;
    for (size_t i = kept; i < BUF_COUNT(outcomes, JobOutcome); i++)
        if (BUF_ITEMS(outcomes, JobOutcome)[i].failure)
            BUF_ITEMS(outcomes, JobOutcome)[kept++] = BUF_ITEMS(outcomes, JobOutcome)[i];
    outcomes->len = kept * sizeof(JobOutcome);
    round->built = 0;
}

static bool begin_round(Round *round, Error *err) {
    round->is_begun = true;
    build_begin(&round->build, round->pass->warehouse, round->pass->day, 0);
    round->build.excerpts = round->pass->excerpts;
    profile_phase_done("plan", 0);
    return comm_agree(!round->pass->has_built || stop_check_between_days(err), err) &&
           commit_show(&round->build.commit, 0, &round->view, err);
}

static bool build_jobs_of_day(Round *round, Buf *message, Error *err) {
    for (Order order = {0};; order.job++) {
        message->len = 0;
        if (!COMM_ON_ROOT(find_work(round, &order, message, err), err)) return false;
        comm_broadcast(&order, sizeof order);
        if (order.job == job_count(round->pass->planner.jobs)) return true;
        if (!comm_broadcast_buf(message, err)) return false;
        if (!round->is_begun && !begin_round(round, err)) return false;
        if (!carry_out(round, &order, buf_str(message), err)) return false;
    }
}

/* Collective. */
static bool go_on_to_next_day(Round *round, double started) {
    enum { MOST_SECONDS = 2 };
    JobPass *pass = round->pass;
    Day next = job_day_after(&pass->planner, pass->day);
    /* The business source's first day may have other jobs: see build_days. */
    if (next == pass->planner.business.first) next = DAY_NONE;
    if (!round->may_go_on || !round->has_corrected || round->left || next > pass->last ||
        clock_seconds() - started > MOST_SECONDS)
        next = DAY_NONE;
    comm_broadcast(&next, sizeof next);
    round->has_corrected = false;
    if (next != DAY_NONE) pass->day = round->build.day = next;
    return next != DAY_NONE;
}

static bool try_round(void *context, Error *err) {
    bool ok = false;
    Round *round = context;
    JobPass *pass = round->pass;
    const uint64_t commit_count = pass->warehouse->commit_count;
    Buf message = {0};
    const double started = clock_seconds();
    pass->day = round->first_day;
    job_planner_sync(&pass->planner);
    do TRY(build_jobs_of_day(round, &message, err));
    while (go_on_to_next_day(round, started));
    ok = !round->built || commit_publish(&round->build.commit, err);
done:
    /* The ledger has the round's changes already, but no other writer's. */
    if (round->built)
        pass->planner.commit_count =
            ok && pass->warehouse->commit_count == commit_count + 1 ? commit_count + 2 : 0;
    if (!ok) forget_unpublished(round);
    if (round->is_begun) commit_end(&round->build.commit);
    if (round->is_begun) profile_phase_done("commit", 0);
    round->is_begun = false;
    warehouse_close(&round->view);
    buf_free(&message);
    return ok;
}

static void tell_of_round(const Round *round, double seconds) {
    enum { MOST_NAMED = 3 };
    const JobPass *pass = round->pass;
    Buf names = {0};
    Dict tables = {0};
    size_t built = 0, dropped = 0;
    for (size_t i = round->first_outcome; i < BUF_COUNT(&pass->outcomes, JobOutcome); i++) {
        const JobOutcome *outcome = &BUF_ITEMS(&pass->outcomes, JobOutcome)[i];
        for (size_t t = 0; !outcome->failure && t < job_table_count(outcome->job); t++) {
            dropped += outcome->dropped;
            if (!(outcome->written >> t & 1)) continue;
            const char *name = outcome->job->tables[t]->name;
            if (dict_add(&tables, str_of(name)) < built) continue;
            if (built++ < MOST_NAMED) buf_printf(&names, "%s%s", names.len ? ", " : "", name);
        }
    }
    Path day = {""};
    if (pass->day != DAY_NONE) day = path_format("%s: ", day_text(pass->day).text);
    if (pass->day != round->first_day)
        day = path_format("%s to %s: ", day_text(round->first_day).text, day_text(pass->day).text);
    if (built > MOST_NAMED) buf_printf(&names, " and %zu more", built - MOST_NAMED);
    if (built) console_note("%sbuilt %s in %.2f s", day.text, buf_text(&names), seconds);
    if (dropped)
        console_note("%sdropped %zu table%s whose source no longer has the day", day.text, dropped,
                     plural(dropped));
    if (round->left)
        console_note("%sleft %zu job%s, for want of what failed", day.text, round->left,
                     plural(round->left));
    dict_free(&tables);
    buf_free(&names);
}

/* Leaves `pass->day` on the last day that it has covered. */
static bool run_round(JobPass *pass, Day day, bool (*includes)(const Job *), Error *err) {
    const double started = clock_seconds();
    Round round = {pass, includes, day, .may_go_on = includes == is_dated,
                   .first_outcome = BUF_COUNT(&pass->outcomes, JobOutcome)};
    pass->day = day;
    if (!commit_with_retries(pass->warehouse, try_round, &round, err)) {
        if (err->kind != ERROR_STOPPED && day != DAY_NONE)
            error_context(err, "could not build the jobs of %s", day_text(day).text);
        return false;
    }
    tell_of_round(&round, clock_seconds() - started);
    pass->has_built |= day != DAY_NONE && round.built;
    return true;
}

/* Days before the business source's first read what its first day gives, so that comes first. */
static bool build_days(JobPass *pass, Error *err) {
    const JobPlanner *planner = &pass->planner;
    const Day business = planner->business.first, mall = planner->mall.first;
    const bool starts_late =
        business != DAY_NONE && mall != DAY_NONE && mall < business && mall <= pass->last;
    if (starts_late && !run_round(pass, business, reads_only_business, err)) return false;
    for (Day day = DAY_NONE; (day = job_day_after(planner, day)) != DAY_NONE && day <= pass->last;
         day = pass->day)
        if (!run_round(pass, day,
                       starts_late && day == business ? reads_more_than_business : is_dated, err))
            return false;
    return true;
}

static bool build_stages(JobPass *pass, Error *err) {
    const JobList *jobs = pass->planner.jobs;
    unsigned last_stage = 0;
    for (size_t i = 0; i < job_count(jobs); i++)
        if (job_at(jobs, i)->stage > last_stage) last_stage = job_at(jobs, i)->stage;
    for (pass->stage = 0; pass->stage <= last_stage; pass->stage++)
        if (!run_round(pass, DAY_NONE, reads_no_days, err) || !build_days(pass, err) ||
            !run_round(pass, DAY_NONE, sums_up_days, err))
            return false;
    return true;
}

bool job_pass_build(JobPass *pass, Error *err) {
    const JobList *jobs = pass->planner.jobs;
    for (size_t i = 0; i < job_count(jobs); i++)
        if (job_pass_wants(pass, i) && job_at(jobs, i)->fault)
            add_outcome(pass, (JobOutcome){.job = job_at(jobs, i), DAY_NONE},
                        job_at(jobs, i)->fault);
    job_planner_sync(&pass->planner);
    do {
        pass->goes_again = false;
        doubts_free(&pass->left_out);
        pass->left_out = (Doubts){0};
        if (!build_stages(pass, err)) return false;
        comm_broadcast(&pass->goes_again, sizeof pass->goes_again);
        if (pass->goes_again)
            console_note("Building expired days again, since a change has to pass through them. "
                         "The next gc deletes them.");
    } while (pass->goes_again);
    return true;
}

bool job_pass_preview(JobPass *pass, JobVisitor *visit, void *context, Error *err) {
    job_planner_sync(&pass->planner);
    pass->day = DAY_NONE;
    do {
        for (size_t i = 0; i < job_count(pass->planner.jobs); i++) {
            JobPlan plan;
            if (!plan_job(pass, i, &plan, NULL, err)) return false;
            if (job_needs_building(&plan))
                visit(context, job_at(pass->planner.jobs, i), pass->day, &plan);
        }
    } while ((pass->day = job_day_after(&pass->planner, pass->day)) != DAY_NONE &&
             pass->day <= pass->last);
    return memory_check(err);
}
