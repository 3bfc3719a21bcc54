#include "input/csv_file.h"

#include "base/number.h"
#include "base/padded.h"
#include "input/pass_rows.h"

#define LONGEST_ROW (16 * MIB)
#define QUOTE_HINT "Put quotes around the whole cell, and double each quote inside it."
enum { MOST_TITLE_LINES = 100 };

/* Of `,`, `;`, tab and `|`, the one that `row` has most often outside quotes; on a tie, the first
 * of them. */
static char separator_of(Str row) {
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

static int is_padding(unsigned char c) { return c == ' '; }

static int never_space(unsigned char c) { return (void)c, 0; }

bool csv_follow_row(struct csv_parser *parser, Str row) {
    const char separator = separator_of(row);
    size_t separators = 0, spaced = 0;
    bool quoted = false;
    while (row.len && (row.ptr[row.len - 1] == '\n' || row.ptr[row.len - 1] == '\r')) row.len--;
    for (size_t i = 0; i + 1 < row.len; i++) {
        quoted ^= row.ptr[i] == '"';
        if (quoted || row.ptr[i] != separator) continue;
        separators++;
        spaced += row.ptr[i + 1] == ' ';
    }
    const bool is_spaced = spaced && spaced == separators;
    csv_set_delim(parser, (unsigned char)separator);
    csv_set_space_func(parser, is_spaced ? is_padding : never_space);
    return is_spaced;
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

static inline Str cell_or_null(const CsvFile *csv, Str cell, bool is_quoted) {
    const bool is_null = (cell.len == 2 && memcmp(cell.ptr, "\\N", 2) == 0) ||
                         (cell.len == 4 && memcmp(cell.ptr, "NULL", 4) == 0 && !is_quoted);
    return is_null && csv->reads_nulls ? STR_NULL : cell;
}

static void on_cell(void *bytes, size_t len, void *context) {
    CsvFile *csv = context;
    const Str cell = cell_or_null(csv, (Str){len ? bytes : "", len}, csv->parser.quoted);
    buf_append_str(&csv->bytes, cell);
    buf_append_char(&csv->bytes, '\0');
    buf_append(&csv->items, &cell, sizeof cell);
}

static void on_row_end(int terminator, void *context) {
    (void)terminator;
    ((CsvFile *)context)->row_ended = true;
}

static void start_parser(CsvFile *csv, Str header, unsigned char options) {
    csv_free(&csv->parser);
    csv_init(&csv->parser, options | CSV_REPALL_NL);
    csv->is_spaced = csv_follow_row(&csv->parser, header);
    csv_set_realloc_func(&csv->parser, memory_resize);
    csv_set_blk_size(&csv->parser, 64 * KIB);
}

static void start_row(CsvFile *csv) {
    csv->line = csv->lines_read + 1;
    csv->bytes.len = csv->items.len = 0;
    csv->row_ended = false;
}

static void point_cells(CsvFile *csv) {
    Str *cells = BUF_ITEMS(&csv->items, Str);
    for (size_t i = 0, at = 0; i < BUF_COUNT(&csv->items, Str); at += cells[i++].len + 1)
        if (cells[i].ptr) cells[i].ptr = csv->bytes.data + at;
}

/* The number of cells up to the last that is not blank. */
static size_t filled_cells(const CsvFile *csv) {
    size_t filled = BUF_COUNT(&csv->items, Str);
    while (filled && str_is_blank(BUF_ITEMS(&csv->items, Str)[filled - 1])) filled--;
    return filled;
}

/* A title may hold anything, so each line is split by itself, and leniently. */
static bool split_possible_header(CsvFile *csv, Str line, Error *err) {
    start_parser(csv, line, 0);
    csv_parse(&csv->parser, line.ptr, line.len, on_cell, NULL, csv);
    csv_fini(&csv->parser, on_cell, NULL, csv);
    if (!memory_check(err)) return false;
    point_cells(csv);
    csv->width = filled_cells(csv);
    return true;
}

static bool take_header(CsvFile *csv, Str line, Error *err) {
    Str *names = ARENA_NEW(&csv->header, Str, csv->width);
    for (size_t i = 0; names && i < csv->width; i++)
        names[i] = arena_copy(&csv->header, BUF_ITEMS(&csv->items, Str)[i]);
    csv->names = names;
    start_parser(csv, line, CSV_STRICT | CSV_STRICT_FINI);
    return memory_check(err);
}

/* With no names to look for, a row of one cell is a title if a wider row comes soon after it. */
static bool is_title(const CsvFile *csv, Str line) {
    if (csv->width != 1) return !csv->width;
    if (str_starts_with(line, STR("sep="))) return true;
    Str rest = text_file_ahead(csv->text);
    for (int lines = 0; lines < MOST_TITLE_LINES && rest.len; lines++) {
        const Str next = {rest.ptr, line_length(rest, true)};
        const char separator = separator_of(next);
        rest = (Str){rest.ptr + next.len, rest.len - next.len};
        size_t filled = 0;
        bool quoted = false, in_cell = false;
        for (size_t i = 0; i < next.len; i++) {
            quoted ^= next.ptr[i] == '"';
            const bool separates = !quoted && next.ptr[i] == separator;
            filled += !in_cell && !separates && !is_space(next.ptr[i]);
            in_cell = !separates && (in_cell || !is_space(next.ptr[i]));
        }
        if (filled > 1) return true;
        if (filled && lines >= 3) break;
    }
    return false;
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
    error_hint(err, "Give a CSV file whose header has %s.",
               count ? buf_text(&wanted) : "a name for each column");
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
        if (!layout_count && !is_title(csv, line)) return take_header(csv, line, err);
        const Str *names = BUF_ITEMS(&csv->items, Str);
        for (csv->layout = 0; csv->layout < layout_count; csv->layout++) {
            Layout layout = layouts[csv->layout];
            size_t found = columns_found(layout, names, csv->width);
            bool is_header = !columns_missing(layout, names, csv->width);
            if (!is_header && found <= most_found) continue;
            most_found = found;
            if (columns_choose(layout, names, csv->width, &csv->choice, err))
                return take_header(csv, line, err);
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

/* The quick way through a row of one line, whole in the window, with no quote inside a cell and no
 * padding. Its cells stay in the window. False, having read nothing, for any other row. */
static bool read_plain_row(CsvFile *csv) {
    const Str ahead = text_file_ahead(csv->text);
    const char separator = (char)csv_get_delim(&csv->parser);
    const char *at = ahead.ptr, *const end = at + ahead.len;
    Str *cells = buf_resize(&csv->items, csv->width, sizeof *cells);
    if (!cells || csv->is_spaced) return false;
    for (size_t i = 0; i < csv->width; i++) {
        if (i && *at++ != separator) return false;
        const bool is_quoted = at < end && *at == '"';
        const char *start = at + is_quoted;
        at = find_padded(start, end, is_quoted ? '"' : separator, '"', '\n', '\r');
        if (at + 2 >= end || (*at == '"') != is_quoted) return false;
        cells[i] = cell_or_null(csv, str_between(start, at), is_quoted);
        at += is_quoted;
    }
    const Str line = str_between(ahead.ptr, at);
    at += *at == '\r';
    if (*at != '\n' || !is_utf8_text(line)) return false;
    csv->text->at += (size_t)(at + 1 - ahead.ptr);
    csv->lines_read++;
    return csv->row_ended = true;
}

/* Leaves `row_ended` false at the end of the file. */
static bool read_row(CsvFile *csv, Error *err) {
    start_row(csv);
    if (LIKELY(read_plain_row(csv))) return true;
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
    if (!memory_check(err)) return false;
    point_cells(csv);
    return true;
}

/* Files that were joined end to end repeat their header. */
static bool repeats_header(const CsvFile *csv) {
    for (size_t i = 0; i < csv->width; i++)
        if (!str_equal(BUF_ITEMS(&csv->items, Str)[i], csv->names[i])) return false;
    return true;
}

bool csv_file_next(CsvFile *csv, Error *err) {
    size_t filled;
    csv->row = NULL;
    do {
        if (!read_row(csv, err)) return false;
        if (!csv->row_ended) return true;
        filled = filled_cells(csv);
    } while (!filled || (filled == csv->width && repeats_header(csv)));

    size_t count = BUF_COUNT(&csv->items, Str);
    if (count < csv->width || filled > csv->width) {
        error_set(err, ERROR_FAILED,
                  count < csv->width
                      ? "Give the row all its cells, or remove it if it is a note or a total."
                      : "Put quotes around each cell that holds the separator, or name its column.",
                  "it has %zu cell%s, and the header has %zu", count, plural(count), csv->width);
        return text_file_blame(csv->text, csv->line, err);
    }
    csv->cells = BUF_ITEMS(&csv->items, Str);
    columns_pick(&csv->choice, csv->cells, csv->picked);
    csv->row = csv->picked;
    return true;
}

void csv_file_pass(CsvFile *csv, size_t len) {
    const Str ahead = text_file_ahead(csv->text);
    csv->text->at += pass_csv_rows((Str){ahead.ptr, min_size(ahead.len, len)}, &csv->lines_read);
}

void csv_file_close(CsvFile *csv) {
    csv_free(&csv->parser);
    buf_free(&csv->bytes);
    buf_free(&csv->items);
    arena_free(&csv->header);
    *csv = (CsvFile){0};
}
