/* One pass over the lines fills every table. Where memory is too small for so many open writers,
 * the tables that find no room wait for a further pass. */
#include "mall/mall_rows.h"

#include "base/console.h"
#include "base/mask.h"
#include "comm/comm.h"
#include "engine/ordered.h"
#include "mall/mall_parser.h"

/* The least that an open writer needs, and how many copies of a long value it can have. */
#define WRITER_MEMORY (12 * MIB)
enum { COPIES_OF_A_VALUE = 4 };
/* Groups are short, so that those of all the tables stay in the cache. */
enum { GROUP_LENGTH = 16384 };
#define GROUP_BYTES (512 * KIB)

#define BIT(n) (UINT32_C(1) << (n))

typedef struct {
    Wash *day;
    TableWriter *writers;
    MallCounts *counts;
    bool dedup;
    size_t room; /* for further writers in this pass */
    size_t writer_memory;
    const MallPatterns *patterns;    /* by rank */
    uint32_t open, waiting, written; /* tables, as bits */

    /* Of the line at hand. */
    const Row *line;
    uint64_t line_number;
    Hash128 tag;
    bool off_day, bad_app_time;
    Buf gmail;

    SharedColumns common;
    uint64_t entry_line; /* whose columns its last entry has */
    uint32_t changed;    /* the common texts that may differ from that line's */

    uint64_t last_line[MALL_TABLE_COUNT];   /* of each table's last row */
    uint64_t bad_in_line[MALL_TABLE_COUNT]; /* values that each of the line's rows repeats */
} Rows;

static inline const MallMarks *marks_of(const Row *line) {
    return (const MallMarks *)line->fields[M_MARKS].ptr;
}

static ALWAYS_INLINE Value integer_from(Str text, uint64_t *bad) {
    Value value = {0};
    if (text.ptr && UNLIKELY(!(value.present = mall_integer(text, &value.integer)))) ++*bad;
    return value;
}

/* Sets the columns of `table`'s section, in a table that has them at the same place. */
static ALWAYS_INLINE void set_section(Group *group, MallTable table, const Str *values,
                                      uint64_t *bad) {
    for (size_t column = mall_section_start(table), end = mall_tables[table]->column_count;
         column < end; column++) {
        const Str text = *values++;
        if (group->columns[column].type == TYPE_TEXT)
            group_set_padded(group, column, text);
        else
            group_set_number(group, column, integer_from(text, bad));
    }
}

static NEVER_INLINE void set_packed_section(Group *group, MallTable table, const char *section,
                                            uint64_t *bad) {
    Str values[MOST_EVENT_VALUES] = {0};
    mall_section_read(table, section, values);
    set_section(group, table, values, bad);
}

static ALWAYS_INLINE void set_event_text(const Rows *rows, Group *group, const MallElement *event) {
    if (event->pattern == NO_PATTERN) {
        group_set_padded(group, MALL_EVENT_END + 1, event->text);
        return;
    }
    const MallPatterns *known = &rows->patterns[marks_of(rows->line)->rank];
    char *to = group_set_unwritten(group, MALL_EVENT_END + 1, event->text.len);
    if (LIKELY(to))
        mall_pattern_fill(known->tables[event->table].patterns[event->pattern], event->values, to);
}

static NEVER_INLINE bool open_writer(Rows *rows, MallTable table, Error *err) {
    if (rows->written & BIT(table)) return true;
    if (!rows->room) {
        rows->waiting |= BIT(table);
        return true;
    }
    rows->room--;
    rows->open |= BIT(table);
    Build *build = &rows->day->build;
    TableWriter *writer = &rows->writers[table];
    bool ok = table_writer_open(writer, &build->commit, mall_tables[table], build->day,
                                &build->owners, err);
    writer->memory = rows->writer_memory;
    writer->group.most_rows = GROUP_LENGTH;
    writer->group.most_bytes = table == MALL_BASE_EVENT_LOG ? 4 * GROUP_BYTES : GROUP_BYTES;
    if (ok) group_share(&writer->group, &rows->common);
    return ok;
}

static NEVER_INLINE bool start_afresh(Rows *rows, Error *err) {
    for (MallTable table = 0; table < MALL_TABLE_COUNT; table++)
        if (rows->open & BIT(table) && !table_writer_end_group(&rows->writers[table], err))
            return false;
    shared_clear(&rows->common);
    rows->changed = fields_below(MALL_SERVER_TIME);
    return true;
}

/* Sets the common columns, once for all tables. */
PER_ROW static bool add_entry(Rows *rows, Error *err) {
    SharedColumns *common = &rows->common;
    const Str *fields = rows->line->fields;
    if (UNLIKELY(shared_is_full(common)) && !start_afresh(rows, err)) return false;
    shared_add_entry(common);
    const uint32_t masked = fields[MALL_GMAIL].ptr ? BIT(MALL_GMAIL) : 0;
    for (uint32_t rest = rows->changed & ~(BIT(MALL_APP_TIME) | masked); rest; rest &= rest - 1)
        shared_set_text(common, (size_t)__builtin_ctz(rest), fields[__builtin_ctz(rest)]);
    if (rows->changed & masked) {
        rows->gmail.len = 0;
        mask_email(fields[MALL_GMAIL], &rows->gmail);
        shared_set_text(common, MALL_GMAIL, (Str){rows->gmail.data, rows->gmail.len});
    }
    uint64_t bad = 0;
    const Value time = integer_value(rows->line->time);
    shared_set_number(common, MALL_APP_TIME, integer_from(fields[MALL_APP_TIME], &bad));
    shared_set_number(common, MALL_SERVER_TIME, marks_of(rows->line)->prefixed ? time : (Value){0});
    shared_set_number(common, MALL_LINE_TIME, time);
    shared_set_number(common, MALL_OFF_DAY, integer_value(rows->off_day));
    rows->bad_app_time = bad;
    rows->changed = 0;
    rows->entry_line = rows->line_number;
    return true;
}

/* Sets the columns that all of a line's rows in the table share. */
static ALWAYS_INLINE bool enter_line(Rows *rows, MallTable table, Error *err) {
    TableWriter *writer = &rows->writers[table];
    Group *group = &writer->group;
    const unsigned bucket = bucket_at(rows->line->place);
    if (rows->entry_line != rows->line_number && !add_entry(rows, err)) return false;
    if (UNLIKELY(bucket != writer->bucket.bucket) &&
        !table_writer_enter_bucket(writer, bucket, err))
        return false;
    group_take_entry(group);
    rows->last_line[table] = rows->line_number;
    rows->bad_in_line[table] = rows->bad_app_time;
    if (table >= MALL_PAGE_LOG)
        set_packed_section(group, MALL_PAGE_LOG, rows->line->fields[M_PAGE].ptr,
                           &rows->bad_in_line[table]);
    return true;
}

/* A row comes from an `element`, or else from a `section` of the line itself. */
static ALWAYS_INLINE bool add_row(Rows *rows, MallTable table, const MallElement *element,
                                  const char *section, Error *err) {
    if (UNLIKELY(!(rows->open & BIT(table)))) {
        if (!open_writer(rows, table, err)) return false;
        if (!(rows->open & BIT(table))) return true;
    }
    if (rows->last_line[table] != rows->line_number && !enter_line(rows, table, err)) return false;
    TableWriter *writer = &rows->writers[table];
    Group *group = &writer->group;
    uint64_t bad = rows->bad_in_line[table];
    const uint64_t seq = element ? element->seq : 0;
    if (element && table != MALL_START_LOG)
        group_set_number(group, table < MALL_PAGE_LOG ? MALL_EVENT_SEQ : MALL_PAGE_END,
                         integer_value((int64_t)seq));
    if (element && table != MALL_START_LOG && table < MALL_PAGE_LOG)
        group_set_number(group, MALL_EVENT_TIME, integer_from(element->values[0], &bad));
    if (element && table == MALL_BASE_EVENT_LOG) {
        group_set_padded(group, MALL_EVENT_END, element->name);
        set_event_text(rows, group, element);
    } else if (element) {
        set_section(group, table, element->values + 1, &bad);
    } else if (table != MALL_PAGE_LOG) {
        set_packed_section(group, table, section, &bad);
    }
    rows->counts->rows[table]++;
    rows->counts->bad_values[table] += bad;
    /* A row follows from its line, its place there, and the job. */
    const uint64_t added = (seq << 16 | rows->day->source->job_version) * 0x9E3779B97F4A7C15;
    hash_add(&writer->content,
             (Hash128){(rows->tag.low ^ added) * (rows->tag.high | 1), rows->tag.high});
    return table_writer_end_row(writer, err);
}

PER_ROW static bool add_elements(Rows *rows, Str field, Error *err) {
    MallList list = mall_list(field);
    for (MallElement element; mall_list_next(&list, &element);) {
        const MallTable table = element.table;
        if (UNLIKELY(table == MALL_BAD_ELEMENT)) continue;
        if (table < MALL_PAGE_LOG && table != MALL_BASE_EVENT_LOG &&
            !add_row(rows, MALL_BASE_EVENT_LOG, &element, NULL, err))
            return false;
        if (!add_row(rows, table, &element, NULL, err)) return false;
    }
    return true;
}

static inline void count_line(Rows *rows, const Row *line) {
    const bool has_mid = line->fields[MALL_MID_ID].ptr;
    rows->day->counts.kept++;
    rows->day->counts.devices += has_mid && !line->same;
    rows->counts->no_mid += !has_mid;
    rows->counts->off_day += rows->off_day;
    rows->counts->no_events += marks_of(line)->no_events;
}

static ALWAYS_INLINE bool add_line(Rows *rows, const Row *line, Error *err) {
    const Str *fields = line->fields;
    const bool is_first_pass = !rows->written;
    /* Repeats of a line are neighbours in the order, and have the same fields. */
    if (UNLIKELY(hash_equal(line->tag, rows->tag)) && line->same && rows->dedup) {
        rows->day->counts.duplicates += is_first_pass;
        return true;
    }
    rows->line = line;
    rows->tag = line->tag;
    rows->line_number++;
    rows->changed |= line->changed;
    rows->off_day = line->time < rows->day->start || line->time >= rows->day->end;
    if (is_first_pass) count_line(rows, line);
    if (fields[M_START].ptr && !add_row(rows, MALL_START_LOG, NULL, fields[M_START].ptr, err))
        return false;
    if (fields[M_PAGE].ptr && !add_row(rows, MALL_PAGE_LOG, NULL, NULL, err)) return false;
    if (fields[M_ERROR].ptr && !add_row(rows, MALL_PAGE_ERROR_LOG, NULL, fields[M_ERROR].ptr, err))
        return false;
    if (!add_elements(rows, fields[M_EVENTS], err)) return false;
    if (!add_elements(rows, fields[M_ACTIONS], err)) return false;
    return add_elements(rows, fields[M_DISPLAYS], err);
}

PER_ROW static bool pass_over_lines(Rows *rows, Error *err) {
    Wash *day = rows->day;
    Ordered lines = {0};
    const uint64_t ranks = (uint64_t)comm_size();
    Progress progress = progress_start(shuffle_rows(&day->rows) * ranks, false, "%s: writing",
                                       log_day_name(day->source, day->day).text);
    const bool is_last = rows->room + (size_t)__builtin_popcount(rows->written) >= MALL_TABLE_COUNT;
    bool ok = ordered_open(&lines, &day->rows, is_last ? READ_AND_FREE : READ_ROWS, err);
    for (uint64_t count = 1; ok && lines.row; count++) {
        ok = add_line(rows, lines.row, err) && ordered_next(&lines, err);
        if (UNLIKELY(count % 16384 == 0)) progress_show(&progress, count * ranks);
    }
    ordered_close(&lines);
    return ok;
}

bool mall_rows_write(Wash *day, const MallWashed *washed, TableWriter writers[MALL_TABLE_COUNT],
                     MallCounts *counts, Error *err) {
    const size_t memory = build_writers_memory(&day->build);
    /* A small day cannot fill a writer, even if one table takes all of it. */
    const size_t each = min_size(WRITER_MEMORY, MIB + 8 * shuffle_bytes(&day->rows)) +
                        COPIES_OF_A_VALUE * washed->longest_line;
    const size_t at_once = max_size(memory / each, 1);
    Rows rows = {day,
                 writers,
                 counts,
                 settings_flag(&day->settings, "wash.dedup"),
                 .patterns = BUF_ITEMS(&washed->patterns, MallPatterns),
                 .writer_memory = min_size(day->build.warehouse->budget.memory,
                                           6 * memory / min_size(at_once, MALL_TABLE_COUNT))};
    bool ok = shared_create(&rows.common, mall_tables[0]->columns, MALL_COMMON_COUNT, err);
    do {
        rows.room = at_once;
        rows.open = rows.waiting = 0;
        ok = ok && pass_over_lines(&rows, err);
        for (MallTable table = 0; ok && table < MALL_TABLE_COUNT; table++)
            ok = !(rows.open & BIT(table)) || table_writer_flush(&writers[table], err);
        rows.written |= rows.open;
    } while (ok && rows.waiting);
    /* Tables with no rows get their manifests too. */
    for (MallTable table = 0; ok && table < MALL_TABLE_COUNT; table++) {
        rows.room = 1;
        ok = rows.written & BIT(table) ||
             (open_writer(&rows, table, err) && table_writer_flush(&writers[table], err));
    }
    shared_free(&rows.common);
    buf_free(&rows.gmail);
    return ok;
}
