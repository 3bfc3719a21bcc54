#include "base/console.h"

#include "base/date.h"
#include "base/number.h"
#include "base/utf8.h"

#include <ctype.h>
#include <locale.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include <wchar.h>

static ConsoleLevel current_level = CONSOLE_NORMAL;
static double next_progress; /* the clock time at which progress may next be shown */
static bool bar_is_showing;

ConsoleLevel console_set_level(ConsoleLevel level) {
    ConsoleLevel before = current_level;
    current_level = level;
    next_progress = clock_seconds() + 2;
    return before;
}

unsigned console_width(void) {
    const char *inherited = getenv(CONSOLE_WIDTH_VARIABLE);
    struct winsize size;
    if (inherited) return (unsigned)strtoul(inherited, NULL, 10);
    if (ioctl(STDERR_FILENO, TIOCGWINSZ, &size) != 0) return 0;
    return size.ws_col ? size.ws_col : 80;
}

/* Takes one character off `text`, and gives the bytes that stand for it. */
static Str take_printable(Str *text, char spelling[static 8]) {
    uint32_t code;
    size_t len;
    bool plain = utf8_decode(*text, &code, &len) && code >= ' ' && (code < 0x7F || code > 0x9F);
    Str shown = {text->ptr, plain ? len : 1};
    *text = (Str){text->ptr + shown.len, text->len - shown.len};
    if (plain) return shown;
    return (Str){spelling, (size_t)snprintf(spelling, 8, "\\x%02x", (unsigned char)*shown.ptr)};
}

void console_escape(Buf *out, Str text) {
    for (char spelling[8]; text.len;) buf_append_str(out, take_printable(&text, spelling));
}

void console_shell_word(Buf *out, Str word) {
    bool plain = word.len;
    for (size_t i = 0; i < word.len; i++)
        plain &=
            isalnum((unsigned char)word.ptr[i]) || (word.ptr[i] && strchr("_-./", word.ptr[i]));
    if (!plain) buf_append_char(out, '\'');
    for (size_t i = 0; i < word.len; i++)
        buf_append_str(out, word.ptr[i] == '\'' ? STR("'\\''") : (Str){word.ptr + i, 1});
    if (!plain) buf_append_char(out, '\'');
}

static void clear_bar(void) {
    if (bar_is_showing) fputs("\r\033[K", stderr);
    bar_is_showing = false;
}

/* Allocates nothing, since it also reports that memory has run out. */
static void print_line(FILE *to, const char *prefix, const char *message) {
    char line[16 * KIB], spelling[8];
    size_t len = (size_t)snprintf(line, sizeof line, "%s", prefix);
    for (Str rest = str_of(message); rest.len && len + sizeof spelling < sizeof line;) {
        Str shown = take_printable(&rest, spelling);
        memcpy(line + len, shown.ptr, shown.len);
        len += shown.len;
    }
    line[len++] = '\n';
    clear_bar();
    if (to != stdout) fflush(stdout); /* Both may lead to one pipe or file. */
    fwrite(line, 1, len, to);
}

__attribute__((format(printf, 4, 0))) static void print_formatted(ConsoleLevel level, FILE *to,
                                                                  const char *prefix,
                                                                  const char *format,
                                                                  va_list args) {
    if (current_level < level) return;
    char message[8 * KIB];
    vsnprintf(message, sizeof message, format, args);
    print_line(to, prefix, message);
}

void console_note(const char *format, ...) {
    va_list args;
    va_start(args, format);
    print_formatted(CONSOLE_NORMAL, stderr, "", format, args);
    va_end(args);
}

void console_warn(const char *format, ...) {
    va_list args;
    va_start(args, format);
    print_formatted(CONSOLE_QUIET, stderr, "daybook: warning: ", format, args);
    va_end(args);
}

void console_aside(const char *format, ...) {
    va_list args;
    va_start(args, format);
    print_formatted(CONSOLE_QUIET, stderr, "", format, args);
    va_end(args);
}

void console_result(const char *format, ...) {
    va_list args;
    va_start(args, format);
    print_formatted(CONSOLE_QUIET, stdout, "", format, args);
    va_end(args);
}

void console_error(const Error *err) {
    if (current_level == CONSOLE_SILENT) return;
    print_line(stderr, "daybook: ", err->message);
    if (*err->hint) print_line(stderr, "  hint: ", err->hint);
}

/* In terminal cells, of which a Chinese character takes two. */
static size_t display_width(Str text) {
    size_t width = 0;
    for (size_t at = 0, len; at < text.len; at += len) {
        uint32_t code;
        utf8_decode((Str){text.ptr + at, text.len - at}, &code, &len);
        int cells = wcwidth((wchar_t)code);
        width += cells < 0 ? 1 : (size_t)cells;
    }
    return width;
}

void console_table(Str rows, uint64_t right) {
    size_t widths[2000] = {0}; /* as many columns as SQLite allows */
    Buf line = {0};
    Str row, cell;
    setlocale(LC_CTYPE, "C.UTF-8");
    for (Str rest = rows; str_split(&rest, '\n', &row);)
        for (size_t i = 0; i < COUNT_OF(widths) && str_split(&row, '\t', &cell); i++)
            widths[i] = max_size(widths[i], display_width(cell));
    for (Str rest = rows; rest.len && str_split(&rest, '\n', &row);) {
        line.len = 0;
        for (size_t i = 0; i < COUNT_OF(widths) && str_split(&row, '\t', &cell); i++) {
            int gap = (int)(widths[i] - display_width(cell)),
                before = i < 64 && right >> i & 1 ? gap : 0;
            buf_printf(&line, "%*s%.*s%*s", before, "", STR_ARG(cell), gap - before + 2, "");
        }
        while (line.len && line.data[line.len - 1] == ' ') line.len--;
        console_result("%s", buf_text(&line));
    }
    buf_free(&line);
}

Progress progress_start(uint64_t total, bool in_bytes, const char *format, ...) {
    Progress progress = {.total = total, .in_bytes = in_bytes, .started = clock_seconds()};
    va_list args;
    va_start(args, format);
    vsnprintf(progress.label, sizeof progress.label, format, args);
    va_end(args);
    return progress;
}

void progress_show(const Progress *progress, uint64_t done) {
    if (current_level < CONSOLE_NORMAL || !done) return;
    double now = clock_seconds(), seconds = now - progress->started;
    if (now < next_progress || seconds < 0.05) return;
    unsigned width = console_width();
    next_progress = now + (width ? 0.1 : 5);

    NumberText (*amount)(uint64_t) = progress->in_bytes ? size_text : count_text;
    NumberText rate = amount((uint64_t)((double)done / seconds));
    const char *unit = progress->in_bytes ? "" : " rows";
    char line[256], bar[32] = "";
    if (progress->total) {
        double share = done < progress->total ? (double)done / (double)progress->total : 1;
        if (width)
            snprintf(bar, sizeof bar, " [%-20.*s]", (int)(share * 20), "####################");
        snprintf(line, sizeof line, "%s%s %.0f%%, %s%s/s, %.0f s left", progress->label, bar,
                 share * 100, rate.text, unit, seconds / share - seconds);
    } else {
        snprintf(line, sizeof line, "%s %s%s, %s%s/s", progress->label, amount(done).text, unit,
                 rate.text, unit);
    }
    if (width)
        fprintf(stderr, "\r%.*s\033[K", (int)width - 1, line);
    else
        fprintf(stderr, "%s\n", line);
    bar_is_showing = width > 0;
}
