#include "app/app_tables.h"

// clang-format off
static const Column detail_columns[DETAIL_COLUMN_COUNT + 1] = {
    [APP_ACCOUNT] = {"account", TYPE_TEXT, "the account that was signed in; blank or a placeholder if none"},
    [APP_APPID] = {"appid", TYPE_TEXT, "the app"},
    [APP_APPVERSION] = {"appversion", TYPE_TEXT, "its version"},
    [APP_CARRIER] = {"carrier", TYPE_TEXT, "the mobile carrier"},
    [APP_DEVICEID] = {"deviceid", TYPE_TEXT, "the device; NULL if the event has only an account"},
    [APP_DEVICETYPE] = {"devicetype", TYPE_TEXT, "its model"},
    [APP_EVENTID] = {"eventid", TYPE_TEXT, "the type of event"},
    [APP_IP] = {"ip", TYPE_TEXT, "the client's address"},
    [APP_LATITUDE] = {"latitude", TYPE_DOUBLE, "as sent, in geo.event_datum"},
    [APP_LONGITUDE] = {"longitude", TYPE_DOUBLE, "as sent, in geo.event_datum"},
    [APP_NETTYPE] = {"nettype", TYPE_TEXT, "the type of network"},
    [APP_OSNAME] = {"osname", TYPE_TEXT, "the operating system"},
    [APP_OSVERSION] = {"osversion", TYPE_TEXT, "its version"},
    [APP_PROPERTIES] = {"properties", TYPE_MAP, "the event's own keys and values"},
    [APP_RELEASECHANNEL] = {"releasechannel", TYPE_TEXT, "where the app was installed from"},
    [APP_RESOLUTION] = {"resolution", TYPE_TEXT, "the screen's size"},
    [APP_SESSIONID] = {"sessionid", TYPE_TEXT, "the session, as the app named it"},
    [APP_TIMESTAMP] = {"timestamp", TYPE_INTEGER, "milliseconds since 1970"},
    [DETAIL_NEWSESSIONID] = {"newsessionid", TYPE_TEXT, "sessionid-N; a gap over session.gap starts the next N"},
    [DETAIL_PROVINCE] = {"province", TYPE_TEXT, "NULL if the event could not be placed"},
    [DETAIL_CITY] = {"city", TYPE_TEXT, "NULL if the event could not be placed"},
    [DETAIL_DISTRICT] = {"district", TYPE_TEXT, "NULL unless it was placed by its position"},
    [DETAIL_GEO_SOURCE] = {"geo_source", TYPE_TEXT, "what placed it: boundary, area, amap or ip"},
    [DETAIL_GUID] = {"guid", TYPE_INTEGER, "the person: an account's user_id, or a device's temporary id"},
    /* Only person_view has this one, and it is not stored. */
    [DETAIL_COLUMN_COUNT] = {PERSON_COLUMN, TYPE_INTEGER, "guid; but for a visitor who has since signed in, the account's user_id"},
};

static const Column user_columns[USER_COLUMN_COUNT] = {
    [USER_ID] = {"user_id", TYPE_INTEGER, "from 1; never changes"},
    [USER_ACCOUNT] = {"account", TYPE_TEXT, "the account"},
};

static const Column bind_columns[BIND_COLUMN_COUNT] = {
    [BIND_DEVICEID] = {"deviceid", TYPE_TEXT, "the device"},
    [BIND_ACCOUNT] = {"account", TYPE_TEXT, "an account that has used it"},
    [BIND_WEIGHT] = {"weight", TYPE_INTEGER, "the pair's distinct sessionids, summed over the days so far"},
    [BIND_LAST_LOGTIME] = {"last_logtime", TYPE_INTEGER, "the pair's latest timestamp"},
};

static const Column tmpid_columns[TMPID_COLUMN_COUNT] = {
    [TMPID_DEVICEID] = {"deviceid", TYPE_TEXT, "the device; for a session of a placeholder, DEVICE/DAY/NEWSESSIONID"},
    [TMPID_USER_ID] = {"user_id", TYPE_INTEGER, "from 1,000,000,000,001; never changes"},
};

static const Column alias_columns[ALIAS_COLUMN_COUNT] = {
    [ALIAS_TMP_ID] = {"tmp_id", TYPE_INTEGER, "a device's temporary id, or the id of its provisional account"},
    [ALIAS_USER_ID] = {"user_id", TYPE_INTEGER, "the id of that device's heaviest account"},
};

static const Column change_columns[CHANGE_COLUMN_COUNT] = {
    [CHANGE_DEVICEID] = {"deviceid", TYPE_TEXT, "the device; NULL if the record has only an account"},
    [CHANGE_ACCOUNT] = {"account", TYPE_TEXT, "the account, if the record has one"},
    [CHANGE_GUID] = {"guid", TYPE_INTEGER, "the person, as in dwd.event_log_detail"},
    [CHANGE_TIMESTAMP] = {"timestamp", TYPE_INTEGER, "milliseconds since 1970"},
    [CHANGE_OPERATION] = {"operation", TYPE_TEXT, "set, set_once, unset, increment, append or delete"},
    [CHANGE_TRAITS] = {"traits", TYPE_MAP, "the traits that it names, with their values"},
};
// clang-format on

const Schema app_log_table = {"ods.app_event_log",
                              "The loaded app log lines that parse, unwashed",
                              .columns = detail_columns,
                              .column_count = APP_COLUMN_COUNT,
                              .key = NO_KEY,
                              .dated = true};
const Schema detail_table = {
    "dwd.event_log_detail", "App events: washed, in sessions, placed and identified",
    detail_columns,         DETAIL_COLUMN_COUNT,
    .key = APP_DEVICEID,    .dated = true};
const Schema person_view = {
    "dwd.event_person",      "App events, with one id for each person across devices and sign-in",
    COLUMNS(detail_columns), .key = APP_DEVICEID,
    .dated = true,           .view_of = "dwd.event_log_detail"};
const Schema trait_change_table = {"dwd.trait_change",
                                   "Each change that the app logs make to a person's traits",
                                   COLUMNS(change_columns), .key = CHANGE_DEVICEID, .dated = true};
const Schema user_table = {"dwd.user_reg_info", "The id of each account", COLUMNS(user_columns),
                           .key = USER_ACCOUNT};
const Schema bind_table = {
    "dws.dev_acc_bind_w",  "How much each account has used each device, up to the day",
    COLUMNS(bind_columns), .key = BIND_DEVICEID,
    .dated = true,         .snapshot = true};
const Schema tmpid_table = {"dws.app_device_tmpid",
                            "The temporary id of each device first seen with no account",
                            COLUMNS(tmpid_columns), .key = TMPID_DEVICEID};
const Schema alias_table = {
    "dws.guid_alias",       "Temporary ids whose device has since signed in, as of the day",
    COLUMNS(alias_columns), .key = ALIAS_TMP_ID,
    .dated = true,          .snapshot = true};

#define OTHER_NAME "Another name in use for the same rows"
#define DETAIL_VIEW(name, description, count)                                                      \
    &(const Schema) {                                                                              \
        name, description, detail_columns, count, .key = APP_DEVICEID, .dated = true,              \
                                                  .view_of = "dwd.event_log_detail"                \
    }

const Schema *const app_tables[] = {
    &app_log_table,
    &(const Schema){"ods.mall_app_log", OTHER_NAME, detail_columns, APP_COLUMN_COUNT, .key = NO_KEY,
                    .dated = true, .view_of = "ods.app_event_log"},
    &detail_table,
    &person_view,
    DETAIL_VIEW("dwd.mall_applog_detail", OTHER_NAME, DETAIL_COLUMN_COUNT),
    &trait_change_table,
    &user_table,
    &bind_table,
    &(const Schema){"dim.dev_acc_bind_w", OTHER_NAME, COLUMNS(bind_columns), .key = BIND_DEVICEID,
                    .dated = true, .snapshot = true, .view_of = "dws.dev_acc_bind_w"},
    &tmpid_table,
    &(const Schema){"dws.mall_app_device_tmpid", OTHER_NAME, COLUMNS(tmpid_columns),
                    .key = TMPID_DEVICEID, .view_of = "dws.app_device_tmpid"},
    &alias_table,
    DETAIL_VIEW("tmp.event_log_washed", "App events after the wash", APP_COLUMN_COUNT),
    DETAIL_VIEW("tmp.event_log_splited", "App events with their sessions", DETAIL_PROVINCE),
    DETAIL_VIEW("tmp.mall_applog_washed", "Another name for tmp.event_log_washed",
                APP_COLUMN_COUNT),
    DETAIL_VIEW("tmp.mall_applog_session_split", "Another name for tmp.event_log_splited",
                DETAIL_PROVINCE),
    DETAIL_VIEW("tmp.mall_applog_area", "App events with their sessions and regions", DETAIL_GUID),
    NULL,
};
