#include "sql/plan.h"

#include "sql/held.h"

#include <strings.h>

/* Answers of sqlite3_vtab_distinct. */
enum { WANTS_GROUPS = 1, WANTS_DISTINCT = 2 };

/* The first day whose text is after `text`, or with `or_equal` not before it. */
static Day first_day_past(Str text, bool or_equal) {
    Day low = FIRST_DAY, high = LAST_DAY + 1;
    if (text.len == strlen("YYYY-MM-DD") && text.ptr[4] == '-' && day_parse(text, &low))
        return low + !or_equal;
    for (low = FIRST_DAY; low < high;) {
        const Day middle = low + (high - low) / 2;
        if (str_compare(str_of(day_text(middle).text), text) < !or_equal)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

bool days_narrow(Days *days, unsigned char op, sqlite3_value *given, Error *err) {
    const SqlValue value = value_from_sqlite(given);
    if (value.kind == SQL_NULL) return *days = (Days){1, 0}, true;
    if (value.kind != SQL_TEXT)
        return FAIL(err, "Write the day as text, as in dt = '2022-11-08'.",
                    "dt is compared with a number");
    if (op != SQLITE_INDEX_CONSTRAINT_LT && op != SQLITE_INDEX_CONSTRAINT_LE) {
        const Day first = first_day_past(value.text, op != SQLITE_INDEX_CONSTRAINT_GT);
        if (first > days->first) days->first = first;
    }
    if (op != SQLITE_INDEX_CONSTRAINT_GT && op != SQLITE_INDEX_CONSTRAINT_GE) {
        const Day last = first_day_past(value.text, op == SQLITE_INDEX_CONSTRAINT_LT) - 1;
        if (last < days->last) days->last = last;
    }
    return true;
}

uint64_t table_rows(const SqlTable *table, Days days) {
    uint64_t rows = 0;
    const Entry *entries = BUF_ITEMS(&table->entries, Entry);
    for (size_t i = table_position(table, days.first);
         i < BUF_COUNT(&table->entries, Entry) && entries[i].day <= days.last; i++)
        rows += entries[i].rows;
    return rows;
}

/* What the conditions do to the number of rows. */
typedef struct {
    double kept_share;
    int lookups; /* equalities whose values are not in the text, as in a join */
    bool by_key; /* one of those is on the table's key */
    bool by_list, one_day;
} Estimate;

/* Of an IN, SQLite tells only the left side's collation. */
static bool compares_bytes(const SqlTable *table, sqlite3_index_info *info, int index) {
    if (table->sql->mentions_collation && info->aConstraint[index].iColumn != table->dt &&
        sqlite3_vtab_in(info, index, -1))
        return false;
    return strcasecmp(sqlite3_vtab_collation(info, index), "BINARY") == 0;
}

static bool take_condition(ReadPlan *plan, sqlite3_index_info *info, int index, Estimate *estimate,
                           Error *err) {
    const SqlTable *table = plan->table;
    const struct sqlite3_index_constraint *offered = &info->aConstraint[index];
    Condition condition = {offered->iColumn, offered->op, false, false};
    const bool has_value = condition.op != SQLITE_INDEX_CONSTRAINT_ISNULL &&
                           condition.op != SQLITE_INDEX_CONSTRAINT_ISNOTNULL;
    if (!offered->usable || condition.column < 0 || !op_is_known(condition.op) ||
        table_column(table, condition.column)->type == TYPE_MAP ||
        (condition.column == table->dt && !has_value) || !compares_bytes(table, info, index))
        return true;
    sqlite3_value *value = NULL;
    const bool is_fixed = condition.is_fixed =
        !has_value || sqlite3_vtab_rhs_value(info, index, &value) == SQLITE_OK;
    const bool is_equality = op_is_equality(condition.op);
    if (condition.column == table->dt) {
        /* A fixed day goes as an argument too, or SQLite would test every row's dt. */
        if (is_fixed && !days_narrow(&plan->days, condition.op, value, err)) return false;
        estimate->one_day |= is_equality;
        info->aConstraintUsage[index].omit = true;
    } else if (is_fixed) {
        if (!buf_reserve(&plan->filters, sizeof(Filter))) return FAIL_MEMORY(err);
        const Filter filter = filter_make(table, condition, value);
        buf_append(&plan->filters, &filter, sizeof filter);
        estimate->kept_share *= is_equality ? 0.1 : 0.5;
        return true;
    } else {
        condition.is_list = sqlite3_vtab_in(info, index, 1);
        estimate->by_list |= condition.is_list;
        estimate->lookups += is_equality && !condition.is_list;
        estimate->by_key |=
            is_equality && !condition.is_list && condition.column == table->schema->key;
        estimate->kept_share *= 0.5;
    }
    buf_append(&plan->arguments, &condition, sizeof condition);
    info->aConstraintUsage[index].argvIndex = (int)BUF_COUNT(&plan->arguments, Condition);
    return true;
}

/* Hashing rows into groups is several times as quick as SQLite's sort. A plain ORDER BY is left to
 * SQLite, which needs little memory for it, and less still with a LIMIT. */
static void offer_grouping(ReadPlan *plan, sqlite3_index_info *info) {
    const Sql *sql = plan->table->sql;
    /* SQLite asks only for groups even when it will then skip an ORDER BY of the same columns. */
    const int wanted = sqlite3_vtab_distinct(info);
    plan->sorted = sql->mentions_order || (wanted != WANTS_GROUPS && wanted != WANTS_DISTINCT);
    if (sql->leaves_grouping || !sql->mentions_groups) return;
    for (int i = 0; i < info->nOrderBy; i++)
        if (info->aOrderBy[i].iColumn < 0) return;
    for (int i = 0; i < info->nOrderBy; i++)
        BUF_PUSH(&plan->order, OrderTerm, info->aOrderBy[i].iColumn, info->aOrderBy[i].desc);
    info->orderByConsumed = info->nOrderBy > 0;
}

static void state_cost(const ReadPlan *plan, const Estimate *estimate, sqlite3_index_info *info) {
    const SqlTable *table = plan->table;
    const size_t days =
        table_position(table, plan->days.last + 1) - table_position(table, plan->days.first);
    double rows = (double)table_rows(table, plan->days);
    if (estimate->one_day && rows) rows /= (double)days;
    /* Even a tiny table should be looked up in a join, and not read for each row. */
    rows += 1000;
    double kept = rows * estimate->kept_share;
    if (estimate->lookups) kept = (estimate->by_key ? 2.0 : 8.0) / estimate->lookups;
    info->estimatedRows = (sqlite3_int64)kept + 1;
    /* Of two that are alike, the larger table should be the one that is not held in memory. */
    info->estimatedCost = estimate->lookups   ? 2 + kept + rows / 1000 / (1 + rows / 20000)
                          : estimate->by_list ? kept
                                              : (rows + kept) / 2;
    if (!estimate->one_day && table->dt != NO_COLUMN) info->estimatedCost *= 1.5;
}

int plan_reading(sqlite3_vtab *base, sqlite3_index_info *info) {
    SqlTable *table = (SqlTable *)base;
    Sql *sql = table->sql;
    Error err = {0};
    ReadPlan *plan = ARENA_NEW(&sql->arena, ReadPlan, 1);
    if (!plan || !buf_reserve(&sql->plans, sizeof(ReadPlan *))) return SQLITE_NOMEM;
    *plan = (ReadPlan){table, .days = {DAY_NONE, table->horizon}};
    info->idxNum = (int)BUF_COUNT(&sql->plans, ReadPlan *);
    BUF_PUSH(&sql->plans, ReadPlan *, plan);
    for (int c = 0; c < table_width(table); c++)
        if (info->colUsed >> (c < 63 ? c : 63) & 1 || c == table->split)
            BUF_PUSH(&plan->columns, int, c);
    Estimate estimate = {.kept_share = 1};
    for (int i = 0; i < info->nConstraint; i++)
        if (!take_condition(plan, info, i, &estimate, &err)) return sql_fail(sql, &err);
    if (!estimate.lookups) offer_grouping(plan, info);
    state_cost(plan, &estimate, info);
    return memory_check(&err) ? SQLITE_OK : SQLITE_NOMEM;
}

void plans_free(Sql *sql) {
    for (size_t i = 0; i < BUF_COUNT(&sql->plans, ReadPlan *); i++) {
        ReadPlan *plan = BUF_ITEMS(&sql->plans, ReadPlan *)[i];
        for (size_t h = 0; h < BUF_COUNT(&plan->holdings, Holding *); h++)
            holding_free(BUF_ITEMS(&plan->holdings, Holding *)[h]);
        filters_free(&plan->filters);
        dict_free(&plan->ranges);
        Buf *buffers[] = {&plan->columns, &plan->arguments, &plan->order, &plan->holdings};
        for (size_t b = 0; b < COUNT_OF(buffers); b++) buf_free(buffers[b]);
    }
    buf_free(&sql->plans);
}
