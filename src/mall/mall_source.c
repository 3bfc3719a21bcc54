#include "mall/mall_source.h"

#include "logs/rejected_tables.h"
#include "mall/mall_tables.h"

const LogSource mall_source = {
    .id = SOURCE_MALL,
    .name = "mall",
    .path_setting = "mall.path",
    .encoding_setting = "mall.encoding",
    .recorded = "mall.,wash.dedup,wash.max_rejected,wash.carry_days",
    .job_version = 1,
    .raw = &mall_log_table,
    .rejected = &mall_rejected_table,
    .tables = mall_tables,
};
