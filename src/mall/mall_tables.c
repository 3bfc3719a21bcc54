#include "mall/mall_tables.h"

// clang-format off
#define TEXT(name, description) {name, TYPE_TEXT, description}
#define INTEGER(name, description) {name, TYPE_INTEGER, description}
#define MILLISECONDS(name, description) {name, TYPE_INTEGER, description ", in milliseconds since 1970"}

#define COMMON_COLUMNS \
    TEXT("mid_id", "the device; NULL if the line names none"), \
    TEXT("user_id", "the user who was signed in"), \
    TEXT("version_code", "the app's build number"), \
    TEXT("version_name", "the app's version"), \
    TEXT("lang", "the device's language"), \
    TEXT("source", "the channel that the app came from"), \
    TEXT("os", "the operating system"), \
    TEXT("area", "the region, as the device named it"), \
    TEXT("model", "the device's model"), \
    TEXT("brand", "its brand"), \
    TEXT("sdk_version", "the version of the logging SDK"), \
    TEXT("gmail", "the email address, masked"), \
    TEXT("height_width", "the screen's size"), \
    MILLISECONDS("app_time", "the device's clock"), \
    TEXT("network", "the type of network"), \
    TEXT("lng", "the longitude, as sent"), \
    TEXT("lat", "the latitude, as sent"), \
    TEXT("app", "the app"), \
    MILLISECONDS("server_time", "the line's prefix, if it has one"), \
    MILLISECONDS("line_time", "server_time, or else the device's clock"), \
    INTEGER("off_day", "1 if line_time is not on dt; else 0")

#define EVENT_COLUMNS \
    INTEGER("event_seq", "the event's position in its line, from 0"), \
    MILLISECONDS("event_time", "when the device says that it happened")

#define PAGE_COLUMNS \
    TEXT("page_id", "the page"), \
    TEXT("last_page_id", "the page before it"), \
    TEXT("page_item", "what the page shows"), \
    TEXT("page_item_type", "the kind of that, such as sku_id"), \
    TEXT("source_type", "how the user came to the page"), \
    INTEGER("during_time", "milliseconds spent on it")

#define OWN_COLUMNS(...) (const Column[]){COMMON_COLUMNS, __VA_ARGS__}
#define LOG_TABLE(name, description, ...) \
    &(const Schema){name, description, OWN_COLUMNS(__VA_ARGS__), \
                    sizeof(OWN_COLUMNS(__VA_ARGS__)) / sizeof(Column), .key = MALL_MID_ID, .dated = true}
#define EVENT_TABLE(name, description, ...) LOG_TABLE(name, description, EVENT_COLUMNS, __VA_ARGS__)

const Schema *const mall_tables[MALL_TABLE_COUNT + 1] = {
    [MALL_START_LOG] = LOG_TABLE("dwd.start_log", "Each start of the mall's app",
        TEXT("entry", "how it was opened"),
        TEXT("open_ad_type", "the kind of opening advertisement"),
        TEXT("action", "1 if it started, 2 if it failed"),
        INTEGER("loading_time", "how long it took"),
        TEXT("detail", "the code of a failure"),
        TEXT("extend1", "the message of a failure"),
        TEXT("open_ad_id", "the opening advertisement"),
        INTEGER("open_ad_ms", "its length in milliseconds"),
        INTEGER("open_ad_skip_ms", "when the user skipped it")),
    [MALL_BASE_EVENT_LOG] = EVENT_TABLE("dwd.base_event_log", "Each mall event, whatever its name",
        TEXT("event_name", "the type of event"),
        TEXT("event_json", "the event's text, as written")),
    [MALL_DISPLAY_LOG] = EVENT_TABLE("dwd.display_log", "Products shown and clicked",
        TEXT("action", "1 shown, 2 clicked"),
        TEXT("goodsid", "the product"),
        INTEGER("place", "its position in the list"),
        TEXT("extend1", "1 for a first showing, 2 for a repeat"),
        TEXT("category", "its category")),
    [MALL_NEWSDETAIL_LOG] = EVENT_TABLE("dwd.newsdetail_log", "Visits to product pages",
        TEXT("entry", "where the user came from"),
        TEXT("action", "the step: loading, loaded, failed or left"),
        TEXT("goodsid", "the product"),
        TEXT("showtype", "the page's layout"),
        INTEGER("news_staytime", "how long the user stayed"),
        INTEGER("loading_time", "how long it took to load"),
        TEXT("type1", "the code of a failure"),
        TEXT("category", "the product's category")),
    [MALL_LOADING_LOG] = EVENT_TABLE("dwd.loading_log", "Product lists loaded",
        TEXT("action", "the step: started, loaded or failed"),
        INTEGER("loading_time", "how long it took"),
        TEXT("loading_way", "from the cache or from the server"),
        TEXT("extend1", "spare"),
        TEXT("extend2", "spare"),
        TEXT("type", "what made it load"),
        TEXT("type1", "the code of a failure")),
    [MALL_AD_LOG] = EVENT_TABLE("dwd.ad_log", "Advertisements requested, shown and clicked",
        TEXT("entry", "the page that it was on"),
        TEXT("action", "what happened to it"),
        TEXT("content", "whether that succeeded"),
        TEXT("detail", "the code of a failure"),
        TEXT("ad_source", "the advertising network"),
        TEXT("behavior", "whether the user asked for it"),
        TEXT("newstype", "the kind of content"),
        TEXT("show_style", "its layout"),
        TEXT("content_type", "whether it promotes a product or an activity"),
        INTEGER("display_mills", "milliseconds on the screen"),
        TEXT("item_id", "the product"),
        TEXT("activity_id", "the activity")),
    [MALL_NOTIFICATION_LOG] = EVENT_TABLE("dwd.notification_log", "Notifications",
        TEXT("action", "the step: made, shown or clicked"),
        TEXT("noti_type", "the kind of notification"),
        MILLISECONDS("ap_time", "when it appeared"),
        TEXT("content", "spare")),
    [MALL_ACTIVE_FOREGROUND_LOG] = EVENT_TABLE("dwd.active_foreground_log", "The app coming to the foreground",
        TEXT("push_id", "the push message that opened it"),
        TEXT("access", "how it was opened")),
    [MALL_ACTIVE_BACKGROUND_LOG] = EVENT_TABLE("dwd.active_background_log", "The app working in the background",
        TEXT("active_source", "what woke it")),
    [MALL_COMMENT_LOG] = EVENT_TABLE("dwd.comment_log", "Comments",
        TEXT("comment_id", "the comment"),
        TEXT("userid", "its writer"),
        TEXT("p_comment_id", "the comment that it answers"),
        TEXT("content", "its text"),
        MILLISECONDS("addtime", "when it was written"),
        TEXT("other_id", "what it is about"),
        INTEGER("praise_count", "its likes"),
        INTEGER("reply_count", "its replies")),
    [MALL_FAVORITES_LOG] = EVENT_TABLE("dwd.favorites_log", "Products added to favourites",
        TEXT("id", "the favourite"),
        TEXT("course_id", "the product"),
        TEXT("userid", "the user"),
        MILLISECONDS("add_time", "when it was added")),
    [MALL_PRAISE_LOG] = EVENT_TABLE("dwd.praise_log", "Likes",
        TEXT("id", "the like"),
        TEXT("userid", "the user"),
        TEXT("target_id", "what was liked"),
        TEXT("type", "the kind of that"),
        MILLISECONDS("add_time", "when it was given")),
    [MALL_ERROR_LOG] = EVENT_TABLE("dwd.error_log", "Errors that the app reported as events",
        TEXT("error_brief", "the summary"),
        TEXT("error_detail", "the stack trace")),
    [MALL_PAGE_LOG] = LOG_TABLE("dwd.page_log", "Pages viewed", PAGE_COLUMNS),
    [MALL_ACTION_LOG] = LOG_TABLE("dwd.action_log", "What users did on pages", PAGE_COLUMNS,
        INTEGER("seq", "the action's position in its line, from 0"),
        TEXT("action_id", "what was done"),
        TEXT("item", "what it was done to"),
        TEXT("item_type", "the kind of that"),
        MILLISECONDS("action_time", "when it was done")),
    [MALL_PAGE_DISPLAY_LOG] = LOG_TABLE("dwd.page_display_log", "What pages showed", PAGE_COLUMNS,
        INTEGER("seq", "the display's position in its line, from 0"),
        TEXT("display_type", "why it was shown"),
        TEXT("item", "what was shown"),
        TEXT("item_type", "the kind of that"),
        INTEGER("display_order", "its order on the page"),
        TEXT("pos_id", "its slot on the page")),
    [MALL_PAGE_ERROR_LOG] = LOG_TABLE("dwd.page_error_log", "Errors reported with pages", PAGE_COLUMNS,
        TEXT("error_code", "the code"),
        TEXT("msg", "the message")),
};

static const Column line_columns[] = {TEXT("line", "the line as delivered, without its line end")};
// clang-format on

#define RAW_LINES COLUMNS(line_columns), .key = NO_KEY, .dated = true
const Schema mall_log_table = {"ods.mall_log", "The loaded mall log lines", RAW_LINES};
const Schema mall_start_view = {"ods.start_log", "The mall lines that report a start", RAW_LINES,
                                .view_of = "ods.mall_log"};
const Schema mall_event_view = {"ods.event_log", "The mall lines that report events or pages",
                                RAW_LINES, .view_of = "ods.mall_log"};

const Schema *const mall_raw_tables[] = {&mall_log_table, &mall_start_view, &mall_event_view, NULL};
