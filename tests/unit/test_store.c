/* Rows written through the store come back the same, across groups, chunks and files. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include "store/log.h"
#include "store/table_reader.h"
#include "store/table_writer.h"

#include <cmocka.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <zlib.h>

enum { ROWS = 4 * GROUP_ROWS + 17 };

static const Column columns[] = {{"name", TYPE_TEXT, ""},
                                 {"number", TYPE_INTEGER, ""},
                                 {"real", TYPE_DOUBLE, ""},
                                 {"pairs", TYPE_MAP, ""}};
static const Schema schema = {"dim.sample", "", columns, COUNT_OF(columns), .key = NO_KEY};

static uint64_t mixed(size_t row) { return hash64(BYTES_OF(row)); }

static Str name_of(size_t row, char text[static 40]) {
    if (row % 11 == 0) return row % 2 ? STR_NULL : STR("");
    return (Str){text, (size_t)snprintf(text, 40, "%zx",
                                        row < GROUP_ROWS ? row / 5 % 300 : (size_t)mixed(row))};
}

static void make_row(size_t row, Value *values, char text[static 40], Buf *packed) {
    values[0] = text_value(name_of(row, text));
    values[1] = row % 7 ? integer_value((int64_t)mixed(row / 3)) : (Value){0};
    values[2] = double_value((double)(row % 1000) / 8);
    packed->len = 0;
    pack(packed, STR("replaced"));
    pack(packed, values[0].text);
    if (row % 3) pack(packed, STR("last"));
    values[3] = (Value){row % 5 != 0, .map = {row % 3 ? STR("a\xFFz\xFF"
                                                            "a\xFF")
                                                      : STR("k\xFFz\xFF"),
                                              buf_str(packed)}};
}

static void check_row(const ColumnData *const *data, size_t at, size_t row) {
    char text[40];
    Value expected[4];
    Buf packed = {0};
    make_row(row, expected, text, &packed);
    for (size_t c = 0; c < 3; c++)
        assert_true(str_equal(value_bytes(column_value(data[c], at), columns[c].type),
                              value_bytes(&expected[c], columns[c].type)));
    const ColumnData *map = data[3];
    assert_int_equal(column_value(map, at)->present, expected[3].present);
    assert_int_equal(map->first_pairs[at + 1] - map->first_pairs[at], expected[3].present ? 2 : 0);
    if (expected[3].present) {
        const MapPair *pairs = &map->pairs[map->first_pairs[at]];
        assert_true(str_equal(dict_get(&map->keys, pairs[0].key), row % 3 ? STR("a") : STR("k")));
        assert_true(str_equal(map->texts[pairs[0].text], row % 3 ? STR("last") : STR("replaced")));
        assert_true(str_equal(map->texts[pairs[1].text], expected[0].text));
    }
    buf_free(&packed);
}

static void write_sample(Warehouse *warehouse, size_t rows, Day day) {
    Error err;
    Commit commit;
    TableWriter writer;
    Buf packed = {0};
    commit_begin(&commit, warehouse);
    assert_true(table_writer_open(&writer, &commit, &schema, day, NULL, &err));
    for (size_t row = 0; row < rows; row++) {
        char text[40];
        Value values[4];
        make_row(row, values, text, &packed);
        assert_true(table_writer_add(&writer, values, &err));
    }
    assert_true(table_writer_flush(&writer, &err) && table_writer_put(&writer, NULL, &err) &&
                commit_publish(&commit, &err));
    table_writer_close(&writer);
    commit_end(&commit);
    buf_free(&packed);
}

static Warehouse open_at(const char *folder) {
    static const Settings defaults;
    Error err;
    Warehouse warehouse = {.path = folder, .settings = &defaults, .budget = {128 * MIB, folder}};
    assert_true(warehouse_open(&warehouse, WAREHOUSE_MAY_BE_NEW, &err));
    return warehouse;
}

static void rows_come_back(void **state) {
    Error err;
    TableReader reader;
    Warehouse warehouse = open_at(*state);
    write_sample(&warehouse, ROWS, DAY_NONE);
    Entry entry = warehouse_find(&warehouse, schema.name, DAY_NONE);
    assert_true(table_reader_open(&reader, &warehouse, &entry, &err));
    assert_true(cJSON_GetArraySize(document_get(reader.partition.manifest, "files")) > 1);
    size_t row = 0;
    while (assert_true(table_reader_next(&reader, &err)), reader.rows) {
        const ColumnData *data[4];
        for (size_t c = 0; c < 4; c++) assert_true(table_reader_column(&reader, c, &data[c], &err));
        for (size_t at = 0; at < reader.rows; at++) check_row(data, at, row++);
    }
    assert_int_equal(row, ROWS);
    table_reader_close(&reader);
    warehouse_close(&warehouse);
}

static void a_checkpoint_gives_the_same_state(void **state) {
    Warehouse writer = open_at(*state);
    for (Day day = 0; day < 70; day++) write_sample(&writer, 0, day % 50);
    Warehouse reader = open_at(*state);
    assert_int_equal(reader.commit_count, 70);
    assert_int_equal(BUF_COUNT(&reader.entries, Entry), 50);
    assert_memory_equal(reader.entries.data, writer.entries.data, writer.entries.len);
    assert_int_equal(warehouse_before(&reader, schema.name, 20).day, 19);
    assert_int_equal(warehouse_after(&reader, schema.name, DAY_NONE).day, 0);
    warehouse_close(&reader);
    warehouse_close(&writer);
}

static void an_unreadable_record_is_not_published(void **state) {
    Warehouse warehouse = open_at(*state);
    Buf changes = {0};
    bool visible = false;
    BUF_PUSH(&changes, Entry, "dim.sample", LAST_DAY + 1, .id = {"1"});
    const LogRecord record = {.zone = warehouse.zone, .changes = changes};
    assert_false(log_append(&warehouse, &record, &visible, &(Error){0}) || visible);
    BUF_ITEMS(&changes, Entry)->day = LAST_DAY;
    assert_true(log_append(&warehouse, &record, &visible, &(Error){0}));
    buf_free(&changes);
    warehouse_close(&warehouse);
}

static void only_the_same_partition_conflicts(void **state) {
    Error err;
    Commit commit;
    Warehouse first = open_at(*state), second = open_at(*state), late = open_at(*state);
    write_sample(&first, 1, 1);
    write_sample(&second, 1, 2);
    assert_int_equal(second.commit_count, 2);
    cJSON *manifest = cJSON_CreateObject();
    commit_begin(&commit, &late);
    assert_true(commit_put(&commit, schema.name, 1, manifest, (Hash128){0, 0}, &err));
    assert_false(commit_publish(&commit, &err));
    assert_int_equal(err.kind, ERROR_CONFLICT);
    commit_end(&commit);
    cJSON_Delete(manifest);
    warehouse_close(&first);
    warehouse_close(&second);
    warehouse_close(&late);
}

/* Withdraws `dropped` and puts an empty `put`, either of which may be NULL. */
static bool change_day(Warehouse *warehouse, Day day, const char *dropped, const char *put) {
    Error err;
    Commit commit;
    cJSON *manifest = cJSON_CreateObject();
    commit_begin(&commit, warehouse);
    commit_require(&commit, "ods.logs", day);
    if (dropped) commit_drop(&commit, dropped, day);
    assert_true(!put || commit_put(&commit, put, day, manifest, (Hash128){0, 0}, &err));
    bool published = commit_publish(&commit, &err);
    assert_true(published || err.kind == ERROR_CONFLICT);
    commit_end(&commit);
    cJSON_Delete(manifest);
    return published;
}

static void a_withdrawal_and_a_build_of_its_day_conflict(void **state) {
    Warehouse one = open_at(*state), other = open_at(*state);
    assert_true(change_day(&one, 1, NULL, "ods.logs"));
    assert_true(change_day(&other, 1, NULL, "dwd.rows")); /* a load is no conflict */

    assert_true(change_day(&one, 1, "ods.logs", NULL));
    assert_false(change_day(&other, 1, NULL, "dwd.rows"));

    assert_true(change_day(&one, 2, NULL, "dwd.rows"));
    assert_false(change_day(&other, 2, "dwd.rows", NULL));

    assert_true(change_day(&one, 1, "dwd.rows", NULL));
    assert_true(change_day(&other, 3, NULL, "dwd.rows"));
    warehouse_close(&one);
    warehouse_close(&other);
}

enum { BYTE_KINDS = 9 };

/* Between them, these take every way of deflating. */
static unsigned char byte_of_kind(uint64_t kind, size_t at) {
    const uint64_t noise = mixed(at);
    switch (kind) {
    case 0: return 0;
    case 1: return 1;
    case 2: return 0xFF;
    case 3: return (unsigned char)noise;
    case 4: return (unsigned char)"0123456789abcdef"[noise % 16];
    case 5: return (unsigned char)__builtin_ctzll(noise | 1u << 30);
    case 6: return (unsigned char)mixed(at / 50);
    case 7:
        return (unsigned char)(at % 33 ? noise % 3 : noise >> 8); /* the sample may miss these */
    default: return (unsigned char)('0' + at % 10);
    }
}

static void zlib_inflates_every_kind_of_chunk(void **state) {
    (void)state;
    static char chunk[CHUNK_BYTES], back[CHUNK_BYTES];
    static unsigned char planes[CHUNK_BYTES], inflated[CHUNK_BYTES];
    Buf out = {0};
    for (size_t round = 0; round < 1000; round++) {
        const size_t width = (size_t)1 << round % 4, most = CHUNK_BYTES / width;
        const size_t count = round % 3 ? 1 + mixed(round) % (round % 5 ? most : 20) : most;
        const size_t len = count * width, turn = round % 7 ? count : mixed(~round) % count;
        for (size_t plane = 0; plane < width; plane++) {
            const uint64_t kinds = mixed(8 * round + plane);
            for (size_t i = 0; i < count; i++) {
                planes[plane * count + i] =
                    byte_of_kind((i < turn ? kinds : kinds >> 32) % BYTE_KINDS, round + i);
                chunk[i * width + plane] = (char)planes[plane * count + i];
            }
        }
        out.len = 0;
        chunk_compress((Str){chunk, len}, width, &out);
        uLong got = sizeof inflated, used = out.len;
        assert_int_equal(uncompress2(inflated, &got, (const Bytef *)out.data, &used), Z_OK);
        assert_true(got == len && used == out.len && memcmp(inflated, planes, len) == 0);
        assert_true(chunk_decompress(buf_str(&out), width, back, len));
        assert_true(memcmp(back, chunk, len) == 0);
    }
    buf_free(&out);
}

static int make_folder(void **state) {
    *state = strdup("/tmp/daybook-test-XXXXXX");
    return mkdtemp(*state) ? 0 : -1;
}

static int remove_one(const char *path, const struct stat *status, int type, struct FTW *walk) {
    (void)status, (void)type, (void)walk;
    return remove(path);
}

static int remove_folder(void **state) {
    int result = nftw(*state, remove_one, 8, FTW_DEPTH | FTW_PHYS);
    free(*state);
    return result;
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(zlib_inflates_every_kind_of_chunk),
        cmocka_unit_test_setup_teardown(rows_come_back, make_folder, remove_folder),
        cmocka_unit_test_setup_teardown(a_checkpoint_gives_the_same_state, make_folder,
                                        remove_folder),
        cmocka_unit_test_setup_teardown(an_unreadable_record_is_not_published, make_folder,
                                        remove_folder),
        cmocka_unit_test_setup_teardown(only_the_same_partition_conflicts, make_folder,
                                        remove_folder),
        cmocka_unit_test_setup_teardown(a_withdrawal_and_a_build_of_its_day_conflict, make_folder,
                                        remove_folder),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
