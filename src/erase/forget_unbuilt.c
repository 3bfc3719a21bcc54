/* Sign-ins on days that are yet to be built are in no table, and erasure will keep them out of all.
 * So this reads those days' raw logs twice: for the devices of the pending accounts, and for other
 * accounts on those devices. A device that has had no other is theirs from its first event, and so
 * is the provisional account of its name. */
#include "app/app_source.h"
#include "catalog/catalog.h"
#include "comm/comm.h"
#include "erase/forget_parts.h"
#include "plan/log_day.h"
#include "store/table_reader.h"

typedef struct {
    Erasure *erasure;
    Buf days;                               /* Entry, of raw logs */
    Forgotten devices, shared, provisional; /* each of the kind ID_DEVICE */
} SignInSearch;

static bool list_days(SignInSearch *search, Error *err) {
    Warehouse *warehouse = search->erasure->warehouse;
    Planner planner = {.warehouse = warehouse};
    bool ok = true;
    for (Entry day = warehouse_after(warehouse, app_log_table.name, DAY_NONE);
         ok && entry_exists(&day); day = warehouse_after(warehouse, app_log_table.name, day.day)) {
        DayPlan plan;
        ok = planner_plan(&planner, &app_source, day.day, &(DayRequest){0}, &plan, err);
        if (ok && plan.state != DAY_FRESH) buf_append(&search->days, &day, sizeof day);
        day_plan_free(&plan);
    }
    planner_close(&planner);
    return ok && memory_check(err);
}

static void see_sign_in(void *context, Str device, Str account) {
    SignInSearch *search = context;
    Erasure *erasure = search->erasure;
    if (!id_shape(device).word_length || is_placeholder(&erasure->placeholders, device) ||
        is_placeholder(&erasure->placeholders, account))
        return;
    Forgotten *set = &search->devices;
    if (!forgotten_has(&erasure->pending, account, ID_ACCOUNT)) {
        if (!forgotten_has(&search->devices, device, ID_DEVICE)) return;
        set = is_provisional(device, account) ? &search->provisional : &search->shared;
    }
    forgotten_add(set, forgotten_id(set, ID_DEVICE, device, 0, 0));
}

static void copy_ids(Forgotten *from, IdBits kind, Forgotten *to) {
    IdCursor ids;
    forgotten_open_cursor(from, &ids);
    for (ForgottenId id; id_cursor_next(&ids, &id);)
        if (id.bits & kind) forgotten_add(to, id);
    id_cursor_close(&ids);
}

/* A dry run that looks for the pending accounts, and the devices that have been found. */
static bool read_logs(SignInSearch *search, Error *err) {
    Forgotten *pending = &search->erasure->pending;
    Erasure look = {search->erasure->warehouse, &(ForgetRequest){.dry_run = true},
                    .pending = forgotten_like(pending), .watcher = {see_sign_in, search}};
    copy_ids(pending, ID_ACCOUNT, &look.pending);
    copy_ids(&search->devices, ID_DEVICE, &look.pending);
    bool ok = memory_check(err);
    for (size_t i = 0; ok && i < BUF_COUNT(&search->days, Entry); i++)
        ok = forget_in_logs(&look, &app_source, &BUF_ITEMS(&search->days, Entry)[i], &(Erased){0},
                            err);
    forgotten_free(&look.pending);
    dict_free(&look.clean_pieces);
    return ok;
}

static bool read_weights(SignInSearch *search, Error *err) {
    const Warehouse *warehouse = search->erasure->warehouse;
    const Entry latest = warehouse_before(warehouse, bind_table.name, INT32_MAX);
    TableCursor rows;
    bool ok = table_cursor_open(&rows, warehouse, &bind_table, &latest, NULL, err);
    for (; ok && rows.row; ok = table_cursor_next(&rows, err))
        see_sign_in(search, rows.row[BIND_DEVICEID].text, rows.row[BIND_ACCOUNT].text);
    table_cursor_close(&rows);
    return ok;
}

static void note_own_devices(SignInSearch *search, Forgotten *found) {
    const Day last = links_last_day(search->erasure->warehouse);
    IdCursor devices;
    forgotten_open_cursor(&search->devices, &devices);
    for (ForgottenId device; id_cursor_next(&devices, &device);) {
        if (forgotten_has_value_of(&search->shared, &device)) continue;
        ForgottenId anonymous = device, account = device;
        anonymous.bits = ID_ANONYMOUS;
        anonymous.first = FIRST_DAY;
        anonymous.last = last;
        forgotten_add(found, anonymous);
        account.bits = ID_ACCOUNT | (device.bits & ID_DISTINCTIVE);
        if (forgotten_has_value_of(&search->provisional, &device)) forgotten_add(found, account);
    }
    id_cursor_close(&devices);
}

bool links_find_unbuilt(Erasure *erasure, Forgotten *found, Error *err) {
    if (!(erasure->pending.bits & ID_ACCOUNT)) return true;
    bool ok = false;
    SignInSearch search = {.erasure = erasure};
    search.devices = search.shared = search.provisional = forgotten_like(found);
    comm_begin_alone();
    TRY(list_days(&search, err));
    TRY(read_logs(&search, err));
    TRY(read_weights(&search, err));
    if (search.devices.bits) {
        TRY(read_logs(&search, err));
        TRY(read_weights(&search, err));
    }
    note_own_devices(&search, found);
    ok = true;
done:
    comm_end_alone();
    err->agreed = false;
    buf_free(&search.days);
    forgotten_free(&search.devices);
    forgotten_free(&search.shared);
    forgotten_free(&search.provisional);
    return ok;
}
