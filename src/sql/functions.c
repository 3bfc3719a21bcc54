/* The functions that daybook adds to SQL. docs/sql.md describes them. */
#include "sql/functions.h"
#include "base/mask.h"
#include "base/number.h"
#include "business/codes.h"

#include <math.h>

typedef void Function(sqlite3_context *result, sqlite3_value **arguments);
typedef struct {
    Sql *sql;
    Function *function;
} Binding;

static void give_text(sqlite3_context *result, Str text) {
    if (text.ptr) sqlite3_result_text64(result, text.ptr, text.len, COPY_IT, SQLITE_UTF8);
}

void give_wide(sqlite3_context *result, Wide value) {
    if (value < INT64_MIN || value > INT64_MAX)
        sqlite3_result_error(result, "integer overflow", -1);
    else
        sqlite3_result_int64(result, (int64_t)value);
}

bool take_integers(sqlite3_context *result, sqlite3_value **arguments, int count,
                   int64_t *integers) {
    for (int i = 0; i < count; i++) {
        const int type = sqlite3_value_numeric_type(arguments[i]);
        if (type == SQLITE_NULL) return false;
        integers[i] = sqlite3_value_int64(arguments[i]);
        if (type == SQLITE_INTEGER) continue;
        sqlite3_result_error(result,
                             "a function that works exactly was given what is not an integer; a "
                             "sum or product that overflows is not one",
                             -1);
        return false;
    }
    return true;
}

static Str terminated_text_of(sqlite3_value *value) {
    const char *text = (const char *)sqlite3_value_text(value);
    if (!text && sqlite3_value_type(value) != SQLITE_NULL) memory_note_failure();
    return (Str){text, text ? (size_t)sqlite3_value_bytes(value) : 0};
}

/* Spares a text the copy that a NUL would cost. */
static Str text_of(sqlite3_value *value) {
    return sqlite3_value_type(value) == SQLITE_TEXT ? value_from_sqlite(value).text
                                                    : terminated_text_of(value);
}

static void give_formatted(sqlite3_context *result, ColumnType type, int64_t value) {
    char room[VALUE_TEXT_ROOM];
    give_text(result, str_between(room, format_value(room, type, value)));
}

static void money(sqlite3_context *result, sqlite3_value **arguments) {
    int64_t cents;
    /* An average of cents is a REAL. */
    const double real =
        sqlite3_value_type(*arguments) == SQLITE_FLOAT ? sqlite3_value_double(*arguments) : 0x1p63;
    if (real > -0x1p63 && real < 0x1p63)
        give_formatted(result, TYPE_DECIMAL, llround(real));
    else if (take_integers(result, arguments, 1, &cents))
        give_formatted(result, TYPE_DECIMAL, cents);
}

static bool take_reading(sqlite3_context *result, sqlite3_value *time, int64_t *reading) {
    const Sql *sql = ((const Binding *)sqlite3_user_data(result))->sql;
    const int type = sqlite3_value_numeric_type(time);
    const int64_t milliseconds = sqlite3_value_int64(time);
    if ((type != SQLITE_INTEGER && type != SQLITE_FLOAT) ||
        milliseconds <= FIRST_DAY * DAY_MS - DAY_MS || milliseconds >= (LAST_DAY + 2) * DAY_MS)
        return false;
    *reading = zone_reading_at(&sql->request.warehouse->zone, milliseconds);
    return day_in_calendar(reading_day(*reading));
}

static void local_day(sqlite3_context *result, sqlite3_value **arguments) {
    int64_t reading;
    if (take_reading(result, *arguments, &reading))
        give_formatted(result, TYPE_DATE, reading_day(reading));
}

static void local_time(sqlite3_context *result, sqlite3_value **arguments) {
    int64_t reading;
    if (take_reading(result, *arguments, &reading)) give_formatted(result, TYPE_TIME, reading);
}

static void local_hour(sqlite3_context *result, sqlite3_value **arguments) {
    int64_t reading;
    if (take_reading(result, *arguments, &reading))
        sqlite3_result_int64(result, reading_hour(reading));
}

/* scale * a / b, rounded half away from zero. */
static void give_quotient(sqlite3_context *result, sqlite3_value **arguments, int scale) {
    int64_t given[2];
    if (!take_integers(result, arguments, 2, given) || !given[1]) return;
    const Wide top = wide_size((Wide)given[0] * scale), bottom = wide_size(given[1]);
    const Wide size = (2 * top + bottom) / (2 * bottom);
    give_wide(result, (given[0] < 0) == (given[1] < 0) ? size : -size);
}

static void divide(sqlite3_context *result, sqlite3_value **arguments) {
    give_quotient(result, arguments, 1);
}
static void ratio(sqlite3_context *result, sqlite3_value **arguments) {
    give_quotient(result, arguments, 100);
}
static void percent(sqlite3_context *result, sqlite3_value **arguments) {
    give_quotient(result, arguments, 100 * 100);
}

/* A blob that sorts as a / b does: its whole part, then 128 bits of the rest, which tell any two
 * fractions of 64-bit integers apart. */
static void fraction(sqlite3_context *result, sqlite3_value **arguments) {
    int64_t given[2];
    if (!take_integers(result, arguments, 2, given) || !given[1]) return;
    const Wide top = given[1] < 0 ? -(Wide)given[0] : given[0], bottom = wide_size(given[1]);
    Wide rest = (top % bottom + bottom) % bottom;
    const Wide whole = (top - rest) / bottom - INT64_MIN;
    uint64_t words[] = {(uint64_t)(whole >> 64), (uint64_t)whole, 0, 0};
    for (size_t i = 2; i < COUNT_OF(words); i++, rest = (rest << 64) % bottom)
        words[i] = (uint64_t)((rest << 64) / bottom);
    for (size_t i = 0; i < COUNT_OF(words); i++) words[i] = __builtin_bswap64(words[i]);
    sqlite3_result_blob(result, words, sizeof words, COPY_IT);
}

static void give_masked(sqlite3_context *result, sqlite3_value *value, void (*mask)(Str, Buf *)) {
    Buf *masked = &((const Binding *)sqlite3_user_data(result))->sql->scratch;
    const Str text = text_of(value);
    if (!text.ptr) return;
    masked->len = 0;
    mask(text, masked);
    give_text(result, buf_str(masked));
}

static void name_masked(sqlite3_context *result, sqlite3_value **arguments) {
    give_masked(result, *arguments, mask_name);
}
static void email_masked(sqlite3_context *result, sqlite3_value **arguments) {
    give_masked(result, *arguments, mask_email);
}
static void phone_masked(sqlite3_context *result, sqlite3_value **arguments) {
    give_masked(result, *arguments, mask_phone);
}

static void recode(sqlite3_context *result, sqlite3_value **arguments) {
    give_text(result, code_translate(text_of(arguments[1]), text_of(arguments[0])));
}

static void setting(sqlite3_context *result, sqlite3_value **arguments) {
    const Sql *sql = ((const Binding *)sqlite3_user_data(result))->sql;
    const Str key = terminated_text_of(*arguments);
    Error err = {0};
    const SettingRule *rule = setting_rule(key.ptr ? key.ptr : "", &err);
    if (!rule) {
        sqlite3_result_error(result, err.message, -1);
        return;
    }
    const char *value = settings_text(sql->request.settings, key.ptr);
    if (!value) return;
    switch (rule->kind) {
    case SETTING_INTEGER:
        sqlite3_result_int64(result, (int64_t)settings_number(sql->request.settings, key.ptr));
        break;
    case SETTING_NUMBER:
        sqlite3_result_double(result, settings_number(sql->request.settings, key.ptr));
        break;
    case SETTING_FLAG:
        sqlite3_result_int(result, settings_flag(sql->request.settings, key.ptr));
        break;
    case SETTING_DURATION:
        sqlite3_result_int64(result, settings_duration(sql->request.settings, key.ptr));
        break;
    default: give_text(result, str_of(value));
    }
}

static void call(sqlite3_context *result, int count, sqlite3_value **arguments) {
    (void)count;
    ((const Binding *)sqlite3_user_data(result))->function(result, arguments);
}

int functions_create(Sql *sql) {
    static const struct {
        const char *name;
        int arguments;
        Function *function;
    } functions[] = {
        {"money", 1, money},
        {"local_day", 1, local_day},
        {"local_time", 1, local_time},
        {"local_hour", 1, local_hour},
        {"divide", 2, divide},
        {"ratio", 2, ratio},
        {"percent", 2, percent},
        {"fraction", 2, fraction},
        {"mask_name", 1, name_masked},
        {"mask_email", 1, email_masked},
        {"mask_phone", 1, phone_masked},
        {"recode", 2, recode},
        {"setting", 1, setting},
    };
    Binding *bindings = ARENA_NEW(&sql->arena, Binding, COUNT_OF(functions));
    int status = bindings ? share_function_create(sql->db) : SQLITE_NOMEM;
    if (status == SQLITE_OK) status = extremes_create(sql);
    for (size_t i = 0; status == SQLITE_OK && i < COUNT_OF(functions); i++) {
        bindings[i] = (Binding){sql, functions[i].function};
        status = sqlite3_create_function(sql->db, functions[i].name, functions[i].arguments,
                                         FUNCTION_FLAGS, &bindings[i], call, NULL, NULL);
    }
    return status;
}
