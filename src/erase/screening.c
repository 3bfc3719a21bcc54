#include "erase/screening.h"

#include "catalog/source_list.h"
#include "erase/log_screen.h"
#include "erase/personal.h"
#include "input/lines.h"

#include <stdlib.h>

static void close_screen(LogScreen *screen) {
    if (screen) log_screen_close(screen);
    free(screen);
}

/* NULL if memory has run out. */
static LogScreen *new_screen(const Warehouse *warehouse, const char *raw_table) {
    LogScreen *screen = memory_new(1, sizeof *screen);
    if (screen) *screen = (LogScreen){warehouse, .source = log_source_of_table(raw_table)};
    return screen;
}

static bool open_screen(LogScreen **out, const Warehouse *warehouse, const char *raw_table,
                        Error *err) {
    LogScreen *screen = *out = new_screen(warehouse, raw_table);
    if (!screen) return FAIL_MEMORY(err);
    screen->mentions.forgotten = &screen->own;
    if (!forgotten_read(&screen->own, warehouse, err)) return false;
    const LogSource *source = screen->source;
    if (source && screen->own.bits & (log_source_kinds(source) | ID_DISTINCTIVE)) return true;
    close_screen(screen);
    *out = NULL;
    return true;
}

static bool open_for_build(LogScreen **out, const Warehouse *warehouse, const char *raw_table,
                           Day day, const cJSON *settings, Forgotten *forgotten, Error *err) {
    LogScreen *screen = *out = new_screen(warehouse, raw_table);
    if (!screen) return FAIL_MEMORY(err);
    screen->mentions.forgotten = forgotten;
    if (!log_screen_start(screen, settings, err)) return false;
    screen->has_settings = true;
    screen->day = day;
    return true;
}

static bool start_file(LogScreen *screen, Day day, Str name, const InputFile *file, Str start,
                       Error *err) {
    if (!log_screen_start_day(screen, day, err) || !log_screen_start_log(screen, name, err))
        return false;
    if (file && screen->app.wants_csv) {
        if (!lines_file_start(file,
                              settings_text(&screen->settings, screen->source->encoding_setting),
                              &screen->converted, err))
            return false;
        start = buf_str(&screen->converted);
    }
    log_screen_start_text(screen, start);
    return true;
}

static bool screen_lines(LogScreen *screen, Charset *charset, char *lines, size_t len, Error *err) {
    return charset ? log_screen_lines(screen, charset, lines, len, err)
                   : log_screen_encoded_lines(screen, lines, len, err);
}

static RowScreen *open_rows(Forgotten *forgotten, const Settings *settings, const Schema *schema,
                            RowOrigin origin) {
    TableTraits traits = {IDS_OF_ALL, .is_users = origin == ROWS_OF_USERS_TABLE};
    if (origin == ROWS_OF_SHOP) {
        traits.kinds = IDS_OF_MALL;
        traits.user_columns = user_columns_setting(settings, schema->name);
    }
    return row_screen_open(forgotten, schema, traits);
}

const Screening erasure_screening = {
    .open = open_screen,
    .open_for_build = open_for_build,
    .start_file = start_file,
    .screen = screen_lines,
    .would_change = log_screen_would_change,
    .close = close_screen,
    .is_forgotten_event = app_line_is_forgotten,
    .mask_name = forgotten_mask_name,
    .open_rows = open_rows,
    .screen_row = row_screen,
    .close_rows = row_screen_close,
    .check_user_is_known = check_user_is_known,
    .personal_columns = personal_columns,
};
