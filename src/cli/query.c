/* daybook query: SQL over the warehouse's tables. */
#include "base/console.h"
#include "base/number.h"
#include "base/utf8.h"
#include "cli/command.h"
#include "export/answer.h"
#include "sql/tokens.h"

#include <stdio.h>
#include <unistd.h>

#define LONGEST_TEXT (16 * MIB)

static bool read_format(const Invocation *call, Quoting *quoting, Error *err) {
    const char *given = option_value(call, "format");
    const Str format = given ? str_of(given) : call->json ? STR("jsonl") : STR("table");
    *quoting = (Quoting){.json = str_same_name(format, STR("jsonl")),
                         .csv = str_same_name(format, STR("csv"))};
    quoting->guard_formulas = quoting->csv && !option_value(call, "raw");
    return quoting->json || quoting->csv || str_same_name(format, STR("table")) ||
           FAIL_USAGE(err, "Give table, csv or jsonl.", "--format cannot be \"%s\"", given);
}

static bool read_text(const Invocation *call, Buf *text, Error *err) {
    if (call->argument_count && strcmp(call->arguments[0], "-") != 0) {
        buf_append_str(text, str_of(call->arguments[0]));
        return memory_check(err);
    }
    if (isatty(STDIN_FILENO)) console_note("Type the SQL, then press Ctrl-D.");
    File input = {0};
    bool ok = (buf_reserve(text, LONGEST_TEXT + 1) || FAIL_MEMORY(err)) &&
              file_open(&input, "-", err) &&
              file_read(&input, text->data, LONGEST_TEXT + 1, &text->len, err);
    file_close(&input);
    return ok &&
           (text->len <= LONGEST_TEXT ||
            FAIL(err, "Put long lists in a table, with `daybook load table`.",
                 "the SQL is longer than 16 MiB")) &&
           (!memchr(text->data, 0, text->len) ||
            FAIL(err, "Save it as UTF-8.", "the SQL has a NUL byte, as UTF-16 does"));
}

static bool answer(Invocation *call, Str text, Str statement, Quoting quoting, Error *err) {
    SqlParameter dt = {"dt", DAY_NONE};
    option_days(call, &call->warehouse.zone, &dt.day, &(Day){0});
    const bool has_lines = lines_before(text, str_trim(text).ptr + str_trim(text).len) > 0;
    const SqlRequest request = {
        &call->warehouse,  &call->settings,
        statement,         .line = has_lines ? 1 + lines_before(text, statement.ptr) : 0,
        .parameters = &dt, .parameter_count = 1};
    const double started = clock_seconds();
    Sql *sql = NULL;
    uint64_t rows = 0;
    const bool ok = sql_open(&sql, &request, err) && answer_print(sql, quoting, &rows, err);
    sql_close(sql);
    if (ok && !quoting.json && !quoting.csv) {
        fflush(stdout);
        console_note("%s row%s in %.2f s", count_text(rows).text, plural(rows),
                     clock_seconds() - started);
    }
    return ok;
}

static bool run(Invocation *call, Error *err) {
    bool ok = false;
    Quoting quoting;
    Buf given = {0};
    TRY(read_format(call, &quoting, err) && open_with_tables(call, WAREHOUSE_MUST_EXIST, err) &&
        read_text(call, &given, err));
    Str text = utf8_without_bom(buf_str(&given)), statement;
    size_t count = 0;
    for (Str rest = text; statement_next(&rest, &statement); count++)
        TRY(answer(call, text, statement, quoting, err));
    ok = count || FAIL_USAGE(err, "Give a SELECT as the argument, or on standard input.",
                             "there is no SQL to run");
done:
    buf_free(&given);
    return ok;
}

const Command query_command = {
    .name = "query",
    .arguments = "[SQL]",
    .most_arguments = 1,
    .summary = "Run a SELECT over the tables; with no SQL, read it from standard input",
    .example = "daybook query \"SELECT province, count(*) FROM dwd.event_log_detail GROUP BY 1\"",
    .options =
        OPTIONS({"format", "FORMAT", "table (the default), csv or jsonl", 0},
                OPTION_DT("the day that :dt stands for; default yesterday"),
                {"raw", NULL, "in CSV, put no ' before text that a spreadsheet would run", 0}),
    .run = run,
};
