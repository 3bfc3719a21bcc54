/* daybook doctor: checks every rank's host before real work is trusted to it. */
#include "maintain/doctor.h"

#include "base/console.h"
#include "base/number.h"
#include "base/version.h"
#include "cli/command.h"
#include "comm/comm.h"

#include <stdio.h>

#define NUMBER_COLUMNS (1u | 7u << (3 + CHECK_COUNT))

static void print_json(size_t rank, const Checkup *checkup) {
    cJSON *result = cJSON_CreateObject();
    document_set_count(result, "rank", rank);
    document_set_text(result, "host", str_of(checkup->host));
    cJSON_AddStringToObject(result, "version", DAYBOOK_VERSION);
    document_set_text(result, "duckdb", str_of(*checkup->duckdb ? checkup->duckdb : NULL));
    cJSON *checks = cJSON_AddObjectToObject(result, "checks");
    for (Check check = 0; check < CHECK_COUNT; check++)
        cJSON_AddBoolToObject(checks, check_names[check], !checkup->failed[check]);
    document_set_count(result, "warehouse_free", checkup->warehouse_free);
    document_set_count(result, "scratch_free", checkup->scratch_free);
    document_set_count(result, "memory", checkup->memory);
    document_set_count(result, "links_watched", (uint64_t)checkup->links_watched);
    if (*checkup->problem.message) {
        document_set_text(result, "error", str_of(checkup->problem.message));
        document_set_text(result, "hint", str_of(checkup->problem.hint));
    }
    document_print(result);
    cJSON_Delete(result);
}

static const char *verdict(const Checkup *checkup, Check check) {
    if (checkup->failed[check]) return "FAILED";
    return check == CHECK_DUCKDB ? checkup->duckdb : "ok";
}

static void print_table(const Checkup *checkups, size_t count) {
    Buf rows = {0};
    buf_printf(&rows, "rank\thost\tversion");
    for (Check check = 0; check < CHECK_COUNT; check++)
        buf_printf(&rows, "\t%s", check_names[check]);
    buf_printf(&rows, "\twarehouse free\tscratch free\tmay hold\n");
    for (size_t rank = 0; rank < count; rank++) {
        const Checkup *checkup = &checkups[rank];
        buf_printf(&rows, "%zu\t", rank);
        console_escape(&rows, str_of(checkup->host));
        buf_printf(&rows, "\t%s", DAYBOOK_VERSION);
        for (Check check = 0; check < CHECK_COUNT; check++)
            buf_printf(&rows, "\t%s", verdict(checkup, check));
        buf_printf(&rows, "\t%s\t%s\t%s\n", size_text(checkup->warehouse_free).text,
                   size_text(checkup->scratch_free).text, size_text(checkup->memory).text);
    }
    console_table(buf_str(&rows), NUMBER_COLUMNS);
    fflush(stdout);
    buf_free(&rows);
}

/* A host's ranks mostly fail alike, so each host's first problem stands for the rest. */
static bool is_first_of_its_kind(const Checkup *checkups, size_t rank) {
    for (size_t other = rank; other--;)
        if (strcmp(checkups[other].host, checkups[rank].host) == 0)
            return memcmp(checkups[other].failed, checkups[rank].failed, sizeof checkups->failed);
    return true;
}

static bool report(const Invocation *call, const Checkup *checkups, size_t count, Error *err) {
    if (!call->json) print_table(checkups, count);
    bool ok = true, any_watched = false;
    for (size_t rank = 0; rank < count; rank++) {
        const Checkup *checkup = &checkups[rank];
        if (call->json) print_json(rank, checkup);
        any_watched |= checkup->links_watched > 0;
        if (!*checkup->problem.message || !is_first_of_its_kind(checkups, rank)) continue;
        if (!ok) console_error(err); /* The last problem is the command's own. */
        *err = checkup->problem;
        error_context(err, "rank %zu (host %s)", rank, checkup->host);
        ok = false;
    }
    if (comm_size() > comm_ranks_on_host() && !any_watched)
        console_warn("MPI is not using TCP, so only the launcher will notice a lost host");
    if (comm_launcher_outwaits_lost_hosts())
        console_warn("mpirun would wait many minutes for a lost host. Start it on a host that has "
                     "ranks; or, with Open MPI 4, add `--tune hostfiles/mpirun.conf`.");
    if (ok) console_note("All is well on %zu rank%s.", count, plural(count));
    return ok;
}

static bool run(Invocation *call, Error *err) {
    Buf all = {0};
    bool ok =
        doctor_examine(&call->warehouse, &all, err) &&
        COMM_ON_ROOT(report(call, BUF_ITEMS(&all, Checkup), BUF_COUNT(&all, Checkup), err), err);
    buf_free(&all);
    return ok;
}

/* It examines the ranks that it is given, and starts none unasked. */
static double estimate_seconds(Invocation *call) {
    (void)call;
    return 0;
}

const Command doctor_command = {
    .name = "doctor",
    .arguments = "",
    .summary = "Check each rank's version, warehouse folder, scratch space, memory and DuckDB",
    .example = "daybook doctor --warehouse /shared/warehouse",
    .estimate_seconds = estimate_seconds,
    .run = run,
};
