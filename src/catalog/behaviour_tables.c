#include "catalog/behaviour_tables.h"

#include "catalog/catalog.h"

// clang-format off
static const Column session_columns[SESSION_COLUMN_COUNT] = {
    [SESSION_DEVICEID] = {"deviceid", TYPE_TEXT, "the device"},
    [SESSION_NEWSESSIONID] = {"newsessionid", TYPE_TEXT, "the session"},
    [SESSION_GUID] = {"guid", TYPE_INTEGER, "the person behind its last event"},
    [SESSION_START_TIME] = {"start_time", TYPE_INTEGER, "of its first event, in milliseconds since 1970"},
    [SESSION_END_TIME] = {"end_time", TYPE_INTEGER, "of its last"},
    [SESSION_DURATION] = {"duration", TYPE_INTEGER, "milliseconds between the two"},
    [SESSION_EVENTS] = {"events", TYPE_INTEGER, "of any type"},
    [SESSION_PAGE_VIEWS] = {"page_views", TYPE_INTEGER, "the events that report.page_events names"},
    [SESSION_ENTRY_PAGE] = {"entry_page", TYPE_TEXT, "its first page; NULL if it has none"},
    [SESSION_EXIT_PAGE] = {"exit_page", TYPE_TEXT, "its last page"},
    [SESSION_PROVINCE] = {"province", TYPE_TEXT, "of its first event"},
    [SESSION_CITY] = {"city", TYPE_TEXT, "likewise"},
    [SESSION_DISTRICT] = {"district", TYPE_TEXT, "likewise"},
    [SESSION_RELEASECHANNEL] = {"releasechannel", TYPE_TEXT, "likewise"},
    [SESSION_OSNAME] = {"osname", TYPE_TEXT, "likewise"},
    [SESSION_APPVERSION] = {"appversion", TYPE_TEXT, "likewise"},
};

static const Column page_flow_columns[] = {
    {"kind", TYPE_TEXT, "entry, step or exit"},
    {"from_page", TYPE_TEXT, "NULL for an entry"},
    {"to_page", TYPE_TEXT, "NULL for an exit"},
    {"count", TYPE_INTEGER, "how often it happened"},
};

static const Column funnel_columns[] = {
    {"funnel", TYPE_TEXT, "the NAME of a setting funnel.NAME"},
    {"step", TYPE_INTEGER, "from 1"},
    {"eventid", TYPE_TEXT, "the step's type of event"},
    {"people", TYPE_INTEGER, "who got at least this far"},
    {"median_time", TYPE_INTEGER, "milliseconds from the step before; NULL for step 1"},
};

static const Column data_quality_columns[] = {
    {"source", TYPE_TEXT, "app, mall or business"},
    {"measure", TYPE_TEXT, "what is counted, such as lines, kept, rejected or located"},
    {"detail", TYPE_TEXT, "the reason, geo_source, table or server; else NULL"},
    {"value", TYPE_INTEGER, "the count"},
    {"share", TYPE_DECIMAL, "percent of the source's lines, or for located of its kept events"},
};
// clang-format on

const Schema session_table = {"dws.session", "Each session of the app logs",
                              COLUMNS(session_columns), .key = SESSION_DEVICEID, .dated = true};
const Schema page_flow_table = {"ads.page_flow",
                                "How often sessions entered at a page, went to the next, or left",
                                COLUMNS(page_flow_columns), .key = 1, .dated = true};
const Schema funnel_table = {"ads.funnel", "The people who reached each step of each funnel",
                             COLUMNS(funnel_columns), .key = NO_KEY, .dated = true};
const Schema data_quality_table = {"ads.data_quality", "What became of each source's input",
                                   COLUMNS(data_quality_columns), .key = NO_KEY, .dated = true};
