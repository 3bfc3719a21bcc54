#include "geo/json_positions.h"

#include "base/number.h"
#include "base/padded.h"

/* cJSON takes every control character but NUL for space. */
static bool is_gap(char c) { return c && (unsigned char)c <= ' '; }

static const char *skip_space(const char *at, const char *end) {
    while (at < end && is_gap(*at)) at++;
    return at;
}

static bool starts_number(const char *at, const char *end) {
    return at < end && (is_digit(*at) || *at == '-');
}

/* These give the end of what they have taken, or NULL if it is not there or `at` is NULL. */
static const char *take_mark(const char *at, const char *end, char mark) {
    if (!at) return NULL;
    at = skip_space(at, end);
    return at < end && *at == mark ? at + 1 : NULL;
}

static const char *take_number(const char *at, const char *end, double *number) {
    if (!at) return NULL;
    const char *start = skip_space(at, end);
    if (!starts_number(start, end)) return NULL;
    at = find_padded(start, end, ',', ']', '[', '"');
    if (at > end) at = end;
    while (is_gap(at[-1])) at--;
    return parse_double(str_between(start, at), number) ? at : NULL;
}

/* Stops before the closing bracket, or before a further member that is not a number. */
static const char *take_position(const char *at, const char *end, Buf *positions) {
    LatLon position;
    at = take_number(take_mark(at, end, '['), end, &position.longitude);
    at = take_number(take_mark(at, end, ','), end, &position.latitude);
    if (at) buf_append(positions, &position, sizeof position);
    for (;;) {
        double height;
        const char *further = take_number(take_mark(at, end, ','), end, &height);
        if (!further) return at;
        at = further;
    }
}

static void append_count(Buf *out, size_t count) {
    NumberText digits;
    buf_append_str(out, str_between(digits.text, format_integer(digits.text, (int64_t)count)));
}

static void append_line_ends(Buf *out, Str text) {
    const char *end = text.ptr + text.len;
    for (const char *at = memchr(text.ptr, '\n', text.len); at;
         at = memchr(at + 1, '\n', (size_t)(end - at - 1)))
        buf_append_char(out, '\n');
}

/* Takes the bracket at `start`, and the positions that it may begin. Only in a list can others
 * follow the first. */
static const char *take_list(JsonPositions *read, const char *start, const char *end,
                             bool is_in_list) {
    const size_t first = BUF_COUNT(&read->positions, LatLon);
    const char *at = take_position(start, end, &read->positions);
    buf_append_char(&read->outline, '[');
    if (!at) {
        if (starts_number(skip_space(start + 1, end), end))
            buf_append_str(&read->outline, STR("null,"));
        return start + 1;
    }
    while (is_in_list) {
        const char *next = take_mark(take_mark(at, end, ']'), end, ',');
        next = take_position(next, end, &read->positions);
        if (!next) break;
        at = next;
    }
    append_count(&read->outline, first);
    buf_append_char(&read->outline, ',');
    append_count(&read->outline, BUF_COUNT(&read->positions, LatLon) - first);
    append_line_ends(&read->outline, str_between(start, at));
    return at;
}

static bool follows_bracket_or_comma(const char *start, const char *at) {
    while (at > start && is_gap(at[-1])) at--;
    return at > start && (at[-1] == '[' || at[-1] == ',');
}

/* The next opening bracket that is in no string, or else `end`. */
static const char *find_list(const char *at, const char *end) {
    for (bool in_string = false; at < end; at++) {
        if (*at == '[' && !in_string) return at;
        if (*at == '"') in_string = !in_string;
        if (*at == '\\' && in_string) at++;
    }
    return end;
}

void json_positions_read(JsonPositions *read, Str text) {
    const char *end = text.ptr + text.len;
    read->outline.len = read->positions.len = 0;
    for (const char *at = text.ptr;;) {
        const char *list = find_list(at, end);
        buf_append_str(&read->outline, str_between(at, list));
        if (list == end) return;
        at = take_list(read, list, end, follows_bracket_or_comma(text.ptr, list));
    }
}

const LatLon *json_positions_of(const JsonPositions *read, const cJSON *run, size_t *count) {
    const cJSON *first = cJSON_IsArray(run) ? run->child : NULL;
    if (!first || !cJSON_IsNumber(first)) return NULL;
    *count = (size_t)first->next->valuedouble;
    return BUF_ITEMS(&read->positions, LatLon) + (size_t)first->valuedouble;
}

void json_positions_free(JsonPositions *read) {
    buf_free(&read->outline);
    buf_free(&read->positions);
}
