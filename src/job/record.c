#include "job/record.h"

#include "base/assert.h"
#include "comm/comm.h"
#include "job/upgrade.h"
#include "store/patch.h"

#include <stdio.h>
#include <stdlib.h>

Day job_horizon(const Job *job, const Day days[PARAMETER_COUNT]) {
    const Day last = days[PARAMETER_DT] + job->days_ahead;
    return job_uses(job, PARAMETER_BUSINESS_DT) ? day_later(days[PARAMETER_BUSINESS_DT], last)
                                                : last;
}

static Hash128 hash_of_job(const Job *job, const Day days[PARAMETER_COUNT], const Ledger *ledger) {
    Day used[PARAMETER_COUNT];
    for (size_t i = 0; i < PARAMETER_COUNT; i++)
        used[i] = job_uses(job, (Parameter)i) ? days[i] : DAY_NONE;
    Hash128 hash = HASH_THEN_VALUE(job->version, used);
    hash_add(&hash, ledger->zone);
    return hash;
}

static Hash128 hash_of_days(const Job *job, LedgerSum sum) {
    if (job->reads_manifests) return sum.manifests;
    return job->keeps_past ? sum.first_rows : sum.rows;
}

/* Of earlier days, no job reads more than whether they are there, and what they hold. */
static Hash128 hash_of_read(const Job *job, Day day, const Ledger *ledger, const char *table,
                            Day first, Day last) {
    if (!job->reads_manifests || first >= day || last < day)
        return hash_of_days(job, ledger_sum(ledger, table, first, last));
    Hash128 hash = ledger_sum(ledger, table, first, day - 1).rows;
    hash_add(&hash, ledger_sum(ledger, table, day, last).manifests);
    return hash;
}

Hash128 record_basis(const Job *job, const Day days[PARAMETER_COUNT], const Ledger *ledger) {
    Hash128 basis = hash_of_job(job, days, ledger);
    for (const char *const *input = job->inputs; *input; input++) {
        const bool is_own = job_writes(job, *input);
        if (is_own && !job->tables[0]->dated) continue;
        const Day last = is_own ? days[PARAMETER_DT] - 1 : job_horizon(job, days);
        const Hash128 hash = hash_of_days(job, ledger_sum(ledger, *input, DAY_NONE, last));
        basis = HASH_THEN_VALUE(basis, hash);
    }
    basis.low |= 1; /* Zero means that there is none. */
    return basis;
}

static bool job_uses_setting(const Job *job, const char *key) {
    for (const char *const *used = job->settings; used && *used; used++)
        if (strcmp(key, *used) == 0 ||
            (str_ends_with(str_of(*used), STR(".")) && str_starts_with(str_of(key), str_of(*used))))
            return true;
    return false;
}

cJSON *record_settings(const Job *job, const Settings *settings) {
    cJSON *record = cJSON_CreateObject();
    for (const char *const *key = job->settings; key && *key; key++) {
        if (!str_ends_with(str_of(*key), STR(".")))
            document_set_text(record, *key, str_of(settings_text(settings, *key)));
    }
    for (size_t i = 0; i < BUF_COUNT(&settings->given, Setting); i++) {
        const Setting *given = &BUF_ITEMS(&settings->given, Setting)[i];
        if (job_uses_setting(job, given->key) && !document_get(record, given->key))
            document_set_text(record, given->key, str_of(given->value));
    }
    return record;
}

bool record_restore_settings(const Job *job, const cJSON *recorded, const Settings *current,
                             Settings *out, Error *err) {
    const cJSON *item;
    cJSON_ArrayForEach (item, recorded)
        if (cJSON_IsString(item) && item->string && job_uses_setting(job, item->string) &&
            !settings_set(out, item->string, item->valuestring, "the day's manifest", err))
            return false;
    /* A setting that the job has only now come to use takes its present value. */
    for (const char *const *key = job->settings; key && *key; key++) {
        const Setting *given = settings_given(current, *key);
        if (given && !document_get(recorded, *key) &&
            !settings_set(out, *key, given->value, given->origin, err))
            return false;
    }
    return true;
}

static int by_table_and_day(const void *left, const void *right) {
    const TableRead *a = left, *b = right;
    const int order = strcmp(a->table, b->table);
    return order ? order : (a->first > b->first) - (a->first < b->first);
}

static void set_day(cJSON *object, const char *key, Day day) {
    document_set_text(object, key, str_of(day < FIRST_DAY ? NULL : day_text(day).text));
}

static cJSON *record_make(JobRun *run) {
    cJSON *record = cJSON_CreateObject();
    document_set_hash(record, "job", hash_of_job(run->job, run->days, run->ledger));
    document_set_hash(record, "basis", record_basis(run->job, run->days, run->ledger));
    if (run->job->sql) document_set_text(record, "sql", STR(SQL_DIALECT));
    document_put(record, "settings", record_settings(run->job, run->settings));
    cJSON *list = cJSON_AddArrayToObject(record, "reads");
    TableRead *reads = BUF_ITEMS(&run->reads, TableRead);
    const size_t count = BUF_COUNT(&run->reads, TableRead);
    if (count) qsort(reads, count, sizeof *reads, by_table_and_day);
    for (size_t i = 0; i < count;) {
        TableRead read = reads[i];
        for (; i < count && strcmp(reads[i].table, read.table) == 0 &&
               reads[i].first <= read.last + 1;
             i++)
            if (reads[i].last > read.last) read.last = reads[i].last;
        cJSON *item = document_append_object(list);
        cJSON_AddStringToObject(item, "table", read.table);
        set_day(item, "from", read.first);
        set_day(item, "to", read.last);
        document_set_hash(item, "hash",
                          hash_of_read(run->job, run->days[PARAMETER_DT], run->ledger, read.table,
                                       read.first, read.last));
    }
    return record;
}

bool job_describe(JobRun *run, const Schema *table, Error *err) {
    ASSERT(job_writes(run->job, table->name));
    if (!run->details) {
        if (!comm_gather(&run->reads, err)) return false;
        run->details = comm_is_root() ? record_make(run) : cJSON_CreateObject();
    }
    cJSON_DeleteItemFromObject(run->details, "description");
    cJSON_DeleteItemFromObject(run->details, "replaces");
    document_set_text(run->details, "description", str_of(table->description));
    if (run->job->correct && table->snapshot)
        details_note_replaced(run->details, &run->build->commit, table->name, run->build->day);
    return true;
}

bool job_put(JobRun *run, TableWriter *writer, Error *err) {
    return job_describe(run, writer->schema, err) && table_writer_put(writer, run->details, err);
}

static bool is_corrected_for(const Job *job, const char *table) {
    for (const char *const *input = job->corrects_for; input && *input; input++)
        if (strcmp(*input, table) == 0) return true;
    return false;
}

Verdict record_judge(const Job *job, const Day days[PARAMETER_COUNT], const Ledger *ledger,
                     const cJSON *manifest) {
    Verdict verdict = {0};
    verdict.job_has_changed =
        !hash_equal(document_hash(manifest, "job"), hash_of_job(job, days, ledger));
    if (verdict.job_has_changed)
        snprintf(verdict.change, sizeof verdict.change,
                 "its job has changed, or the time zone, or the days that it starts from");
    bool has_other_change = false;
    const cJSON *read;
    cJSON_ArrayForEach (read, document_get(manifest, "reads")) {
        const char *table = document_text(read, "table");
        const Day first = document_day(read, "from"), last = document_day(read, "to");
        const Day needed = job->reads_manifests ? day_later(first, days[PARAMETER_DT]) : first;
        if (needed <= last && ledger_sum(ledger, table, needed, last).expired)
            verdict.expired = table;
        const Hash128 now = hash_of_read(job, days[PARAMETER_DT], ledger, table, first, last);
        if (hash_equal(document_hash(read, "hash"), now)) continue;
        if (!verdict.changed) verdict.changed = table;
        has_other_change |= !is_corrected_for(job, table);
    }
    verdict.is_correctable = verdict.changed && !has_other_change && !verdict.job_has_changed;
    if (!*verdict.change && verdict.changed)
        snprintf(verdict.change, sizeof verdict.change, "%.100s has changed", verdict.changed);
    return verdict;
}

void record_list_reads(const cJSON *manifest, Buf *reads) {
    const cJSON *item;
    cJSON_ArrayForEach (item, document_get(manifest, "reads")) {
        TableRead read = {.first = document_day(item, "from"), .last = document_day(item, "to")};
        snprintf(read.table, sizeof read.table, "%s", document_text(item, "table"));
        buf_append(reads, &read, sizeof read);
    }
}

Day record_first_read(const cJSON *manifest, const char *table) {
    const cJSON *read;
    cJSON_ArrayForEach (read, document_get(manifest, "reads"))
        if (strcmp(document_text(read, "table"), table) == 0) return document_day(read, "from");
    return LAST_DAY;
}

Day record_last_read(const cJSON *manifest, const char *table) {
    Day last = DAY_NONE;
    const cJSON *read;
    cJSON_ArrayForEach (read, document_get(manifest, "reads"))
        if (strcmp(document_text(read, "table"), table) == 0) last = document_day(read, "to");
    return last;
}
