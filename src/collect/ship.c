/* While one delivery is on its way, chunks are read and compressed for the next. That leaves as
 * soon as the first is acknowledged, so deliveries grow as far as the collector is slow. */
#include "collect/ship.h"

#include "base/assert.h"
#include "base/console.h"
#include "base/number.h"
#include "base/stop.h"
#include "collect/follower_scan.h"
#include "collect/protocol.h"
#include "collect/service.h"

#include <math.h>

#define SAVE_SECONDS 1
/* After a signal to stop, for the chunk under way and then the counts. */
#define PARTING_SECONDS 5
/* Scanning and saving take at most one part in so many of the time, however many files there are.
 */
#define SCAN_SHARE 200
#define SAVE_SHARE 20
/* A day's lines have ended if they reach its last hour, or none has been written for that long. */
#define ENDING_SECONDS 3600

typedef struct {
    Followed *log;
    FilePosition end;
} ChunkEnd;

/* What an acknowledgement will settle. */
typedef struct {
    Buf ends; /* ChunkEnd, in the order of reading */
    Buf days; /* ChunkDay */
    bool is_full;
    LogChunk chunk; /* the last, which the sender may still need */
} Delivery;

typedef struct {
    const ShipRequest *request;
    Sender *sender;
    ShipState state;
    Follower follower;
    DayRules rules;
    LineDays days;
    Delivery deliveries[2], *sent, *next;
    size_t next_log;
    double next_scan, next_save, next_report;
    double parting; /* when to give up, once asked to stop */
    bool to_kafka, save_is_failing;
    Day last_day;   /* of the lines acknowledged */
    Day counted_on; /* when counts were last reported, or else the run began */
    uint64_t lines;
} Shipper;

static bool scan(Shipper *shipper, Error *err) {
    const double started = clock_seconds();
    const double poll = settings_seconds(shipper->request->to.settings, "collect.poll");
    const uint64_t known = shipper->state.logs.len + shipper->state.losses;
    if (!follower_scan(&shipper->follower, err)) return false;
    /* One that had files to tell apart says nothing of what the next will cost. */
    const bool was_plain =
        shipper->next_scan > 0 && known == shipper->state.logs.len + shipper->state.losses;
    const double cost = was_plain ? fmin(SCAN_SHARE * (clock_seconds() - started), 20 * poll) : 0;
    shipper->next_scan = clock_seconds() + fmax(fmax(poll, 0.001), cost);
    return true;
}

/* Files are looked for even while nothing can be sent, so that they are open when they are rotated.
 */
static bool scan_if_due(Shipper *shipper, Error *err) {
    const bool is_due = !shipper->request->once && clock_seconds() >= shipper->next_scan;
    return !(is_due || shipper->follower.is_unsettled) || scan(shipper, err);
}

static bool is_out_of_time(Shipper *shipper) {
    if (!stop_request()) return false;
    if (shipper->parting == 0) shipper->parting = clock_seconds() + PARTING_SECONDS;
    return clock_seconds() > shipper->parting;
}

static bool fail_stopped(Error *err) {
    error_set(err, ERROR_STOPPED, "The same command goes on from there.",
              "stopped by a signal before all was acknowledged");
    return false;
}

static bool await(Shipper *shipper, Error *err) {
    for (;;) {
        bool is_acknowledged = false;
        if (!memory_check(err)) return false;
        if (!shipper->sender->wait(shipper->sender, 0.1, &is_acknowledged, err)) return false;
        if (is_acknowledged) return true;
        if (is_out_of_time(shipper)) return fail_stopped(err);
        if (!scan_if_due(shipper, err)) return false;
    }
}

/* A full disk is waited out, if what is to be sent cannot go without it. */
static bool save_if_due(Shipper *shipper, Error *err) {
    ShipState *state = &shipper->state;
    while (state->must_save || (state->has_changed && clock_seconds() >= shipper->next_save)) {
        Error problem = {0};
        const double started = clock_seconds();
        const bool saved = ship_state_save(state, &problem);
        shipper->next_save =
            clock_seconds() + fmax(SAVE_SECONDS, SAVE_SHARE * (clock_seconds() - started));
        if (!saved && !shipper->save_is_failing)
            console_warn("%s; trying again until it works", problem.message);
        shipper->save_is_failing = !saved;
        if (!memory_check(err)) return false;
        if (!state->must_save) break;
        if (stop_request()) return fail_stopped(err);
        pause_for(SAVE_SECONDS);
    }
    return true;
}

static bool learn_rules(Shipper *shipper, Error *err) {
    Sender *sender = shipper->sender;
    DayRules *rules = &shipper->rules;
    sender->send_question(sender, PATH_OF_RULES);
    if (!await(shipper, err)) return false;
    if (!rules_parse(sender->answer(sender), log_source_owner(sender->source), rules, err))
        return false;
    if (ship_state_aim(&shipper->state, rules->destination)) {
        console_note("The saved positions were for another warehouse or topic, so the files are "
                     "sent from their start");
        dict_clear(&shipper->follower.passed);
    }
    return line_days_open(&shipper->days, sender->source, &rules->settings, &rules->zone, err);
}

/* Adds a chunk to the next delivery, if any log has one. The logs take turns. */
static bool read_chunk(Shipper *shipper, bool *has_read, Error *err) {
    const Buf *logs = &shipper->state.logs;
    const size_t count = BUF_COUNT(logs, Followed *);
    Delivery *next = shipper->next;
    LogChunk *chunk = &next->chunk;
    ASSERT(!next->is_full);
    chunk->log = NULL;
    for (size_t left = count; left && !chunk->log; left--) {
        Followed *log = BUF_ITEMS(logs, Followed *)[shipper->next_log % count];
        shipper->next_log++;
        if (!log_chunk_read(chunk, &shipper->follower, log, &shipper->days,
                            shipper->sender->tells_starts, err))
            return false;
    }
    *has_read = chunk->log != NULL;
    if (*has_read) {
        BUF_PUSH(&next->ends, ChunkEnd, chunk->log, chunk->end);
        buf_append_str(&next->days, buf_str(&chunk->days));
        next->is_full = !shipper->sender->add_chunk(shipper->sender, chunk);
    }
    return memory_check(err);
}

static bool send_next(Shipper *shipper, Error *err) {
    Delivery *spare = shipper->sent;
    ASSERT(!spare->ends.len);
    if (!save_if_due(shipper, err)) return false;
    if (!shipper->next->ends.len) return true;
    ASSERT(!shipper->state.must_save);
    shipper->sender->send_lines(shipper->sender);
    shipper->sent = shipper->next;
    shipper->next = spare;
    return true;
}

/* Positions and counts move together, so a saved count is that of the lines before the positions.
 */
static void note_acknowledgement(Shipper *shipper) {
    Delivery *sent = shipper->sent;
    for (size_t i = 0; i < BUF_COUNT(&sent->ends, ChunkEnd); i++) {
        const ChunkEnd *chunk = &BUF_ITEMS(&sent->ends, ChunkEnd)[i];
        ASSERT(chunk->log->acknowledged.offset < chunk->end.offset);
        chunk->log->acknowledged = chunk->end;
        ship_state_touch(&shipper->state, chunk->log);
    }
    for (size_t i = 0; i < BUF_COUNT(&sent->days, ChunkDay); i++) {
        const ChunkDay *day = &BUF_ITEMS(&sent->days, ChunkDay)[i];
        ship_state_count(&shipper->state, day->day, day->lines);
        shipper->last_day = day->day;
        shipper->lines += day->lines;
    }
    sent->ends.len = sent->days.len = 0;
    sent->is_full = false;
}

/* Takes the acknowledgement of the lines under way. Unless it `waits`, that is only if it has come.
 */
static bool settle(Shipper *shipper, bool waits, Error *err) {
    Sender *sender = shipper->sender;
    bool is_acknowledged = true;
    if (!shipper->sent->ends.len) return true;
    if (!(waits ? await(shipper, err) : sender->wait(sender, 0, &is_acknowledged, err)))
        return false;
    if (is_acknowledged) note_acknowledgement(shipper);
    return true;
}

/* Whether a day's own file is still being written, though the day is over by the clock, as by a
 * program that is behind. An export, which is named for no day, may end at any hour. */
static bool is_still_written(const Shipper *shipper, Day day) {
    const int64_t end = zone_day_start(&shipper->days.zone, day + 1);
    bool is_written = false;
    const Followed *log;
    EACH_LOG (log, &shipper->state) {
        if (!log->is_wanted || log->lost) continue;
        if (log->read.previous_day > day) return false;
        is_written |= log->day == day && log->seen.modified / 1000000 >= end &&
                      log->last_time < end - ENDING_SECONDS * INT64_C(1000) &&
                      !followed_is_quiet(log, ENDING_SECONDS);
    }
    return is_written;
}

/* A busy log is never all sent. So while the run goes on, a day is finished once all is sent that
 * the logs held at a report after the day's end. A run that ends cannot send what is written later,
 * so it vouches only for days that have ended. */
static bool has_more_to_send(const Shipper *shipper, Day day, bool is_last) {
    const bool goes_on = !is_last && !shipper->request->once;
    if (day >= shipper->counted_on || shipper->follower.has_left_out) return true;
    if (!goes_on && is_still_written(shipper, day)) return true;
    const Followed *log;
    EACH_LOG (log, &shipper->state) {
        const bool has_caught_up =
            goes_on && log->counted_size && log->acknowledged.offset >= log->counted_size;
        if (log->is_wanted && !log->lost && !has_caught_up && !followed_is_sent(log)) return true;
    }
    return false;
}

static void plan_next_report(Shipper *shipper) {
    shipper->counted_on = line_days_today(&shipper->days);
    shipper->next_report =
        clock_seconds() + settings_seconds(shipper->request->to.settings, "collect.report");
}

/* A server that is running reports today even if it has no lines, and so is not taken for silent.
 * The last report of a run has all of its lines published. */
static bool report_counts(Shipper *shipper, bool is_last, Error *err) {
    ShipState *state = &shipper->state;
    if (!shipper->request->once) ship_state_count(state, line_days_today(&shipper->days), 0);
    if (is_last && shipper->last_day != DAY_NONE) ship_state_count(state, shipper->last_day, 0);
    DayCount *counts = BUF_ITEMS(&state->counts, DayCount);
    size_t due = 0;
    for (size_t i = 0; i < BUF_COUNT(&state->counts, DayCount); i++) due += !counts[i].is_reported;
    for (DayCount *count = counts; due; count++) {
        if (count->is_reported) continue;
        const bool has_more = has_more_to_send(shipper, count->day, is_last);
        count->is_partial = has_more || count->has_gap;
        due--;
        shipper->sender->send_count(shipper->sender, count, !due && is_last);
        if (!await(shipper, err)) return false;
        count->is_reported = !has_more;
        state->has_changed = true;
    }
    plan_next_report(shipper);
    if (!is_last && !shipper->request->once && !scan(shipper, err)) return false;
    Followed *log;
    EACH_LOG (log, state) log->counted_size = log->seen.size;
    return true;
}

static bool send_until_stopped(Shipper *shipper, Error *err) {
    while (!stop_request()) {
        bool has_read;
        if (!scan_if_due(shipper, err)) return false;
        if (!read_chunk(shipper, &has_read, err)) return false;
        const bool waits = !has_read || shipper->next->is_full;
        /* The next delivery is complete, so its decisions are synced while the other is under way.
         */
        if (waits && shipper->state.must_save && !save_if_due(shipper, err)) return false;
        if (!settle(shipper, waits, err)) return false;
        if (shipper->sent->ends.len) continue;
        if (clock_seconds() >= shipper->next_report && !report_counts(shipper, false, err))
            return false;
        if (!send_next(shipper, err)) return false;
        if (shipper->sent->ends.len || shipper->follower.is_unsettled) continue;
        if (shipper->request->once) return true;
        pause_for(shipper->next_scan - clock_seconds());
    }
    if (!settle(shipper, true, err)) return false;
    if (shipper->next->ends.len && !send_next(shipper, err)) return false;
    return settle(shipper, true, err);
}

static bool check_all_was_read(const Shipper *shipper, Error *err) {
    const Followed *log;
    EACH_LOG (log, &shipper->state)
        if (log->is_wanted && !log->lost && log->stalled_at == log->seen.size)
            console_warn("\"%s\" ends in half a line%s, which waits for the rest", log->path,
                         shipper->days.reads_csv ? " or a header with no rows" : "");
    const size_t refused = shipper->follower.refused;
    return !refused || FAIL(err, "The others were. Fix that, and run the same command again.",
                            "%zu file%s could not be shipped", refused, plural(refused));
}

static bool find_files(Shipper *shipper, Error *err) {
    const ShipRequest *request = shipper->request;
    if (!scan(shipper, err)) return false;
    if (file_list_count(&shipper->follower.matches) || shipper->follower.refused) return true;
    const char *others = request->pattern_count > 1 ? " or the other patterns" : "";
    const Followed *log;
    EACH_LOG (log, &shipper->state)
        if (log->is_wanted) return true;
    if (request->once)
        return FAIL(err, NULL, "no file matches \"%s\"%s", *request->patterns, others);
    console_warn("no file matches \"%s\"%s yet", *request->patterns, others);
    return true;
}

/* Lines that release 0.1.0 sent after it last saved its positions must keep the days that it gave
 * them. Only a collector can tell where they end. Through Kafka, a resend is a repeat in any case.
 */
static bool find_end_of_old_rule(Shipper *shipper, const Followed *log, DayDecision *decision,
                                 Error *err) {
    Sender *sender = shipper->sender;
    decision->until = shipper->to_kafka ? 0 : log->seen.size;
    if (shipper->to_kafka || !shipper->rules.tells_progress ||
        (!log->lost && followed_is_drained(log)))
        return true;
    const Path question = path_format(PATH_OF_PROGRESS "%s" LOG_TYPE_ENDING "?file=%s",
                                      sender->source->name, hash_text(log->id).text);
    int64_t until = 0;
    sender->send_question(sender, question.text);
    if (!await(shipper, err)) return false;
    if (parse_integer(sender->answer(sender), &until)) decision->until = (uint64_t)until;
    return true;
}

static bool end_old_rules(Shipper *shipper, Error *err) {
    const double next_scan = shipper->next_scan;
    Followed *log;
    shipper->next_scan = INFINITY; /* A scan could free the log that is being asked about. */
    EACH_LOG (log, &shipper->state) {
        DayDecision *saved = BUF_ITEMS(&log->decisions, DayDecision);
        if (!log->decisions.len || saved->until != UNTIL_UNKNOWN) continue;
        DayDecision ended = *saved;
        if (!find_end_of_old_rule(shipper, log, &ended, err)) return false;
        *saved = ended;
        ship_state_touch(&shipper->state, log);
        shipper->state.must_save = true;
    }
    shipper->next_scan = next_scan;
    return true;
}

static bool run(Shipper *shipper, Error *err) {
    const ShipRequest *request = shipper->request;
    const bool is_open = shipper->to_kafka ? sender_open_kafka(&shipper->sender, &request->to, err)
                                           : sender_open_http(&shipper->sender, &request->to, err);
    if (!is_open) return false;
    if (!ship_state_open(&shipper->state, request->state_path, err)) return false;
    if (!learn_rules(shipper, err)) return false;
    if (!find_files(shipper, err)) return false;
    if (!end_old_rules(shipper, err)) return false;
    plan_next_report(shipper);
    if (!send_until_stopped(shipper, err)) return false;
    /* Lines may have been written since the last scan. */
    if (!request->once && !scan(shipper, err)) return false;
    if (!report_counts(shipper, true, err)) return false;
    if (!request->once) return true;
    return stop_request() ? fail_stopped(err) : check_all_was_read(shipper, err);
}

bool ship(const ShipRequest *request, uint64_t *lines, Error *err) {
    Shipper shipper = {.request = request,
                       .follower = {&shipper.state, request->patterns, request->pattern_count,
                                    .once = request->once},
                       .last_day = DAY_NONE};
    shipper.to_kafka = str_starts_with(str_of(request->to.urls), STR("kafka://"));
    service_start();
    shipper.sent = &shipper.deliveries[0];
    shipper.next = &shipper.deliveries[1];
    bool ok = run(&shipper, err);
    if (!ok && err->kind == ERROR_STOPPED && !request->once) {
        console_warn("%s; the next start sends the rest", err->message);
        ok = true;
    }
    if (shipper.state.has_changed)
        ok = ship_state_save(&shipper.state, ok ? err : &(Error){0}) && ok;
    *lines += shipper.lines;
    if (shipper.sender) shipper.sender->close(shipper.sender);
    for (size_t i = 0; i < COUNT_OF(shipper.deliveries); i++) {
        buf_free(&shipper.deliveries[i].ends);
        buf_free(&shipper.deliveries[i].days);
        log_chunk_free(&shipper.deliveries[i].chunk);
    }
    line_days_close(&shipper.days);
    settings_free(&shipper.rules.settings);
    follower_close(&shipper.follower);
    ship_state_close(&shipper.state);
    return ok;
}
