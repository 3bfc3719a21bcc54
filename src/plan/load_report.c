/* What a load says about each day, for people and as JSON. */
#include "base/console.h"
#include "base/number.h"
#include "plan/load_arrival.h"

enum { MOST_NAMED = 5 };

static const char *const outcome_names[] = {"added", "extends", "equals", "begins", "empty"};
static const char *const origin_names[] = {"given", "name", "lines"};

typedef struct {
    uint64_t files[OUTCOME_COUNT], origins[DAY_ORIGIN_COUNT];
    uint64_t new_lines;
} Tally;

static bool adds_lines(const Arrival *arrival) {
    return arrival->outcome == OUTCOME_ADDED || arrival->outcome == OUTCOME_EXTENDS;
}

static void say_outcome(const Arrival *arrival, const char *name) {
    if (arrival->outcome == OUTCOME_EXTENDS)
        console_note("  \"%s\" extends the loaded \"%s\", and replaces it", name, arrival->other);
    else if (arrival->outcome == OUTCOME_BEGINS)
        console_note("  \"%s\" adds nothing: it is the start of \"%s\"", name, arrival->other);
    else if (arrival->outcome == OUTCOME_EMPTY)
        console_note("  \"%s\" adds nothing: it is empty", name);
    else if (strcmp(name, arrival->other) == 0)
        console_note("  \"%s\" adds nothing: it is already loaded", name);
    else
        console_note("  \"%s\" adds nothing: it equals \"%s\"", name, arrival->other);
}

static void say_outcomes(const Input *input, const Arrival *arrivals, size_t count) {
    size_t named = 0, left_out = 0;
    for (Outcome outcome = OUTCOME_EXTENDS; outcome < OUTCOME_COUNT; outcome++)
        for (const Arrival *arrival = arrivals; arrival < arrivals + count; arrival++) {
            if (arrival->outcome != outcome) continue;
            if (named++ < MOST_NAMED)
                say_outcome(arrival, input_file(input, arrival->file)->name);
            else
                left_out++;
        }
    if (left_out) console_note("  and %s more; --json lists them all", count_text(left_out).text);
}

static void say_day(const LogSource *source, Day day, const Tally *tally, LogSums total) {
    if (day == DAY_NONE) {
        console_note("Files with no text, and so no day:");
        return;
    }
    uint64_t files = tally->files[OUTCOME_ADDED] + tally->files[OUTCOME_EXTENDS];
    if (files)
        console_note("%s: loaded %s new line%s from %s file%s; the day has %s (%s)",
                     log_day_name(source, day).text, count_text(tally->new_lines).text,
                     plural(tally->new_lines), count_text(files).text, plural(files),
                     count_text(total.lines).text, size_text(total.text_bytes).text);
    else
        console_note("%s: nothing new; the day has %s line%s", log_day_name(source, day).text,
                     count_text(total.lines).text, plural(total.lines));
    uint64_t by_name = tally->origins[DAY_FROM_NAME], by_lines = tally->origins[DAY_FROM_LINES];
    if (by_name)
        console_note("  the day is the date in the name or folder of %s file%s",
                     count_text(by_name).text, plural(by_name));
    if (by_lines)
        console_note("  the day is that of most of the first lines of %s file%s",
                     count_text(by_lines).text, plural(by_lines));
}

static void print_json(const LogSource *source, const Input *input, const Arrival *arrivals,
                       size_t count, const Tally *tally, LogSums total) {
    cJSON *result = cJSON_CreateObject();
    DayText day = day_text(arrivals->day == DAY_NONE ? 0 : arrivals->day);
    document_set_text(result, "dt", arrivals->day == DAY_NONE ? STR_NULL : str_of(day.text));
    document_set_text(result, "source", str_of(source->name));
    document_set_count(result, "new_lines", tally->new_lines);
    document_set_count(result, "lines", total.lines);
    document_set_count(result, "text_bytes", total.text_bytes);
    cJSON *files = cJSON_AddArrayToObject(result, "files");
    for (const Arrival *arrival = arrivals; arrival < arrivals + count; arrival++) {
        cJSON *file = document_append_object(files);
        document_set_text(file, "name", str_of(input_file(input, arrival->file)->name));
        document_set_count(file, "lines", arrival->sums.lines);
        document_set_text(file, "day_from", str_of(origin_names[arrival->origin]));
        document_set_text(file, "outcome", str_of(outcome_names[arrival->outcome]));
        if (arrival->other) document_set_text(file, "other", str_of(arrival->other));
        if (arrival->sums.salvaged) cJSON_AddTrueToObject(file, "salvaged");
    }
    document_print(result);
    cJSON_Delete(result);
}

void load_report_day(const LoadRequest *request, const Input *input, const Arrival *arrivals,
                     size_t count, LogSums total) {
    Tally tally = {0};
    for (const Arrival *arrival = arrivals; arrival < arrivals + count; arrival++) {
        uint64_t lines = arrival->sums.lines;
        tally.files[arrival->outcome]++;
        tally.origins[arrival->origin]++;
        if (adds_lines(arrival))
            tally.new_lines += lines - min_size(arrival->lines_replaced, lines);
        if (arrival->sums.salvaged)
            console_warn("\"%s\" is damaged or cut short; salvaged %s whole line%s",
                         input_file(input, arrival->file)->name, count_text(lines).text,
                         plural(lines));
    }
    say_day(request->source, arrivals->day, &tally, total);
    say_outcomes(input, arrivals, count);
    if (request->json) print_json(request->source, input, arrivals, count, &tally, total);
}
