#include "store/file_reader.h"

#include "store/chunk_cache.h"
#include "table/bucket.h"

#include <stdlib.h>

typedef struct StreamState {
    const ChunkPlace *chunks;
    uint64_t total_bytes;
    uint64_t window_start; /* `window` holds whole chunks from this byte of the stream on */
    Buf window;
    size_t next_group; /* the one after that last read, whose part is `bytes` */
    Str bytes;
} StreamState;

static uint64_t stream_end(const FileReader *reader, size_t group, size_t stream) {
    return reader->groups[group * (1 + reader->counts.stream_count) + 1 + stream];
}

static bool read_checked(FileReader *reader, ChunkPlace place, Buf *out, Error *err) {
    if (!file_read_range(&reader->file, place.offset, place.size, out, err)) return false;
    if (out->len != place.size) return FAIL_DAMAGED(err, reader->file.path, "it is cut short");
    return hash64(buf_str(out)) == place.checksum ||
           FAIL_DAMAGED(err, reader->file.path, "its checksum does not match");
}

/* Takes `count` items off the front of the index; NULL if it is too short. */
static const void *take(Str *rest, uint64_t count, size_t size) {
    if (count > rest->len / size) return NULL;
    *rest = (Str){rest->ptr + count * size, rest->len - count * size};
    return rest->ptr - count * size;
}

static bool rows_add_up(const FileReader *reader, uint64_t rows) {
    uint64_t in_groups = 0, in_buckets = 0;
    for (size_t g = 0; g < reader->counts.group_count; g++) {
        if (!file_reader_rows(reader, g) || file_reader_rows(reader, g) > GROUP_ROWS) return false;
        in_groups += file_reader_rows(reader, g);
    }
    for (size_t b = 0; b < reader->counts.bucket_count; b++) {
        const BucketRows *bucket = &reader->buckets[b];
        if (bucket->bucket >= BUCKET_COUNT || !bucket->rows || bucket->rows > rows) return false;
        in_buckets += bucket->rows;
    }
    return in_groups == rows && in_buckets == rows;
}

static bool parse_index(FileReader *reader, uint64_t rows) {
    Str rest = buf_str(&reader->index);
    const size_t stream_count = reader->counts.stream_count;
    const IndexHeader *header = take(&rest, 1, sizeof *header);
    if (!header || header->stream_count != stream_count || !header->group_count) return false;
    reader->counts = *header;
    reader->buckets = take(&rest, header->bucket_count, sizeof(BucketRows));
    reader->groups = take(&rest, header->group_count, (1 + stream_count) * sizeof(uint64_t));
    reader->ranges = take(&rest, header->group_count,
                          max_size(stream_count / STREAM_COUNT, 1) * sizeof(ColumnRange));
    if (!reader->buckets || !reader->groups || !reader->ranges) return false;
    for (size_t s = 0; s < stream_count; s++) {
        StreamState *stream = &reader->streams[s];
        for (size_t g = 0; g < header->group_count; g++) {
            if (stream_end(reader, g, s) < stream->total_bytes) return false;
            stream->total_bytes = stream_end(reader, g, s);
        }
        stream->chunks = take(&rest, chunks_in(stream->total_bytes), sizeof(ChunkPlace));
        if (!stream->chunks) return false;
    }
    return !rest.len && rows_add_up(reader, rows);
}

bool file_reader_open(FileReader *reader, const Partition *partition, const cJSON *listed,
                      Error *err) {
    const size_t columns =
        partition->schema.column_count + (layer_of_file(listed) ? LAYER_COLUMNS : 0);
    const size_t stream_count = columns * STREAM_COUNT;
    *reader = (FileReader){.streams = memory_new(stream_count, sizeof(StreamState))};
    if (!reader->streams) return FAIL_MEMORY(err);
    reader->counts.stream_count = stream_count;
    const cJSON *index = document_get(listed, "index");
    ChunkPlace place = {document_count(index, "offset"), document_count(index, "bytes"),
                        document_hash(index, "checksum").low};
    reader->checksum = place.checksum;
    if (!file_open(&reader->file, partition_file(partition, listed).text, err)) return false;
    if (!read_checked(reader, place, &reader->index, err)) return false;
    return parse_index(reader, document_count(listed, "rows")) ||
           FAIL_DAMAGED(err, reader->file.path, "its index is malformed");
}

static bool read_chunk(FileReader *reader, ChunkPlace place, size_t width, char *to, size_t len,
                       Error *err) {
    if (!read_checked(reader, place, &reader->compressed, err)) return false;
    const Str compressed = buf_str(&reader->compressed);
    const bool ok = reader->caches_chunks
                        ? chunk_cache_decompress(compressed, place.checksum, width, to, len)
                        : chunk_decompress(compressed, width, to, len);
    if (ok) return true;
    return memory_check(err) && FAIL_DAMAGED(err, reader->file.path, "a chunk does not decompress");
}

bool file_reader_stream(FileReader *reader, size_t group, size_t stream, size_t width, Str *bytes,
                        Error *err) {
    StreamState *state = &reader->streams[stream];
    Buf *window = &state->window;
    uint64_t start = group ? stream_end(reader, group - 1, stream) : 0;
    uint64_t end = stream_end(reader, group, stream), first = start - start % CHUNK_BYTES;
    *bytes = state->next_group == group + 1 ? state->bytes : STR_NULL;
    if (bytes->ptr) return true;
    state->next_group = 0;
    /* Otherwise every column that ever held a huge value would keep the room for it. */
    if (window->capacity > 2 * (end - first) + MIB) buf_free(window);
    if (start == end) return true;

    /* A group often starts in the chunk in which the last one ended. */
    uint64_t passed = first - state->window_start;
    window->len = first >= state->window_start && passed < window->len ? window->len - passed : 0;
    if (window->len && passed) memmove(window->data, window->data + passed, window->len);
    state->window_start = first;
    const size_t chunk_len = min_size(state->total_bytes, CHUNK_BYTES);
    for (; first + window->len < end; window->len += chunk_len) {
        char *to = buf_reserve(window, chunk_len);
        if (!to) return FAIL_MEMORY(err);
        const ChunkPlace place = state->chunks[(first + window->len) / CHUNK_BYTES];
        if (!read_chunk(reader, place, width, to, chunk_len, err)) return false;
    }
    state->bytes = *bytes = (Str){window->data + (start - first), end - start};
    state->next_group = group + 1;
    return true;
}

void file_reader_close(FileReader *reader) {
    for (size_t s = 0; reader->streams && s < reader->counts.stream_count; s++)
        buf_free(&reader->streams[s].window);
    free(reader->streams);
    file_close(&reader->file);
    buf_free(&reader->index);
    buf_free(&reader->compressed);
    *reader = (FileReader){0};
}
