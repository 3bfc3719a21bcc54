#include "app/app_source.h"

#include "app/app_tables.h"
#include "logs/rejected_tables.h"

static const Schema *const day_tables[] = {&detail_table, &bind_table, &alias_table,
                                           &trait_change_table, NULL};

const LogSource app_source = {
    .id = SOURCE_APP,
    .name = "app",
    .path_setting = "app.path",
    .encoding_setting = "app.encoding",
    .recorded = "app.,source.,wash.,identity.,session.,geo.",
    .job_version = 1,
    .raw = &app_log_table,
    .rejected = &app_rejected_table,
    .tables = day_tables,
};
