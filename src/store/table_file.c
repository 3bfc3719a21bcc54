/* The only code that calls HDF5. The library builds the file in memory, so that all writing goes
 * through base/io.h. */
#include "store/table_file.h"

#include "base/assert.h"

#include <errno.h>
#include <hdf5.h>
#include <stdio.h>

#define FAIL_HDF5(err) (memory_check(err) && FAIL(err, NULL, "HDF5 could not lay out a file"))
/* More than the library allocates for itself and for one file. */
#define HDF5_MEMORY (8 * MIB)

static const char *const stream_names[STREAM_COUNT] = {
    "runs", "codes", "lengths", "data", "map_codes", "map_lengths", "map_data"};

/* The library keeps its image of the file in our Buf, which outlives the file and is reused. */
static void *resize_image(void *old, size_t size, H5FD_file_image_op_t operation, void *image) {
    (void)old, (void)operation;
    return buf_resize(image, size, 1);
}
static herr_t keep_image(void *bytes, H5FD_file_image_op_t operation, void *image) {
    (void)bytes, (void)operation, (void)image;
    return 0;
}
static void *share_context(void *image) { return image; }
static herr_t keep_context(void *image) {
    (void)image;
    return 0;
}

/* The library often crashes when an allocation fails, so find out first that none will. */
static bool has_room_for_hdf5(Error *err) {
    memory_unmap(memory_map(HDF5_MEMORY), HDF5_MEMORY);
    return memory_check(err);
}

static hid_t create_file(Buf *image) {
    H5dont_atexit();
    H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
    H5FD_file_image_callbacks_t callbacks = {.image_realloc = resize_image,
                                             .image_free = keep_image,
                                             .udata_copy = share_context,
                                             .udata_free = keep_context,
                                             .udata = image};
    hid_t access = H5Pcreate(H5P_FILE_ACCESS), creation = H5Pcreate(H5P_FILE_CREATE), file = -1;
    /* The driver first tries to open the name, so give it one that cannot exist. */
    if (H5Pset_fapl_core(access, 1, false) >= 0 &&
        H5Pset_file_image_callbacks(access, &callbacks) >= 0 &&
        H5Pset_libver_bounds(access, H5F_LIBVER_V110, H5F_LIBVER_V110) >= 0 &&
        H5Pset_obj_track_times(creation, false) >= 0)
        file = H5Fcreate("/dev/null/daybook", H5F_ACC_TRUNC, creation, access);
    H5Pclose(access);
    H5Pclose(creation);
    return file;
}

static hid_t untimed(hid_t class) {
    hid_t list = H5Pcreate(class);
    H5Pset_obj_track_times(list, false);
    return list;
}

static hid_t create_group(hid_t parent, const char *name) {
    hid_t creation = untimed(H5P_GROUP_CREATE);
    hid_t group = H5Gcreate2(parent, name, H5P_DEFAULT, creation, H5P_DEFAULT);
    H5Pclose(creation);
    return group;
}

/* Closes `creation`. */
static hid_t create_dataset(hid_t parent, const char *name, hid_t type, hsize_t rows, hsize_t width,
                            hid_t creation) {
    hid_t space = H5Screate_simple(width > 1 ? 2 : 1, (hsize_t[]){rows, width}, NULL);
    H5Pset_dset_no_attrs_hint(creation, true);
    hid_t dataset = H5Dcreate2(parent, name, type, space, H5P_DEFAULT, creation, H5P_DEFAULT);
    H5Sclose(space);
    H5Pclose(creation);
    return dataset;
}

static hid_t item_type(ColumnType type, size_t width) {
    if (width == 8) return type == TYPE_DOUBLE ? H5T_IEEE_F64LE : H5T_STD_U64LE;
    return width == 4 ? H5T_STD_U32LE : width == 2 ? H5T_STD_U16LE : H5T_STD_U8LE;
}

static bool write_stream(FileContent *content, hid_t parent, size_t stream, uint64_t bytes) {
    ColumnType type = content->schema->columns[stream / STREAM_COUNT].type;
    StreamKind kind = (StreamKind)(stream % STREAM_COUNT);
    size_t width = stream_width(type, kind);
    hsize_t chunk_items = min_size(bytes, CHUNK_BYTES) / width;
    hid_t creation = untimed(H5P_DATASET_CREATE);
    bool ok = H5Pset_chunk(creation, 1, &chunk_items) >= 0 &&
              (width == 1 || H5Pset_shuffle(creation) >= 0) && H5Pset_deflate(creation, 1) >= 0;
    hid_t dataset = create_dataset(parent, stream_names[kind], item_type(type, width),
                                   bytes / width, 1, creation);
    ChunkPlace *chunks = BUF_ITEMS(&content->chunks[stream], ChunkPlace);
    for (size_t i = 0; ok && i < chunks_in(bytes); i++) {
        hsize_t first_item = i * chunk_items, size;
        haddr_t address = 0;
        unsigned skipped_filters;
        ok = H5Dwrite_chunk(dataset, H5P_DEFAULT, 0, &first_item, chunks[i].size,
                            content->compressed.data + chunks[i].offset) >= 0 &&
             H5Dget_chunk_info_by_coord(dataset, &first_item, &skipped_filters, &address, &size) >=
                 0;
        chunks[i].offset = address;
    }
    return H5Dclose(dataset) >= 0 && ok;
}

static bool write_columns(FileContent *content, hid_t file, const uint64_t *stream_bytes) {
    hid_t columns = create_group(file, content->holds_changes ? "changes" : "columns");
    bool ok = true;
    for (size_t c = 0; ok && c < content->schema->column_count; c++) {
        hid_t column = create_group(columns, content->schema->columns[c].name);
        for (size_t s = c * STREAM_COUNT; ok && s < (c + 1) * STREAM_COUNT; s++)
            ok = !stream_bytes[s] || write_stream(content, column, s, stream_bytes[s]);
        ok = H5Gclose(column) >= 0 && ok;
    }
    return H5Gclose(columns) >= 0 && ok;
}

static bool write_words(hid_t file, const char *name, const Buf *words, hsize_t width,
                        uint64_t *offset) {
    hid_t dataset = create_dataset(file, name, H5T_STD_U64LE, BUF_COUNT(words, uint64_t) / width,
                                   width, untimed(H5P_DATASET_CREATE));
    bool ok = H5Dwrite(dataset, H5T_STD_U64LE, H5S_ALL, H5S_ALL, H5P_DEFAULT, words->data) >= 0;
    if (offset) *offset = H5Dget_offset(dataset);
    return H5Dclose(dataset) >= 0 && ok;
}

static size_t stream_count(const FileContent *content) {
    return content->schema->column_count * STREAM_COUNT;
}

static void add_chunks_to_index(const FileContent *content, Buf *words) {
    for (size_t s = 0; s < stream_count(content); s++)
        buf_append_str(words, buf_str(&content->chunks[s]));
}

/* Has the library make the image. `words` is the index up to its chunks, and gains those. */
static bool lay_out(FileContent *content, Buf *words, Buf *image, uint64_t *index_offset,
                    Error *err) {
    const size_t streams = stream_count(content);
    const uint64_t *groups = BUF_ITEMS(&content->groups, uint64_t);
    const size_t group_words = BUF_COUNT(&content->groups, uint64_t);
    Buf group_rows = {0};
    for (size_t i = 0; i < group_words; i += 1 + streams)
        BUF_PUSH(&group_rows, uint64_t, groups[i]);

    buf_reserve(image, content->compressed.len + 2 * words->len + 256 * KIB);
    errno = 0;
    hid_t file = has_room_for_hdf5(err) ? create_file(image) : -1;
    bool ok = file >= 0 && write_columns(content, file, groups + group_words - streams) &&
              write_words(file, "groups", &group_rows, 1, NULL) &&
              write_words(file, "buckets", &content->buckets, 2, NULL);
    add_chunks_to_index(content, words);
    ok = ok && write_words(file, "index", words, 1, index_offset) &&
         H5Fflush(file, H5F_SCOPE_LOCAL) >= 0;
    /* Space that HDF5 has set aside but not written still belongs to the file. */
    ssize_t size = ok ? H5Fget_file_image(file, NULL, 0) : -1;
    ok = file >= 0 && H5Fclose(file) >= 0 && size > 0;
    if (errno == ENOMEM) memory_note_failure();
    while (ok && image->len < (size_t)size && buf_reserve(image, 1)) buf_append_char(image, 0);
    buf_free(&group_rows);
    return ok ? memory_check(err) : FAIL_HDF5(err);
}

/* The library takes a millisecond over even a tiny file, and the patches of successive days mostly
 * differ only in their chunks' bytes. So the last few small images are kept, to be filled again. */
enum { KEPT_IMAGES = 8, MOST_KEPT_BYTES = 32 * 1024 };
typedef struct {
    Hash128 shape;
    size_t size, index_offset, index_size;
    char bytes[MOST_KEPT_BYTES];
} KeptImage;
/* One thread runs in a rank, so all its writers share these. */
static KeptImage kept_images[KEPT_IMAGES];
static size_t kept_count;

/* Stands for all that the library is given, except the bytes of the chunks and of the index. */
static Hash128 shape_of(const FileContent *content) {
    Hash128 shape = hash_then(hash128(buf_str(&content->groups)), buf_str(&content->buckets));
    shape = HASH_THEN_VALUE(shape, content->holds_changes);
    for (size_t c = 0; c < content->schema->column_count; c++) {
        const Column *column = &content->schema->columns[c];
        shape = hash_then(HASH_THEN_VALUE(shape, column->type), str_of(column->name));
    }
    for (size_t s = 0; s < stream_count(content); s++) {
        const ChunkPlace *chunks = BUF_ITEMS(&content->chunks[s], ChunkPlace);
        for (size_t i = 0; i < BUF_COUNT(&content->chunks[s], ChunkPlace); i++)
            shape = HASH_THEN_VALUE(shape, chunks[i].size);
    }
    return shape;
}

static const KeptImage *find_image(Hash128 shape) {
    for (size_t i = 0; i < min_size(kept_count, KEPT_IMAGES); i++)
        if (hash_equal(kept_images[i].shape, shape)) return &kept_images[i];
    return NULL;
}

static void keep_small_image(Hash128 shape, const Buf *image, const ChunkPlace *index) {
    if (image->len > MOST_KEPT_BYTES) return;
    KeptImage *kept = &kept_images[kept_count++ % KEPT_IMAGES];
    kept->shape = shape;
    kept->size = image->len;
    kept->index_offset = index->offset;
    kept->index_size = index->size;
    memcpy(kept->bytes, image->data, image->len);
}

/* Gives the very bytes that lay_out would. The kept image's own index says where chunks go. */
static bool fill_again(const KeptImage *kept, FileContent *content, Buf *words, Buf *image,
                       Error *err) {
    buf_append(image, kept->bytes, kept->size);
    if (!memory_check(err)) return false;
    const char *listed = kept->bytes + kept->index_offset + words->len;
    for (size_t s = 0; s < stream_count(content); s++) {
        ChunkPlace *chunks = BUF_ITEMS(&content->chunks[s], ChunkPlace);
        for (size_t i = 0; i < BUF_COUNT(&content->chunks[s], ChunkPlace); i++) {
            ChunkPlace old;
            memcpy(&old, listed, sizeof old);
            listed += sizeof old;
            memcpy(image->data + old.offset, content->compressed.data + chunks[i].offset, old.size);
            chunks[i].offset = old.offset;
        }
    }
    add_chunks_to_index(content, words);
    if (!memory_check(err)) return false;
    ASSERT(words->len == kept->index_size);
    memcpy(image->data + kept->index_offset, words->data, words->len);
    return true;
}

bool table_file_build(FileContent *content, Buf *image, ChunkPlace *index, Error *err) {
    const size_t streams = stream_count(content);
    Buf words = {0};
    BUF_PUSH(&words, IndexHeader, streams, BUF_COUNT(&content->groups, uint64_t) / (1 + streams),
             BUF_COUNT(&content->buckets, BucketRows));
    buf_append_str(&words, buf_str(&content->buckets));
    buf_append_str(&words, buf_str(&content->groups));
    buf_append_str(&words, buf_str(&content->ranges));

    const Hash128 shape = shape_of(content);
    const KeptImage *kept = find_image(shape);
    image->len = 0;
    index->offset = kept ? kept->index_offset : 0;
    const bool ok = kept ? fill_again(kept, content, &words, image, err)
                         : lay_out(content, &words, image, &index->offset, err);
    index->size = words.len;
    index->checksum = hash64(buf_str(&words));
    if (ok && !kept) keep_small_image(shape, image, index);
    buf_free(&words);
    return ok;
}
