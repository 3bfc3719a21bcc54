#include "collect/line_days.h"

#include "engine/feed.h"

bool line_days_open(LineDays *days, const LogSource *source, const Settings *settings,
                    const Zone *zone, Error *err) {
    const char *encoding = settings_text(settings, source->encoding_setting);
    days->zone = *zone;
    days->needs_dated_names =
        source->id == SOURCE_APP && settings_lists(settings, "app.format", "csv");
    if (!charset_open(&days->charset, encoding, err)) return false;
    if (!charset_allows_ranges(&days->charset))
        return FAIL(err, "Write the logs in UTF-8, or bring them in with `daybook load`.",
                    "lines in %s cannot be collected", encoding);
    return line_peek_open(&days->peek, source, settings, &days->zone, err);
}

bool line_days_peek(LineDays *days, Str line, LineFacts *facts, Error *err) {
    if (line.len > LINE_LIMIT) return *facts = (LineFacts){.day = DAY_NONE}, true;
    if (days->charset.converts) {
        days->converted.len = 0;
        charset_convert_loosely(&days->charset, line, &days->converted);
        line = buf_str(&days->converted);
    }
    return line_peek(days->peek, line, facts, err);
}

void line_days_close(LineDays *days) {
    line_peek_close(days->peek);
    charset_close(&days->charset);
    buf_free(&days->converted);
}
