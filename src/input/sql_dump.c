#include "input/sql_dump.h"

#include "base/hash.h"
#include "input/pass_rows.h"
#include "input/sql_dump_values.h"

#define FORM_HINT "daybook reads plain INSERT ... VALUES statements, as mysqldump writes them."

typedef struct {
    SqlList columns, timestamps;
    uint64_t database; /* of its rows so far */
} Definition;

/* Ends an item whose bytes began at `start`. */
static void list_end_item(SqlList *list, size_t start, bool is_null) {
    BUF_PUSH(&list->items, Str, is_null ? NULL : "", list->bytes.len - start);
}

static void list_add(SqlList *list, Str text) {
    size_t start = list->bytes.len;
    buf_append_str(&list->bytes, text);
    list_end_item(list, start, false);
}

/* The bytes move as they grow, so the items are pointed at them last. */
static const Str *list_items(SqlList *list, size_t *count) {
    Str *items = BUF_ITEMS(&list->items, Str);
    const char *at = buf_str(&list->bytes).ptr;
    *count = BUF_COUNT(&list->items, Str);
    for (size_t i = 0; i < *count; at += items[i++].len)
        if (items[i].ptr) items[i].ptr = at;
    return *count ? items : NULL;
}

static void list_clear(SqlList *list) { list->bytes.len = list->items.len = 0; }

static void list_free(SqlList *list) {
    buf_free(&list->bytes);
    buf_free(&list->items);
}

static bool fail_expecting(SqlLexer *lexer, const char *expected) {
    if (lexer->token == SQL_END)
        return sql_lexer_fail(lexer, SQL_CUT_SHORT_HINT, "the file ends inside a statement");
    return sql_lexer_fail(lexer, FORM_HINT, "expected %s, not \"%.60s\"", expected,
                          lexer->token == SQL_DELIMITER ? lexer->delimiter
                                                        : buf_text(&lexer->text));
}

/* Moves to the first token of the next statement; false at the end. */
static bool next_statement(SqlLexer *lexer) {
    while (!at_statement_end(lexer)) sql_lexer_next(lexer);
    return pass_if(lexer, lexer->token == SQL_DELIMITER);
}

bool is_sql_dump(Str start) {
    TextFile file = {.path = "", .ended = true};
    SqlLexer lexer;
    buf_append_str(&file.window, start);
    sql_lexer_open(&lexer, &file);
    lexer.err = &(Error){0};
    bool is_dump = false;
    while (!is_dump && next_statement(&lexer))
        is_dump = pass_word(&lexer, "CREATE,DROP,INSERT,REPLACE") &&
                  at_word(&lexer, "TABLE,DATABASE,INTO,IGNORE");
    buf_free(&lexer.text);
    buf_free(&file.window);
    return is_dump;
}

static bool read_table_name(SqlDump *dump) {
    SqlLexer *lexer = &dump->lexer;
    dump->table_name.len = 0;
    do {
        if (!at_name(lexer)) return fail_expecting(lexer, "a table's name");
        /* The name before a dot is the database's. */
        dump->table_database =
            dump->table_name.len ? hash64(buf_str(&dump->table_name)) : dump->database;
        dump->table_name.len = 0;
        buf_append_str(&dump->table_name, buf_str(&lexer->text));
        sql_lexer_next(lexer);
    } while (pass_symbol(lexer, '.'));
    dump->table = buf_str(&dump->table_name);
    return true;
}

/* Stops on the comma or bracket that ends a column's definition. */
static void pass_definition(SqlLexer *lexer) {
    for (size_t depth = 0; !at_statement_end(lexer); sql_lexer_next(lexer)) {
        if (!depth && (at_symbol(lexer, ',') || at_symbol(lexer, ')'))) return;
        depth += at_symbol(lexer, '(');
        depth -= at_symbol(lexer, ')');
    }
}

static Definition *definition_of(const SqlDump *dump, Str table) {
    const uint32_t number = dict_find(&dump->tables, table);
    return number < BUF_COUNT(&dump->definitions, Definition)
               ? &BUF_ITEMS(&dump->definitions, Definition)[number]
               : NULL;
}

static Definition *note_table(SqlDump *dump) {
    if (dict_add(&dump->tables, dump->table) == BUF_COUNT(&dump->definitions, Definition))
        BUF_PUSH(&dump->definitions, Definition, .columns = {{0}, {0}});
    return definition_of(dump, dump->table);
}

static void read_column(SqlLexer *lexer, Definition *definition) {
    const size_t start = definition->columns.bytes.len;
    list_add(&definition->columns, buf_str(&lexer->text));
    sql_lexer_next(lexer);
    const Str names = buf_str(&definition->columns.bytes);
    if (at_word(lexer, "TIMESTAMP"))
        list_add(&definition->timestamps, (Str){names.ptr + start, names.len - start});
}

static void read_create(SqlDump *dump) {
    SqlLexer *lexer = &dump->lexer;
    while (pass_word(lexer, "OR,REPLACE,TEMPORARY")) continue;
    if (!pass_word(lexer, "TABLE")) return;
    while (pass_word(lexer, "IF,NOT,EXISTS")) continue;
    if (!read_table_name(dump) || !pass_symbol(lexer, '(')) return;
    Definition *definition = note_table(dump);
    if (!definition) return;
    list_clear(&definition->columns);
    list_clear(&definition->timestamps);
    do {
        if (at_name(lexer) &&
            !at_word(lexer, "PRIMARY,KEY,INDEX,UNIQUE,FULLTEXT,SPATIAL,CONSTRAINT,FOREIGN,CHECK"))
            read_column(lexer, definition);
        pass_definition(lexer);
    } while (pass_symbol(lexer, ','));
    if (!at_symbol(lexer, ')')) fail_expecting(lexer, "the end of the table's columns");
}

/* In a dump of data alone, this is the only sign of an empty table. */
static void read_lock(SqlDump *dump) {
    if (pass_word(&dump->lexer, "TABLES") && read_table_name(dump)) note_table(dump);
}

static void read_use(SqlDump *dump) {
    if (at_name(&dump->lexer)) dump->database = hash64(buf_str(&dump->lexer.text));
}

static void read_set(SqlDump *dump) {
    SqlLexer *lexer = &dump->lexer;
    if (!pass_word(lexer, "TIME_ZONE") || !pass_symbol(lexer, '=')) return;
    dump->time_zone.len = 0;
    if (lexer->token == SQL_STRING) buf_append_str(&dump->time_zone, buf_str(&lexer->text));
}

const Str *sql_dump_columns(SqlDump *dump, Str table, size_t *count) {
    Definition *definition = definition_of(dump, table);
    *count = 0;
    return definition ? list_items(&definition->columns, count) : NULL;
}

bool sql_dump_is_timestamp(SqlDump *dump, Str column) {
    Definition *definition = definition_of(dump, dump->table);
    size_t count = 0;
    const Str *names = definition ? list_items(&definition->timestamps, &count) : NULL;
    for (size_t i = 0; i < count; i++)
        if (str_same_name(names[i], column)) return true;
    return false;
}

static bool read_insert_columns(SqlDump *dump) {
    SqlLexer *lexer = &dump->lexer;
    SqlList *names = &dump->names;
    list_clear(names);
    if (pass_symbol(lexer, '(')) {
        do {
            if (!at_name(lexer)) return fail_expecting(lexer, "a column's name");
            list_add(names, buf_str(&lexer->text));
            sql_lexer_next(lexer);
        } while (pass_symbol(lexer, ','));
        if (!pass_symbol(lexer, ')')) return fail_expecting(lexer, "a comma or a bracket");
    }
    dump->columns = names->items.len ? list_items(names, &dump->column_count)
                                     : sql_dump_columns(dump, dump->table, &dump->column_count);
    return true;
}

/* A dump of a whole server may hold a copy for tests, whose rows must not pass for the shop's. */
static bool check_database(SqlDump *dump) {
    Definition *definition = dump->table_database ? note_table(dump) : NULL;
    if (!definition) return true;
    if (!definition->database) definition->database = dump->table_database;
    return definition->database == dump->table_database ||
           sql_lexer_fail(&dump->lexer,
                          "Dump only the database that is meant. If they are shards, dump each to "
                          "a file of its own.",
                          "two databases in the dump have rows of %.*s", STR_ARG(dump->table));
}

/* True if it has stopped on the word before some rows. */
static bool read_insert(SqlDump *dump) {
    SqlLexer *lexer = &dump->lexer;
    while (pass_word(lexer, "LOW_PRIORITY,DELAYED,HIGH_PRIORITY,IGNORE,INTO")) continue;
    if (!read_table_name(dump)) return false;
    dump->is_wanted = !dump->wants || dump->wants(dump->context, dump->table);
    if (dump->is_wanted)
        return check_database(dump) && read_insert_columns(dump) &&
               (at_word(lexer, "VALUES,VALUE") || fail_expecting(lexer, "VALUES"));
    while (!at_statement_end(lexer) && !at_word(lexer, "VALUES")) sql_lexer_next(lexer);
    return !at_statement_end(lexer);
}

static void remember_opening(SqlDump *dump, uint64_t offset, uint64_t line) {
    const TextFile *file = dump->lexer.file;
    if (offset < file->passed || dump->lexer.in_versioned_comment) return;
    buf_append(&dump->opening, file->window.data + (offset - file->passed),
               text_file_offset(file) - offset);
    dump->opening_lines = dump->lexer.line - line;
}

/* Some tools write a statement for each row. */
static bool pass_same_opening(SqlDump *dump) {
    SqlLexer *lexer = &dump->lexer;
    const Str ahead = text_file_ahead(lexer->file), opening = buf_str(&dump->opening);
    if (lexer->token != SQL_DELIMITER || !opening.len || ahead.len <= opening.len ||
        !equal_padded(ahead.ptr, opening.ptr, opening.len, 32) ||
        !(is_space(ahead.ptr[opening.len]) || ahead.ptr[opening.len] == '('))
        return false;
    lexer->file->at += opening.len;
    lexer->line += dump->opening_lines;
    lexer->token = SQL_WORD;
    return true;
}

static bool start_rows(SqlDump *dump) {
    SqlLexer *lexer = &dump->lexer;
    for (;;) {
        while (!at_statement_end(lexer)) sql_lexer_next(lexer);
        if (pass_same_opening(dump)) return true;
        const uint64_t offset = text_file_offset(lexer->file), line = lexer->line;
        dump->opening.len = 0;
        dump->starts_statement = true;
        if (!next_statement(lexer)) return false;
        if (pass_word(lexer, "CREATE"))
            read_create(dump);
        else if (pass_word(lexer, "LOCK"))
            read_lock(dump);
        else if (pass_word(lexer, "USE"))
            read_use(dump);
        else if (pass_word(lexer, "SET"))
            read_set(dump);
        else if (pass_word(lexer, "INSERT,REPLACE") && read_insert(dump))
            return remember_opening(dump, offset, line), true;
    }
}

static void pass_rows(SqlLexer *lexer, size_t len) {
    const Str ahead = text_file_ahead(lexer->file);
    lexer->file->at += pass_sql_rows((Str){ahead.ptr, min_size(ahead.len, len)}, &lexer->line);
}

void sql_dump_pass(SqlDump *dump, size_t len) {
    if (dump->in_rows) pass_rows(&dump->lexer, len);
}

/* Nothing in them is an error: whatever the quick ways cannot take is passed token by token. */
static void pass_unwanted_rows(SqlDump *dump) {
    SqlLexer *lexer = &dump->lexer;
    while (!at_statement_end(lexer)) {
        if (sql_plain_row(lexer, &dump->row.items, &dump->line)) {
            if (lexer->token != SQL_DELIMITER) pass_rows(lexer, SIZE_MAX);
            continue;
        }
        sql_lexer_next(lexer);
        pass_definition(lexer);
    }
}

static bool find_wanted_rows(SqlDump *dump) {
    while (start_rows(dump)) {
        if (dump->is_wanted) return true;
        pass_unwanted_rows(dump);
    }
    return false;
}

/* Stops on the token after the row. */
static bool read_any_row(SqlDump *dump) {
    SqlLexer *lexer = &dump->lexer;
    SqlList *row = &dump->row;
    sql_lexer_next(lexer);
    dump->line = lexer->line;
    list_clear(row);
    if (!pass_symbol(lexer, '(')) return fail_expecting(lexer, "a row in brackets");
    do {
        size_t start = row->bytes.len;
        bool is_null = at_word(lexer, "NULL");
        if (!is_null && !sql_append_literal(&row->bytes, lexer))
            return fail_expecting(lexer, "a number, a string or NULL");
        list_end_item(row, start, is_null);
        sql_lexer_next(lexer);
    } while (pass_symbol(lexer, ','));
    if (!pass_symbol(lexer, ')')) return fail_expecting(lexer, "a comma or a bracket");
    buf_reserve(&row->bytes, 1); /* so that empty strings are padded too */
    list_items(row, &dump->count);
    dump->in_rows = at_symbol(lexer, ',');
    /* ON DUPLICATE KEY, perhaps after AS and an alias, changes no value that a dump holds. */
    return dump->in_rows || lexer->token == SQL_DELIMITER || at_word(lexer, "ON,AS") ||
           fail_expecting(lexer, "a comma or the end of the statement");
}

static void read_row(SqlDump *dump) {
    SqlLexer *lexer = &dump->lexer;
    if (LIKELY(sql_plain_row(lexer, &dump->row.items, &dump->line)))
        dump->in_rows = lexer->token != SQL_DELIMITER;
    else if (!read_any_row(dump))
        return;
    dump->values = BUF_ITEMS(&dump->row.items, Str);
    dump->count = BUF_COUNT(&dump->row.items, Str);
    if (!dump->columns || dump->count == dump->column_count) return;
    lexer->line = dump->line;
    sql_lexer_fail(lexer, "Dump the table again, with its column names (mysqldump -c).",
                   "a row of %.*s has %zu values for %zu columns", STR_ARG(dump->table),
                   dump->count, dump->column_count);
}

bool is_table_named(const void *name, Str table) { return str_same_name(table, str_of(name)); }

void sql_dump_open(SqlDump *dump, TextFile *text, TableTest *wants, const void *context) {
    *dump = (SqlDump){.wants = wants, .context = context};
    sql_lexer_open(&dump->lexer, text);
}

bool sql_dump_next(SqlDump *dump, Error *err) {
    dump->lexer.err = err;
    dump->values = NULL;
    dump->starts_statement = false;
    if (dump->in_rows || find_wanted_rows(dump)) read_row(dump);
    return memory_check(err) && !dump->lexer.failed;
}

void sql_dump_close(SqlDump *dump) {
    for (size_t i = 0; i < BUF_COUNT(&dump->definitions, Definition); i++) {
        list_free(&BUF_ITEMS(&dump->definitions, Definition)[i].columns);
        list_free(&BUF_ITEMS(&dump->definitions, Definition)[i].timestamps);
    }
    dict_free(&dump->tables);
    list_free(&dump->names);
    list_free(&dump->row);
    Buf *buffers[] = {&dump->definitions, &dump->table_name, &dump->lexer.text, &dump->opening,
                      &dump->time_zone};
    for (size_t i = 0; i < COUNT_OF(buffers); i++) buf_free(buffers[i]);
}
