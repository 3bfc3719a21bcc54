#include "generate/event.h"

#include "generate/format.h"

static char *free_space(GeneratedEvent *event) { return event->space + event->space_used; }

/* Keeps what was written to the free space, up to `end`. */
static Str keep(GeneratedEvent *event, const char *end) {
    Str text = str_between(free_space(event), end);
    event->space_used += text.len;
    return text;
}

Str event_format(GeneratedEvent *event, const char *format, ...) {
    va_list values;
    va_start(values, format);
    char *to = format_quickly(free_space(event), format, values);
    va_end(values);
    return keep(event, to);
}

Str event_integer(GeneratedEvent *event, int64_t value) {
    return keep(event, format_integer(free_space(event), value));
}

Str event_hex(GeneratedEvent *event, uint64_t value, size_t digits) {
    char *to = free_space(event);
    for (size_t i = digits; i--; value >>= 4) to[i] = "0123456789abcdef"[value & 15];
    return keep(event, to + digits);
}

Str event_degrees(GeneratedEvent *event, double degrees, size_t decimals) {
    char *point = format_integer(free_space(event), (int64_t)(degrees * 1e15)) - 15;
    memmove(point + 1, point, 15);
    *point = '.';
    return keep(event, point + 1 + decimals);
}

void event_set_time(GeneratedEvent *event, int64_t time) {
    event->time = time;
    event->values[KEY_TIMESTAMP] = event_json(event_integer(event, time));
}
