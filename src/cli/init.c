/* daybook init: proposes the settings for a log, and shows its first events as they would be
 * stored. */
#include "app/app_parser.h"
#include "base/console.h"
#include "base/utf8.h"
#include "catalog/source_list.h"
#include "cli/command.h"
#include "formats/first_load.h"
#include "formats/guess.h"
#include "formats/recognise.h"
#include "input/diagnose.h"
#include "input/stream.h"
#include "table/map.h"

enum { RECORDS_SAMPLED = 500, EVENTS_SHOWN = 5, WIDEST_CELL = 60 };

static bool read_first_file(Invocation *call, LogSample *sample, Error *err) {
    bool ok = false;
    Input input = {.takes_pipes = true};
    input_leave_out(&input, call->warehouse.path);
    TRY(input_add_path(&input, call->arguments[0], err));
    for (size_t i = 0; i < input_count(&input) && str_is_blank(buf_str(&sample->text)); i++) {
        InputFile *file = input_file(&input, i);
        sample->text.len = 0;
        const bool is_read = sample_read(
            sample, file, settings_text(&call->settings, "app.encoding"), LONGEST_SAMPLE, err);
        stream_close(file->opened);
        TRY(is_read);
    }
    sample_find_records(sample, RECORDS_SAMPLED);
    ok = !str_is_blank(buf_str(&sample->text)) ||
         FAIL(err, "Give it a log, or a folder of logs.", "there is no line in \"%s\"",
              call->arguments[0]);
done:
    input_free(&input);
    return ok;
}

static bool fail_to_read(const Invocation *call, const LogSample *sample, Error *err) {
    Buf advice = {0};
    diagnose_log(buf_str(&sample->text), call->arguments[0], "app",
                 settings_text(&call->settings, "app.encoding"), &advice);
    error_set(err, ERROR_FAILED, NULL, "no event could be read from the start of \"%s\"",
              call->arguments[0]);
    error_hint(err, "%s",
               advice.len ? buf_text(&advice)
                          : "A log has a JSON object on each line, or is CSV with a header. See "
                            "formats.md in the manual.");
    buf_free(&advice);
    return false;
}

/* Fills `all` with the settings as they would then be. */
static bool propose(Invocation *call, const LogSample *sample, Settings *found, Settings *all,
                    Error *err) {
    const Setting *given = BUF_ITEMS(&call->settings.given, Setting);
    for (size_t i = 0; i < BUF_COUNT(&call->settings.given, Setting); i++)
        if (strcmp(given[i].origin, "--set") == 0 &&
            !settings_set(found, given[i].key, given[i].value, given[i].origin, err))
            return false;
    if (!recognise_sample(&call->settings, sample, found, err)) return false;
    if (!settings_add_found(all, &call->settings, err)) return false;
    if (!settings_add_found(all, found, err)) return false;
    if (preset_named(settings_text(all, PRESET_SETTING)) || !cJSON_GetArraySize(sample->records))
        return true;
    return guess_settings(all, sample, found, err) && settings_add_found(all, found, err);
}

static void add_event(cJSON *events, const AppParser *parser, const Str *fields, int64_t time) {
    cJSON *event = document_append_object(events);
    for (size_t column = 0; column < APP_COLUMN_COUNT; column++) {
        const FieldSource *source = &parser->fields.sources[column];
        Str text = fields[source->field];
        if (column == APP_TIMESTAMP) {
            cJSON_AddNumberToObject(event, source->column, (double)time);
        } else if (column == APP_PROPERTIES && text.ptr) {
            cJSON *properties = cJSON_AddObjectToObject(event, source->column);
            const char *values = fields[F_PROPERTY_VALUES].ptr;
            for (Str key; map_next_key(&text, &key);)
                document_set_text(properties, path_format("%.*s", STR_ARG(key)).text,
                                  unpack(&values));
        } else if (text.ptr) {
            document_set_text(event, source->column, text);
        }
    }
}

static bool read_events(const Settings *settings, const Zone *zone, Str text, cJSON *events,
                        Error *err) {
    AppParser parser;
    const bool ok =
        app_parser_open(&parser, settings, err) &&
        app_parser_start_text(&parser, parser.wants_csv ? text : STR_NULL, text.len, err);
    for (const char *at = text.ptr;
         ok && at < text.ptr + text.len && cJSON_GetArraySize(events) < EVENTS_SHOWN;) {
        ScannedLine line;
        int64_t time;
        at = app_parser_next(&parser, at, &line);
        if (line.status == LINE_VALID && app_parser_time(&parser, line.fields, zone, &time))
            add_event(events, &parser, line.fields, time);
    }
    app_parser_close(&parser);
    return ok && memory_check(err);
}

static void add_cell(Buf *rows, Str text, char after) {
    const Str shown = utf8_cut(text, WIDEST_CELL);
    console_escape(rows, shown);
    buf_printf(rows, "%s%c", shown.len < text.len ? "..." : "", after);
}

static void print_events(const cJSON *events, const Zone *zone) {
    static const char *const shown[] = {"deviceid", "account", "sessionid", "eventid"};
    Buf rows = {0}, text = {0};
    buf_printf(&rows, "time (%s)\t", zone->name);
    for (size_t i = 0; i < COUNT_OF(shown); i++) buf_printf(&rows, "%s\t", shown[i]);
    buf_printf(&rows, "properties\n");
    const cJSON *event;
    cJSON_ArrayForEach (event, events) {
        const int64_t time = (int64_t)cJSON_GetNumberValue(document_get(event, "timestamp"));
        char clock[sizeof "YYYY-MM-DD HH:MM:SS"];
        add_cell(&rows, str_between(clock, format_reading(clock, zone_reading_at(zone, time))),
                 '\t');
        for (size_t i = 0; i < COUNT_OF(shown); i++)
            add_cell(&rows, str_of(document_text(event, shown[i])), '\t');
        text.len = 0;
        if (document_get(event, "properties"))
            document_format(document_get(event, "properties"), &text);
        add_cell(&rows, buf_str(&text), '\n');
    }
    console_table(buf_str(&rows), 0);
    buf_free(&rows);
    buf_free(&text);
}

static void print_proposal(const Invocation *call, const cJSON *result) {
    if (call->json) return document_print(result);
    const cJSON *setting, *settings = document_get(result, "settings");
    cJSON_ArrayForEach (setting, settings)
        console_result("%s = %s", setting->string, setting->valuestring);
    if (settings->child) console_result("%s", "");
    print_events(document_get(result, "events"), &call->warehouse.zone);
}

static void say_what_next(const Invocation *call, const char *source, const Settings *found,
                          bool is_new, bool saves) {
    if (!found->given.len)
        console_note("The settings read this log as they are.");
    else if (saves)
        console_note("Saved these settings in %s. Change any with `daybook config KEY VALUE`; then "
                     "`daybook load %s FILE`.",
                     call->settings_path, source);
    else if (is_new)
        console_note("Nothing was saved.");
    else
        console_note("Nothing was saved, since days have been built with other settings. Set what "
                     "you want with "
                     "`daybook config KEY VALUE`.");
}

/* From here on the command has that source's settings, under the keys of `app`. */
static bool choose_source(Invocation *call, const LogSource **source, Error *err) {
    const char *name = option_value(call, "source");
    if (!name) name = MAIN_SOURCE;
    *source = log_source_declared(&call->settings, name, &call->arena);
    if (!*source || (*source)->id != SOURCE_APP)
        return refuse_source(call, path_format("--source cannot be \"%s\"", name).text, name, err);
    Settings own = {0};
    const bool ok = settings_of_source(&call->settings, name, &own, err);
    settings_free(&call->settings);
    call->settings = own;
    return ok;
}

static bool run(Invocation *call, Error *err) {
    bool ok = false;
    Warehouse *warehouse = &call->warehouse;
    const LogSource *source = NULL;
    LogSample sample = {0};
    Settings found = {0}, all = {0};
    cJSON *result = cJSON_CreateObject(), *proposed = cJSON_AddObjectToObject(result, "settings"),
          *events = cJSON_AddArrayToObject(result, "events");
    TRY(choose_source(call, &source, err));
    TRY(warehouse_open(warehouse, WAREHOUSE_MAY_BE_NEW, err));
    TRY(read_first_file(call, &sample, err));
    TRY(propose(call, &sample, &found, &all, err));
    TRY(read_events(&all, &warehouse->zone, buf_str(&sample.text), events, err));
    TRY(cJSON_GetArraySize(events) || fail_to_read(call, &sample, err));

    /* Logs that were loaded and never built lose nothing by new settings. */
    const bool is_new = !source_is_built(warehouse, source);
    const bool saves = is_new && found.given.len && !option_value(call, "dry-run");
    TRY(!saves || source_save_settings(warehouse, source, &found, err));
    const Setting *given = BUF_ITEMS(&found.given, Setting);
    for (size_t i = 0; i < BUF_COUNT(&found.given, Setting); i++)
        document_set_text(proposed, source_key(source->name, given[i].key).text,
                          str_of(given[i].value));
    cJSON_AddBoolToObject(result, "saved", saves);
    TRY(memory_check(err));
    print_proposal(call, result);
    say_what_next(call, source->name, &found, is_new, saves);
    ok = true;
done:
    cJSON_Delete(result);
    settings_free(&all);
    settings_free(&found);
    sample_free(&sample);
    return ok;
}

const Command init_command = {
    .name = "init",
    .arguments = "PATH",
    .fewest_arguments = 1,
    .most_arguments = 1,
    .summary = "Work out the settings for a log, show its first events, and save the settings",
    .example = "daybook init logs/app.log",
    .options = OPTIONS({"dry-run", NULL, "show the settings and the events, and save nothing", 0},
                       {"source", "NAME", "for that declared source, instead of app", 0}),
    .run = run,
};
