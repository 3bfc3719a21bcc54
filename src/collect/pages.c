/* The status page, and the same figures for Prometheus. */
#include "base/number.h"
#include "collect/routes.h"
#include "events/log_source.h"
#include "store/completeness.h"

#include <inttypes.h>

enum { DAYS_SHOWN = 31 };

#define PAGE_START                                                                                 \
    "<!DOCTYPE html>\n<html lang=\"en\"><meta charset=\"utf-8\">"                                  \
    "<meta name=\"viewport\" content=\"width=device-width\"><title>daybook: collection</title>\n"  \
    "<style>body{font:15px/1.4 system-ui,sans-serif;margin:2em auto;max-width:56em;padding:0 1em}" \
    "table{border-collapse:collapse;width:100%}th,td{padding:.3em .7em;text-align:left}"           \
    "tbody{border-top:1px solid #ccc}tbody tr:first-child{font-weight:600}"                        \
    ".n{text-align:right;font-variant-numeric:tabular-nums}.lacking{color:#b3261e}</style>\n"      \
    "<h1>Lines reported and stored</h1>\n<p><a href=\"report\">The daily report</a>\n"             \
    "<table><thead><tr><th>Day<th>Log<th>Server"                                                   \
    "<th class=\"n\">Reported<th class=\"n\">Stored<th>State</thead>\n"

static void append_html(Buf *page, const char *text) {
    for (; *text; text++)
        if (strchr("<>&\"'", *text))
            buf_printf(page, "&#%d;", *text);
        else
            buf_append_char(page, *text);
}

static void add_row(Buf *page, const char *day, const char *log, const ServerLines *server,
                    const char *state, bool lacks) {
    buf_printf(page, "<tr%s><td>%s<td>%s<td>", lacks ? " class=\"lacking\"" : "", day, log);
    append_html(page, server->name);
    buf_printf(page, "<td class=\"n\">%s<td class=\"n\">%s<td>%s\n",
               server->has_reported ? count_text(server->reported).text : "",
               count_text(server->stored).text, state);
}

static void add_day(Buf *page, const LogSource *source, Day day, const Completeness *all) {
    if (!all->stored && !all->server_count) return;
    buf_printf(page, "<tbody>");
    add_row(page, day_text(day).text, source->name,
            &(ServerLines){"all", all->is_checked, false, all->reported, all->stored, false},
            !all->is_checked   ? "no counts"
            : all->is_complete ? "complete"
                               : "incomplete",
            !all->is_complete);
    for (const ServerLines *at = all->servers; at < all->servers + all->server_count; at++) {
        const bool is_short = all->shortfall && at->stored < at->reported;
        add_row(page, "", "", at,
                at->is_silent       ? "silent"
                : is_short          ? "short"
                : at->is_unfinished ? "unfinished"
                                    : "",
                at->is_silent || is_short || at->is_unfinished);
    }
    if (all->unattributed && all->server_count)
        add_row(page, "", "", &(ServerLines){"(not named)", .stored = all->unattributed}, "",
                false);
    buf_printf(page, "</tbody>\n");
}

/* The last day before `day` that has lines or counts, or DAY_NONE. */
static Day day_before(const Warehouse *warehouse, Day day) {
    Day found = DAY_NONE;
    EACH_LOG_SOURCE (source) {
        const Day loaded = warehouse_before(warehouse, source->raw->name, day).day;
        const Day counted =
            warehouse_before(warehouse, reported_table(source->raw->name).text, day).day;
        if (loaded > found) found = loaded;
        if (counted > found) found = counted;
    }
    return found;
}

bool answer_status_page(Exchange *exchange, Error *err) {
    Warehouse *warehouse = exchange->collector->warehouse;
    Buf *page = &exchange->reply;
    Day day;
    if (!exchange_day(exchange, "date", &day)) return true;
    if (!warehouse_refresh(warehouse, err)) return false;
    if (day == DAY_NONE) day = day_before(warehouse, INT32_MAX);
    exchange->type = AS_HTML;
    buf_append_str(page, STR(PAGE_START));
    for (int shown = 0; day != DAY_NONE && shown < DAYS_SHOWN;
         shown++, day = day_before(warehouse, day))
        EACH_LOG_SOURCE (source) {
            Completeness completeness;
            const bool ok = completeness_of(warehouse, source->raw->name, day, &completeness, err);
            add_day(page, source, day, &completeness);
            completeness_free(&completeness);
            if (!ok) return false;
        }
    buf_printf(page, "</table>\n");
    if (day != DAY_NONE)
        buf_printf(page, "<p><a href=\"?date=%s\">Earlier days</a>\n", day_text(day).text);
    buf_printf(page, "</html>\n");
    return true;
}

static void declare(Buf *text, const char *name, const char *help) {
    buf_printf(text, "# HELP daybook_%s %s\n# TYPE daybook_%s %s\n", name, help, name,
               str_ends_with(str_of(name), STR("_total")) ? "counter" : "gauge");
}

static void add_metric(Buf *text, const char *name, const char *help, uint64_t value) {
    declare(text, name, help);
    buf_printf(text, "daybook_%s %" PRIu64 "\n", name, value);
}

static void add_sample(Buf *text, const char *name, const char *labels, const char *server,
                       uint64_t value) {
    buf_printf(text, "daybook_%s{%s%s", name, labels, server ? ",server=\"" : "");
    for (const char *at = server; at && *at; at++)
        buf_printf(text, "%s%c", *at == '"' || *at == '\\' ? "\\" : "", *at);
    buf_printf(text, "%s} %" PRIu64 "\n", server ? "\"" : "", value);
}

/* Prometheus wants each metric's samples together. */
enum { COMPLETE, REPORTED, STORED, DAY_METRICS };

static bool add_samples(const Warehouse *warehouse, const LogSource *source, Day day, Buf *texts,
                        Error *err) {
    Completeness all;
    const bool ok = completeness_of(warehouse, source->raw->name, day, &all, err);
    const Path labels = path_format("source=\"%s\",dt=\"%s\"", source->name, day_text(day).text);
    if (all.is_checked)
        add_sample(&texts[COMPLETE], "day_complete", labels.text, NULL, all.is_complete);
    for (const ServerLines *at = all.servers; at < all.servers + all.server_count; at++) {
        if (at->has_reported)
            add_sample(&texts[REPORTED], "day_lines_reported", labels.text, at->name, at->reported);
        add_sample(&texts[STORED], "day_lines_stored", labels.text, at->name, at->stored);
    }
    completeness_free(&all);
    return ok;
}

bool answer_metrics(Exchange *exchange, Error *err) {
    const Collector *collector = exchange->collector;
    Buf *text = &exchange->reply, texts[DAY_METRICS] = {0};
    exchange->type = "text/plain; version=0.0.4; charset=utf-8";
    add_metric(text, "batches_total", "Batches and counts acknowledged.", collector->batches);
    add_metric(text, "text_bytes_total", "Bytes of lines acknowledged.", collector->text_bytes);
    add_metric(text, "lines_stored_total", "Lines rolled into ODS.", collector->stored.lines);
    add_metric(text, "lines_repeated_total", "Resent lines that ODS had already.",
               collector->stored.repeated_lines);
    add_metric(text, "refusals_total", "Requests refused or failed.", collector->refusals);
    add_metric(text, "failed_rolls_total", "Rolls that failed.", collector->failed_rolls);
    add_metric(text, "held_batches", "Batches that wait for a roll.", collector->held_batches);
    declare(&texts[COMPLETE], "day_complete", "1 if no line or count is lacking.");
    declare(&texts[REPORTED], "day_lines_reported", "A server's own count.");
    declare(&texts[STORED], "day_lines_stored", "A server's lines in ODS.");
    bool ok = warehouse_refresh(collector->warehouse, err);
    const Day today = zone_day_of(&collector->warehouse->zone, time_now());
    EACH_LOG_SOURCE (source)
        for (Day day = today - 1; ok && day <= today; day++)
            ok = add_samples(collector->warehouse, source, day, texts, err);
    for (size_t i = 0; i < DAY_METRICS; i++) {
        buf_append_str(text, buf_str(&texts[i]));
        buf_free(&texts[i]);
    }
    return ok;
}
