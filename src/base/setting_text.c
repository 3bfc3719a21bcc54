#include "base/setting_text.h"

#include "base/quoted.h"
#include "base/utf8.h"

#define WIDE_SPACE "\u3000"

typedef struct {
    const char *opening, *closing;
} QuotePair;

static Str after(Str text, size_t len) { return (Str){text.ptr + len, text.len - len}; }

static size_t length_of_first(Str text, const char *const *choices) {
    for (; *choices; choices++)
        if (str_starts_with(text, str_of(*choices))) return strlen(*choices);
    return 0;
}

/* Within a name, it is the name's own. */
static bool is_wide_padding(const Buf *before, Str text) {
    if (!str_starts_with(text, STR(WIDE_SPACE))) return false;
    while (str_starts_with(text, STR(WIDE_SPACE))) text = after(text, strlen(WIDE_SPACE));
    return !before->len || strchr("=, \t", before->data[before->len - 1]) || !text.len ||
           strchr("=,#; \t\r", *text.ptr);
}

void setting_text_append_plain(Buf *out, Str line) {
    static const char *const spaces[] = {"\u00A0", "\u2007", "\u202F", NULL};
    static const char *const invisibles[] = {"\u200B", "\u2060", UTF8_BOM, NULL};
    while (line.len) {
        const size_t space =
            is_wide_padding(out, line) ? strlen(WIDE_SPACE) : length_of_first(line, spaces);
        const size_t hidden = length_of_first(line, invisibles);
        if (!hidden) buf_append(out, space ? " " : line.ptr, 1);
        line = after(line, max_size(space + hidden, 1));
    }
}

/* Word processors put in the curly ones. */
static const QuotePair *quotes_at(Str text) {
    static const QuotePair known[] = {{"\"", "\""}, {"'", "'"}, {"“", "”"}, {"‘", "’"}};
    for (size_t i = 0; i < COUNT_OF(known); i++)
        if (str_starts_with(text, str_of(known[i].opening))) return &known[i];
    return NULL;
}

/* Within quotes, a closing mark is written twice. */
static bool take_quoted(Str *text, const QuotePair *quotes, Buf *out) {
    const Str closing = str_of(quotes->closing);
    for (Str rest = after(*text, strlen(quotes->opening)); rest.len; rest = after(rest, 1)) {
        if (str_starts_with(rest, closing)) {
            rest = after(rest, closing.len);
            *text = rest;
            if (!str_starts_with(rest, closing)) return !rest.len || strchr(" \t,:#;", *rest.ptr);
        }
        buf_append_char(out, *rest.ptr);
    }
    return false;
}

/* An item may start with #, as the CSV column #2 does. */
static bool starts_comment(Str text, bool starts_item) {
    if (*text.ptr != '#') return *text.ptr == ';';
    return !starts_item || text.len == 1 || is_space(text.ptr[1]) || text.ptr[1] == '#';
}

bool setting_text_read(Str written, Buf *out, Error *err) {
    size_t filled = 0; /* of `out`, without the spaces at its end */
    bool starts_item = true, follows_gap = true;
    out->len = 0;
    for (Str text = str_trim(written); text.len;) {
        if (follows_gap && starts_comment(text, starts_item)) break;
        const QuotePair *quotes = starts_item ? quotes_at(text) : NULL;
        const char c = *text.ptr;
        if (!quotes) {
            buf_append_char(out, c);
            text = after(text, 1);
        } else if (!take_quoted(&text, quotes, out)) {
            return FAIL_USAGE(
                err, "Close it at the end of the name. Within quotes, write a quote twice.",
                "a quote is out of place in %.*s", STR_ARG(written));
        }
        follows_gap = quotes || is_space(c);
        starts_item = c == ',' || (starts_item && is_space(c));
        if (!is_space(c)) filled = out->len;
    }
    out->len = filled;
    return memory_check(err);
}

void setting_text_write(Buf *out, const char *value) {
    Buf read = {0};
    const bool is_plain = setting_text_read(str_of(value), &read, &(Error){0}) &&
                          str_equal(buf_str(&read), str_of(value));
    buf_free(&read);
    if (is_plain)
        buf_append_str(out, str_of(value));
    else
        append_quoted(out, str_of(value), '"');
}
