#include "input/input.h"

#include "base/console.h"
#include "base/source_settings.h"
#include "comm/comm.h"
#include "input/codec.h"
#include "input/message.h"
#include "input/path_glob.h"

#include <errno.h>

/* How far logs usually shrink. */
enum { USUAL_RATIO = 8 };
/* A smaller object is not worth a request, only to learn whether ranks could share it. */
#define SMALLEST_SHARED_OBJECT (4 * MIB)

/* Thousands of stored logs in a row may lie in one file, and then share one copy of its path. */
static const char *copy_path(Input *input, const char *path) {
    if (!path || !input->last_path || strcmp(path, input->last_path) != 0)
        input->last_path = arena_copy(&input->arena, str_of(path)).ptr;
    return input->last_path;
}

void input_add_file(Input *input, const InputFile *file) {
    InputFile copy = *file;
    copy.path = copy_path(input, file->path);
    copy.name = str_equal(str_of(file->name), str_of(file->path))
                    ? copy.path
                    : arena_copy(&input->arena, str_of(file->name)).ptr;
    Piece *pieces = file->piece_count ? ARENA_NEW(&input->arena, Piece, file->piece_count) : NULL;
    for (size_t i = 0; pieces && i < file->piece_count; i++) {
        pieces[i] = file->pieces[i];
        pieces[i].path = copy_path(input, file->pieces[i].path);
    }
    copy.pieces = pieces;
    if (memory_check(&(Error){0})) buf_append(&input->files, &copy, sizeof copy);
}

void input_give_to_source(Input *input, size_t first, const char *source) {
    for (size_t i = first; i < input_count(input); i++) {
        InputFile *file = input_file(input, i);
        const Path given = source_log_name(source, file->name);
        if (strcmp(given.text, file->name) == 0) continue;
        const Str name = arena_copy(&input->arena, str_of(given.text));
        if (name.ptr) file->name = name.ptr;
    }
}

InputFile input_stored_file(const char *name, const Piece *pieces, size_t count) {
    InputFile file = {.name = name,
                      .path = count ? pieces->path : "",
                      .kind = INPUT_STORED,
                      .decode_cost = zstd_codec.cost,
                      .pieces = pieces,
                      .piece_count = count};
    for (size_t i = 0; i < count; i++) {
        file.size += pieces[i].size;
        file.text_bytes += pieces[i].text_bytes;
    }
    return file;
}

static bool look_inside(InputFile *listed, Error *err) {
    bool ok = false;
    File file = {0};
    char start[CODEC_SNIFF];
    uint32_t declared = 0;
    size_t got;
    TRY(file_open(&file, listed->name, err));
    TRY(file_read(&file, start, sizeof start, &got, err));
    const Codec *codec = codec_of((Str){start, got}, listed->name);
    /* gzip ends with the length of its last member, modulo 4 GiB. */
    if (codec == &gzip_codec && listed->size > sizeof declared && listed->size < 128 * MIB)
        TRY(file_read_at(&file, listed->size - sizeof declared, &declared, sizeof declared, &got,
                         err));
    listed->text_bytes = listed->size;
    if (codec) {
        listed->kind = INPUT_COMPRESSED;
        listed->decode_cost = codec->cost;
        bool believable = declared > 2 * listed->size && declared / 1024 < listed->size;
        listed->text_bytes = believable ? declared : listed->size * USUAL_RATIO;
    }
    ok = true;
done:
    file_close(&file);
    return ok;
}

static bool is_new(Input *input, const FileInfo *info) {
    uint64_t identity[] = {info->device, info->inode};
    uint32_t known = input->seen.count;
    return dict_add(&input->seen, BYTES_OF(identity)) == known;
}

void input_leave_out(Input *input, const char *folder) {
    FileInfo info;
    if (io_info(folder, &info, &(Error){0}) && info.is_folder) is_new(input, &info);
}

static bool add_pipe(Input *input, const char *name, const char *path, Error *err) {
    if (!input->takes_pipes)
        return FAIL(err,
                    "Save it to a file first, or give it to `daybook load`, which takes pipes.",
                    "%s%s%s is a pipe or a device, and cannot be read twice",
                    name == path ? "\"" : "", name, name == path ? "\"" : "");
    input_add_file(input, &(InputFile){.name = name, .path = path, .kind = INPUT_PIPE});
    return true;
}

typedef struct {
    Input *input;
    const char *name, *path; /* as the user would write it, and absolute */
} NamedPath;

static bool add_place(NamedPath *place, const FileInfo *info, Error *err);

bool input_is_index(Str name) { return str_ends_with(name, STR(".lzo.index")); }

static Path path_below(const char *folder, const char *name) {
    return path_format("%s%s%s", folder, str_ends_with(str_of(folder), STR("/")) ? "" : "/", name);
}

static bool add_entry(void *context, const char *entry, Error *err) {
    const NamedPath *folder = context;
    if (input_skips_name(str_of(entry))) return true;
    Path name = path_below(folder->name, entry), path = path_below(folder->path, entry);
    FileInfo info;
    if (!io_info(name.text, &info, err)) return false;
    if (!info.exists) return FAIL_SYSTEM(err, ENOENT, "could not read \"%s\"", name.text);
    /* A pipe or socket that lies in a folder holds no log, and opening it might wait for ever. */
    if (!info.is_folder && !info.is_regular) return true;
    return add_place(&(NamedPath){folder->input, name.text, path.text}, &info, err);
}

static bool add_place(NamedPath *place, const FileInfo *info, Error *err) {
    if (!is_new(place->input, info)) return true;
    if (info->is_folder) return io_list_folder(place->name, add_entry, place, err);
    InputFile file = {.name = place->name,
                      .path = place->path,
                      .size = info->size,
                      .modified = info->modified,
                      .touched = info->touched,
                      .inode = info->inode};
    if (!place->input->only_lists && !look_inside(&file, err)) return false;
    input_add_file(place->input, &file);
    return true;
}

static bool look_inside_object(InputFile *listed, Error *err) {
    const Codec *codec = codec_named(listed->path);
    bool ok = true;
    listed->kind = INPUT_COMPRESSED;
    if (!codec && listed->size >= SMALLEST_SHARED_OBJECT) {
        Source source = {0};
        ok = source_open(&source, listed, 0, err) && source_fill(&source, CODEC_SNIFF, err);
        codec = ok ? codec_of(source.unread, listed->name) : NULL;
        if (!codec) listed->kind = INPUT_PLAIN;
        source_close(&source);
    }
    listed->text_bytes = listed->size * (codec ? USUAL_RATIO : 1);
    listed->decode_cost = codec ? codec->cost : 0;
    return ok;
}

static bool is_hidden_below(const char *folder, const char *path) {
    for (Str rest = str_of(path + strlen(folder)), name; str_split(&rest, '/', &name);)
        if (name.len && input_skips_name(name)) return true;
    return false;
}

static bool add_objects(Input *input, const char *name, Error *err) {
    S3Listing listing;
    if (!s3_find(name, &listing, err)) return false;
    for (size_t i = 0; i < listing.count; i++) {
        const S3Object *object = &listing.objects[i];
        const uint32_t known = input->seen.count;
        if (is_hidden_below(name, object->path) || input_is_index(str_of(object->path)) ||
            dict_add(&input->seen, str_of(object->path)) != known)
            continue;
        InputFile file = {object->path, object->path, object->size,
                          .touched = (int64_t)object->version};
        if (__builtin_mul_overflow(object->modified, 1000000000, &file.modified)) file.modified = 0;
        if (!input->only_lists && !look_inside_object(&file, err)) return false;
        input_add_file(input, &file);
    }
    return true;
}

/* No shell can expand these. */
static bool add_s3_pattern(Input *input, const char *pattern, Error *err) {
    Buf matches = {0};
    bool ok = glob_paths(pattern, &input->arena, &matches, err) &&
              (matches.len ||
               FAIL(err, "Check the path. It names an object or a folder, and may have * and ?.",
                    "there is nothing at \"%s\"", pattern));
    for (size_t i = 0; ok && i < BUF_COUNT(&matches, const char *); i++)
        ok = add_objects(input, BUF_ITEMS(&matches, const char *)[i], err);
    buf_free(&matches);
    return ok;
}

static bool add_named(Input *input, const char *name, Error *err) {
    FileInfo info = {0};
    Path path;
    if (strcmp(name, "-") == 0)
        return !is_new(input, &info) || add_pipe(input, "standard input", name, err);
    if (is_s3_path(name)) return add_s3_pattern(input, name, err);
    /* A URL may hold a password, so it is not repeated. */
    if (strstr(name, "://"))
        return FAIL_USAGE(err,
                          "Copy the files here, or pipe them in: hdfs dfs -text PATH | daybook "
                          "load app -",
                          "this takes files, folders and s3:// paths, not a URL");
    if (!io_info(name, &info, err)) return false;
    if (info.is_regular && input_is_index(str_of(name))) {
        console_warn("passed over \"%s\": it is an LZO file's index, and holds no lines", name);
        return true;
    }
    if (info.exists && !info.is_folder && !info.is_regular)
        return !is_new(input, &info) || add_pipe(input, name, name, err);
    if (path_resolve(name, &path, err))
        return add_place(&(NamedPath){input, name, path.text}, &info, err);
    if (str_starts_with(str_of(name), STR("/dev/fd/")))
        error_hint(err, "Ranks do not inherit the shell's <(...). Use --ranks 1, or a pipe to -.");
    return false;
}

bool input_add_path(Input *input, const char *path, Error *err) {
    return add_named(input, path, err) && memory_check(err);
}

bool input_has_pipe(const Input *input) {
    for (size_t i = 0; i < input_count(input); i++)
        if (input_file(input, i)->kind == INPUT_PIPE) return true;
    return false;
}

uint64_t input_text_bytes(const Input *input) {
    uint64_t total = 0;
    for (size_t i = 0; i < input_count(input); i++) total += input_file(input, i)->text_bytes;
    return total;
}

bool input_share(const Input *input, Input *copy, Error *err) {
    Buf message = {0}, pieces = {0};
    for (size_t i = 0; comm_is_root() && i < input_count(input); i++)
        pack_file(&message, input_file(input, i));
    bool ok = comm_broadcast_buf(&message, err), has_objects = false;
    const Str all = buf_str(&message);
    for (const char *at = all.ptr; ok && at < all.ptr + all.len;) {
        InputFile file = unpack_file(&at, &pieces);
        input_add_file(copy, &file);
        has_objects |= is_s3_path(file.path);
    }
    buf_free(&message);
    buf_free(&pieces);
    return ok && comm_agree(true, err) && (!has_objects || s3_share_account(err));
}

void input_free(Input *input) {
    const size_t count = input_count(input);
    arena_free(&input->arena);
    buf_free(&input->files);
    dict_free(&input->seen);
    *input = (Input){0};
    memory_trim_after(count);
}
