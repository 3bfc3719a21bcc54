/* app_tables.h: the tables that app logs give. */
#ifndef DAYBOOK_APP_TABLES_H
#define DAYBOOK_APP_TABLES_H
#include "table/schema.h"

/* The columns of dwd.event_log_detail. The first APP_COLUMN_COUNT come from the log line. */
typedef enum {
    APP_ACCOUNT,
    APP_APPID,
    APP_APPVERSION,
    APP_CARRIER,
    APP_DEVICEID,
    APP_DEVICETYPE,
    APP_EVENTID,
    APP_IP,
    APP_LATITUDE,
    APP_LONGITUDE,
    APP_NETTYPE,
    APP_OSNAME,
    APP_OSVERSION,
    APP_PROPERTIES,
    APP_RELEASECHANNEL,
    APP_RESOLUTION,
    APP_SESSIONID,
    APP_TIMESTAMP,
    APP_COLUMN_COUNT,
    DETAIL_NEWSESSIONID = APP_COLUMN_COUNT,
    DETAIL_PROVINCE,
    DETAIL_CITY,
    DETAIL_DISTRICT,
    DETAIL_GEO_SOURCE,
    DETAIL_GUID,
    DETAIL_COLUMN_COUNT /* A day's app.extra columns follow; its manifest lists them. */
} DetailColumn;

enum { USER_ID, USER_ACCOUNT, USER_COLUMN_COUNT };
enum { BIND_DEVICEID, BIND_ACCOUNT, BIND_WEIGHT, BIND_LAST_LOGTIME, BIND_COLUMN_COUNT };
enum { TMPID_DEVICEID, TMPID_USER_ID, TMPID_COLUMN_COUNT };
enum { ALIAS_TMP_ID, ALIAS_USER_ID, ALIAS_COLUMN_COUNT };
enum {
    CHANGE_DEVICEID,
    CHANGE_ACCOUNT,
    CHANGE_GUID,
    CHANGE_TIMESTAMP,
    CHANGE_OPERATION,
    CHANGE_TRAITS,
    CHANGE_COLUMN_COUNT
};

extern const Schema app_log_table; /* Its partitions are raw files: see store/raw.h. */
extern const Schema detail_table;
#define PERSON_COLUMN "person"
extern const Schema person_view;        /* The detail, and that column: see rows/persons.h. */
extern const Schema trait_change_table; /* Only days whose settings read traits have it. */
extern const Schema user_table, bind_table, tmpid_table, alias_table;

extern const Schema *const app_tables[]; /* with their views; ends in NULL */
#endif
