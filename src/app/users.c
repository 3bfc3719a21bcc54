#include "app/users.h"

#include "app/app_tables.h"
#include "app/id_table.h"
#include "base/number.h"
#include "engine/ordered.h"
#include "input/csv_file.h"
#include "store/forgotten.h"

#include <inttypes.h>

/* A pair is an id's bytes and an account, in either order; its time is its line. */
#define PAIR_LAYOUT PLAIN_LAYOUT(2, 2)

typedef struct {
    const char *path;
    Build build;
    Shuffle by_id, by_account;
    IdTable table;
    Hash128 content;
    uint64_t accounts;
    Forgotten forgotten;
    Buf padded;
} UserLoad;

static bool add_pair(UserLoad *loading, const CsvFile *csv, Error *err) {
    int64_t id;
    if (!parse_integer(str_trim(csv->row[0]), &id) || id < 1 || id >= FIRST_TEMPORARY_ID)
        return FAIL(err,
                    "Ids are whole numbers from 1 to 1000000000000; those above are temporary ids.",
                    "the user_id \"%.*s\" cannot be used", STR_ARG(csv->row[0]));
    if (str_is_blank(csv->row[1]))
        return FAIL(err, "Remove the row, or give its account.", "the account is blank");
    Str fields[] = {csv->row[1], BYTES_OF(id), csv->row[1]};
    pad_all(fields, COUNT_OF(fields), &loading->padded);
    if (!memory_check(err)) return false;
    if (!shuffle_add(&loading->by_account, fields, (int64_t)csv->line, (Hash128){0, 0}, err))
        return false;
    return shuffle_add(&loading->by_id, fields + 1, (int64_t)csv->line, (Hash128){0, 0}, err);
}

static bool read_pairs(UserLoad *loading, Error *err) {
    static const WantedColumn columns[] = {{"user_id", false}, {"account", false}};
    TextFile text = {0};
    CsvFile csv = {0};
    bool ok = text_file_open(&text, loading->path, err) &&
              csv_file_open(&csv, &text, &(Layout)LAYOUT(columns), 1, err);
    while (ok && (ok = csv_file_next(&csv, err)) && csv.row)
        ok = add_pair(loading, &csv, err) || text_file_blame(&text, csv.line, err);
    csv_file_close(&csv);
    text_file_close(&text);
    return ok;
}

static bool take_account(UserLoad *loading, const Row *pair, Error *err) {
    const int64_t id = integer_in(pair->fields[1]);
    if (id >= loading->table.next_id) loading->table.next_id = id + 1;
    hash_add(&loading->content, HASH_THEN_VALUE(hash128(pair->fields[0]), id));
    loading->accounts++;
    return forgotten_has(&loading->forgotten, pair->fields[0], ID_ACCOUNT) ||
           id_table_add(&loading->table, pair->fields[0], id, err);
}

/* A pair may repeat, but neither of its halves may have another partner. */
static bool check_pairs(UserLoad *loading, Shuffle *pairs, Error *err) {
    const bool by_account = pairs == &loading->by_account;
    Ordered reader = {0};
    bool ok = shuffle_exchange(pairs, &loading->build.owners, err) &&
              ordered_open(&reader, pairs, READ_ROWS, err);
    for (int64_t last_line = 0; ok && reader.row; ok = ok && ordered_next(&reader, err)) {
        const Row *pair = reader.row;
        if (pair->same == 1)
            ok = FAIL(err, "Each account needs one id, and each id one account.",
                      "\"%s\", lines %" PRId64 " and %" PRId64 ": the account \"%.*s\" has %s",
                      loading->path, last_line < pair->time ? last_line : pair->time,
                      last_line < pair->time ? pair->time : last_line,
                      STR_ARG(pair->fields[!by_account]),
                      by_account ? "two ids" : "the same id as another");
        if (!pair->same && by_account) ok = take_account(loading, pair, err);
        last_line = pair->time;
    }
    ordered_close(&reader);
    return ok;
}

static bool publish(UserLoad *loading, bool *changed, Error *err) {
    IdTable *table = &loading->table;
    if (!loading->accounts)
        return FAIL(err, NULL, "\"%s\" has no user_id,account pairs below its header",
                    loading->path);
    *changed = !hash_equal(loading->content, document_hash(table->details, "loaded"));
    if (!*changed) return true;
    /* Every build leaves this table, even if its day is unloaded later. */
    Entry built = warehouse_find(loading->build.warehouse, tmpid_table.name, DAY_NONE);
    if (entry_exists(&built))
        return FAIL(
            err, "An id never changes. Load the users into a new warehouse, before its first run.",
            "warehouse \"%s\" has already given out ids", loading->build.warehouse->path);
    commit_depend(&loading->build.commit, &built);
    table->entry = (Entry){0};
    document_set_hash(table->details, "loaded", loading->content);
    return id_table_write(table, &loading->build, err) &&
           commit_publish(&loading->build.commit, err);
}

bool users_load(Warehouse *warehouse, const char *path, UsersLoaded *loaded, Error *err) {
    UserLoad loading = {.path = path};
    FileInfo info;
    if (!io_info(path, &info, err)) return false;
    build_begin(&loading.build, warehouse, DAY_NONE, 8 * info.size);
    bool ok = build_shuffle(&loading.build, &loading.by_account, PAIR_LAYOUT, SHUFFLE_MAIN, err);
    ok = ok && build_shuffle(&loading.build, &loading.by_id, PAIR_LAYOUT, SHUFFLE_SIDE, err);
    ok = ok && id_table_open(&loading.table, &loading.build, IDS_OF_ACCOUNTS, err);
    loading.table.next_id = 1;
    ok = ok && forgotten_read(&loading.forgotten, warehouse, err);
    ok = ok && read_pairs(&loading, err);
    ok = ok && check_pairs(&loading, &loading.by_id, err);
    ok = ok && check_pairs(&loading, &loading.by_account, err);
    ok = ok && publish(&loading, &loaded->changed, err);
    loaded->accounts = loading.accounts;
    loaded->next_id = loading.table.next_id;
    commit_end(&loading.build.commit);
    shuffle_free(&loading.by_account);
    shuffle_free(&loading.by_id);
    id_table_close(&loading.table);
    forgotten_free(&loading.forgotten);
    buf_free(&loading.padded);
    return ok;
}
