/* What `run --dry-run` prints. */
#include "base/console.h"
#include "plan/run_state.h"

static cJSON *plan_document(Day day, const char *kind, const char *name, DayState state,
                            const char *reason) {
    cJSON *result = cJSON_CreateObject();
    document_set_text(result, "dt", str_of(day == DAY_NONE ? NULL : day_text(day).text));
    cJSON_AddStringToObject(result, kind, name);
    cJSON_AddStringToObject(result, "state", day_state_name(state));
    document_set_text(result, "reason", str_of(reason));
    cJSON_AddBoolToObject(result, "would_build", state == DAY_MISSING || state == DAY_STALE);
    return result;
}

static void print_plan(const DayPlan *plan, bool follows_a_build, bool json, Buf *rows) {
    const bool may_follow = follows_a_build && plan->state == DAY_FRESH;
    const char *reason =
        may_follow ? "rebuilt if an earlier day changes what it reads" : plan->reason;
    if (json) {
        cJSON *result = plan_document(plan->day, "source", plan->source->name, plan->state, reason);
        document_print(result);
        cJSON_Delete(result);
        return;
    }
    buf_printf(rows, "%s\t%s\t%s\t", log_day_name(plan->source, plan->day).text,
               day_needs_building(plan) ? "build" : "skip", day_state_name(plan->state));
    console_escape(rows, str_of(reason));
    buf_append_char(rows, '\n');
}

/* A day's jobs share a row. */
typedef struct {
    bool json;
    Buf *rows;
    Day day;
    size_t count, all;
} JobPreview;

static void end_job_row(JobPreview *preview) {
    if (preview->count > 1) buf_printf(preview->rows, "; and %zu more", preview->count - 1);
    if (preview->count) buf_append_char(preview->rows, '\n');
    preview->count = 0;
}

static void print_job_plan(void *context, const Job *job, Day day, const JobPlan *plan) {
    JobPreview *preview = context;
    const char *action = plan->drops ? "drop" : "build";
    preview->all++;
    if (preview->json) {
        cJSON *result = plan_document(day, "table", job_name(job), plan->state, plan->reason);
        document_print(result);
        cJSON_Delete(result);
        return;
    }
    if (day != preview->day) end_job_row(preview);
    preview->day = day;
    if (!preview->count++)
        buf_printf(preview->rows, "%s%s(jobs)\t%s\t%s\t%s: %s",
                   day == DAY_NONE ? "" : day_text(day).text, day == DAY_NONE ? "" : " ", action,
                   day_state_name(plan->state), job_name(job), plan->reason);
}

bool run_preview(Run *run, Error *err) {
    bool ok = true, any_build = run->request->has_new_input, builds[LOG_SOURCE_COUNT] = {0};
    Buf rows = {0};
    const RunRequest *request = run->request;
    for (size_t i = 0; ok && i < BUF_COUNT(&run->outcomes, Outcome); i++) {
        const Outcome *outcome = &BUF_ITEMS(&run->outcomes, Outcome)[i];
        DayPlan plan;
        const DayRequest each = run_request_for(run, outcome->day);
        ok = planner_plan(&run->planner, outcome->source, outcome->day, &each, &plan, err);
        if (ok && (outcome->day >= request->first || day_needs_building(&plan)))
            print_plan(&plan, builds[outcome->source->id], request->json, &rows);
        any_build |= builds[outcome->source->id] |= day_needs_building(&plan);
        day_plan_free(&plan);
    }
    JobPreview preview = {.json = request->json, &rows};
    ok = ok && job_pass_preview(&run->jobs, print_job_plan, &preview, err);
    end_job_row(&preview);
    console_table(buf_str(&rows), 0);
    if (ok)
        console_note(any_build || preview.all ? "Jobs that read what changes would be built too."
                                              : "Nothing would be built.");
    buf_free(&rows);
    return ok;
}
