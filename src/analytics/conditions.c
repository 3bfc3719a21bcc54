#include "analytics/conditions.h"

#include "base/quoted.h"
#include "sql/tokens.h"

#include <inttypes.h>

enum { STRETCH_ROWS = 32 * GROUP_ROWS };

uint32_t conditional_steps(const Question *question) {
    uint32_t steps = 0;
    for (size_t i = 0; i < question->step_count; i++)
        if (question->steps[i].condition.ptr) steps |= UINT32_C(1) << i;
    return steps;
}

static void write_is_event(Buf *text, const Step *step) {
    buf_append_str(text, step->events.ptr ? STR("eventid IN (") : STR("(true"));
    for (Str rest = step->events, id; step_next_event(&rest, &id);) {
        append_quoted(text, id, '\'');
        if (rest.ptr) buf_append_str(text, STR(", "));
    }
    buf_append_char(text, ')');
}

/* A condition is within a CASE, so that a cast in it never meets another event's properties. */
static void write_statement(const Conditions *conditions, uint64_t last_row, Buf *text) {
    const Question *question = conditions->question;
    Buf events = {0};
    buf_printf(text, "FROM (SELECT " ROW_COLUMN ", 0::BIGINT");
    for (size_t i = 0; i < question->step_count; i++) {
        const Step *step = &question->steps[i];
        if (!step->condition.ptr) continue;
        buf_printf(text, " + CASE WHEN ");
        write_is_event(text, step);
        buf_printf(text, " THEN CASE WHEN (%.*s\n) THEN %" PRIu64 " ELSE 0 END ELSE 0 END",
                   STR_ARG(step->condition), UINT64_C(1) << i);
        if (events.len) buf_printf(&events, " OR ");
        write_is_event(&events, step);
    }
    buf_printf(text,
               " AS daybook_steps FROM %s WHERE dt = DATE '%s' AND " ROW_COLUMN " BETWEEN %" PRIu64
               " AND %" PRIu64 " AND (%s)) WHERE daybook_steps <> 0",
               person_view.name, day_text(conditions->day).text, conditions->first_row, last_row,
               buf_text(&events));
    buf_free(&events);
}

static bool test_stretch(Conditions *conditions, size_t rows, Error *err) {
    bool ok = false;
    Buf text = {0};
    Sql *sql = NULL;
    uint32_t *passed = buf_zeroed(&conditions->passed, rows, sizeof *passed);
    write_statement(conditions, conditions->first_row + rows - 1, &text);
    SqlRequest request = conditions->question->sql;
    request.text = buf_str(&text);
    request.numbers_rows = true;
    TRY(memory_check(err));
    TRY(sql_open(&sql, &request, err));
    for (const SqlValue *row;;) {
        TRY(sql_next(sql, &row, err));
        if (!row) break;
        const uint64_t index = (uint64_t)row[0].integer - conditions->first_row;
        if (index < rows) passed[index] = (uint32_t)row[1].integer;
    }
    ok = true;
done:
    if (!ok && err->kind == ERROR_FAILED) error_context(err, "a step's condition");
    sql_close(sql);
    buf_free(&text);
    return ok;
}

bool conditions_test(Conditions *conditions, const Scan *scan, uint64_t last_row,
                     const uint32_t **passed, Error *err) {
    const Day day = scan->reader.partition.entry.day;
    const uint64_t end = scan->first_row + scan->rows;
    if (day != conditions->day ||
        end > conditions->first_row + BUF_COUNT(&conditions->passed, uint32_t)) {
        conditions->day = day;
        conditions->first_row = scan->first_row;
        const size_t wanted = max_size(last_row + GROUP_ROWS, end) - scan->first_row;
        if (!test_stretch(conditions, min_size(wanted, STRETCH_ROWS), err)) return false;
    }
    *passed = BUF_ITEMS(&conditions->passed, uint32_t) + (scan->first_row - conditions->first_row);
    return true;
}

void conditions_free(Conditions *conditions) { buf_free(&conditions->passed); }
