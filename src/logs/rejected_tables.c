#include "logs/rejected_tables.h"

// clang-format off
static const Column rejected_columns[REJECTED_COLUMN_COUNT] = {
    [REJECTED_SOURCE] = {"source", TYPE_TEXT, "app, a declared source, mall or business"},
    [REJECTED_FILE] = {"file", TYPE_TEXT, "the file that held the line"},
    [REJECTED_LINE_NUMBER] = {"line_number", TYPE_INTEGER, "from 1"},
    [REJECTED_REASON] = {"reason", TYPE_TEXT, "the first rule that the line broke"},
    [REJECTED_DETAIL] = {"detail", TYPE_TEXT, "what was wrong, and at which byte"},
    [REJECTED_LINE] = {"line", TYPE_TEXT, "the exact bytes; the first 4 KiB of one that is too long"},
    [REJECTED_CARRIED_TO] = {"carried_to", TYPE_INTEGER, "the day that takes the line, in days since 1970"},
    [REJECTED_HEADER] = {"header", TYPE_TEXT, "for a CSV line that is carried: the row that gave its file's layout"},
};
// clang-format on

#define REJECTS COLUMNS(rejected_columns), .hidden_count = 2, .key = NO_KEY, .dated = true
const Schema app_rejected_table = {"ods.app_rejected",
                                   "Each app log line that was not kept, and why", REJECTS};
const Schema mall_rejected_table = {
    "ods.mall_rejected", "Each mall log line or element that was not kept, and why", REJECTS};
const Schema business_rejected_table = {"ods.business_rejected",
                                        "Each business row that was not kept, and why", REJECTS};
const Schema rejected_view = {
    "ods.rejected", "Everything that was not kept, from all sources", REJECTS,
    .view_of = "ods.app_rejected, ods.mall_rejected, ods.business_rejected"};

const Schema *const rejected_tables[] = {&app_rejected_table, &mall_rejected_table,
                                         &business_rejected_table, &rejected_view, NULL};
