/* The pass over one split: stores the lines of its file's day, and sets the others aside. */
#include "load/load_sorter.h"
#include "logs/day_rule.h"

typedef struct {
    Sorter *sorter;
    size_t split;
    const InputFile *file;
    Day file_day, today;
    LineNumbers numbers; /* of a stored log */
    Prescan *prescan;    /* NULL unless it wants this split's lines */
    bool was_ordinary;   /* the last line, as prescan_ordinary_lines means it */

    uint64_t index;     /* of the next line in the split */
    uint64_t *counters; /* in the census, of `day` */
    LineDay day;        /* of the last line that had a plausible time */
    bool any_aside;

    Stretch stretch;
    Str text;             /* the stretch's; empty if there is none */
    bool is_scanned;      /* by the prescan */
    uint64_t stretch_end; /* the line after it */
    Buf lone_line, padded_line;
} SplitReading;

static bool set_aside(SplitReading *reading, Error *err) {
    Sorter *sorter = reading->sorter;
    const uint32_t list = dict_add(&sorter->lists, BYTES_OF(reading->stretch.day.day));
    reading->any_aside = true;
    return memory_check(err) &&
           spool_add(&sorter->waiting, list, BYTES_OF(reading->stretch), reading->text, err);
}

/* Lines that lead a split most likely go to the file's day too. */
static void show_to_prescan(const SplitReading *reading, TextRun run) {
    const Day day = reading->stretch.day.day;
    if (day == reading->file_day || day == DAY_NONE)
        prescan_other_lines(reading->prescan, run);
    else
        prescan_skip_lines(reading->prescan);
}

static bool end_stretch(SplitReading *reading, Error *err) {
    const Stretch *stretch = &reading->stretch;
    if (!reading->text.len) return true;
    const TextRun run = {stretch->kind, reading->text, stretch->offset};
    if (reading->prescan && !reading->is_scanned) show_to_prescan(reading, run);
    const HashedLines *hashed = reading->is_scanned ? &reading->prescan->hashed : &(HashedLines){0};
    const bool ok =
        stretch->day.day == reading->file_day
            ? raw_intake_add_hashed(&reading->sorter->intake, run, stretch->line, hashed, err)
            : set_aside(reading, err);
    reading->text.len = 0;
    reading->is_scanned = false;
    return ok;
}

/* The log of the file's own day needs a wide encoding's byte-order mark, even if the first line
 * does not bring it there. */
static bool keep_mark(SplitReading *reading, Str first_text, Error *err) {
    Sorter *sorter = reading->sorter;
    const Str header = sorter->starts[reading->split].header;
    const bool is_mark = header.len > 1 && header.len == sorter->share.reader.charset.width;
    const bool comes = reading->day.day == reading->file_day && str_starts_with(first_text, header);
    return !is_mark || comes ||
           raw_intake_add(&sorter->intake, (TextRun){RUN_LINES, header, 0}, 0, err);
}

static bool start_stretch(SplitReading *reading, TextRun run, uint64_t line, Error *err) {
    if (UNLIKELY(!reading->stretch.turn) && !keep_mark(reading, run.bytes, err)) return false;
    if (!end_stretch(reading, err)) return false;
    reading->stretch = (Stretch){reading->day, run.kind, reading->split, reading->stretch.turn + 1,
                                 run.offset,   line};
    reading->text = run.bytes;
    return true;
}

static NEVER_INLINE bool change_day(SplitReading *reading, const LineFacts *facts, Error *err) {
    if (day_is_implausible(facts->day, reading->today)) return true;
    const FileAndDay name = {(int64_t)sorter_split(reading->sorter, reading->split)->file,
                             facts->day};
    /* The lines of the file's own day go on in one stretch, whoever timed them. */
    const bool goes_on = facts->day == reading->file_day && reading->day.day == reading->file_day;
    reading->day = (LineDay){facts->day, facts->is_device_time};
    if (goes_on && reading->counters) return true;
    reading->counters = tally_counters(&reading->sorter->census, BYTES_OF(name), SIZE_MAX);
    return (reading->counters || FAIL_MEMORY(err)) && end_stretch(reading, err);
}

static inline bool note_time(SplitReading *reading, const LineFacts *facts, Error *err) {
    if (UNLIKELY(facts->day == DAY_NONE)) return true;
    const bool is_as_before = reading->counters && facts->day == reading->day.day &&
                              facts->is_device_time == reading->day.is_device_time;
    if (UNLIKELY(!is_as_before) && !change_day(reading, facts, err)) return false;
    if (UNLIKELY(!reading->counters || facts->day != reading->day.day)) return true;
    reading->counters[CENSUS_LINES]++;
    reading->counters[CENSUS_DEVICE_TIMED] += facts->is_device_time;
    return true;
}

/* Where the next line stands in its split, or in the file that a stored log came from. */
static inline bool find_line(SplitReading *reading, uint64_t *line, Error *err) {
    *line = reading->index;
    return LIKELY(!reading->numbers.log) ||
           line_numbers_find(&reading->numbers, reading->index, line, err);
}

static inline bool take_record(SplitReading *reading, TextRun run, const PeekedLine *record,
                               Error *err) {
    uint64_t line;
    if (!note_time(reading, &record->facts, err) || !find_line(reading, &line, err)) return false;
    const size_t place = (uintptr_t)record->text.ptr - (uintptr_t)run.bytes.ptr;
    const bool is_copy = place >= run.bytes.len;
    const bool follows = reading->text.len && line == reading->stretch_end &&
                         record->text.ptr == reading->text.ptr + reading->text.len;
    reading->index += record->line_ends;
    reading->stretch_end = line + record->line_ends;
    if (LIKELY(follows && !is_copy)) {
        reading->text.len += record->text.len;
        return true;
    }
    const TextRun first = {RUN_LINES, record->text, run.offset + (is_copy ? 0 : place)};
    if (!start_stretch(reading, first, line, err)) return false;
    return !is_copy || end_stretch(reading, err);
}

/* The prescan parses these lines, and so spares the load that. Moves `run` past them. */
static bool take_ordinary_lines(SplitReading *reading, TextRun *run, Error *err) {
    if (!end_stretch(reading, err)) return false;
    uint64_t count;
    const size_t len = prescan_ordinary_lines(reading->prescan, run->bytes, &count);
    reading->was_ordinary = len == run->bytes.len;
    if (!len) return true;
    const TextRun taken = {RUN_LINES, {run->bytes.ptr, len}, run->offset};
    *run = (TextRun){RUN_LINES, {run->bytes.ptr + len, run->bytes.len - len}, run->offset + len};
    if (!start_stretch(reading, taken, reading->index, err)) return false;
    reading->is_scanned = true;
    reading->index += count;
    reading->counters[CENSUS_LINES] += count;
    return end_stretch(reading, err);
}

/* Stops once the next line is likely to be one for the prescan. Moves `run` past those it takes. */
static bool take_peeked_lines(SplitReading *reading, TextRun *run, Error *err) {
    LinePeek *peek = reading->sorter->peek;
    if (!line_peek_start_lines(peek, run->bytes, err)) return false;
    size_t unread = 0;
    for (bool starts_line = true; !unread;) {
        PeekedLine record;
        if (!line_peek_next(peek, &record, err)) return false;
        if (!record.text.ptr) break;
        if (!take_record(reading, *run, &record, err)) return false;
        if (!reading->prescan) continue;
        reading->was_ordinary = starts_line && record.line_ends == 1 &&
                                record.facts.day == reading->file_day &&
                                !reading->prescan->has_failed;
        starts_line = record.line_ends;
        if (reading->was_ordinary) unread = line_peek_unread(peek);
    }
    const size_t taken = run->bytes.len - unread;
    *run = (TextRun){RUN_LINES, {run->bytes.ptr + taken, unread}, run->offset + taken};
    return true;
}

static bool take_lines(SplitReading *reading, TextRun run, Error *err) {
    while (run.bytes.len) {
        if (reading->was_ordinary && !take_ordinary_lines(reading, &run, err)) return false;
        if (!take_peeked_lines(reading, &run, err)) return false;
    }
    return end_stretch(reading, err);
}

/* A long line, or a last one with no line end. It is stored without one too, so that the file's
 * next version begins with all of this one. */
static bool take_lone_line(SplitReading *reading, TextRun run, Error *err) {
    const Charset *charset = &reading->sorter->share.reader.charset;
    LinePeek *peek = reading->sorter->peek;
    Buf *padded = &reading->padded_line;
    padded->len = 0;
    buf_append(padded, run.bytes.ptr, run.bytes.len / charset->width * charset->width);
    if (!str_ends_with(run.bytes, (Str){charset->line_feed, charset->width}))
        buf_append(padded, charset->line_feed, charset->width);
    const TextRun lines = {RUN_LINES, buf_str(padded), run.offset};
    PeekedLine record;
    if (!memory_check(err) || !line_peek_start_lines(peek, lines.bytes, err)) return false;
    for (;;) {
        if (!line_peek_next(peek, &record, err)) return false;
        if (!record.text.ptr) return end_stretch(reading, err);
        if (record.text.ptr == lines.bytes.ptr && record.text.len == lines.bytes.len) break;
        if (!take_record(reading, lines, &record, err)) return false;
    }
    uint64_t line;
    if (!note_time(reading, &record.facts, err) || !find_line(reading, &line, err)) return false;
    reading->index += record.line_ends;
    return start_stretch(reading, run, line, err) && end_stretch(reading, err);
}

/* A line that is too long to be read passes straight to the file's own day, part by part. */
static bool take_part(SplitReading *reading, TextRun run, Error *err) {
    RawIntake *intake = &reading->sorter->intake;
    Buf *gathered = &reading->lone_line;
    reading->was_ordinary = false;
    if (!intake->in_line) {
        run.offset -= gathered->len;
        buf_append_str(gathered, run.bytes);
        if (!memory_check(err)) return false;
        if (run.kind == RUN_PART && gathered->len <= LINE_LIMIT + RUN_LIMIT) return true;
        run.bytes = buf_str(gathered);
        gathered->len = 0;
        if (run.kind == RUN_LAST_PART) return take_lone_line(reading, run, err);
    }
    uint64_t line;
    if (!find_line(reading, &line, err)) return false;
    reading->index += run.kind == RUN_LAST_PART;
    if (reading->prescan) prescan_other_lines(reading->prescan, run);
    return raw_intake_add(intake, run, line, err);
}

static bool take_run(SplitReading *reading, TextRun run, Error *err) {
    RawIntake *intake = &reading->sorter->intake;
    if (!reading->sorter->peek)
        return raw_intake_add(intake, run, intake->fragment.sums.lines, err);
    return run.kind == RUN_LINES ? take_lines(reading, run, err) : take_part(reading, run, err);
}

/* Leaves the reader at the split's start. A pipe can be opened only once, so it is peeked at. */
static bool start_split(SplitReading *reading, Error *err) {
    Sorter *sorter = reading->sorter;
    LineReader *reader = &sorter->share.reader;
    SplitStart *start = &sorter->starts[reading->split];
    Buf *scratch = &reading->padded_line;
    const bool is_first = sorter->share.split->from == 0;
    Str bytes;
    const bool is_open = is_first ? share_start_split(&sorter->share, err)
                                  : lines_start(reader, reading->file, 0, TO_THE_END, err);
    if (!is_open || !stream_peek(reader->stream, FILE_START, &bytes, err)) return false;
    memcpy(start->mark, bytes.ptr, min_size(bytes.len, sizeof start->mark));
    if (sorter->peek) {
        if (!line_peek_start_file(sorter->peek, &reader->charset, bytes, scratch, err))
            return false;
        start->header = arena_copy(&sorter->arena, buf_str(scratch));
    }
    if (reading->file->kind == INPUT_PIPE && sorter->intake.screen) {
        if (!lines_peek(reader, FILE_START, scratch, err)) return false;
        start->start = arena_copy(&sorter->arena, buf_str(scratch));
    }
    return memory_check(err) && (is_first || share_start_split(&sorter->share, err));
}

static bool survive_damage(Sorter *sorter, Error *err) {
    if (!stream_is_damaged(sorter->share.reader.stream)) return false;
    const bool salvages = sorter->load->request->salvage;
    sorter->intake.fragment.sums.salvaged = salvages;
    if (!salvages && !sorter->load->request->refiled_by)
        error_hint(err, "%s To load its whole lines up to the damage, add --salvage.", err->hint);
    return salvages;
}

static bool read_runs(SplitReading *reading, Error *err) {
    for (TextRun run;;) {
        if (!share_next_run(&reading->sorter->share, &run, err))
            return survive_damage(reading->sorter, err);
        if (run.kind == RUN_END) return true;
        if (!take_run(reading, run, err)) return false;
    }
}

bool sorter_read_split(Sorter *sorter, Error *err) {
    bool ok = false;
    const Split *split = sorter->share.split;
    const FileDay *file_day = sorter_file_day(sorter, split->file);
    const size_t number = (size_t)(split - sorter_split(sorter, 0));
    SplitReading reading = {sorter,
                            number,
                            input_file(&sorter->input, split->file),
                            file_day->day,
                            zone_day_of(&sorter->load->warehouse->zone, time_now()),
                            .day.day = split->from ? DAY_NONE : file_day->day};
    if (reading.file->kind == INPUT_STORED) reading.numbers.log = reading.file;
    TRY(start_split(&reading, err));
    if (sorter->prescan && prescan_start_split(sorter->prescan, &sorter->share))
        reading.prescan = sorter->prescan;
    TRY(raw_intake_start(&sorter->intake,
                         (LogKey){split->file, file_day->day, file_day->holds_strays}, number,
                         FRAGMENT_BODY, sorter->starts[number].start, err));
    TRY(read_runs(&reading, err));
    sorter->lines[number] = reading.index;
    sorter->last_days[number] = line_day_pack(reading.day);
    const bool is_whole_file =
        !split->from && split->to == TO_THE_END && !reading.any_aside && !reading.numbers.log;
    ok = raw_intake_end(&sorter->intake, !sorter->peek || is_whole_file, err);
done:
    line_numbers_close(&reading.numbers);
    buf_free(&reading.lone_line);
    buf_free(&reading.padded_line);
    return ok;
}
