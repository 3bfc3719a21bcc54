#include "maintain/retention.h"

#include "business/days.h"
#include "business/expiry.h"
#include "business/load.h"
#include "catalog/source_list.h"
#include "input/columns.h"
#include "job/record.h"
#include "maintain/check.h"
#include "plan/job_plan.h"
#include "store/screening.h"
#include "store/table_reader.h"
#include "store/table_writer.h"

#include <stdio.h>

#define PREFIX "retain."
#define USERS_TABLE "ods.user_info"
#define MASKED_USERS_TABLE "dwd.dim_user_info_his"

typedef struct {
    const Schema *table;
    Day last;         /* the latest day that is due */
    bool only_blanks; /* its personal columns go, and its rows stay */
} Policy;

typedef struct {
    Warehouse *warehouse;
    const RetentionRequest *request;
    cJSON *expired, *kept, *blanked; /* of the attempt at hand */
    size_t expired_count;
    Buf policies;
    Planner planner;
    JobPlanner job_planner;
    Commit commit;
    char reason[sizeof((Error){0}).message]; /* why the partition at hand stays; empty if it goes */
} RetentionPass;

#define KEEP(retention, ...) snprintf((retention)->reason, sizeof(retention)->reason, __VA_ARGS__)

static bool is_policy(const char *key) { return str_starts_with(str_of(key), STR(PREFIX)); }

static bool has_own_setting(const Settings *settings, const Schema *table) {
    return settings_given(settings, path_format(PREFIX "%s", table->name).text) ||
           settings_given(settings, path_format(PREFIX "%s", strchr(table->name, '.') + 1).text);
}

/* Of business data, retain.ods takes only what is personal: corrections still need the amounts. */
static void add_business_policies(RetentionPass *retention, Day last) {
    for (size_t i = 0; i < catalog_count(); i++) {
        const Schema *table = catalog_at(i);
        if (table->view_of || origin_of_table(table) != FROM_BUSINESS ||
            has_own_setting(retention->warehouse->settings, table))
            continue;
        const bool expires =
            table == &business_rejected_table || strcmp(table->name, USERS_TABLE) == 0;
        BUF_PUSH(&retention->policies, Policy, table, last, !expires);
    }
}

/* A view of several tables stands for each of them. */
static bool add_policies(RetentionPass *retention, const char *key, Day last, Error *err) {
    const char *name = key + strlen(PREFIX);
    if (strcmp(name, "ods") == 0) {
        EACH_LOG_SOURCE (source) BUF_PUSH(&retention->policies, Policy, source->raw, last, false);
        add_business_policies(retention, last);
        return true;
    }
    const Schema *table = catalog_find(name, err), *parts[MOST_PARTS];
    const size_t count = table ? catalog_parts(table, parts) : 0;
    if (table && table->dated && (!table->view_of || count > 1)) {
        for (size_t i = 0; i < count; i++)
            BUF_PUSH(&retention->policies, Policy, parts[i], last, false);
        return true;
    }
    if (table && table->dated)
        error_set(err, ERROR_USAGE, "Name that table instead.", "%s is a view of %s", table->name,
                  table->view_of);
    else if (table)
        error_set(err, ERROR_USAGE, "Remove it with `daybook config --unset`.",
                  "%s has no days that could expire", table->name);
    error_context(err, "the setting %s", key);
    return false;
}

static bool read_policies(RetentionPass *retention, Error *err) {
    const Settings *settings = retention->warehouse->settings;
    const Day today = retention->request->today;
    for (size_t i = 0; i < BUF_COUNT(&settings->given, Setting); i++) {
        const char *key = BUF_ITEMS(&settings->given, Setting)[i].key;
        if (!is_policy(key)) continue;
        /* Today is never due: its lines are still arriving. */
        const Day days = (Day)settings_number(settings, key);
        if (!add_policies(retention, key, today - (days ? days : 1), err)) return false;
    }
    return memory_check(err);
}

/* NULL if the partition is not due. Where two settings name one table, the longer holds. */
static const Policy *due_policy(const RetentionPass *retention, const Entry *entry) {
    const Policy *due = NULL;
    for (size_t i = 0; i < BUF_COUNT(&retention->policies, Policy); i++) {
        const Policy *policy = &BUF_ITEMS(&retention->policies, Policy)[i];
        if (strcmp(policy->table->name, entry->table) != 0) continue;
        if (entry->day > policy->last) return NULL;
        due = policy;
    }
    return entry->marks & MARK_EXPIRED ? NULL : due;
}

static bool keep_if_damaged(RetentionPass *retention, Error *err) {
    if (!is_damage(err)) return false;
    KEEP(retention, "%s", err->message);
    *err = (Error){0};
    return true;
}

/* Raw logs go only when sound tables hold all that they say. */
static bool judge_raw_logs(RetentionPass *retention, const LogSource *source, Day day, Error *err) {
    DayPlan plan;
    bool ok = planner_plan(&retention->planner, source, day, &(DayRequest){0}, &plan, err);
    if (ok && plan.state != DAY_FRESH)
        KEEP(retention, "the day is %s, not fresh", day_state_name(plan.state));
    else if (ok && document_get(plan.recipe, "input"))
        KEEP(retention, "the day was built from --input, not from these logs");
    day_plan_free(&plan);
    for (size_t i = 0; ok && !*retention->reason && log_source_table(source, i); i++) {
        const Entry built =
            warehouse_find(retention->warehouse, log_source_table(source, i)->name, day);
        ok = check_partition(retention->warehouse, &built, err);
    }
    return ok;
}

/* The next day starts from these weights whenever it is built. */
static bool judge_weights(RetentionPass *retention, Day day, Error *err) {
    const Warehouse *warehouse = retention->warehouse;
    const LogSource *source = &app_source;
    const Day next = log_day_after(warehouse, source, day);
    const Day latest = warehouse_before(warehouse, bind_table.name, INT32_MAX).day;
    if (next == DAY_NONE ||
        next >= latest - settings_number(warehouse->settings, "wash.carry_days")) {
        KEEP(retention, "new days, and those that late events can still reach, start from it");
        return true;
    }
    DayPlan plan;
    bool ok = planner_plan(&retention->planner, source, next, &(DayRequest){0}, &plan, err);
    if (ok && day_needs_building(&plan))
        KEEP(retention, "%s is %s, and starts from it", day_text(next).text,
             day_state_name(plan.state));
    day_plan_free(&plan);
    return ok;
}

/* Users go only once DWD has them, masked. */
static bool judge_users(RetentionPass *retention, Day day, Error *err) {
    const Warehouse *warehouse = retention->warehouse;
    const Job *job = job_of_table(retention->request->jobs, MASKED_USERS_TABLE);
    const Day lookback = (Day)settings_number(warehouse->settings, "business.lookback");
    JobPlan plan = {0};
    job_planner_sync(&retention->job_planner);
    if (job && !job_plan(&retention->job_planner, job, day, &(DayRequest){0}, &plan, NULL, err))
        return false;
    if (job && job_needs_building(&plan))
        KEEP(retention, MASKED_USERS_TABLE " is %s, not fresh", day_state_name(plan.state));
    else if (day == business_last_day(warehouse) && day >= retention->request->today - lookback)
        KEEP(retention, "it is the last business day, which may be loaded again");
    return true;
}

static bool may_read(const Job *job, const char *table) {
    for (const char *const *input = job->inputs; input && *input; input++)
        if (strcmp(*input, table) == 0) return !job->reads_manifests;
    return false;
}

/* Whether the job will build the day again for a later one that is still to come. */
static bool awaits_later_days(const RetentionPass *retention, const Job *job, const Entry *entry) {
    const Warehouse *warehouse = retention->warehouse;
    /* Logs that have stopped coming must expire all the same. */
    const Day settled = day_later(warehouse_before(warehouse, entry->table, INT32_MAX).day,
                                  retention->request->today - 2);
    if (!job->days_ahead || entry->day + job->days_ahead <= settled) return false;
    const Entry built = warehouse_find(warehouse, job_name(job), entry->day);
    Partition partition = {0};
    const bool awaits = partition_open(&partition, warehouse, &built, &(Error){0}) &&
                        record_last_read(partition.manifest, entry->table) > settled;
    partition_close(&partition);
    return awaits;
}

/* For how many more days a running total of logs stays. Without those, each night's late events
 * would have all of its days built again. */
static Day late_reach(const RetentionPass *retention, const Job *job, const Entry *entry) {
    if (!(job->deep_origins & (FROM_APP | FROM_MALL)) || !job_writes(job, entry->table)) return 0;
    return (Day)settings_number(retention->warehouse->settings, "wash.carry_days");
}

/* A job's next day looks back as far as its latest did, and could never be built without the rows.
 */
static bool judge_job_input(RetentionPass *retention, const Entry *entry, Error *err) {
    bool ok = true;
    for (size_t i = 0; ok && !*retention->reason && i < job_count(retention->request->jobs); i++) {
        const Job *job = job_at(retention->request->jobs, i);
        if (!job->tables[0]->dated || !may_read(job, entry->table)) continue;
        const Entry latest = warehouse_before(retention->warehouse, job_name(job), INT32_MAX);
        if (!entry_exists(&latest)) continue;
        Partition built;
        ok = partition_open(&built, retention->warehouse, &latest, err);
        const Day from = ok ? record_first_read(built.manifest, entry->table) : LAST_DAY;
        if (from < latest.day && from <= entry->day)
            KEEP(retention, "new days of %s read it", job_name(job));
        else if (from < latest.day && from - late_reach(retention, job, entry) <= entry->day)
            KEEP(retention, "days of %s that late events can still reach start from it",
                 job_name(job));
        else if (awaits_later_days(retention, job, entry))
            KEEP(retention, "%s follows it into a day that is still to come", job_name(job));
        partition_close(&built);
    }
    return ok;
}

static bool holds_raw_logs(const Entry *entry) {
    const LogSource *source = log_source_of_table(entry->table);
    return source && strcmp(entry->table, source->raw->name) == 0;
}

static bool may_carry_lines(const Entry *entry) {
    const LogSource *source = log_source_of_table(entry->table);
    return source && strcmp(entry->table, source->rejected->name) == 0;
}

static bool judge(RetentionPass *retention, const Entry *entry, Error *err) {
    if (holds_raw_logs(entry))
        return judge_raw_logs(retention, log_source_of_table(entry->table), entry->day, err);
    if (strcmp(entry->table, bind_table.name) == 0)
        return judge_weights(retention, entry->day, err);
    if (name_is_among(str_of(entry->table), "dwd.fact_order,dwd.cancelled_order,dwd.paid_order"))
        KEEP(retention, "a payment or a refund may come for an order of any age");
    if (strcmp(entry->table, USERS_TABLE) == 0) {
        if (!judge_users(retention, entry->day, err)) return false;
        /* Only a dry run has not indexed their keys. */
        if (*retention->reason || retention->request->dry_run) return true;
    }
    bool is_needed;
    if (!business_needs_keys(retention->warehouse, entry, &is_needed, err)) return false;
    if (is_needed) KEEP(retention, "the next business load needs its keys");
    return judge_job_input(retention, entry, err) &&
           (!may_carry_lines(entry) || check_partition(retention->warehouse, entry, err));
}

static bool copy_carried_rows(const Partition *old, TableWriter *writer, Error *err) {
    TableCursor cursor;
    bool ok = table_cursor_open(&cursor, writer->commit->warehouse, &rejected_view, &old->entry,
                                NULL, err);
    while (ok && cursor.row)
        ok = (!cursor.row[REJECTED_CARRIED_TO].present ||
              table_writer_add(writer, cursor.row, err)) &&
             table_cursor_next(&cursor, err);
    table_cursor_close(&cursor);
    return ok;
}

static bool expire_table(Commit *commit, const Partition *old, Error *err) {
    cJSON *details = partition_details(old);
    TableWriter writer = {0};
    bool ok = table_writer_open(&writer, commit, &old->schema, old->entry.day, NULL, err);
    ok = ok && (!may_carry_lines(&old->entry) || copy_carried_rows(old, &writer, err));
    ok = ok && table_writer_flush(&writer, err);
    ok = ok && table_writer_put(&writer, details, err);
    table_writer_close(&writer);
    cJSON_Delete(details);
    return ok;
}

static bool expire_raw_logs(Commit *commit, const Partition *old, Error *err) {
    const LogSource *source = log_source_of_table(old->entry.table);
    for (size_t i = 0; log_source_table(source, i); i++) {
        Entry built =
            warehouse_find(commit->warehouse, log_source_table(source, i)->name, old->entry.day);
        commit_depend(commit, &built);
    }
    commit_mark(commit, log_source_marker(source)->name, old->entry.day, MARK_FROZEN, 0);
    cJSON *manifest = cJSON_CreateObject();
    cJSON_AddArrayToObject(manifest, "files");
    bool ok = commit_put(commit, old->entry.table, old->entry.day, manifest, (Hash128){0, 0}, err);
    cJSON_Delete(manifest);
    return ok;
}

static cJSON *list_partition(cJSON *list, const Partition *partition) {
    const Entry *entry = &partition->entry;
    cJSON *item = document_append_object(list);
    cJSON_AddStringToObject(item, "table", entry->table);
    cJSON_AddStringToObject(item, "dt", day_text(entry->day).text);
    document_set_count(item, "bytes", document_count(partition->manifest, "bytes"));
    return item;
}

static bool copy_blanked(Commit *commit, const Partition *old, uint64_t columns, Error *err) {
    bool ok = false;
    cJSON *details = partition_details(old);
    TableWriter writer = {0};
    TableCursor cursor = {0};
    TRY(table_writer_open(&writer, commit, &old->schema, old->entry.day, NULL, err));
    TRY(table_cursor_open(&cursor, commit->warehouse, &old->schema, &old->entry, NULL, err));
    while (cursor.row) {
        Value row[MOST_WANTED_COLUMNS];
        for (size_t i = 0; i < old->schema.column_count; i++)
            row[i] = columns >> i & 1 ? (Value){0} : cursor.row[i];
        TRY(table_writer_add(&writer, row, err));
        TRY(table_cursor_next(&cursor, err));
    }
    writer.content = old->entry.content;
    document_set_count(details, "blanked_columns", (uint64_t)__builtin_popcountll(columns));
    TRY(table_writer_flush(&writer, err));
    TRY(table_writer_put(&writer, details, err));
    commit_stand_in(commit, &old->entry);
    ok = true;
done:
    table_cursor_close(&cursor);
    table_writer_close(&writer);
    cJSON_Delete(details);
    return ok;
}

/* A damaged partition is left for `verify` to name. */
static bool blank(RetentionPass *retention, const Entry *entry, Error *err) {
    const Screening *screening = retention->warehouse->screening;
    Partition old;
    bool ok = partition_open(&old, retention->warehouse, entry, err);
    const uint64_t columns =
        ok && entry->rows && old.schema.column_count <= MOST_WANTED_COLUMNS
            ? screening->personal_columns(retention->warehouse->settings, &old.schema)
            : 0;
    if ((uint64_t)__builtin_popcountll(columns) > document_count(old.manifest, "blanked_columns")) {
        ok = retention->request->dry_run || copy_blanked(&retention->commit, &old, columns, err);
        if (ok) list_partition(retention->blanked, &old);
        retention->expired_count += ok;
    }
    Error question = {0};
    if (ok && entry->rows &&
        !screening->check_user_is_known(retention->warehouse->settings, &old.schema, &question))
        cJSON_AddStringToObject(list_partition(retention->kept, &old), "reason", question.hint);
    partition_close(&old);
    return ok || keep_if_damaged(retention, err);
}

static bool consider(RetentionPass *retention, const Entry *entry, Error *err) {
    bool ok = false;
    Partition old;
    *retention->reason = 0;
    TRY((partition_open(&old, retention->warehouse, entry, err) && judge(retention, entry, err)) ||
        keep_if_damaged(retention, err));
    const bool stays = *retention->reason;
    cJSON *item = list_partition(stays ? retention->kept : retention->expired, &old);
    retention->expired_count += !stays;
    if (stays) document_set_text(item, "reason", str_of(retention->reason));
    if (!stays && !retention->request->dry_run) {
        const bool is_raw = holds_raw_logs(entry);
        TRY((is_raw ? expire_raw_logs : expire_table)(&retention->commit, &old, err));
        commit_expire(&retention->commit, entry);
    }
    ok = true;
done:
    partition_close(&old);
    return ok;
}

static bool attempt(void *context, Error *err) {
    RetentionPass *retention = context;
    const Buf *entries = &retention->warehouse->entries;
    cJSON_Delete(retention->expired);
    cJSON_Delete(retention->kept);
    cJSON_Delete(retention->blanked);
    retention->blanked = cJSON_CreateArray();
    retention->expired = cJSON_CreateArray();
    retention->kept = cJSON_CreateArray();
    retention->expired_count = 0;
    commit_begin(&retention->commit, retention->warehouse);
    bool ok = true;
    for (size_t i = 0; ok && i < BUF_COUNT(entries, Entry); i++) {
        const Entry *entry = &BUF_ITEMS(entries, Entry)[i];
        if (retention->expired_count == retention->request->most) break;
        const Policy *policy = due_policy(retention, entry);
        ok = !policy || (policy->only_blanks ? blank : consider)(retention, entry, err);
    }
    ok = ok && (!retention->commit.changes.len || commit_publish(&retention->commit, err));
    commit_end(&retention->commit);
    return ok;
}

/* Users must not stay for want of a load, which would index their keys. */
static bool index_users(RetentionPass *retention, Error *err) {
    Warehouse *warehouse = retention->warehouse;
    bool is_needed = false;
    for (Entry day = warehouse_after(warehouse, USERS_TABLE, DAY_NONE);
         entry_exists(&day) && !is_needed; day = warehouse_after(warehouse, USERS_TABLE, day.day)) {
        if (!due_policy(retention, &day)) continue;
        *retention->reason = '\0';
        if (!judge_users(retention, day.day, err) ||
            (!*retention->reason && !business_needs_keys(warehouse, &day, &is_needed, err)))
            return keep_if_damaged(retention, err);
    }
    return !is_needed || business_index_keys(warehouse, err) || keep_if_damaged(retention, err);
}

static void move_items(cJSON *from, cJSON *to) {
    for (cJSON *item; (item = cJSON_DetachItemFromArray(from, 0));) document_put(to, NULL, item);
}

bool retention_is_set(const Settings *settings) {
    for (size_t i = 0; i < BUF_COUNT(&settings->given, Setting); i++)
        if (is_policy(BUF_ITEMS(&settings->given, Setting)[i].key)) return true;
    return false;
}

bool retention_apply(Warehouse *warehouse, const RetentionRequest *request, cJSON *result,
                     Error *err) {
    RetentionPass retention = {
        warehouse, request, .planner.warehouse = warehouse,
        .job_planner = {warehouse, request->jobs, .named = {DAY_NONE, DAY_NONE}}};
    bool ok = read_policies(&retention, err);
    ok = ok && (request->dry_run || index_users(&retention, err));
    ok = ok && commit_with_retries(warehouse, attempt, &retention, err);
    if (ok) move_items(retention.expired, document_get(result, "expired"));
    if (ok) move_items(retention.blanked, document_get(result, "blanked"));
    cJSON_Delete(retention.expired);
    cJSON_Delete(retention.blanked);
    job_planner_close(&retention.job_planner);
    if (retention.kept) document_put(result, "kept", retention.kept);
    planner_close(&retention.planner);
    buf_free(&retention.policies);
    return ok;
}
