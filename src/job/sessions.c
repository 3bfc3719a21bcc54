/* The one pass over a day's events. They are stored by device, session and time, so a session is a
 * run of rows, though it may go on through any number of groups. */
#include "base/console.h"
#include "catalog/behaviour_tables.h"
#include "catalog/catalog.h"
#include "comm/comm.h"
#include "job/funnels.h"
#include "job/native.h"
#include "job/sums.h"
#include "store/table_reader.h"
#include "table/map_key.h"

#define PAGE_EVENTS "report.page_events"
#define PAGE_PROPERTY "report.page_property"

/* What a session takes from its first event. */
static const struct {
    size_t session, event;
} inherited[] = {
    {SESSION_DEVICEID, APP_DEVICEID},    {SESSION_NEWSESSIONID, DETAIL_NEWSESSIONID},
    {SESSION_PROVINCE, DETAIL_PROVINCE}, {SESSION_CITY, DETAIL_CITY},
    {SESSION_DISTRICT, DETAIL_DISTRICT}, {SESSION_RELEASECHANNEL, APP_RELEASECHANNEL},
    {SESSION_OSNAME, APP_OSNAME},        {SESSION_APPVERSION, APP_APPVERSION},
};

typedef struct {
    bool is_page_view;
    uint32_t funnel_type; /* DICT_NONE if it is in no funnel */
} EventKind;

typedef struct {
    JobRun *run;
    Entry events;
    TableWriter *writer;
    Sums moves; /* an entry is from NULL, and an exit to NULL */
    Funnels funnels;
    Dict page_events;
    uint64_t page_views, named_pages;

    /* The current group. */
    TableReader reader;
    const ColumnData *columns[DETAIL_COLUMN_COUNT];
    ColumnData pages;
    Buf kinds; /* EventKind, for each entry of eventid */

    /* The session under way, if it has events. Its texts are in the group, or else in `carried`. */
    Value session[SESSION_COLUMN_COUNT];
    Buf carried[2];
} Pass;

static const Value *event_value(const Pass *pass, size_t column, size_t row) {
    return column_value(pass->columns[column], row);
}

static Str text_of(const Value *value) { return value->present ? value->text : STR_NULL; }

static bool load_group(Pass *pass, Error *err) {
    static const size_t others[] = {APP_EVENTID, APP_TIMESTAMP, APP_PROPERTIES, DETAIL_GUID};
    for (size_t i = 0; i < COUNT_OF(inherited) + COUNT_OF(others); i++) {
        const size_t c =
            i < COUNT_OF(inherited) ? inherited[i].event : others[i - COUNT_OF(inherited)];
        if (!table_reader_column(&pass->reader, c, &pass->columns[c], err)) return false;
    }
    const ColumnData *types = pass->columns[APP_EVENTID];
    EventKind *kinds = buf_resize(&pass->kinds, types->entry_count, sizeof *kinds);
    if (!kinds ||
        !map_pick_key(pass->columns[APP_PROPERTIES], pass->reader.rows,
                      str_of(settings_text(pass->run->settings, PAGE_PROPERTY)), &pass->pages))
        return FAIL_MEMORY(err);
    kinds[0] = (EventKind){false, DICT_NONE};
    for (size_t i = 1; i < types->entry_count; i++)
        kinds[i] = (EventKind){dict_find(&pass->page_events, types->values[i].text) != DICT_NONE,
                               dict_find(&pass->funnels.types, types->values[i].text)};
    return true;
}

static bool add_move(Pass *pass, Str from, Str to, Error *err) {
    const uint32_t number = sums_find(&pass->moves, from, to);
    if (number == DICT_NONE) return FAIL_MEMORY(err);
    return ++*tally_at(&pass->moves.recent, number) > 1 || sums_trim(&pass->moves, err);
}

static void move_to_row(Str from, Str to, const uint64_t *count, Value *row) {
    *row++ = text_value(str_of(!from.ptr ? "entry" : to.ptr ? "step" : "exit"));
    *row++ = text_value(from);
    *row++ = text_value(to);
    *row = integer_value((int64_t)*count);
}

static bool end_session(Pass *pass, Error *err) {
    Value *session = pass->session;
    if (!session[SESSION_EVENTS].present) return true;
    session[SESSION_DURATION] =
        integer_value(session[SESSION_END_TIME].integer - session[SESSION_START_TIME].integer);
    pass->page_views += (uint64_t)session[SESSION_PAGE_VIEWS].integer;
    return (!session[SESSION_EXIT_PAGE].present ||
            add_move(pass, session[SESSION_EXIT_PAGE].text, STR_NULL, err)) &&
           table_writer_add(pass->writer, session, err);
}

static void start_session(Pass *pass, size_t row) {
    Value *session = pass->session;
    for (size_t i = 0; i < COUNT_OF(inherited); i++)
        session[inherited[i].session] = *event_value(pass, inherited[i].event, row);
    session[SESSION_START_TIME] = *event_value(pass, APP_TIMESTAMP, row);
    session[SESSION_EVENTS] = session[SESSION_PAGE_VIEWS] = integer_value(0);
    session[SESSION_ENTRY_PAGE] = session[SESSION_EXIT_PAGE] = (Value){0};
}

static bool goes_on(const Pass *pass, size_t row) {
    return pass->session[SESSION_EVENTS].present &&
           str_equal(text_of(&pass->session[SESSION_NEWSESSIONID]),
                     text_of(event_value(pass, DETAIL_NEWSESSIONID, row))) &&
           str_equal(text_of(&pass->session[SESSION_DEVICEID]),
                     text_of(event_value(pass, APP_DEVICEID, row)));
}

static bool view_page(Pass *pass, const Value *page, Error *err) {
    Value *session = pass->session;
    session[SESSION_PAGE_VIEWS].integer++;
    if (!page->present) return true;
    const Str last = text_of(&session[SESSION_EXIT_PAGE]);
    if (!last.ptr) session[SESSION_ENTRY_PAGE] = *page;
    session[SESSION_EXIT_PAGE] = *page;
    pass->named_pages++;
    return add_move(pass, last, page->text, err);
}

/* The rows are all of the session under way. */
static bool add_events(Pass *pass, size_t from, size_t to, Error *err) {
    const uint16_t *types = pass->columns[APP_EVENTID]->entries;
    for (size_t row = from; row < to; row++) {
        const EventKind kind = BUF_ITEMS(&pass->kinds, EventKind)[types[row]];
        if (kind.is_page_view && !view_page(pass, column_value(&pass->pages, row), err))
            return false;
        if (kind.funnel_type != DICT_NONE &&
            !funnels_add(&pass->funnels, event_value(pass, DETAIL_GUID, row)->integer,
                         event_value(pass, APP_TIMESTAMP, row)->integer, kind.funnel_type, err))
            return false;
    }
    pass->session[SESSION_EVENTS].integer += (int64_t)(to - from);
    pass->session[SESSION_GUID] = *event_value(pass, DETAIL_GUID, to - 1);
    pass->session[SESSION_END_TIME] = *event_value(pass, APP_TIMESTAMP, to - 1);
    return true;
}

/* Copies the session's texts, so that they outlive the group. */
static bool carry_session(Pass *pass, Error *err) {
    Str texts[SESSION_COLUMN_COUNT] = {{0}};
    for (size_t c = 0; c < SESSION_COLUMN_COUNT; c++)
        if (session_table.columns[c].type == TYPE_TEXT) texts[c] = text_of(&pass->session[c]);
    Buf spare = pass->carried[1];
    pad_all(texts, SESSION_COLUMN_COUNT, &spare);
    pass->carried[1] = pass->carried[0];
    pass->carried[0] = spare;
    for (size_t c = 0; c < SESSION_COLUMN_COUNT; c++)
        if (session_table.columns[c].type == TYPE_TEXT) pass->session[c] = text_value(texts[c]);
    return memory_check(err);
}

static bool read_rows(Pass *pass, size_t from, size_t to, Error *err) {
    if (from == to) return true;
    if (!load_group(pass, err)) return false;
    const uint16_t *devices = pass->columns[APP_DEVICEID]->entries,
                   *names = pass->columns[DETAIL_NEWSESSIONID]->entries;
    for (size_t row = from, end; row < to; row = end) {
        for (end = row + 1; end < to && names[end] == names[row] && devices[end] == devices[row];)
            end++;
        if (!goes_on(pass, row)) {
            if (!end_session(pass, err)) return false;
            start_session(pass, row);
        }
        if (!add_events(pass, row, end, err)) return false;
    }
    return carry_session(pass, err) && comm_keep_going(err);
}

static bool fill_sessions(void *context, TableWriter *writer, Error *err) {
    Pass *pass = context;
    TableReader *reader = &pass->reader;
    const BucketRange own = job_own_buckets(pass->run);
    pass->writer = writer;
    bool ok = table_reader_open_as(reader, pass->run->warehouse, &detail_table, &pass->events, err);
    reader->owners = &pass->run->build->owners;
    while (ok && (ok = table_reader_next(reader, err)) && reader->rows)
        ok = read_rows(pass, table_reader_rows_before(reader, own.first),
                       table_reader_rows_before(reader, own.end), err);
    table_reader_close(reader);
    return ok && end_session(pass, err);
}

static void warn_of_no_pages(const Pass *pass) {
    const Settings *settings = pass->run->settings;
    const DayText dt = day_text(pass->run->days[PARAMETER_DT]);
    uint64_t seen[] = {pass->page_views, pass->named_pages};
    comm_sum(seen, COUNT_OF(seen));
    if (seen[1] || !pass->events.rows || !pass->page_events.count) return;
    console_warn("%s: %s. A page view is an event named in " PAGE_EVENTS " (%s), and its page is "
                 "the property " PAGE_PROPERTY " (%s).",
                 dt.text, seen[0] ? "no page view names its page" : "there is no page view",
                 settings_text(settings, PAGE_EVENTS), settings_text(settings, PAGE_PROPERTY));
}

static bool build(JobRun *run, Error *err) {
    bool ok = false;
    Pass pass = {.run = run};
    for (Str rest = str_of(settings_text(run->settings, PAGE_EVENTS)), name;
         str_split(&rest, ',', &name);)
        if (!str_is_blank(name)) dict_add(&pass.page_events, str_trim(name));
    TRY(comm_agree(job_input(run, detail_table.name, run->days[PARAMETER_DT], &pass.events, err),
                   err));
    job_deal(run, pass.events.rows);
    TRY(comm_agree(sums_open(&pass.moves, run, 1, err) && funnels_open(&pass.funnels, run, err),
                   err));
    TRY(native_table(run, &session_table, fill_sessions, &pass, err) &&
        funnels_put(&pass.funnels, err) &&
        sums_put(&pass.moves, &page_flow_table, move_to_row, err));
    warn_of_no_pages(&pass);
    ok = true;
done:
    sums_close(&pass.moves);
    funnels_close(&pass.funnels);
    dict_free(&pass.page_events);
    column_data_free(&pass.pages);
    buf_free(&pass.kinds);
    buf_free(&pass.carried[0]);
    buf_free(&pass.carried[1]);
    return ok;
}

const Job sessions_job = {
    .tables = {&session_table, &page_flow_table, &funnel_table},
    .inputs = (const char *const[]){"dwd.event_log_detail", NULL},
    .settings = (const char *const[]){PAGE_EVENTS, PAGE_PROPERTY, FUNNEL_SETTINGS, NULL},
    .version = {.low = 1},
    .build = build,
};
