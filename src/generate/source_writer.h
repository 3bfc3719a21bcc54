/* source_writer.h: writes an invented database's tables as a dump, as CSV files or into MySQL.
 *
 * Begin a table, then give its values in order: a row ends with its last column. The first failure
 * is kept in `err`, later calls do nothing, and source_finish reports it. */
#ifndef DAYBOOK_GENERATE_SOURCE_WRITER_H
#define DAYBOOK_GENERATE_SOURCE_WRITER_H
#include "generate/log_file.h"
#include "table/schema.h"

typedef enum { SOURCE_DUMP, SOURCE_CSV, SOURCE_MYSQL } SourceForm;
enum { SOURCE_MOST_COLUMNS = 16 };
#define NO_VALUE INT64_MIN

/* Fill in the first group of fields, and zero the rest. */
typedef struct {
    SourceForm form;
    const char *path; /* the dump, or the folder of CSV files */
    bool gzip;
    bool (*execute)(void *server, Str statement, Error *err); /* for SOURCE_MYSQL */
    void *server;
    Error *err;

    uint64_t rows, bytes;
    bool failed, in_statement;
    const char *table;
    ColumnType types[SOURCE_MOST_COLUMNS];
    size_t column_count, column;
    Buf text;
    LogFile file;
} SourceWriter;

/* `columns` is a list such as "id,price:$,name:s,birthday:d,create_time:t": whole numbers unless
 * marked as hundredths, text, a Day or a reading. The first is the key. */
void source_table(SourceWriter *out, const char *name, const char *columns);
/* For columns of any type but text. NO_VALUE is NULL. */
void source_numbers(SourceWriter *out, const int64_t *values, size_t count);
#define SOURCE_NUMBERS(out, ...)                                                                   \
    source_numbers(out, (const int64_t[]){__VA_ARGS__}, COUNT_OF(((const int64_t[]){__VA_ARGS__})))
/* A text has at most 200 bytes, and no quote, backslash, comma or line end. */
void source_text(SourceWriter *out, Str text);
PRINTF_LIKE(2) void source_format(SourceWriter *out, const char *format, ...); /* as format.h */
/* Publishes what is left, and frees the writer. */
MUST_USE bool source_finish(SourceWriter *out);
#endif
