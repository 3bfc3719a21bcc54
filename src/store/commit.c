#include "store/commit.h"

#include "base/console.h"
#include "base/dict.h"
#include "base/packed.h"
#include "comm/comm.h"
#include "store/log.h"
#include "store/shared_folder.h"

#include <errno.h>

enum { MOST_ATTEMPTS = 20 };

void commit_begin(Commit *commit, Warehouse *warehouse) {
    *commit = (Commit){.warehouse = warehouse, .id = unique_name()};
    comm_broadcast(&commit->id, sizeof commit->id);
}

static bool create_file(Commit *commit, const char *path, File *file, Error *err) {
    /* Noted first, so that commit_end can take it back. */
    pack(&commit->made, (Str){path, strlen(path) + 1});
    return memory_check(err) && io_make_folders(commit->warehouse->path, err) &&
           io_make_folders_unsynced(path_parent(path).text, err) && file_create(file, path, err);
}

bool commit_create_file(Commit *commit, const char *table, Day day, const char *suffix, File *file,
                        Error *err) {
    Path path = path_format("%s/%s/%s-%s", commit->warehouse->path,
                            partition_folder(table, day).text, commit->id.text, suffix);
    return create_file(commit, path.text, file, err);
}

static bool sync_and_close(File *file, Error *err) {
    bool ok = !file->path || file_sync(file, err);
    file_close(file);
    return ok;
}

bool commit_keep_file(Commit *commit, File *file, Error *err) {
    File *slot = &commit->unsynced[commit->kept_count++ % COUNT_OF(commit->unsynced)];
    file_start_sync(file);
    bool ok = sync_and_close(slot, err);
    *slot = *file;
    *file = (File){0};
    return ok;
}

/* Every folder between the warehouse and a new partition, whoever made it. */
static bool sync_folders(const Commit *commit, Error *err) {
    Dict synced = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < BUF_COUNT(&commit->changes, Entry); i++) {
        const Entry *change = &BUF_ITEMS(&commit->changes, Entry)[i];
        for (Path folder = manifest_path(change);
             ok && entry_exists(change) && strcmp(folder.text, ".") != 0;) {
            const uint32_t known = synced.count;
            folder = path_parent(folder.text);
            if (dict_add(&synced, str_of(folder.text)) >= known)
                ok = io_sync_folder(path_format("%s/%s", commit->warehouse->path, folder.text).text,
                                    err);
        }
    }
    dict_free(&synced);
    return ok;
}

bool commit_sync_files(Commit *commit, Error *err) {
    bool ok = true;
    for (size_t i = 0; ok && i < COUNT_OF(commit->unsynced); i++)
        ok = sync_and_close(&commit->unsynced[i], err);
    return comm_agree(ok, err) &&
           warehouse_check_files_shared(commit->warehouse, buf_str(&commit->made), err);
}

void commit_depend(Commit *commit, const Entry *entry) {
    buf_append(&commit->replaced, entry, sizeof *entry);
}

static void add_change(Commit *commit, const Entry *change) {
    Entry old = warehouse_find(commit->warehouse, change->table, change->day);
    commit_depend(commit, &old);
    buf_append(&commit->changes, change, sizeof *change);
}

static bool write_manifest(Commit *commit, const Entry *entry, cJSON *manifest, Error *err) {
    document_set_count(manifest, "format", FORMAT_VERSION);
    document_put(manifest, "partition", entry_to_document(entry));
    add_change(commit, entry);
    Path path = path_format("%s/%s", commit->warehouse->path, manifest_path(entry).text);
    Buf text = {0};
    File file = {0};
    bool ok = document_seal(manifest, &text, err) && create_file(commit, path.text, &file, err) &&
              file_write(&file, buf_str(&text), err) && commit_keep_file(commit, &file, err);
    file_close(&file);
    buf_free(&text);
    return ok;
}

bool commit_put(Commit *commit, const char *table, Day day, cJSON *manifest, Hash128 content,
                Error *err) {
    Entry entry = warehouse_find(commit->warehouse, table, day);
    entry.id = commit->id;
    entry.content = content;
    return COMM_ON_ROOT(write_manifest(commit, &entry, manifest, err), err);
}

void commit_drop(Commit *commit, const char *table, Day day) {
    Entry entry = warehouse_find(commit->warehouse, table, day);
    if (!entry_exists(&entry)) {
        commit_depend(commit, &entry);
        return;
    }
    entry.id = (UniqueName){{0}};
    add_change(commit, &entry);
}

static bool fail_in_conflict(const char *verb, const Entry *entry, Error *err) {
    const bool dated = entry->day != DAY_NONE;
    error_set(err, ERROR_CONFLICT, "Nothing was published. Run the same command again.",
              "another writer %s %s%s%s first", verb, entry->table, dated ? " for " : "",
              dated ? day_text(entry->day).text : "");
    return false;
}

static bool changes_day(const Commit *commit, Day day) {
    for (size_t i = 0; i < BUF_COUNT(&commit->changes, Entry); i++)
        if (BUF_ITEMS(&commit->changes, Entry)[i].day == day) return true;
    return false;
}

/* `before` holds the entries as they were until the snapshot caught up. */
static bool check_no_conflict(const Commit *commit, const Buf *before, Error *err) {
    const Entry *expected = BUF_ITEMS(&commit->replaced, Entry), *old = BUF_ITEMS(before, Entry);
    for (size_t i = 0; i < BUF_COUNT(&commit->replaced, Entry); i++) {
        Entry now = warehouse_find(commit->warehouse, expected[i].table, expected[i].day);
        if (strcmp(now.id.text, expected[i].id.text) != 0)
            return fail_in_conflict("changed", &now, err);
    }
    /* Tables built from logs that have changed turn stale, but from withdrawn ones they would be
     * frozen for good. */
    for (size_t i = 0; i < BUF_COUNT(before, Entry); i++) {
        Entry now = warehouse_find(commit->warehouse, old[i].table, old[i].day);
        if (!entry_exists(&now) && changes_day(commit, now.day))
            return fail_in_conflict("withdrew", &now, err);
    }
    return true;
}

/* After losing the next number. Fails, with `err` as it is, if no record turns out to have it. */
static bool catch_up(Commit *commit, Error *err) {
    bool ok = false;
    Warehouse *warehouse = commit->warehouse;
    const Zone zone = warehouse->zone;
    const uint64_t known = warehouse->commit_count;
    Buf before = {0};
    buf_append_str(&before, buf_str(&warehouse->entries));
    TRY(log_catch_up(warehouse, err));
    TRY(strcmp(zone.name, warehouse->zone.name) == 0 ||
        FAIL(err, "Nothing was published. Give every command the same warehouse.timezone.",
             "another writer has just made this warehouse, in the zone %s", warehouse->zone.name));
    ok = warehouse->commit_count > known && check_no_conflict(commit, &before, err);
done:
    buf_free(&before);
    return ok;
}

static bool publish_on_root(Commit *commit, Error *err) {
    while (!log_append(commit->warehouse, &commit->changes, &commit->visible, err))
        if (commit->visible || err->system_code != EEXIST || !catch_up(commit, err)) return false;
    return true;
}

bool commit_publish(Commit *commit, Error *err) {
    /* No rank may still turn out to have failed once the record is linked. */
    if (!commit_sync_files(commit, err)) return false;
    bool ok = COMM_ON_ROOT(sync_folders(commit, err) && publish_on_root(commit, err), err);
    comm_broadcast(&commit->visible, sizeof commit->visible);
    return log_share(commit->warehouse, ok ? err : &(Error){0}) && ok;
}

void commit_end(Commit *commit) {
    for (size_t i = 0; i < COUNT_OF(commit->unsynced); i++) file_close(&commit->unsynced[i]);
    const Str made = buf_str(&commit->made);
    for (const char *at = made.ptr; !commit->visible && at < made.ptr + made.len;)
        io_discard(unpack(&at).ptr);
    buf_free(&commit->changes);
    buf_free(&commit->replaced);
    buf_free(&commit->made);
}

bool commit_with_retries(CommitAttempt *attempt, void *context, Error *err) {
    for (int tries = 1; !attempt(context, err); tries++) {
        if (err->kind != ERROR_CONFLICT || tries == MOST_ATTEMPTS) return false;
        console_note("%s; doing the work again", err->message);
        *err = (Error){0};
    }
    return true;
}
