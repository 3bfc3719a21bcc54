#include "collect/shipment.h"

#include "base/console.h"
#include "engine/feed.h"

#define SHIPMENT_TEXT (4 * MIB)
/* Of a longer line. It is enough for `run` to reject it as too_long. */
#define LONGEST_SENT (LINE_LIMIT + KIB)
#define QUIET_SECONDS 2
enum { MOST_DAYS = 64, MOST_LINES = 65536 };

typedef struct {
    Shipment *shipment;
    Follower *follower;
    Followed *log;
    LineDays *days;
    Str lines;
    uint64_t from, to; /* of `lines` in the file */
    bool lacks_end;
} Reading;

/* Reads on from the end of `text` to a line end, or to the end of the file. */
static bool read_long_line(Reading *reading, bool *is_whole, Error *err) {
    Buf *text = &reading->shipment->text;
    for (size_t got = 1; got && !*is_whole; reading->to += got) {
        char *room = buf_reserve(text, MIB);
        if (!room) return FAIL_MEMORY(err);
        if (!file_read_at(&reading->log->file, reading->to, room, MIB, &got, err)) return false;
        const char *end = memchr(room, '\n', got);
        if ((*is_whole = end)) got = (size_t)(end + 1 - room);
        text->len = min_size(text->len + got, LONGEST_SENT);
    }
    if (*is_whole) text->data[text->len - 1] = '\n';
    return true;
}

/* A last line with no line end is sent once nothing more can come, or if it is plainly whole. */
static bool take_last_line(Reading *reading, Str line, bool *takes, Error *err) {
    Followed *log = reading->log;
    if (!reading->follower->once && !followed_is_quiet(log, QUIET_SECONDS)) return true;
    LineFacts facts = {.day = DAY_NONE};
    if (str_ends_with(str_trim(line), STR("}")) &&
        !line_days_peek(reading->days, line, &facts, err))
        return false;
    *takes = log->is_unlinked || facts.day != DAY_NONE;
    log->stalled_at = *takes ? 0 : reading->to;
    return true;
}

static bool read_lines(Reading *reading, Error *err) {
    Followed *log = reading->log;
    Buf *text = &reading->shipment->text;
    const uint64_t start = log->read.offset;
    if (!file_read_range(&log->file, start, SHIPMENT_TEXT, text, err)) return false;
    const size_t line_end = !log->read.lacks_end ? 0
                            : str_starts_with(buf_str(text), STR("\r\n"))
                                ? 2
                                : *buf_str(text).ptr == '\n' && text->len;
    const char *last = memrchr(text->data + line_end, '\n', text->len - line_end);
    bool is_whole = last;
    if (last) text->len = (size_t)(last + 1 - text->data);
    reading->from = start + line_end;
    reading->to = start + text->len;
    if (!last && text->len == SHIPMENT_TEXT && !read_long_line(reading, &is_whole, err))
        return false;
    if (!is_whole && text->len > line_end) {
        if (!take_last_line(reading, (Str){text->data + line_end, text->len - line_end},
                            &reading->lacks_end, err))
            return false;
        if (!reading->lacks_end) return true;
        buf_append_char(text, '\n');
    }
    reading->lines = (Str){text->data + line_end, text->len - line_end};
    return memory_check(err);
}

/* NULL if the shipment has too many days to take another. */
static ShipmentDay *day_in_shipment(Reading *reading, Day day) {
    Buf *days = &reading->shipment->days;
    const size_t count = BUF_COUNT(days, ShipmentDay);
    for (size_t i = 0; i < count; i++)
        if (BUF_ITEMS(days, ShipmentDay)[i].day == day) return &BUF_ITEMS(days, ShipmentDay)[i];
    if (count < MOST_DAYS) BUF_PUSH(days, ShipmentDay, day, 0, reading->log->read.offset);
    return count < BUF_COUNT(days, ShipmentDay) ? &BUF_ITEMS(days, ShipmentDay)[count] : NULL;
}

static void add_line(Shipment *shipment, Stretch line) {
    Stretch *last = shipment->stretches.len
                        ? &BUF_ITEMS(&shipment->stretches,
                                     Stretch)[BUF_COUNT(&shipment->stretches, Stretch) - 1]
                        : NULL;
    if (last && last->day == line.day && last->is_start == line.is_start)
        last->text.len += line.text.len;
    else
        buf_append(&shipment->stretches, &line, sizeof line);
}

/* May end the shipment early. */
static bool sort_lines(Reading *reading, bool tells_starts, Error *err) {
    const Followed *log = reading->log;
    const bool is_resend = reading->from < log->untimed_until;
    const Day untimed_day = is_resend ? log->untimed_day : line_days_today(reading->days);
    const char *at = reading->lines.ptr, *end = at + reading->lines.len;
    uint64_t offset = reading->from;
    for (size_t count = 0, len; at < end; count++, at += len, offset += len) {
        if (count == MOST_LINES || (is_resend && offset >= log->untimed_until)) break;
        len = (size_t)((const char *)memchr(at, '\n', (size_t)(end - at)) - at) + 1;
        LineFacts facts = {.day = DAY_NONE};
        if ((log->day == DAY_NONE || tells_starts) &&
            !line_days_peek(reading->days, (Str){at, len - 1}, &facts, err))
            return false;
        Day day = log->day != DAY_NONE ? log->day : facts.day;
        if (day == DAY_NONE && !is_resend) reading->shipment->untimed_day = untimed_day;
        if (day == DAY_NONE) day = untimed_day;
        ShipmentDay *counted = day_in_shipment(reading, day);
        if (!counted) break;
        counted->lines++;
        add_line(reading->shipment,
                 (Stretch){day, tells_starts && facts.is_start, offset, {at, len}});
    }
    if (at < end) reading->to = offset;
    return memory_check(err);
}

/* Each day's range starts where its last one ended, so that the store can join them. */
static void close_gaps(Shipment *shipment, Followed *log) {
    for (size_t i = 0; i < BUF_COUNT(&shipment->days, ShipmentDay); i++) {
        ShipmentDay *day = &BUF_ITEMS(&shipment->days, ShipmentDay)[i];
        const size_t slot = (uint32_t)day->day % COUNT_OF(log->last_ranges);
        if (log->last_ranges[slot].day == day->day && log->last_ranges[slot].to)
            day->from = log->last_ranges[slot].to;
        log->last_ranges[slot].day = day->day;
        log->last_ranges[slot].to = shipment->end.offset;
    }
}

/* The file is checked last, so that all that was read is known to be from before any truncation. */
static bool finish(Reading *reading, Error *err) {
    Followed *log = reading->log;
    Shipment *shipment = reading->shipment;
    const uint64_t head_len = min_size(reading->to - log->start, HEAD_BYTES);
    uint64_t head;
    if (!followed_mark(log, reading->to, &shipment->end, err) ||
        !hash_of_range(&log->file, log->start, head_len, &head, err) ||
        !follower_check(reading->follower, log, err))
        return false;
    if (log->lost) return true;
    if (!shipment->end.tail) return follower_lose(reading->follower, log, true), true;
    if (head_len > log->head_len) {
        log->head_len = head_len;
        log->head = head;
        reading->follower->state->must_save = true;
    }
    if (reading->to - log->read.offset > LONGEST_SENT)
        console_warn(
            "the line at byte %llu of \"%s\" is too long, and only its first 16 MiB are sent",
            (unsigned long long)reading->from, log->path);
    shipment->end.lacks_end = reading->lacks_end;
    close_gaps(shipment, log);
    log->read = shipment->end;
    shipment->log = log;
    return true;
}

static bool fill(Reading *reading, bool tells_starts, Error *err) {
    Followed *log = reading->log;
    if (!log->file.path && !follower_check(reading->follower, log, err)) return false;
    if (log->lost) return true;
    if (!read_lines(reading, err)) return false;
    return reading->lines.len ? sort_lines(reading, tells_starts, err) && finish(reading, err)
                              : follower_check(reading->follower, log, err);
}

bool shipment_read(Shipment *shipment, Follower *follower, Followed *log, LineDays *days,
                   bool tells_starts, Error *err) {
    shipment->log = NULL;
    shipment->untimed_day = DAY_NONE;
    shipment->stretches.len = shipment->days.len = shipment->packed.len = 0;
    if (!log->is_wanted || log->lost || followed_is_drained(log) ||
        (log->seen.size == log->stalled_at && !log->is_unlinked))
        return true;
    if (days->needs_dated_names && log->day == DAY_NONE) {
        Error problem;
        error_set(
            &problem, ERROR_FAILED,
            "Have logs written with their date in the name or folder, and `daybook load` this one.",
            "\"%s\" is not shipped: a CSV log must be of one day", log->name);
        return follower_refuse(follower, &problem), true;
    }
    Reading reading = {.shipment = shipment, .follower = follower, .log = log, .days = days};
    const bool ok = fill(&reading, tells_starts, err);
    follower_rest(log);
    return ok;
}

void shipment_free(Shipment *shipment) {
    buf_free(&shipment->stretches);
    buf_free(&shipment->days);
    buf_free(&shipment->text);
    buf_free(&shipment->packed);
}
