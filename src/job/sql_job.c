#include "job/sql_job.h"

#include "comm/comm.h"
#include "job/output.h"
#include "job/record.h"
#include "sql/slices.h"

typedef struct {
    JobRun *run;
    SqlParameter parameters[PARAMETER_COUNT];
    Sql *select, *combine;
    Output output;
    Buf parts;          /* packed rows for `combine` */
    size_t whole_parts; /* how much of that is from slices that have ended */
} Work;

static SqlRequest request_for(Work *work, Passage passage) {
    JobRun *run = work->run;
    for (size_t i = 0; i < PARAMETER_COUNT; i++)
        work->parameters[i] = (SqlParameter){parameter_names[i], run->days[i]};
    const bool dated = run->job->tables[0]->dated;
    return (SqlRequest){run->warehouse,
                        run->settings,
                        passage.text,
                        run->job->file,
                        passage.line,
                        work->parameters,
                        PARAMETER_COUNT,
                        .is_job = true,
                        .horizon = job_horizon(run->job, run->days),
                        .own_horizon = run->days[PARAMETER_SINCE] - 1,
                        .own_table = dated ? run->job->tables[0] : NULL,
                        .reads = &run->reads};
}

static bool is_input(const Job *job, const Schema *table) {
    const char *const *input = job->inputs;
    while (*input && strcmp(*input, catalog_stored(table)->name) != 0) input++;
    return *input;
}

/* Equal values must fall in the same slice, so the columns must be of one type. */
static bool check_splits(const Job *job, Error *err) {
    ColumnType first_type = TYPE_COUNT;
    for (const SqlSplit *split = job->sql->splits; split < job->sql->splits + job->sql->split_count;
         split++) {
        const Schema *table = catalog_find(split->table, err);
        if (!table) return err->kind = ERROR_FAILED, false;
        const int column = schema_find(table, split->column);
        if (column == NO_COLUMN || (size_t)column >= schema_shown(table))
            return FAIL(err, "`daybook tables TABLE` lists its columns.", "%s has no column \"%s\"",
                        split->table, split->column);
        if (!is_input(job, table) || strcmp(table->name, split->table) != 0)
            return FAIL(err, "Take it out of \"split:\".", "the job does not read %s",
                        split->table);
        for (const SqlSplit *other = job->sql->splits; other < split; other++)
            if (strcmp(other->table, split->table) == 0)
                return FAIL(err, "Name one column of each table.", "%s is split twice",
                            split->table);
        const ColumnType type = table->columns[column].type;
        if (first_type == TYPE_COUNT) first_type = type;
        if (type != first_type || (type != TYPE_TEXT && type != TYPE_INTEGER))
            return FAIL(err, "Split by columns that are all text, or all int.",
                        "the job cannot be split by %s.%s, which is %s", split->table,
                        split->column, type_name(type));
    }
    return true;
}

/* About how many rows the job will read. */
static uint64_t input_rows(const JobRun *run) {
    uint64_t rows = 0;
    for (const char *const *input = run->job->inputs; *input; input++)
        rows += warehouse_before(run->warehouse, *input, job_horizon(run->job, run->days) + 1).rows;
    return rows;
}

static bool open_statements(Work *work, Error *err) {
    const Job *job = work->run->job;
    const SqlJob *sql = job->sql;
    if (!check_splits(job, err))
        return error_context(err, "%s, line %zu", job->file, sql->split_line), false;
    SqlRequest request = request_for(work, sql->select);
    request.splits = sql->splits;
    request.split_count = sql->split_count;
    if (!sql_open(&work->select, &request, err)) return false;

    if (!sql->combine.text.len)
        return output_open(&work->output, work->run, work->select, sql->select.line, err);
    request = request_for(work, sql->combine);
    request.parts_of = work->select;
    return sql_open(&work->combine, &request, err) &&
           output_open(&work->output, work->run, work->combine, sql->combine.line, err);
}

static bool take_part(void *context, const SqlValue *row, Error *err) {
    Work *work = context;
    for (size_t c = 0; c < sql_column_count(work->select); c++)
        sql_value_pack(&work->parts, &row[c]);
    return work->parts.len < work->run->warehouse->budget.memory / 4 / (size_t)comm_size() ||
           FAIL(err, "Have the first SELECT sum them up further, or raise --memory.",
                "%s: the parts are too many to combine in memory", work->run->job->file);
}

static bool take_row(void *context, const SqlValue *row, Error *err) {
    return output_add(&((Work *)context)->output, row, err);
}

static bool end_slice(void *context, unsigned first_bucket, unsigned end_bucket, bool whole,
                      Error *err) {
    Work *work = context;
    if (!whole) work->parts.len = work->whole_parts;
    if (!whole) staged_clear(&work->output.staged);
    work->whole_parts = work->parts.len;
    return output_settle(&work->output, first_bucket, end_bucket, err);
}

static bool take_all(Work *work, Sql *sql, Error *err) {
    for (const SqlValue *row; sql_next(sql, &row, err);) {
        if (row && !output_add(&work->output, row, err)) break;
        if ((!row || work->output.staged.bytes.len > 256 * KIB) &&
            !output_settle(&work->output, 0, BUCKET_COUNT, err))
            break;
        if (!row) return true;
    }
    return false;
}

/* `*in_place` is as in output.h, and is cleared if that is why it fails. */
static bool try_building(JobRun *run, bool *in_place, Error *err) {
    bool ok = false;
    Work work = {.run = run};
    TRY(comm_agree(open_statements(&work, err), err));
    work.output.in_place = *in_place;
    const SliceSink sink = {work.combine ? take_part : take_row, end_slice, &work};
    TRY(run->job->sql->split_count ? sql_run_slices(work.select, run->build, &sink, err)
                                   : COMM_ON_ROOT(take_all(&work, work.select, err), err));
    TRY(!work.combine || (comm_gather(&work.parts, err) &&
                          COMM_ON_ROOT(sql_add_parts(work.combine, buf_str(&work.parts), err) &&
                                           take_all(&work, work.combine, err),
                                       err)));
    ok = true;
done:
    sql_close(work.combine);
    sql_close(work.select);
    buf_free(&work.parts);
    ok = ok && output_put(&work.output, err);
    uint64_t has_strayed = work.output.has_strayed;
    comm_max(&has_strayed, 1);
    if (has_strayed) *in_place = false;
    output_close(&work.output);
    return ok;
}

/* Most split jobs store their rows by the column that they are split by, and need no shuffle. One
 * that does not shows it in its first slices, and is begun again. */
bool sql_job_build(JobRun *run, Error *err) {
    const SqlJob *sql = run->job->sql;
    const CommitPoint start = commit_point(&run->build->commit);
    const bool may_stay = sql->split_count && !sql->combine.text.len;
    bool in_place = may_stay;
    job_deal(run, input_rows(run));
    if (try_building(run, &in_place, err)) return true;
    if (in_place == may_stay) return false;
    *err = (Error){0};
    commit_roll_back(&run->build->commit, start);
    return try_building(run, &in_place, err);
}

bool sql_job_find_tables(JobRun *run, Error *err) {
    Work work = {.run = run};
    const SqlRequest request = request_for(&work, run->job->sql->select);
    Error failure = {0};
    const bool ok =
        sql_open(&work.select, &request, &failure) || !strstr(failure.message, "no such table");
    sql_close(work.select);
    if (!ok) *err = failure;
    return ok;
}

static bool run_check(JobRun *run, Passage check, Error *err) {
    Work work = {.run = run};
    SqlRequest request = request_for(&work, check);
    request.own_horizon = run->days[PARAMETER_DT];
    request.reads = NULL;
    const SqlValue *row = NULL;
    bool ok = sql_open(&work.select, &request, err) && sql_next(work.select, &row, err);
    if (ok && row) {
        Buf text = {0};
        for (size_t c = 0; c < sql_column_count(work.select); c++) {
            buf_printf(&text, "%s%s = ", c ? ", " : "", sql_column_name(work.select, c));
            describe_value(&text, &row[c]);
        }
        ok = FAIL(err, "The table was not published. Mend the data, the SELECT or the check.",
                  "%s, line %zu: the check found a row: %s", run->job->file, check.line,
                  buf_text(&text));
        buf_free(&text);
    }
    sql_close(work.select);
    return ok;
}

bool sql_job_check(JobRun *run, Error *err) {
    for (size_t i = 0; i < run->job->sql->check_count; i++)
        if (!COMM_ON_ROOT(run_check(run, run->job->sql->checks[i], err), err)) return false;
    return true;
}
