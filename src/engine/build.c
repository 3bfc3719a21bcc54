#include "engine/build.h"

#include "comm/comm.h"
#include "store/parent.h"

/* For what does not grow with the day: a table writer, and the reference data for regions. */
#define FIXED_MEMORY (64 * MIB)

static size_t memory_for(const Budget *budget, ShuffleRole role) {
    return (budget->memory - FIXED_MEMORY) / 100 * (role == SHUFFLE_MAIN ? 42 : 4);
}

void build_expect(Build *build, uint64_t expected_bytes) {
    /* Hosts may differ in their memory, but every rank needs the same shards. */
    uint64_t agreed[] = {
        expected_bytes,
        shuffle_shard_bits(expected_bytes, memory_for(&build->warehouse->budget, SHUFFLE_SIDE))};
    comm_broadcast(agreed, sizeof agreed);
    build->expected_bytes = agreed[0];
    build->shard_bits = (unsigned)agreed[1];
}

void build_begin(Build *build, Warehouse *warehouse, Day day, uint64_t expected_bytes) {
    *build = (Build){warehouse, .day = day};
    build_expect(build, expected_bytes);
    commit_begin(&build->commit, warehouse);
}

void build_assign_evenly(Build *build, uint64_t rows) {
    enum { ROWS_WORTH_A_RANK = 10000, BYTES_A_ROW = 100 };
    build_expect(build, rows * BYTES_A_ROW);
    const size_t ranks =
        min_size((size_t)comm_size(), build->expected_bytes / BYTES_A_ROW / ROWS_WORTH_A_RANK + 1);
    for (size_t bucket = 0; bucket < BUCKET_COUNT; bucket++)
        build->owners.rank[bucket] =
            (int)((bucket >> (BUCKET_BITS - build->shard_bits)) * ranks >> build->shard_bits);
}

ShufflePlan build_plan(const Build *build, RowLayout layout, ShuffleRole role) {
    const Budget *budget = &build->warehouse->budget;
    const uint64_t share = build->expected_bytes / (uint64_t)comm_size();
    return (ShufflePlan){
        .layout = layout,
        .shard_bits = build->shard_bits,
        .expected_bytes = role == SHUFFLE_MAIN ? share : share / 32,
        .memory = memory_for(budget, role),
        .scratch = budget->scratch,
    };
}

bool build_shuffle(const Build *build, Shuffle *shuffle, RowLayout layout, ShuffleRole role,
                   Error *err) {
    ShufflePlan plan = build_plan(build, layout, role);
    return shuffle_create(shuffle, &plan, err);
}

size_t build_writers_memory(const Build *build) {
    return FIXED_MEMORY / 2 + (build->warehouse->budget.memory - FIXED_MEMORY) / 100 * 25;
}

bool build_rows(Build *build, TableWriter *writer, const Schema *schema, TableFiller *fill,
                void *context, Error *err) {
    Day day = schema->dated ? build->day : DAY_NONE;
    Entry parent;
    if (!parent_choose(&build->commit, schema, day, &parent, err)) return false;
    return comm_agree(
        table_writer_open_over(writer, &build->commit, schema, day, &build->owners, &parent, err) &&
            fill(context, writer, err) && table_writer_flush(writer, err),
        err);
}

typedef struct {
    TableFiller *fill;
    void *context;
} Filling;

/* These tables are written while all of a day's rows wait, so their groups add to the peak. Their
 * values seldom repeat, so long groups would gain them nothing. */
static bool fill_in_short_groups(void *context, TableWriter *writer, Error *err) {
    const Filling *filling = context;
    writer->group.most_rows /= 4;
    writer->group.most_bytes /= 4;
    return filling->fill(filling->context, writer, err);
}

bool build_table(Build *build, const Schema *schema, TableFiller *fill, void *context,
                 const cJSON *details, Error *err) {
    TableWriter writer = {0};
    bool ok =
        build_rows(build, &writer, schema, fill_in_short_groups, &(Filling){fill, context}, err) &&
        table_writer_put(&writer, details, err);
    table_writer_close(&writer);
    return ok;
}
