#include "job/page_flow.h"

#include "catalog/behaviour_tables.h"
#include "comm/comm.h"
#include "engine/ordered.h"
#include "job/native.h"

/* A row in flight is the two pages, with their count as its tag. */
enum { FROM, TO, PAGES };

bool page_flow_open(PageFlow *flow, JobRun *run, Error *err) {
    *flow = (PageFlow){run, .recent.width = 1};
    return build_shuffle(run->build, &flow->moves, PLAIN_LAYOUT(PAGES, PAGES), SHUFFLE_SIDE, err);
}

static bool send_recent(PageFlow *flow, Error *err) {
    for (uint32_t i = 0; i < flow->recent.names.count; i++) {
        const char *at = dict_get(&flow->recent.names, i).ptr;
        const Str from = unpack(&at), to = unpack(&at);
        const Hash128 count = {.low = *tally_at(&flow->recent, i)};
        if (!shuffle_add(&flow->moves, (Str[]){from, to}, 0, count, err)) return false;
    }
    dict_clear(&flow->recent.names);
    flow->recent.counters.len = 0;
    return true;
}

bool page_flow_add(PageFlow *flow, Str from, Str to, Error *err) {
    flow->pair.len = 0;
    if (!buf_reserve(&flow->pair, from.len + to.len + (size_t)PAGES * PACKED_OVERHEAD))
        return FAIL_MEMORY(err);
    pack(&flow->pair, from);
    pack(&flow->pair, to);
    uint64_t *count = tally_counters(&flow->recent, buf_str(&flow->pair), SIZE_MAX);
    if (!count) return FAIL_MEMORY(err);
    return ++*count > 1 ||
           dict_memory(&flow->recent.names) < flow->run->warehouse->budget.memory / 32 ||
           send_recent(flow, err);
}

static bool fill_moves(void *context, TableWriter *writer, Error *err) {
    PageFlow *flow = context;
    Ordered moves = {0};
    bool ok = ordered_open(&moves, &flow->moves, READ_ROWS, err);
    while (ok && moves.row) {
        Str pages[] = {moves.row->fields[FROM], moves.row->fields[TO]};
        pad_all(pages, PAGES, &flow->pair); /* They must outlive the row. */
        int64_t count = 0;
        do count += (int64_t)moves.row->tag.low;
        while ((ok = ordered_next(&moves, err)) && moves.row && moves.row->same == PAGES);
        const char *kind = !pages[FROM].ptr ? "entry" : pages[TO].ptr ? "step" : "exit";
        const Value row[] = {text_value(str_of(kind)), text_value(pages[FROM]),
                             text_value(pages[TO]), integer_value(count)};
        ok = ok && memory_check(err) && table_writer_add(writer, row, err);
    }
    ordered_close(&moves);
    return ok;
}

bool page_flow_put(PageFlow *flow, Error *err) {
    const bool sent = send_recent(flow, err);
    tally_free(&flow->recent);
    return comm_agree(sent, err) &&
           shuffle_exchange(&flow->moves, &flow->run->build->owners, err) &&
           native_table(flow->run, &page_flow_table, fill_moves, flow, err);
}

void page_flow_close(PageFlow *flow) {
    tally_free(&flow->recent);
    shuffle_free(&flow->moves);
    buf_free(&flow->pair);
}
