/* daybook verify: checks every checksum and count. */
#include "maintain/verify.h"

#include "cli/command.h"

/* On one core. */
#define BYTES_A_SECOND 2e9
#define PARTITIONS_A_SECOND 4e4

static VerifyRequest read_request(const Invocation *call) {
    if (call->dt == DAY_NONE) return (VerifyRequest){DAY_NONE, INT32_MAX, call->json};
    return (VerifyRequest){call->dt, call->to == DAY_NONE ? call->dt : call->to, call->json};
}

static double estimate_seconds(Invocation *call) {
    const VerifyRequest request = read_request(call);
    if (!warehouse_open(&call->warehouse, WAREHOUSE_MUST_EXIST, &(Error){0})) return 0;
    const WorkSize size = verify_size(&call->warehouse, &request);
    return size.bytes / BYTES_A_SECOND + size.partitions / PARTITIONS_A_SECOND;
}

static bool run(Invocation *call, Error *err) {
    const VerifyRequest request = read_request(call);
    const bool ok = verify_warehouse(&call->warehouse, &request, err);
    call->warehouse.published = false; /* Its record of the damage is no work to speak of. */
    return ok;
}

const Command verify_command = {
    .name = "verify",
    .arguments = "",
    .summary = "Check every checksum and count, and name each damaged file",
    .example = "daybook verify --dt 2022-11-08",
    .options = OPTIONS(OPTION_DT("only this day, and the tables that have no dt"), OPTION_TO),
    .estimate_seconds = estimate_seconds,
    .run = run,
};
