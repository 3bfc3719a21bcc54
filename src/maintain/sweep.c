#include "maintain/sweep.h"

#include "catalog/snapshots.h"
#include "maintain/inventory.h"
#include "maintain/needed.h"
#include "store/commit.h"
#include "store/log.h"

#include <errno.h>

#define SPARES_NOTHING (-1)

/* The files of some partitions. */
typedef struct {
    Needed partitions;
    size_t opened; /* how many of them `paths` covers */
    Dict paths;    /* and the folders in which a manifest that cannot be read may name files */
} LiveFiles;

typedef struct {
    Warehouse *warehouse;
    int64_t grace; /* or SPARES_NOTHING */
    Inventory inventory;
    int64_t now;
    int64_t cut_off;  /* what has happened since is recent */
    Dict busy;        /* the start times of the commits that have written a file since */
    Warehouse replay; /* the state up to which records have been read */
    uint64_t horizon; /* the oldest state that stays whole */
    LiveFiles current, recent;
} Sweep;

static void mark_state(const Sweep *sweep, LiveFiles *live, const Buf *entries) {
    for (size_t i = 0; i < BUF_COUNT(entries, Entry); i++) {
        const Entry *entry = &BUF_ITEMS(entries, Entry)[i];
        if (inventory_may_be_named_by(&sweep->inventory, entry))
            needed_add(&live->partitions, entry);
    }
}

/* A damaged manifest may yet be restored, so whatever it could name stays. */
static void mark_unknown_files(LiveFiles *live, const Warehouse *warehouse, const Entry *entry) {
    dict_add(&live->paths, str_of(partition_folder(entry->table, entry->day).text));
    if (days_may_share_files(entry->table))
        dict_add(&live->paths, str_of(partition_folder(entry->table, DAY_NONE).text));
    for (size_t i = 0; entry->day != DAY_NONE && i < BUF_COUNT(&warehouse->entries, Entry); i++) {
        const Entry *other = &BUF_ITEMS(&warehouse->entries, Entry)[i];
        if (other->day != DAY_NONE) break;
        if (is_reference_table(other->table))
            dict_add(&live->paths, str_of(partition_folder(other->table, DAY_NONE).text));
    }
}

/* The partitions of `marked`, which may be NULL, need not be opened again. */
static bool mark_files(LiveFiles *live, const LiveFiles *marked, const Warehouse *warehouse,
                       Error *err) {
    bool ok = true;
    while (ok && live->opened < needed_count(&live->partitions)) {
        const Entry entry = needed_entry(&live->partitions, live->opened++);
        if (marked && needed_has(&marked->partitions, &entry)) continue;
        const cJSON *file;
        Partition partition;
        if (!partition_open(&partition, warehouse, &entry, err)) {
            ok = is_damage(err);
            mark_unknown_files(live, warehouse, &entry);
        }
        dict_add(&live->paths, str_of(manifest_path(&entry).text));
        cJSON_ArrayForEach (file, document_get(partition.manifest, "files"))
            dict_add(&live->paths, str_of(partition_file_name(&partition, file).text));
        needed_add_references(&live->partitions, &partition);
        partition_close(&partition);
    }
    return ok && memory_check(err);
}

static bool is_live(const LiveFiles *live, const OwnFile *file) {
    const Path folder = path_parent(file->path);
    return dict_find(&live->paths, str_of(file->path)) != DICT_NONE ||
           dict_find(&live->paths, str_of(folder.text)) != DICT_NONE ||
           dict_find(&live->paths, str_of(path_parent(folder.text).text)) != DICT_NONE;
}

static void live_files_free(LiveFiles *live) {
    needed_free(&live->partitions);
    dict_free(&live->paths);
}

/* Hosts differ a little. A time beyond that came from a wrong clock, and is of no use. */
static bool is_far_ahead(const Sweep *sweep, int64_t time) { return time > sweep->now + DAY_MS; }

/* A commit that wrote anything within the grace period is recent from its start. */
static void find_cut_off(Sweep *sweep) {
    const OwnFile *files = BUF_ITEMS(&sweep->inventory.files, OwnFile);
    const size_t count = BUF_COUNT(&sweep->inventory.files, OwnFile);
    const int64_t grace_start = sweep->now - sweep->grace;
    for (size_t i = 0; i < count; i++)
        if (files[i].modified > grace_start && !is_far_ahead(sweep, files[i].modified))
            dict_add(&sweep->busy, BYTES_OF(files[i].begun));
    sweep->cut_off = grace_start;
    for (size_t i = 0; i < count; i++) {
        if (dict_find(&sweep->busy, BYTES_OF(files[i].begun)) == DICT_NONE) continue;
        const int64_t start = files[i].begun > sweep->now ? files[i].modified : files[i].begun;
        if (start <= sweep->cut_off) sweep->cut_off = start - 1;
    }
}

/* Once a wrong clock has moved the fence ahead, every later name is ahead too. */
static bool is_past_grace(const Sweep *sweep, const OwnFile *file) {
    if (file->begun <= sweep->cut_off) return true;
    return file->begun > sweep->now && dict_find(&sweep->busy, BYTES_OF(file->begun)) == DICT_NONE;
}

static bool is_old(const Sweep *sweep, uint64_t number, const LogRecord *record) {
    return record->time <= sweep->cut_off || is_far_ahead(sweep, record->time) ||
           number <= sweep->warehouse->fence.commit;
}

/* Starts the replay, and the horizon, at the latest checkpoint that is past the grace period. */
static bool skip_old_records(Sweep *sweep, uint64_t last, Error *err) {
    Warehouse *replay = &sweep->replay;
    LogRecord record = {0};
    bool ok = true;
    while (ok && log_load_checkpoint(replay, last)) {
        ok = log_read(replay, replay->commit_count, &record, err);
        if (ok && is_old(sweep, replay->commit_count, &record)) break;
        last = replay->commit_count - 1;
        warehouse_close(replay);
        *replay = (Warehouse){.path = sweep->warehouse->path};
    }
    sweep->horizon = replay->commit_count;
    buf_free(&record.changes);
    return ok;
}

/* Reads on to record `last`. Unless it is fixed, the horizon follows up to the first recent one. */
static bool replay_to(Sweep *sweep, uint64_t last, bool horizon_is_fixed, Error *err) {
    Warehouse *replay = &sweep->replay;
    LogRecord record = {0};
    bool ok = true;
    while (ok && replay->commit_count < last) {
        const uint64_t number = replay->commit_count + 1;
        ok = log_read(replay, number, &record, err);
        if (sweep->horizon == number - 1 && is_old(sweep, number, &record) && !horizon_is_fixed) {
            sweep->horizon = number;
        } else {
            if (sweep->horizon == number - 1) mark_state(sweep, &sweep->recent, &replay->entries);
            mark_state(sweep, &sweep->recent, &record.changes);
        }
        ok = ok && log_apply(replay, &record, err);
    }
    buf_free(&record.changes);
    return ok;
}

static bool mark_recent_files(Sweep *sweep, Error *err) {
    return mark_files(&sweep->recent, &sweep->current, &sweep->replay, err);
}

static bool survey(Sweep *sweep, Error *err) {
    Warehouse *warehouse = sweep->warehouse;
    sweep->now = time_now();
    LogExtent log;
    /* An erasure must also find a file that its own commit failed to remove. */
    sweep->inventory.is_complete = sweep->grace == SPARES_NOTHING;
    if (!inventory_take(&sweep->inventory, warehouse, err)) return false;
    if (!log_list(warehouse, &log, err)) return false;
    sweep->cut_off = INT64_MAX;
    if (sweep->grace != SPARES_NOTHING) find_cut_off(sweep);
    /* A gap must stop the sweep, as it does the replay, and not hide the commits after it. */
    if (log.records == log.highest && !skip_old_records(sweep, log.highest, err)) return false;
    if (!replay_to(sweep, log.highest, false, err)) return false;
    mark_state(sweep, &sweep->current, &sweep->replay.entries);
    return mark_files(&sweep->current, NULL, &sweep->replay, err) && mark_recent_files(sweep, err);
}

static bool is_garbage(const Sweep *sweep, const OwnFile *file) {
    return is_past_grace(sweep, file) && !is_live(&sweep->current, file) &&
           !is_live(&sweep->recent, file);
}

typedef struct {
    Warehouse *warehouse;
    Fence fence;
} Fencing;

static bool attempt_fence(void *context, Error *err) {
    const Fencing *fencing = context;
    Commit commit;
    commit_begin(&commit, fencing->warehouse);
    commit.fence = fencing->fence;
    const bool ok = commit_publish(&commit, err);
    commit_end(&commit);
    return ok;
}

/* The fence goes no further than it must, so that it stops as few writers as possible. */
static bool raise_fence(Sweep *sweep, Error *err) {
    Fence fence = {0, sweep->horizon};
    for (size_t i = 0; i < BUF_COUNT(&sweep->inventory.files, OwnFile); i++) {
        const OwnFile *file = &BUF_ITEMS(&sweep->inventory.files, OwnFile)[i];
        if (file->begun >= fence.time && is_garbage(sweep, file))
            fence.time = file->begun ? file->begun : 1;
    }
    if (!fence.time) return true;
    Fencing fencing = {sweep->warehouse, fence};
    if (!commit_with_retries(sweep->warehouse, attempt_fence, &fencing, err)) return false;
    /* Commits that came just before the fence count too. */
    if (!replay_to(sweep, sweep->warehouse->commit_count, true, err)) return false;
    return mark_recent_files(sweep, err);
}

static bool delete_files(const Sweep *sweep, bool dry_run, cJSON *result, Error *err) {
    const Inventory *inventory = &sweep->inventory;
    const char *root = sweep->warehouse->path;
    cJSON *deleted = document_get(result, "deleted");
    if (!deleted) deleted = cJSON_AddArrayToObject(result, "deleted");
    uint64_t deleted_bytes = document_count(result, "deleted_bytes"), spared_files = 0,
             spared_bytes = 0;
    for (size_t i = 0; i < BUF_COUNT(&inventory->files, OwnFile); i++) {
        const OwnFile *file = &BUF_ITEMS(&inventory->files, OwnFile)[i];
        if (is_garbage(sweep, file)) {
            if (!dry_run && !io_remove(path_format("%s/%s", root, file->path).text, err))
                return false;
            document_put(deleted, NULL, cJSON_CreateString(file->path));
            deleted_bytes += file->bytes;
        } else if (!is_live(&sweep->current, file)) {
            spared_files++;
            spared_bytes += file->bytes;
        }
    }
    for (size_t i = 0; !dry_run && i < BUF_COUNT(&inventory->day_folders, const char *); i++)
        io_discard_folder(
            path_format("%s/%s", root, BUF_ITEMS(&inventory->day_folders, const char *)[i]).text);
    document_set_count(result, "deleted_bytes", deleted_bytes);
    document_set_count(result, "spared_files", spared_files);
    document_set_count(result, "spared_bytes", spared_bytes);
    return memory_check(err);
}

bool sweep_files(Warehouse *warehouse, int64_t grace, bool dry_run, cJSON *result, Error *err) {
    bool ok = false;
    Sweep sweep = {warehouse, grace, .replay.path = warehouse->path};
    /* With no record at all, the files may be all that is left of a warehouse. */
    if (warehouse->commit_count) TRY(survey(&sweep, err));
    if (!dry_run) {
        TRY(log_sync(warehouse, err));
        TRY(raise_fence(&sweep, err));
    }
    ok = delete_files(&sweep, dry_run, result, err);
done:
    live_files_free(&sweep.current);
    live_files_free(&sweep.recent);
    dict_free(&sweep.busy);
    warehouse_close(&sweep.replay);
    inventory_free(&sweep.inventory);
    return ok;
}

bool sweep_all_files(Warehouse *warehouse, cJSON *result, Error *err) {
    if (!sweep_files(warehouse, SPARES_NOTHING, false, result, err)) return false;
    Path synced = {{0}};
    const cJSON *path;
    cJSON_ArrayForEach (path, document_get(result, "deleted")) {
        const Path folder =
            path_parent(path_format("%s/%s", warehouse->path, path->valuestring).text);
        if (strcmp(folder.text, synced.text) == 0) continue;
        synced = folder;
        /* An empty folder has gone with its files. */
        if (!io_sync_folder(folder.text, err) &&
            (err->system_code != ENOENT || !io_sync_folder(path_parent(folder.text).text, err)))
            return false;
    }
    return true;
}
