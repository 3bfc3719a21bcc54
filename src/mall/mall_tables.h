/* mall_tables.h: the tables that mall logs give. */
#ifndef DAYBOOK_MALL_TABLES_H
#define DAYBOOK_MALL_TABLES_H
#include "table/schema.h"

/* The columns that every log table begins with. */
typedef enum {
    MALL_MID_ID,
    MALL_USER_ID,
    MALL_VERSION_CODE,
    MALL_VERSION_NAME,
    MALL_LANG,
    MALL_SOURCE,
    MALL_OS,
    MALL_AREA,
    MALL_MODEL,
    MALL_BRAND,
    MALL_SDK_VERSION,
    MALL_GMAIL,
    MALL_HEIGHT_WIDTH,
    MALL_APP_TIME,
    MALL_NETWORK,
    MALL_LNG,
    MALL_LAT,
    MALL_APP,
    MALL_SERVER_TIME,
    MALL_LINE_TIME,
    MALL_OFF_DAY,
    MALL_COMMON_COUNT
} MallColumn;
/* What follows them in an event's tables, and in a page's. */
enum { MALL_EVENT_SEQ = MALL_COMMON_COUNT, MALL_EVENT_TIME, MALL_EVENT_END };
enum { MALL_PAGE_END = MALL_COMMON_COUNT + 6 };

typedef enum {
    MALL_START_LOG,
    MALL_BASE_EVENT_LOG,
    /* Each of these is dwd.NAME_log, for the events called NAME. */
    MALL_DISPLAY_LOG,
    MALL_NEWSDETAIL_LOG,
    MALL_LOADING_LOG,
    MALL_AD_LOG,
    MALL_NOTIFICATION_LOG,
    MALL_ACTIVE_FOREGROUND_LOG,
    MALL_ACTIVE_BACKGROUND_LOG,
    MALL_COMMENT_LOG,
    MALL_FAVORITES_LOG,
    MALL_PRAISE_LOG,
    MALL_ERROR_LOG,
    /* From the page format. */
    MALL_PAGE_LOG,
    MALL_ACTION_LOG,
    MALL_PAGE_DISPLAY_LOG,
    MALL_PAGE_ERROR_LOG,
    MALL_TABLE_COUNT
} MallTable;

/* Its partitions are raw files: see store/raw.h. */
extern const Schema mall_log_table, mall_start_view, mall_event_view;

/* Each list ends in NULL. */
extern const Schema *const mall_raw_tables[];
extern const Schema *const mall_tables[MALL_TABLE_COUNT + 1]; /* by MallTable */
#endif
