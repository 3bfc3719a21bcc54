/* Starts the ranks, gathers the settings, runs one command and reports how it went. */
#include "base/console.h"
#include "base/machine_zone.h"
#include "base/number.h"
#include "base/preset.h"
#include "base/settings_file.h"
#include "base/stop.h"
#include "base/version.h"
#include "cli/alike.h"
#include "cli/arguments.h"
#include "cli/commands.h"
#include "cli/help.h"
#include "comm/alike.h"
#include "comm/comm.h"
#include "comm/profile.h"
#include "erase/screening.h"
#include "sql/parquet_rows.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#define LEAST_MEMORY (128 * MIB)
/* Starting ranks takes about a fifth of a second, so less work than this is quicker without. */
#define SECONDS_WORTH_RANKS 0.4

static const char *first_set(const char *choice, const char *variable, const char *fallback) {
    if (!choice) choice = getenv(variable);
    return choice && *choice ? choice : fallback;
}

static bool apply_overrides(Invocation *call, Error *err) {
    const char *pair;
    for (size_t i = 0; (pair = option_nth(call, "set", i)); i++) {
        const char *equals = strchr(pair, '=');
        if (!equals)
            return FAIL_USAGE(err, "For example: --set session.gap=30m",
                              "--set needs KEY=VALUE, not \"%s\"", pair);
        const char *key = arena_copy(&call->arena, str_trim(str_between(pair, equals))).ptr;
        const char *value = arena_copy(&call->arena, str_trim(str_of(equals + 1))).ptr;
        if (!memory_check(err) || !settings_set(&call->settings, key, value, "--set", err))
            return false;
    }
    return true;
}

static bool read_settings(Invocation *call, Error *err) {
    const char *named = option_value(call, "config");
    call->settings_path =
        named ? named : arena_printf(&call->arena, "%s/daybook.ini", call->warehouse.path);
    call->warehouse.settings_path = call->settings_path;
    FileInfo info;
    if (!memory_check(err) || !io_info(call->settings_path, &info, err)) return false;
    /* `config KEY VALUE` makes its file. */
    bool required = named && strcmp(call->command->name, "config") != 0;
    if ((info.exists || required) && !settings_read_file(&call->settings, call->settings_path, err))
        return false;
    if (!apply_overrides(call, err)) return false;
    return preset_apply(&call->settings, err);
}

static bool set_budget(Invocation *call, Error *err) {
    const char *text = option_value(call, "memory");
    uint64_t memory = max_size(memory_of_host() / 2 / (uint64_t)comm_ranks_on_host(), LEAST_MEMORY);
    if (text && (!parse_size(str_of(text), &memory) || memory < LEAST_MEMORY))
        return FAIL_USAGE(err, "Give at least 128M, as in --memory 2G.",
                          "--memory cannot be \"%s\"", text);
    const char *scratch = settings_text(&call->settings, "warehouse.scratch");
    call->warehouse.budget = (Budget){memory, first_set(scratch, "TMPDIR", "/var/tmp")};
    parquet_decode_with(&duckdb_parquet_decoder, memory, call->warehouse.budget.scratch);
    return true;
}

static bool prepare(Invocation *call, Error *err) {
    call->warehouse.path =
        first_set(option_value(call, "warehouse"), "DAYBOOK_WAREHOUSE", "warehouse");
    call->warehouse.settings = call->warehouse.own_settings = &call->settings;
    call->warehouse.screening = &erasure_screening;
    return read_settings(call, err) && set_budget(call, err);
}

static void set_tz(const char *value) {
    if (value)
        setenv("TZ", value, 1);
    else
        unsetenv("TZ");
}

/* The ranks must see the machine's zone, whichever this process has used since it started. */
static void launch(int ranks, char **argv, Error *err) {
    const char *in_use = getenv("TZ");
    set_tz(machine_tz());
    comm_launch(ranks, argv, err);
    set_tz(in_use);
}

/* Returns only if this process is to do the work, or if mpirun could not be started. */
static bool start_ranks(Invocation *call, char **argv, Error *err) {
    int64_t ranks = 0;
    if (!option_integer(call, "ranks", 1, 4096, &ranks, err)) return false;
    if (comm_was_launched() || !call->command->estimate_seconds) return true;
    bool asked = ranks > 0;
    const double seconds = ranks == 1 ? ONE_PROCESS : call->command->estimate_seconds(call);
    warehouse_close(&call->warehouse);
    if (!asked && seconds > 0) {
        double shares = 2 * seconds / SECONDS_WORTH_RANKS;
        size_t fit = min_size((size_t)comm_local_cores(), memory_of_host() / 2 / LEAST_MEMORY);
        ranks = shares < (double)fit ? (int64_t)shares : (int64_t)fit;
    }
    if (ranks < 2 || seconds == ONE_PROCESS) return true;
    launch((int)ranks, argv, err);
    return !asked;
}

static bool run(Invocation *call, int argc, char **argv, Error *err) {
    if (!comm_agree(arguments_parse(call, argc, argv, err), err)) return false;
    if (option_value(call, "quiet") && comm_is_root()) console_set_level(CONSOLE_QUIET);
    if (option_value(call, "version")) {
        console_result("daybook %s", DAYBOOK_VERSION);
        return true;
    }
    if (option_value(call, "help")) {
        help_print(call);
        return true;
    }
    if (!comm_agree(prepare(call, err) && start_ranks(call, argv, err), err)) return false;
    if (!invocation_check_alike(call, err)) return false;
    if (option_value(call, "profile")) profile_want();
    profile_phase_done("start", 0);

    if (!call->command->estimate_seconds)
        return COMM_ON_ROOT(COMM_ALONE(call->command->run(call, err)), err);
    if (!comm_agree(call->command->run(call, err), err)) return false;
    if (option_value(call, "profile")) profile_report();
    return true;
}

/* A reader's snapshot can outlive the grace period. */
static void explain_lost_file(Invocation *call, Error *err) {
    comm_begin_alone();
    if (call->warehouse.commit_count)
        warehouse_blame_gc(&call->warehouse, call->warehouse.fence, err);
    comm_end_alone();
}

int main(int argc, char **argv) {
    Error err = {0};
    Invocation call = {.program = argv[0], .commands = commands};
    profile_start();
    machine_tz();
    document_setup();
    stop_catch_signals();
    signal(SIGXFSZ, SIG_IGN); /* so that a limit on file size is an error like a full disk */
    bool ok = comm_start(&err);
    console_set_level(comm_is_root() ? CONSOLE_NORMAL : CONSOLE_SILENT);
    ok = ok && ranks_have_one_version(&err) && run(&call, argc, argv, &err);
    if (ok && (fflush(stdout) != 0 || ferror(stdout)))
        ok = FAIL_SYSTEM(&err, errno, "could not write to standard output");
    if (!ok && comm_is_root()) explain_lost_file(&call, &err);
    if (!ok && call.warehouse.published)
        error_hint(&err, "%s%sThe work before this was published, and is safe to repeat.", err.hint,
                   *err.hint ? " " : "");
    if (!ok) console_error(&err);

    warehouse_close(&call.warehouse);
    job_list_close(&call.jobs);
    settings_free(&call.settings);
    arena_free(&call.arena);
    LIST_FREE(&call.options);
    comm_finish();
    return ok ? 0 : err.kind == ERROR_USAGE ? 2 : 1;
}
