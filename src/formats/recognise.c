#include "formats/recognise.h"

#include "app/app_parser.h"
#include "formats/guess.h"
#include "input/lines.h"

#include <regex.h>

enum { FILES_SAMPLED = 32, RECORDS_SAMPLED = 20, ROWS_SAMPLED = 500, LONGEST_MATCHED = 16384 };
#define ORIGIN "the log's first lines"

/* For "a|b.c|d=text". */
static bool has_any(const cJSON *record, Str choices) {
    for (Str wanted, path; str_split(&choices, '|', &wanted);) {
        str_split(&wanted, '=', &path);
        const cJSON *value = record_value(record, str_trim(path));
        if (value && (!wanted.ptr || str_equal(str_of(value->valuestring), str_trim(wanted))))
            return true;
    }
    return false;
}

static bool has_keys(const EmbeddedFile *preset, const LogSample *sample) {
    for (Str rest = preset->text, keys; preset_next_note(&rest, "keys", &keys);) {
        int lead = 0;
        const cJSON *record;
        cJSON_ArrayForEach (record, sample->records) {
            bool has_all = true;
            for (Str list = keys, choices; has_all && str_split(&list, ',', &choices);)
                has_all = has_any(record, choices);
            lead += has_all ? 1 : -1;
        }
        if (lead > 0) return true;
    }
    return false;
}

static bool has_pattern(const EmbeddedFile *preset, const LogSample *sample) {
    for (Str rest = preset->text, text; preset_next_note(&rest, "pattern", &text);) {
        regex_t pattern;
        if (regcomp(&pattern, path_format("%.*s", STR_ARG(text)).text, REG_EXTENDED | REG_NOSUB)) {
            memory_note_failure();
            return false;
        }
        int lead = 0, seen = 0;
        Buf copy = {0};
        for (Str lines = buf_str(&sample->text), line;
             seen < RECORDS_SAMPLED && str_split(&lines, '\n', &line);) {
            if (str_is_blank(line)) continue;
            copy.len = 0;
            buf_append(&copy, line.ptr, min_size(line.len, LONGEST_MATCHED));
            lead += regexec(&pattern, buf_text(&copy), 0, NULL, 0) == 0 ? 1 : -1;
            seen++;
        }
        buf_free(&copy);
        regfree(&pattern);
        /* The sample's last line may be cut short. */
        if (seen && lead >= 0) return true;
    }
    return false;
}

static const EmbeddedFile *preset_of(const LogSample *sample, bool *by_pattern) {
    *by_pattern = false;
    EACH_PRESET(preset)
    if (has_keys(preset, sample)) return preset;
    EACH_PRESET(preset)
    if (has_pattern(preset, sample)) {
        *by_pattern = true;
        return preset;
    }
    return NULL;
}

bool settings_add_found(Settings *to, const Settings *from, Error *err) {
    const Setting *given = BUF_ITEMS(&from->given, Setting);
    for (size_t i = 0; i < BUF_COUNT(&from->given, Setting); i++)
        if (!settings_set(to, given[i].key, given[i].value, given[i].origin, err)) return false;
    return preset_apply(to, err);
}

/* `now` has the settings so far, and gains the new one too. */
static bool propose(Settings *now, Settings *found, const char *key, const char *value,
                    Error *err) {
    const Setting *given = settings_given(now, key);
    if (!value || (given && !preset_gave(given)) ||
        str_equal(str_of(settings_text(now, key)), str_of(value)))
        return true;
    return settings_set(found, key, value, ORIGIN, err) && settings_add_found(now, found, err);
}

bool recognise_sample(const Settings *settings, const LogSample *sample, Settings *found,
                      Error *err) {
    bool ok = false, by_pattern;
    Settings now = {0};
    const EmbeddedFile *preset = preset_of(sample, &by_pattern);
    TRY(settings_add_found(&now, settings, err));
    TRY(!preset || propose(&now, found, PRESET_SETTING,
                           path_format("%.*s", STR_ARG(preset_name(preset))).text, err));
    if (!by_pattern && !log_format_names_cells(log_format_of(&now)) &&
        cJSON_GetArraySize(sample->records)) {
        const char *format = sample->is_unquoted ? "tsv" : sample->is_csv ? "csv" : "jsonl";
        TRY(propose(&now, found, "app.format", format, err));
        TRY(propose(&now, found, "app.prefix", sample->has_prefix ? "true" : NULL, err));
        TRY(propose(&now, found, "app.wrapper", sample->wrapper, err));
        TRY(propose(&now, found, "app.batch", sample->batch, err));
    }
    ok = true;
done:
    settings_free(&now);
    return ok;
}

/* How many of the sample's records have a time, and a device or an account. */
static size_t count_readable(const Settings *settings, const LogSample *sample) {
    AppParser parser;
    Error ignored;
    const Str text = buf_str(&sample->text);
    size_t count = 0;
    if (app_parser_open(&parser, settings, &ignored) &&
        app_parser_start_text(&parser, parser.wants_csv ? text : STR_NULL, text.len, &ignored))
        for (const char *at = text.ptr; at < text.ptr + text.len;) {
            ScannedLine line;
            at = app_parser_next(&parser, at, &line);
            count += line.status == LINE_VALID && line.fields[parser.fields.time_field].len &&
                     (line.fields[F_DEVICEID].len || line.fields[F_ACCOUNT].len);
        }
    app_parser_close(&parser);
    return count;
}

/* What it finds counts only if far more than `readable` records can then be read. A Parquet file's
 * columns have names that someone chose, so they are trusted as `init` would propose them. */
static bool recognise_new(const Settings *settings, const LogSample *sample, size_t readable,
                          Settings *found, Error *err) {
    Settings trial = {0};
    bool ok = recognise_sample(settings, sample, found, err);
    ok = ok && settings_add_found(&trial, settings, err);
    ok = ok && settings_add_found(&trial, found, err);
    if (ok && sample->is_parquet && !settings_text(&trial, PRESET_SETTING) &&
        guess_settings(&trial, sample, found, &(Error){0}))
        ok = settings_add_found(&trial, found, err);
    if (ok && count_readable(&trial, sample) <= 2 * readable) {
        settings_free(found);
        *found = (Settings){0};
    }
    settings_free(&trial);
    return ok;
}

/* Whether most of the values at the path, if there are any, hold the text. */
static bool values_hold(const LogSample *sample, const char *path, const char *text) {
    int lead = 0;
    const cJSON *record;
    cJSON_ArrayForEach (record, sample->records) {
        const char *value = cJSON_GetStringValue(record_value(record, str_of(path)));
        if (value && *value) lead += strstr(value, text) ? 1 : -1;
    }
    return lead > 0;
}

/* A web site's log in daybook's own layout would otherwise count crawlers as people, and each
 * query as a page of its own. */
static bool recognise_web(Settings *now, const LogSample *sample, Settings *found, Error *err) {
    static const struct {
        const char *setting, *path, *mark;
    } inputs[] = {{"app.field.useragent", "userAgent", "/"},
                  {"app.field.url", "properties.url", "://"},
                  {"app.field.referrer", "properties.referrer", "://"}};
    bool is_mapped = sample->is_csv || settings_given(now, PRESET_SETTING);
    for (size_t i = 0; i < COUNT_OF(inputs); i++)
        is_mapped |= settings_given(now, inputs[i].setting) != NULL;
    for (size_t i = 0; !is_mapped && i < COUNT_OF(inputs); i++)
        if (values_hold(sample, inputs[i].path, inputs[i].mark) &&
            !propose(now, found, inputs[i].setting, inputs[i].path, err))
            return false;
    return true;
}

static bool check_vendor(const Settings *settings, const char *source, bool is_new,
                         const LogSample *sample, const char *file, Error *err) {
    bool by_pattern;
    const char *name = settings_text(settings, PRESET_SETTING);
    const EmbeddedFile *own = preset_named(name), *preset = preset_of(sample, &by_pattern);
    if (!preset || (own ? has_keys(own, sample) || has_pattern(own, sample)
                        : is_new || count_readable(settings, sample)))
        return true;
    const Str other = preset_name(preset);
    error_set(err, ERROR_FAILED, NULL, "\"%s\" is in the format %.*s, but the source %s %s%s", file,
              STR_ARG(other), source, own ? "reads " : "holds logs of another layout",
              own ? name : "");
    error_hint(err,
               "Give it a source of its own: `daybook config source.%.*s.preset %.*s`, then "
               "`daybook load %.*s FILE`.",
               STR_ARG(other), STR_ARG(other), STR_ARG(other));
    return false;
}

bool recognise_files(const Settings *settings, const char *source, bool is_new, const Input *input,
                     Settings *found, Error *err) {
    const size_t count = input_count(input), samples = min_size(count, FILES_SAMPLED);
    if (str_equal(str_of(settings_text(settings, PRESET_SETTING)), STR(NO_PRESET))) return true;
    Settings now = {0};
    bool ok = settings_add_found(&now, settings, err);
    for (size_t i = 0; ok && i < samples; i++) {
        InputFile *file = input_file(input, i ? i * (count - 1) / (samples - 1) : 0);
        LogSample sample = {0};
        /* A later pipe may have no writer yet. Whoever reads a file reports its faults. */
        if ((!i || file->kind != INPUT_PIPE) &&
            sample_read(&sample, file, settings_text(settings, "app.encoding"), FILE_START,
                        &(Error){0})) {
            sample_find_records(&sample, sample.is_parquet ? ROWS_SAMPLED : RECORDS_SAMPLED);
            ok = check_vendor(&now, source, is_new, &sample, file->name, err);
        }
        if (ok && is_new && sample.records) {
            const size_t readable = count_readable(&now, &sample);
            ok = recognise_new(&now, &sample, readable, found, err) &&
                 settings_add_found(&now, found, err);
            is_new = !readable && !found->given.len;
            ok = ok && (is_new || recognise_web(&now, &sample, found, err));
        }
        sample_free(&sample);
    }
    settings_free(&now);
    return ok && memory_check(err);
}
