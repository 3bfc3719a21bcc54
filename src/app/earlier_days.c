#include "app/earlier_days.h"

#include "app/app_tables.h"
#include "app/identity.h"
#include "app/retries.h"
#include "base/assert.h"
#include "comm/comm.h"
#include "store/key_search.h"
#include "store/partition.h"
#include "store/patch.h"

EarlierDays earlier_days_now(const Warehouse *warehouse, const cJSON *ids, Day day) {
    const Entry weights = warehouse_before(warehouse, bind_table.name, day);
    const Entry messages = warehouse_find(warehouse, late_messages_table.name, day - 1);
    return (EarlierDays){weights.day, weights.content, late_ids_before(ids, day), messages.content};
}

Hash128 earlier_days_hash(const EarlierDays *earlier) {
    Hash128 hash = HASH_THEN_VALUE(earlier->weights, earlier->late_ids);
    hash_add(&hash, earlier->messages);
    return hash;
}

cJSON *earlier_days_to_document(const EarlierDays *earlier) {
    cJSON *document = cJSON_CreateObject();

    document_set_day(document, "dt", earlier->weights_day);
    document_set_hash(document, "weights", earlier->weights);
    document_set_count(document, "late_ids", earlier->late_ids);
    document_set_hash(document, "messages", earlier->messages);
    return document;
}

EarlierDays earlier_days_from_document(const cJSON *document) {
    return (EarlierDays){document_day(document, "dt"), document_hash(document, "weights"),
                         document_count(document, "late_ids"), document_hash(document, "messages")};
}

static bool find_old_weights(const Warehouse *warehouse, const EarlierDays *then, Entry *old,
                             Error *err) {
    *old = warehouse_find(warehouse, bind_table.name, then->weights_day);
    return then->weights_day == DAY_NONE ||
           find_replaced(warehouse, old, HASH_THEN_VALUE(then->weights, then->weights_day), err);
}

static bool add_devices_with_late_ids(const Build *build, uint64_t count, Places *devices,
                                      Error *err) {
    if (!count) return true;
    bool ok = false;
    const Entry entry = warehouse_find(build->warehouse, tmpid_table.name, DAY_NONE);
    Partition table;
    Places ids = {0};
    TRY(partition_open(&table, build->warehouse, &entry, err));
    TRY(late_ids_list(table.manifest, build->day, count, &ids) ||
        FAIL(err, NULL, "the late temporary ids are not known"));
    ok = table_search(build->excerpts, &tmpid_table, &entry, TMPID_USER_ID, &ids, devices, err);
done:
    partition_close(&table);
    LIST_FREE(&ids);
    return ok;
}

/* `forget` does not say of which devices. */
static bool has_stale_aliases(const Build *build) {
    return warehouse_find(build->warehouse, alias_table.name, build->day).marks & MARK_STALE;
}

/* Leaves the correction whole if the devices that it concerns are many, or not known. */
static bool find_devices(const Build *build, uint64_t late_ids, IdentityCorrection *correction,
                         Error *err) {
    const Entry earlier = warehouse_before(build->warehouse, bind_table.name, build->day);
    if (has_stale_aliases(build)) return true;
    /* A patch would leave bindings that were unloaded in the files below it. */
    if (earlier.rows < correction->old_earlier.rows) return true;
    Error failure = {0};
    correction->is_partial =
        find_changed_keys(build->excerpts, &bind_table, &correction->old_earlier, &earlier,
                          &correction->devices, &failure) &&
        add_devices_with_late_ids(build, late_ids, &correction->devices, &failure);
    if (correction->is_partial || correction_gives_way(&failure)) return true;
    *err = failure;
    return false;
}

/* Collective. */
static bool correct(Build *build, const Settings *settings, IdentityCorrection *correction,
                    const cJSON *follows, Error *err) {
    if (correction->is_partial) {
        const CommitPoint start = commit_point(&build->commit);
        if (identity_correct(build, settings, correction, follows, err)) return true;
        comm_broadcast(&correction->changes_guid, sizeof correction->changes_guid);
        if (!correction_gives_way(err) || correction->changes_guid) return false;
        *err = (Error){0};
        commit_roll_back(&build->commit, start);
        correction->is_partial = false;
    }
    LIST_FREE(&correction->devices);
    build_assign_evenly(build, warehouse_find(build->warehouse, bind_table.name, build->day).rows);
    return identity_correct(build, settings, correction, follows, err);
}

bool earlier_days_follow(Build *build, const cJSON *recipe, Error *err) {
    bool ok = false;
    const cJSON *follows = document_get(recipe, "follows");
    const EarlierDays now = earlier_days_from_document(follows);
    const EarlierDays then = earlier_days_from_document(document_get(recipe, "followed"));
    ASSERT(hash_equal(now.messages, then.messages));
    const uint64_t late_ids = now.late_ids - then.late_ids;
    IdentityCorrection correction = {.aliases_may_change = late_ids || has_stale_aliases(build)};
    Settings settings = {0};
    TRY(COMM_ON_ROOT(find_old_weights(build->warehouse, &then, &correction.old_earlier, err) &&
                         find_devices(build, late_ids, &correction, err),
                     err));
    comm_broadcast(&correction.old_earlier, sizeof correction.old_earlier);
    comm_broadcast(&correction.is_partial, sizeof correction.is_partial);
    TRY(comm_agree(settings_restore(build->warehouse->settings, document_get(recipe, "settings"),
                                    &settings, err),
                   err));
    ok = correct(build, &settings, &correction, follows, err);
done:
    settings_free(&settings);
    LIST_FREE(&correction.devices);
    LIST_FREE(&correction.accounts);
    return ok;
}
