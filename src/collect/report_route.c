/* GET /report: what `daybook report` writes, made afresh for each request. */
#include "collect/routes.h"
#include "report/report.h"

typedef struct {
    Warehouse *warehouse;
    ReportRequest request;
} Order;

static bool make_page(void *context, Buf *page, Error *err) {
    Order *order = context;
    JobList jobs = {0};
    const bool ok = warehouse_refresh(order->warehouse, err) &&
                    job_list_open(&jobs, order->warehouse, err) &&
                    report_make(order->warehouse, &jobs, &order->request, page, err);
    job_list_close(&jobs);
    return ok;
}

bool answer_report(Exchange *exchange, Error *err) {
    Order order = {.warehouse = exchange->collector->warehouse};
    Day dt, to;
    Error fault = {0};
    if (!exchange_day(exchange, "date", &dt) || !exchange_day(exchange, "to", &to)) return true;
    if (!report_request(dt, to, exchange_parameter(exchange, "lang"), &order.request, &fault))
        return exchange_refuse(exchange, 400, "%s. %s", fault.message, fault.hint);
    if (errands_are_busy())
        return exchange_refuse(exchange, 503, "other reports are being made; try again shortly");
    order.request.is_served = true;
    exchange->type = AS_HTML;
    exchange->policy = REPORT_POLICY "; frame-ancestors 'none'";
    return errand_start(&exchange->errand, order.warehouse->budget.scratch, make_page, &order, err);
}
