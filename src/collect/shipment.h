/* shipment.h: the next whole lines of a followed log, each with its day. */
#ifndef DAYBOOK_SHIPMENT_H
#define DAYBOOK_SHIPMENT_H
#include "collect/follower.h"
#include "collect/line_days.h"

/* Lines that follow each other, and have one day and kind. */
typedef struct {
    Day day;
    bool is_start;
    uint64_t offset; /* in the file */
    Str text;
} Stretch;

typedef struct {
    Day day;
    uint64_t lines;
    uint64_t from; /* the day has no other line between here and the shipment's end */
} ShipmentDay;

/* `Shipment shipment = {0}` is empty. */
typedef struct {
    Followed *log; /* NULL if there is nothing to send */
    Bookmark end;
    Day untimed_day; /* given to its lines with no time, if the log has yet to note that */
    Buf stretches, days;
    Buf text;
    Buf packed; /* for the sender */
} Shipment;

/* Moves the log's `read` to the shipment's end. With `tells_starts`, every line is looked into. */
MUST_USE bool shipment_read(Shipment *shipment, Follower *follower, Followed *log, LineDays *days,
                            bool tells_starts, Error *err);
void shipment_free(Shipment *shipment);
#endif
