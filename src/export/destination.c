#include "export/destination.h"

#include "comm/comm.h"

static bool is_same_file(const FileInfo *a, const FileInfo *b) {
    return a->exists && b->exists && a->device == b->device && a->inode == b->inode;
}

/* What cannot be looked at counts as missing. */
static FileInfo look_at(const char *path) {
    FileInfo info;
    return io_info(path, &info, &(Error){0}) ? info : (FileInfo){0};
}

/* /dev/stdout may lead to a regular file, which the shell has opened and perhaps appends to. */
static bool is_standard_output(const char *path) {
    FileInfo named = look_at(path), output = look_at("/dev/stdout");
    return strcmp(path, "-") == 0 || is_same_file(&named, &output);
}

bool destination_is_stream(const char *path) {
    FileInfo info = look_at(path);
    return is_standard_output(path) || (info.exists && !info.is_regular && !info.is_folder);
}

static bool open_stream(Destination *destination, const char *path, Error *err) {
    bool is_output = is_standard_output(path);
    if (!file_open_to_write(&destination->draft.file, is_output ? "-" : path, err)) return false;
    destination->is_stream = true;
    /* mpirun puts a terminal there, wherever the bytes end up. */
    destination->is_terminal =
        file_is_terminal(&destination->draft.file) && !(is_output && comm_was_launched());
    return true;
}

/* Passes `ok` on. A failure gets the name by which the user knows the file. */
static bool naming_target(const Destination *destination, bool ok, Error *err) {
    if (ok || !err->system_code) return ok;
    return FAIL_SYSTEM(err, err->system_code, "could not write to \"%s\"",
                       destination->draft.target.text);
}

static bool choose_names(Destination *destination, const char *path, Error *err) {
    if (look_at(path).is_folder || str_ends_with(str_of(path), STR("/")))
        return FAIL(err, "Give --out the name of a file.", "\"%s\" is a folder", path);
    return draft_name(&destination->draft, path, err);
}

/* Collective. A file with no name leaves nothing behind even when the ranks are killed. */
static bool try_nameless(Destination *destination) {
    File *file = &destination->draft.file;
    Error ignored = {0};
    struct {
        Path path;
        FileInfo info;
    } made = {0};
    if (comm_size() > comm_ranks_on_host()) return false;
    if (comm_is_root() &&
        file_create_nameless(file, path_parent(destination->draft.target.text).text, &ignored)) {
        made.path = path_format("%s", file->path);
        made.info = look_at(file->path);
    }
    comm_broadcast(&made, sizeof made);
    /* In another container, the same path would lead to some other process's file. */
    FileInfo seen = look_at(made.path.text);
    bool ok = is_same_file(&seen, &made.info) &&
              (comm_is_root() || file_open_to_write(file, made.path.text, &ignored));
    if (comm_agree(ok, &ignored)) return true;
    file_close(file);
    return false;
}

bool destination_open(Destination *destination, const char *path, Error *err) {
    *destination = (Destination){0};
    if (comm_size() == 1 && destination_is_stream(path)) return open_stream(destination, path, err);
    if (!COMM_ON_ROOT(choose_names(destination, path, err), err)) return false;
    comm_broadcast(&destination->draft.target, sizeof destination->draft.target);
    comm_broadcast(&destination->draft.aside, sizeof destination->draft.aside);
    destination->is_nameless = try_nameless(destination);
    if (destination->is_nameless) return true;

    File *file = &destination->draft.file;
    const char *aside = destination->draft.aside.text;
    if (!COMM_ON_ROOT(naming_target(destination, file_create(file, aside, err), err), err))
        return false;
    bool opened = comm_is_root() || file_open_to_write(file, aside, err);
    return comm_agree(naming_target(destination, opened, err), err);
}

void destination_claim(Destination *destination, uint64_t bytes) {
    uint64_t before = bytes, all = bytes;
    comm_sum_before(&before, 1);
    comm_sum(&all, 1);
    const uint64_t written = destination->size;
    destination->position = written + before;
    destination->size += all;
    if (destination->is_stream) return;
    file_release(&destination->draft.file, written);
    file_reserve(&destination->draft.file, destination->position, bytes);
}

bool destination_write(Destination *destination, Str bytes, Error *err) {
    if (destination->is_stream) return file_write(&destination->draft.file, bytes, err);
    bool ok = file_write_at(&destination->draft.file, destination->position, bytes, err);
    destination->position += bytes.len;
    return naming_target(destination, ok, err);
}

static bool take_target_name(Destination *destination, Error *err) {
    Draft *draft = &destination->draft;
    file_copy_permissions(&draft->file, draft->target.text);
    return (!destination->is_nameless || file_give_name(&draft->file, draft->aside.text, err)) &&
           draft_publish(draft, err);
}

bool destination_publish(Destination *destination, Error *err) {
    if (destination->is_stream) return file_flush(&destination->draft.file, err);
    /* Each host has its own cache, and a nameless file should wait for the disk without a name. */
    bool ok = file_sync(&destination->draft.file, err);
    if (!comm_agree(naming_target(destination, ok, err), err)) return false;
    return COMM_ON_ROOT(naming_target(destination, take_target_name(destination, err), err), err);
}

void destination_close(Destination *destination) { draft_close(&destination->draft); }
