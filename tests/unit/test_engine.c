/* The engine gives rows back as a plain sort would, however little memory it has. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include "base/arena.h"
#include "base/packed.h"
#include "engine/assign.h"
#include "engine/ordered.h"

#include <cmocka.h>
#include <stdio.h>
#include <stdlib.h>

enum { KEY, SESSION, LEADING, STEADY, FICKLE, SYMBOL, OWN, FIELDS };
enum { ROWS = 60000, LONGEST = 40000 };
static const RowLayout layout = {LEADING, STEADY, SYMBOL, OWN, .count = FIELDS};

typedef struct {
    Str fields[FIELDS];
    int64_t time;
    Hash128 tag;
} Sample;

static uint64_t next_random(uint64_t below) {
    static uint64_t count;
    count++;
    return hash64(BYTES_OF(count)) % below;
}

static Str random_text(Arena *arena, uint64_t choices) {
    uint64_t choice = next_random(choices);
    if (choice < 2) return choice ? STR_NULL : arena_copy(arena, STR(""));
    int width = next_random(3000) ? 1 : (int)next_random(LONGEST);
    return str_of(arena_printf(arena, "%0*u", width, (unsigned)choice));
}

/* Half of the rows have one key, so that their shard is far larger than the others. */
static Sample *make_samples(Arena *arena) {
    static const uint64_t choices[FIELDS] = {0, 4, 3, 3, 1000, 1500, 100000};
    Sample *samples = ARENA_NEW(arena, Sample, ROWS);
    for (uint64_t i = 0; i < ROWS; i++) {
        samples[i].fields[KEY] =
            str_of(arena_printf(arena, "key%u", i % 2 ? 0 : (unsigned)next_random(700)));
        for (size_t field = SESSION; field < FIELDS; field++)
            samples[i].fields[field] = random_text(arena, choices[field]);
        /* Among the earlier rows, a difference from the prefix lasts for a while. */
        if (i < ROWS / 2 && i >= 2 && next_random(4))
            memcpy(&samples[i].fields[STEADY], &samples[i - 2].fields[STEADY], 2 * sizeof(Str));
        samples[i].time = ((int64_t)next_random(500) - 250) * (next_random(100) ? 1 : INT32_MAX);
        samples[i].tag = (Hash128){i, next_random(3) << (next_random(20) ? 0 : 23)};
    }
    return samples;
}

static int in_order(const void *left, const void *right) {
    const Sample *a = left, *b = right;
    uint64_t x = place_of(a->fields[KEY]), y = place_of(b->fields[KEY]);
    if (x != y) return x < y ? -1 : 1;
    int order = str_compare(a->fields[SESSION], b->fields[SESSION]);
    if (order) return order;
    return a->time != b->time ? (a->time < b->time ? -1 : 1) : hash_compare(a->tag, b->tag);
}

static void check_row(const Row *row, const Sample *sample, const Sample *before) {
    assert_non_null(row);
    assert_int_equal(row->time, sample->time);
    assert_true(hash_equal(row->tag, sample->tag));
    size_t same = 0;
    for (size_t field = 0; field < FIELDS; field++) {
        bool as_before = before && str_equal(sample->fields[field], before->fields[field]);
        assert_true(str_equal(row->fields[field], sample->fields[field]));
        assert_true(as_before || field >= layout.shared || (row->changed >> field & 1));
        same += as_before && same == field && field < layout.ordering;
    }
    assert_int_equal(row->same, same);
}

/* Rows with one symbol have one value. Returns whether the row has a symbol. */
static bool check_symbol(const Row *row, Dict *symbols, Buf *hashes) {
    if (!row->symbol) return false;
    const Hash128 hash = hash_then((Hash128){0}, row->fields[SYMBOL]);
    const uint32_t number = dict_add(symbols, BYTES_OF(row->symbol));
    if (number == BUF_COUNT(hashes, Hash128)) buf_append(hashes, &hash, sizeof hash);
    assert_true(hash_equal(hash, BUF_ITEMS(hashes, Hash128)[number]));
    return true;
}

static void check_with_memory(size_t memory, bool spills) {
    Error err;
    Arena arena = {0};
    Shuffle shuffle;
    Ordered reader;
    static Owners owners;
    Sample *samples = make_samples(&arena);
    assert_true(shuffle_create(
        &shuffle, &(ShufflePlan){layout, 4, 4 * MIB, memory, .scratch = "/tmp"}, &err));
    for (size_t i = 0; i < ROWS; i++)
        assert_true(
            shuffle_add(&shuffle, samples[i].fields, samples[i].time, samples[i].tag, &err));
    assert_true(shuffle_exchange(&shuffle, &owners, &err));
    assert_int_equal(shuffle.store.spill.size > 0, spills);

    qsort(samples, ROWS, sizeof *samples, in_order);
    bool merged = false;
    size_t with_symbols = 0;
    Dict symbols = {0};
    Buf hashes = {0};
    assert_true(ordered_open(&reader, &shuffle, READ_ROWS, &err));
    for (size_t i = 0; i < ROWS; i++) {
        check_row(reader.row, &samples[i], i ? &samples[i - 1] : NULL);
        with_symbols += check_symbol(reader.row, &symbols, &hashes);
        merged |= reader.merging;
        assert_true(ordered_next(&reader, &err));
    }
    assert_null(reader.row);
    assert_int_equal(merged, spills);
    assert_true(spills || with_symbols > ROWS / 2);
    dict_free(&symbols);
    buf_free(&hashes);
    ordered_close(&reader);
    shuffle_free(&shuffle);
    arena_free(&arena);
}

static void orders_in_memory(void **state) { (void)state, check_with_memory(256 * MIB, false); }
static void orders_by_one_merge(void **state) { (void)state, check_with_memory(4 * MIB, true); }
static void orders_by_merges_of_merges(void **state) {
    (void)state, check_with_memory(256 * KIB, true);
}

/* The largest load of any rank, as a percentage of the whole. */
static uint64_t largest_share(uint64_t heavy_percent, int ranks) {
    enum { BITS = 9, SHARDS = 1 << BITS, MOST_RANKS = 16 };
    uint64_t weights[SHARDS], working[MOST_RANKS] = {0}, loads[MOST_RANKS] = {0}, total = 0,
                              largest = 0;
    static Owners owners;
    for (size_t shard = 0; shard < SHARDS; shard++) weights[shard] = (100 - heavy_percent) * 10000;
    weights[SHARDS / 2] += heavy_percent * 10000 * SHARDS;
    assign_shards(weights, BITS, working, ranks, &owners);
    for (size_t shard = 0; shard < SHARDS; shard++) {
        int rank = owners.rank[shard << (BUCKET_BITS - BITS)];
        assert_in_range(rank, 0, ranks - 1);
        total += weights[shard];
        largest = max_size(largest, loads[rank] += weights[shard]);
    }
    return 100 * largest / total;
}

static void assigns_evenly_around_a_heavy_shard(void **state) {
    (void)state;
    assert_int_equal(largest_share(0, 2), 50);
    assert_int_equal(largest_share(40, 2), 50);
    assert_int_equal(largest_share(40, 7), 40);
    assert_int_equal(largest_share(10, 7), 14);
}

static void has_no_more_shards_than_its_memory_can_fill(void **state) {
    (void)state;
    const uint64_t huge = UINT64_C(1) << 40;
    assert_int_equal(shuffle_shard_bits(0, 2 * MIB), 4);
    assert_int_equal(shuffle_shard_bits(256 * MIB, 2 * MIB), 8);
    assert_int_equal(shuffle_shard_bits(huge, 2 * MIB), 10);
    assert_int_equal(shuffle_shard_bits(huge, 1024 * MIB), BUCKET_BITS);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(orders_in_memory),
        cmocka_unit_test(orders_by_one_merge),
        cmocka_unit_test(orders_by_merges_of_merges),
        cmocka_unit_test(assigns_evenly_around_a_heavy_shard),
        cmocka_unit_test(has_no_more_shards_than_its_memory_can_fill),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
