#include "input/csv_file.h"

#include "base/number.h"

#define LONGEST_ROW (16 * MIB)
#define QUOTE_HINT "Put quotes around the whole cell, and double each quote inside it."
enum { MOST_TITLE_LINES = 100 };

char csv_separator_of(Str row) {
    size_t counts[256] = {0};
    bool quoted = false;
    for (size_t i = 0; i < row.len; i++) {
        quoted ^= row.ptr[i] == '"';
        counts[(unsigned char)row.ptr[i]] += !quoted;
    }
    const char *best = ",;\t|";
    for (const char *other = best; *other; other++)
        if (counts[(unsigned char)*other] > counts[(unsigned char)*best]) best = other;
    return *best;
}

/* The length of the first line with its end, or 0 if more text is needed to tell. A file that has
 * been through two conversions ends its lines in CR CR LF. */
static size_t line_length(Str text, bool is_all) {
    size_t len = 0;
    while (len < text.len && text.ptr[len] != '\n' && text.ptr[len] != '\r') len++;
    if (len + 3 > text.len && !is_all) return 0;
    Str end = {text.ptr + len, text.len - len};
    if (str_starts_with(end, STR("\r\r\n"))) return len + 3;
    return len + (str_starts_with(end, STR("\r\n")) ? 2 : end.len > 0);
}

/* The line is empty at the end of the file. */
static bool read_line(CsvFile *csv, Str *line, Error *err) {
    TextFile *text = csv->text;
    csv->lines_read++;
    for (;;) {
        Str ahead = text_file_ahead(text);
        *line = (Str){ahead.ptr, line_length(ahead, text->ended)};
        if (line->len || text->ended) break;
        if (ahead.len > LONGEST_ROW) {
            error_set(err, ERROR_FAILED, "Check that this is a CSV file.",
                      "it is over 16 MiB long");
            return text_file_blame(text, csv->lines_read, err);
        }
        if (!text_file_want(text, 2 * ahead.len + 1, err)) return false;
    }
    text->at += line->len;
    return check_utf8(*line, err) || text_file_blame(text, csv->lines_read, err);
}

static void on_cell(void *bytes, size_t len, void *context) {
    CsvFile *csv = context;
    buf_append(&csv->bytes, bytes, len);
    buf_append_char(&csv->bytes, '\0');
    BUF_PUSH(&csv->cells, Str, NULL, len);
}

static void on_row_end(int terminator, void *context) {
    (void)terminator;
    ((CsvFile *)context)->row_ended = true;
}

static int never_space(unsigned char c) { return (void)c, 0; }

static void start_parser(CsvFile *csv, char separator, unsigned char options) {
    csv_free(&csv->parser);
    csv_init(&csv->parser, options | CSV_REPALL_NL);
    csv_set_delim(&csv->parser, (unsigned char)separator);
    csv_set_space_func(&csv->parser, never_space);
    csv_set_realloc_func(&csv->parser, memory_resize);
    csv_set_blk_size(&csv->parser, 64 * KIB);
}

static void start_row(CsvFile *csv) {
    csv->line = csv->lines_read + 1;
    csv->bytes.len = csv->cells.len = 0;
    csv->row_ended = false;
}

/* Points the cells at their bytes, and gives their number up to the last that is not blank. */
static size_t end_row(CsvFile *csv) {
    Str *cells = BUF_ITEMS(&csv->cells, Str);
    size_t filled = 0;
    for (size_t i = 0, at = 0; i < BUF_COUNT(&csv->cells, Str); at += cells[i++].len + 1) {
        cells[i].ptr = csv->bytes.data + at;
        if (!str_is_blank(cells[i])) filled = i + 1;
    }
    return filled;
}

/* A title may hold anything, so each line is split by itself, and leniently. */
static bool split_possible_header(CsvFile *csv, Str line, Error *err) {
    start_parser(csv, csv_separator_of(line), 0);
    csv_parse(&csv->parser, line.ptr, line.len, on_cell, NULL, csv);
    csv_fini(&csv->parser, on_cell, NULL, csv);
    if (!memory_check(err)) return false;
    csv->width = end_row(csv);
    return true;
}

static bool is_spaced(const Str *cells, size_t count) {
    for (size_t i = 1; i < count; i++)
        if (!str_starts_with(cells[i], STR(" "))) return false;
    return true;
}

static bool fail_without_header(const CsvFile *csv, const Layout *layouts, size_t count,
                                Error *err) {
    Buf wanted = {0};
    for (size_t i = 0; i < count; i++) {
        if (i) buf_append_str(&wanted, STR(", or "));
        columns_describe(layouts[i], &wanted);
    }
    error_set(err, ERROR_FAILED, NULL, "could not read \"%s\": %s", csv->text->path,
              csv->lines_read > 1 ? "it has no header row that names its columns" : "it is empty");
    error_hint(err, "Give a CSV file whose header has %s.", buf_text(&wanted));
    buf_free(&wanted);
    return false;
}

bool csv_file_open(CsvFile *csv, TextFile *text, const Layout *layouts, size_t layout_count,
                   Error *err) {
    *csv = (CsvFile){.text = text};
    size_t most_found = 0; /* Without a header, `err` says what the likeliest row lacks. */
    for (Str line; csv->lines_read <= MOST_TITLE_LINES;) {
        start_row(csv);
        if (!read_line(csv, &line, err) || !split_possible_header(csv, line, err)) return false;
        if (!line.len) break;
        const Str *names = BUF_ITEMS(&csv->cells, Str);
        for (csv->layout = 0; csv->layout < layout_count; csv->layout++) {
            Layout layout = layouts[csv->layout];
            size_t found = columns_found(layout, names, csv->width);
            bool is_header = !columns_missing(layout, names, csv->width);
            if (!is_header && found <= most_found) continue;
            most_found = found;
            if (columns_choose(layout, names, csv->width, &csv->choice, err)) {
                csv->is_spaced = is_spaced(names, csv->width);
                buf_append_str(&csv->header, buf_str(&csv->bytes));
                start_parser(csv, csv_separator_of(line), CSV_STRICT | CSV_STRICT_FINI);
                return true;
            }
            text_file_blame(text, csv->line, err);
            if (is_header) return false;
        }
    }
    return !most_found && fail_without_header(csv, layouts, layout_count, err);
}

static bool fail_in_row(const CsvFile *csv, const char *what, Error *err) {
    if (!memory_check(err)) return false;
    error_set(err, ERROR_FAILED, QUOTE_HINT, "%s", what);
    return text_file_blame(csv->text, csv->line, err);
}

/* Leaves `row_ended` false at the end of the file. */
static bool read_row(CsvFile *csv, Error *err) {
    start_row(csv);
    for (size_t len = 0; !csv->row_ended;) {
        Str line;
        if (!read_line(csv, &line, err)) return false;
        if (!line.len || (len += line.len) > LONGEST_ROW) {
            if (line.len || csv_fini(&csv->parser, on_cell, on_row_end, csv) != 0)
                return fail_in_row(csv, "a quote is never closed", err);
            break;
        }
        if (csv_parse(&csv->parser, line.ptr, line.len, on_cell, on_row_end, csv) < line.len)
            return fail_in_row(csv, "a cell has a quote out of place", err);
    }
    return memory_check(err);
}

/* Files that were joined end to end repeat their header. */
static bool repeats_header(const CsvFile *csv) {
    return str_equal(buf_str(&csv->bytes), buf_str(&csv->header));
}

bool csv_file_next(CsvFile *csv, Error *err) {
    size_t filled;
    csv->row = NULL;
    do {
        if (!read_row(csv, err)) return false;
        if (!csv->row_ended) return true;
        filled = end_row(csv);
    } while (!filled || repeats_header(csv));

    size_t count = BUF_COUNT(&csv->cells, Str);
    if (count < csv->width || filled > csv->width) {
        error_set(err, ERROR_FAILED,
                  count < csv->width
                      ? "Give the row all its cells, or remove it if it is a note or a total."
                      : "Put quotes around each cell that holds the separator, or name its column.",
                  "it has %zu cell%s, and the header has %zu", count, plural(count), csv->width);
        return text_file_blame(csv->text, csv->line, err);
    }
    Str *cells = BUF_ITEMS(&csv->cells, Str);
    for (size_t i = 1; csv->is_spaced && i < count; i++)
        if (str_starts_with(cells[i], STR(" ")))
            cells[i] = (Str){cells[i].ptr + 1, cells[i].len - 1};
    columns_pick(&csv->choice, cells, csv->picked);
    csv->row = csv->picked;
    return true;
}

void csv_file_close(CsvFile *csv) {
    csv_free(&csv->parser);
    buf_free(&csv->bytes);
    buf_free(&csv->cells);
    buf_free(&csv->header);
    *csv = (CsvFile){0};
}
