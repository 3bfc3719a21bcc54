#include "export/destination.h"

#include "comm/comm.h"

#include <unistd.h>

/* /dev/stdout may lead to a regular file, which the shell has opened and perhaps appends to. */
static bool is_standard_output(const char *path) {
    FileInfo named, output;
    Error ignored;
    return strcmp(path, "-") == 0 ||
           (io_info(path, &named, &ignored) && io_info("/dev/stdout", &output, &ignored) &&
            named.exists && named.device == output.device && named.inode == output.inode);
}

bool destination_is_stream(const char *path) {
    FileInfo info;
    return is_standard_output(path) || (io_info(path, &info, &(Error){0}) && info.exists &&
                                        !info.is_regular && !info.is_folder);
}

static bool open_stream(Destination *destination, const char *path, Error *err) {
    bool is_output = is_standard_output(path);
    if (!file_open_to_write(&destination->file, is_output ? "-" : path, err)) return false;
    destination->is_stream = true;
    /* mpirun puts a terminal there, wherever the bytes end up. */
    destination->is_terminal = isatty(destination->file.fd) && !(is_output && comm_was_launched());
    return true;
}

static bool create_aside(Destination *destination, const char *path, Error *err) {
    FileInfo info;
    if (!io_info(path, &info, err)) return false;
    if (info.is_folder || str_ends_with(str_of(path), STR("/")))
        return FAIL(err, "Give --out the name of a file.", "\"%s\" is a folder", path);
    /* A link stays, and the file that it leads to is replaced. */
    destination->target = path_format("%s", path);
    if (info.exists && !path_resolve(path, &destination->target, err)) return false;
    destination->aside = path_format(
        "%s/.daybook-%s.tmp", path_parent(destination->target.text).text, unique_name().text);
    return file_create(&destination->file, destination->aside.text, err);
}

/* The user knows the file by the name that they gave. */
static bool blame_target(const Destination *destination, Error *err) {
    return !err->system_code || !*destination->target.text
               ? false
               : FAIL_SYSTEM(err, err->system_code, "could not write to \"%s\"",
                             destination->target.text);
}

bool destination_open(Destination *destination, const char *path, Error *err) {
    *destination = (Destination){0};
    if (comm_size() == 1 && destination_is_stream(path)) return open_stream(destination, path, err);
    if (!COMM_ON_ROOT(create_aside(destination, path, err) || blame_target(destination, err), err))
        return false;
    comm_broadcast(&destination->target, sizeof destination->target);
    comm_broadcast(&destination->aside, sizeof destination->aside);
    return comm_agree(comm_is_root() ||
                          file_open_to_write(&destination->file, destination->aside.text, err) ||
                          blame_target(destination, err),
                      err);
}

void destination_claim(Destination *destination, uint64_t bytes) {
    uint64_t before = bytes;
    comm_sum_before(&before, 1);
    comm_sum(&bytes, 1);
    destination->position = destination->size + before;
    destination->size += bytes;
}

bool destination_write(Destination *destination, Str bytes, Error *err) {
    if (destination->is_stream) return file_write(&destination->file, bytes, err);
    destination->position += bytes.len;
    return file_write_at(&destination->file, destination->position - bytes.len, bytes, err) ||
           blame_target(destination, err);
}

bool destination_publish(Destination *destination, Error *err) {
    if (destination->is_stream) return true;
    file_close(&destination->file);
    return comm_agree(true, err) &&
           COMM_ON_ROOT(io_rename(destination->aside.text, destination->target.text, err), err);
}

void destination_close(Destination *destination) {
    file_close(&destination->file);
    if (comm_is_root() && *destination->aside.text) io_discard(destination->aside.text);
}
