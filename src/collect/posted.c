#include "collect/posted.h"

#include "app/app_source.h"
#include "collect/packet.h"
#include "collect/protocol.h"
#include "logs/day_rule.h"

#define POSTED_SERVER "http"
#define POSTED_FILE "/v1"

typedef struct {
    Day day;
    uint64_t offset; /* the bytes of the day that have gone before */
    Buf text;
} PostedDay;

/* A time that no working clock gives stays in today, where the build rejects it. */
static Day day_of(const SegmentMessage *message, const Zone *zone, Day today) {
    const Day own = message->time == NO_TIME ? today : zone_day_of(zone, message->time);
    return day_is_implausible(own, today) ? today : own;
}

static PostedDay *group_of(Posted *posted, Day day) {
    if (!buf_reserve(&posted->groups, sizeof(PostedDay))) return NULL;
    const uint32_t number = dict_add(&posted->days, BYTES_OF(day));
    if (number == BUF_COUNT(&posted->groups, PostedDay))
        BUF_PUSH(&posted->groups, PostedDay, .day = day);
    return number == DICT_NONE ? NULL : &BUF_ITEMS(&posted->groups, PostedDay)[number];
}

bool posted_add(Posted *posted, const SegmentBody *body, const Zone *zone) {
    const SegmentMessage *messages = BUF_ITEMS(&body->messages, SegmentMessage);
    const size_t count = BUF_COUNT(&body->messages, SegmentMessage);
    const Day today = zone_day_of(zone, time_now());
    Buf days = {0};
    for (size_t i = 0; i < count; i++)
        day_lines_add(&days, (DayLines){.day = day_of(&messages[i], zone, today)});
    const bool fits = BUF_COUNT(&days, DayLines) <= MOST_PACKETS;
    buf_free(&days);
    for (size_t i = 0, start = 0; fits && i < count; start = messages[i++].end) {
        PostedDay *group = group_of(posted, day_of(&messages[i], zone, today));
        if (group) buf_append(&group->text, body->lines.data + start, messages[i].end - start);
        posted->text_bytes += messages[i].end - start;
    }
    return fits;
}

static void pack_group(PostedDay *group, const char *source, Collector *collector) {
    const Path server = source_log_name(source, POSTED_SERVER);
    const Span span = {group->offset, group->text.len};
    const Packet packet = {.table = str_of(app_source.raw->name),
                           .server = str_of(server.text),
                           .name = STR(POSTED_FILE),
                           .day = group->day,
                           .file = hash128(str_of(collector->id.text)),
                           .from = span.offset,
                           .to = span.offset + span.len,
                           .spans = BYTES_OF(span)};
    packet_append(&collector->batch, &packet, buf_str(&group->text));
    /* Even a batch that fails may have reached the inbox, so no offset is used again. */
    group->offset += span.len;
    buf_free(&group->text);
}

bool posted_store(Posted *posted, Collector *collector, Error *err) {
    const uint64_t text_bytes = posted->text_bytes;
    posted->text_bytes = collector->batch.len = 0;
    for (size_t i = 0; i < BUF_COUNT(&posted->groups, PostedDay); i++) {
        PostedDay *group = &BUF_ITEMS(&posted->groups, PostedDay)[i];
        if (group->text.len) pack_group(group, posted->source, collector);
    }
    return memory_check(err) && (!text_bytes || collector_accept(collector, text_bytes, err));
}

void posted_free(Posted *posted) {
    for (size_t i = 0; i < BUF_COUNT(&posted->groups, PostedDay); i++)
        buf_free(&BUF_ITEMS(&posted->groups, PostedDay)[i].text);
    buf_free(&posted->groups);
    dict_free(&posted->days);
}
