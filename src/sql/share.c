/* share(total, weight, id) OVER (PARTITION BY ... ROWS BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING)
 *
 * Splits the total over the partition's rows by their weights, so that the shares add up exactly.
 * With that frame SQLite adds every row first, and then takes one away after each result. */
#include "sql/functions.h"

#include <stdlib.h>

typedef struct {
    uint64_t weight, share;
    size_t id_start, id_len;
} Line;

typedef struct {
    Wide remainder;
    Line *line;
} Claim;

typedef struct {
    Buf lines, ids;
    int64_t total;
    bool has_total, is_split;
    size_t current;
} Shares;

static void add_line(sqlite3_context *result, int count, sqlite3_value **arguments) {
    (void)count;
    Shares *shares = sqlite3_aggregate_context(result, sizeof *shares);
    if (!shares) {
        sqlite3_result_error_nomem(result);
        return;
    }
    if (shares->is_split)
        sqlite3_result_error(
            result, "share() needs the frame ROWS BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING", -1);
    int64_t weight = 0;
    shares->has_total = take_integers(result, &arguments[0], 1, &shares->total);
    if (!take_integers(result, &arguments[1], 1, &weight) || weight < 0) weight = 0;
    const unsigned char *id = sqlite3_value_text(arguments[2]);
    const size_t id_len = id && buf_reserve(&shares->ids, (size_t)sqlite3_value_bytes(arguments[2]))
                              ? (size_t)sqlite3_value_bytes(arguments[2])
                              : 0;
    BUF_PUSH(&shares->lines, Line, .weight = (uint64_t)weight, .id_start = shares->ids.len,
             .id_len = id_len);
    buf_append(&shares->ids, id, id_len);
}

/* The largest remainder first, then the shorter id, then the lower. */
static int by_claim(const void *left, const void *right, void *context) {
    const Shares *shares = context;
    const Claim *a = left, *b = right;
    if (a->remainder != b->remainder) return a->remainder > b->remainder ? -1 : 1;
    if (a->line->id_len != b->line->id_len) return a->line->id_len < b->line->id_len ? -1 : 1;
    return memcmp(buf_str(&shares->ids).ptr + a->line->id_start,
                  buf_str(&shares->ids).ptr + b->line->id_start, a->line->id_len);
}

static bool split_total(Shares *shares) {
    const size_t count = BUF_COUNT(&shares->lines, Line);
    Line *lines = BUF_ITEMS(&shares->lines, Line);
    Claim *claims = memory_new(count, sizeof *claims);
    if (!claims) return false;
    Wide weights = 0, left = wide_size(shares->total);
    for (size_t i = 0; i < count; i++) weights += lines[i].weight;
    for (size_t i = 0; i < count; i++) {
        const Wide product = wide_size(shares->total) * (weights ? lines[i].weight : 1),
                   whole = weights ? weights : (Wide)count;
        lines[i].share = (uint64_t)(product / whole);
        claims[i] = (Claim){product - lines[i].share * whole, &lines[i]};
        left -= lines[i].share;
    }
    if (left) qsort_r(claims, count, sizeof *claims, by_claim, shares);
    for (size_t i = 0; i < (size_t)left; i++) claims[i].line->share++;
    free(claims);
    return shares->is_split = true;
}

static void give_share(sqlite3_context *result) {
    Shares *shares = sqlite3_aggregate_context(result, 0);
    if (!shares || !shares->has_total || shares->current >= BUF_COUNT(&shares->lines, Line)) return;
    if (!shares->is_split && !split_total(shares)) {
        sqlite3_result_error_nomem(result);
        return;
    }
    const Wide size = BUF_ITEMS(&shares->lines, Line)[shares->current].share;
    give_wide(result, shares->total < 0 ? -size : size);
}

static void pass_line(sqlite3_context *result, int count, sqlite3_value **arguments) {
    (void)count, (void)arguments;
    Shares *shares = sqlite3_aggregate_context(result, 0);
    if (shares) shares->current++;
}

static void finish(sqlite3_context *result) {
    Shares *shares = sqlite3_aggregate_context(result, 0);
    if (!shares) return;
    buf_free(&shares->lines);
    buf_free(&shares->ids);
}

int share_function_create(sqlite3 *db) {
    return sqlite3_create_window_function(db, "share", 3, FUNCTION_FLAGS, NULL, add_line, finish,
                                          give_share, pass_line, NULL);
}
