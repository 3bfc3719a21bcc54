/* The day of a file that is loaded without --dt. */
#include "comm/comm.h"
#include "events/line_peek.h"
#include "input/diagnose.h"
#include "input/lines.h"
#include "input/path_day.h"
#include "plan/load_arrival.h"

#include <stdlib.h>

enum { SAMPLE_LINES = 1000 };
#define SAMPLE_LIMIT (16 * MIB)

static bool has_enough_lines(Str text) {
    size_t lines = 0;
    for (Str line; lines <= SAMPLE_LINES && str_split(&text, '\n', &line);) lines++;
    return lines > SAMPLE_LINES;
}

static bool read_sample(LineReader *reader, InputFile *file, Buf *sample, bool *is_whole,
                        Error *err) {
    if (file->kind == INPUT_PIPE && !stream_open(file->path, &file->opened, err)) return false;
    if (!lines_start(reader, file, 0, TO_THE_END, err)) return false;
    sample->len = 0;
    *is_whole = false;
    for (size_t len = 64 * KIB;
         !*is_whole && len <= SAMPLE_LIMIT && !has_enough_lines(buf_str(sample)); len *= 2) {
        size_t before = sample->len;
        if (!lines_peek(reader, len, sample, err)) return false;
        *is_whole = sample->len == before;
    }
    return true;
}

static bool refuse(const Settings *settings, const LogSource *source, const InputFile *file,
                   Str sample, Error *err) {
    Buf advice = {0};
    const bool is_app = source->id == SOURCE_APP;
    if (!is_app || !settings_lists(settings, "app.format", "csv"))
        diagnose_log(sample, file->name, source->name,
                     settings_text(settings, source->encoding_setting), &advice);
    if (!advice.len)
        buf_printf(&advice, "Give the day with --dt.%s",
                   is_app ? " If the time is not called \"timestamp\", name it in the setting "
                            "app.field.timestamp."
                          : "");
    error_set(err, ERROR_FAILED, buf_text(&advice),
              "could not tell the day of \"%s\": its name has no date, and its first lines have no "
              "readable time",
              file->name);
    buf_free(&advice);
    return false;
}

static bool day_in_lines(const Warehouse *warehouse, const LogSource *source, LineReader *reader,
                         InputFile *file, Buf *sample, Day *day, Error *err) {
    bool is_whole;
    if (!read_sample(reader, file, sample, &is_whole, err) ||
        !log_commonest_day(warehouse, source, buf_str(sample), day, err))
        return false;
    if (*day != DAY_NONE) return true;
    if (stream_is_damaged(reader->stream)) {
        for (Run run; lines_next(reader, &run, err);) continue; /* up to the error */
        return false;
    }
    return (is_whole && str_is_blank(buf_str(sample))) ||
           refuse(warehouse->settings, source, file, buf_str(sample), err);
}

/* The ranks take the files in turn. A day is left as its distance from DAY_NONE. */
static bool look_into_files(const Warehouse *warehouse, const LogSource *source, Input *input,
                            const Arrival *arrivals, uint64_t *days, Error *err) {
    LineReader reader;
    Buf sample = {0};
    bool ok =
        lines_open(&reader, settings_text(warehouse->settings, source->encoding_setting), err);
    for (size_t i = 0, turn = 0; ok && i < input_count(input); i++) {
        InputFile *file = input_file(input, i);
        if (arrivals[i].origin != DAY_FROM_LINES) continue;
        size_t rank = file->kind == INPUT_PIPE ? 0 : turn++ % (size_t)comm_size();
        if (rank != (size_t)comm_rank()) continue;
        Day day = DAY_NONE;
        ok = comm_keep_going(err) &&
             day_in_lines(warehouse, source, &reader, file, &sample, &day, err);
        days[i] = (uint64_t)((int64_t)day - DAY_NONE);
    }
    lines_close(&reader);
    buf_free(&sample);
    return ok;
}

bool load_tell_days(const Warehouse *warehouse, const LoadRequest *request, Input *input,
                    Arrival *arrivals, Error *err) {
    const Day given = request->day;
    const size_t count = input_count(input);
    for (size_t i = 0; i < count; i++) {
        const InputFile *file = input_file(input, i);
        Day day = given != DAY_NONE ? given : day_in_file_name(file->name, file->path);
        DayOrigin origin = day == DAY_NONE ? DAY_FROM_LINES : DAY_FROM_NAME;
        arrivals[i] =
            (Arrival){.file = i, .day = day, .origin = given != DAY_NONE ? DAY_GIVEN : origin};
    }
    uint64_t *days = memory_new(count, sizeof *days);
    bool ok =
        comm_agree(days ? look_into_files(warehouse, request->source, input, arrivals, days, err)
                        : FAIL_MEMORY(err),
                   err);
    if (ok && days) {
        comm_sum(days, count);
        for (size_t i = 0; i < count; i++)
            if (arrivals[i].origin == DAY_FROM_LINES)
                arrivals[i].day = (Day)((int64_t)days[i] + DAY_NONE);
    }
    free(days);
    return ok;
}
