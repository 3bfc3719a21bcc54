/* The table of settings. docs/settings.md describes the same ones. */
#include "base/settings.h"

#define DATUMS "wgs84,gcj02,bd09"
#define APP_COLUMNS                                                                                \
    "account,appid,appversion,carrier,deviceid,devicetype,eventid,ip,latitude,longitude,nettype,"  \
    "osname,osversion,properties,releasechannel,resolution,sessionid,timestamp"

// clang-format off
const SettingRule setting_rules[] = {
    {"warehouse.timezone", "Asia/Shanghai", "where days begin and end; fixed when the warehouse is made",
     .kind = SETTING_ZONE},
    {"warehouse.scratch", NULL, "a local folder where ranks spill; $TMPDIR, else /var/tmp",
     .kind = SETTING_TEXT},
    {"retain.ods", NULL, "gc drops a day's raw logs this many days after its dt",
     .kind = SETTING_INTEGER, .most = 1e6},
    {"retain.", NULL, "likewise a table's partitions, as in retain.dwd.event_log_detail",
     .kind = SETTING_INTEGER, .most = 1e6, .ends_in_table = true},
    {"gc.grace", "1h", "gc spares files that were in use within this time",
     .kind = SETTING_DURATION},
    {"app.path", NULL, "where a bare `run` finds each day's logs; {dt} stands for the day",
     .kind = SETTING_TEXT},
    {"app.encoding", "utf-8", "the logs' encoding, by its iconv name",
     .kind = SETTING_ENCODING, .recorded = true},
    {"app.format", "jsonl", "the logs' format: jsonl or csv",
     .kind = SETTING_CHOICE, .choices = "jsonl,csv", .recorded = true},
    {"app.field.", NULL, "where a column comes from: nested.path, or several separated by commas",
     .kind = SETTING_PATHS, .choices = APP_COLUMNS, .recorded = true},
    {"app.extra.", NULL, "a further column: nested.path:text, :int or :double",
     .kind = SETTING_EXTRA, .recorded = true},
    {"business.code.", NULL, "a shop's own codes as the usual ones: THEIRS:OURS, separated by commas",
     .kind = SETTING_TEXT, .choices = "order_status,payment_type,appraise,refund_reason_type,coupon_status,refund_type"},
    {"wash.require", "deviceid,eventid,sessionid,properties", "a line that lacks one of these is rejected",
     .kind = SETTING_CHOICES, .choices = "deviceid,eventid,sessionid,properties", .recorded = true},
    {"wash.dedup", "true", "drop repeats of a line",
     .kind = SETTING_FLAG, .recorded = true},
    {"wash.max_rejected", "0.5", "a day with a larger share of its lines rejected is not published",
     .kind = SETTING_NUMBER, .most = 1, .recorded = true},
    {"wash.carry_days", "3", "how far a late or early event travels to its own day",
     .kind = SETTING_INTEGER, .most = 366, .recorded = true},
    {"session.gap", "10m", "a longer silence starts a new session",
     .kind = SETTING_DURATION, .recorded = true},
    {"geo.event_datum", "wgs84", "the datum of the logs' positions: wgs84, gcj02 or bd09",
     .kind = SETTING_CHOICE, .choices = DATUMS, .recorded = true},
    {"geo.areas_datum", "wgs84", "the datum of an area CSV, when it is loaded",
     .kind = SETTING_CHOICE, .choices = DATUMS},
    {"geo.boundaries_datum", "wgs84", "the datum of boundaries, when they are loaded",
     .kind = SETTING_CHOICE, .choices = DATUMS},
    {"geo.max_km", "20", "the farthest area point that still names a position",
     .kind = SETTING_NUMBER, .most = 20100, .recorded = true},
    {"geo.amap", "false", "send positions that are still unplaced to AMap, a third party",
     .kind = SETTING_FLAG, .recorded = true},
    {"geo.amap_budget", "5000", "the most AMap requests in one run",
     .kind = SETTING_INTEGER, .most = 1e9},
    {"geo.amap_qps", "3", "the most AMap requests in a second",
     .kind = SETTING_NUMBER, .most = 1e6},
    {"geo.amap_url", "https://restapi.amap.com/v3/geocode/regeo", "AMap's reverse geocoding service",
     .kind = SETTING_TEXT},
};
// clang-format on

const size_t setting_rule_count = COUNT_OF(setting_rules);
