/* event.h: one generated event, before an SDK writes it as a line. */
#ifndef DAYBOOK_GENERATE_EVENT_H
#define DAYBOOK_GENERATE_EVENT_H
#include "base/error.h"
#include "base/str.h"

#include <stdint.h>

enum { SECOND = 1000, MINUTE = 60 * SECOND, HOUR = 60 * MINUTE };

typedef enum {
    KEY_ACCOUNT,
    KEY_APP_ID,
    KEY_APP_VERSION,
    KEY_CARRIER,
    KEY_DEVICE_ID,
    KEY_DEVICE_TYPE,
    KEY_EVENT_ID,
    KEY_IP,
    KEY_LATITUDE,
    KEY_LONGITUDE,
    KEY_NET_TYPE,
    KEY_OS_NAME,
    KEY_OS_VERSION,
    KEY_PROPERTIES,
    KEY_RELEASE_CHANNEL,
    KEY_RESOLUTION,
    KEY_SESSION_ID,
    KEY_TIMESTAMP,
    KEY_COUNT,
} EventKey;

typedef enum {
    EVENT_ABSENT,
    EVENT_TEXT,       /* to be quoted; it holds no quote, backslash or control character */
    EVENT_JSON,       /* written as it is */
    EVENT_PROPERTIES, /* the event's list of properties */
} EventValueKind;

typedef struct {
    EventValueKind kind;
    Str text;
} EventValue;

typedef struct {
    Str name;
    EventValue value;
} EventProperty;

/* Every text comes from the generator's own word lists, which these sizes hold with room to spare.
 */
enum { EVENT_MOST_PROPERTIES = 16, EVENT_TEXT_SPACE = 1024 };

typedef struct {
    int64_t time;
    uint32_t sdk;
    EventValue values[KEY_COUNT];
    EventProperty properties[EVENT_MOST_PROPERTIES];
    size_t property_count;
    char space[EVENT_TEXT_SPACE]; /* for event_format */
    size_t space_used;
} GeneratedEvent;

static inline EventValue event_text(Str text) { return (EventValue){EVENT_TEXT, text}; }
static inline EventValue event_json(Str text) { return (EventValue){EVENT_JSON, text}; }
static inline void event_add(GeneratedEvent *event, const char *name, EventValue value) {
    event->properties[event->property_count++] = (EventProperty){str_of(name), value};
}
static inline void event_add_text(GeneratedEvent *event, const char *name, Str text) {
    event_add(event, name, event_text(text));
}

/* Text that lives as long as the event. Formats are those of format.h. */
PRINTF_LIKE(2) Str event_format(GeneratedEvent *event, const char *format, ...);
Str event_integer(GeneratedEvent *event, int64_t value);
/* The last `digits` hexadecimal digits of `value`, 16 at most. */
Str event_hex(GeneratedEvent *event, uint64_t value, size_t digits);
/* `degrees`, which must be at least 1, cut to 15 decimals or fewer. */
Str event_degrees(GeneratedEvent *event, double degrees, size_t decimals);
void event_set_time(GeneratedEvent *event, int64_t time);
#endif
