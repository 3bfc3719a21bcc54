/* file_reader.h: checked reads of one table file, through its index. For store/ only. */
#ifndef DAYBOOK_FILE_READER_H
#define DAYBOOK_FILE_READER_H
#include "store/partition.h"
#include "store/table_file.h"

typedef struct {
    File file;
    uint64_t checksum; /* of its index, and so of all its data */
    Buf index, compressed;
    IndexHeader counts;
    const BucketRows *buckets;
    const uint64_t *groups;
    const ColumnRange *ranges;
    struct StreamState *streams;
    bool caches_chunks; /* set it after opening, for a file that will be read again */
} FileReader;

/* `listed` is one of the manifest's files. Close the reader even after a failure. */
MUST_USE bool file_reader_open(FileReader *reader, const Partition *partition, const cJSON *listed,
                               Error *err);
static inline size_t file_reader_rows(const FileReader *reader, size_t group) {
    return reader->groups[group * (1 + reader->counts.stream_count)];
}
/* One group's part of a stream: padded, and valid until that stream is read for another group. */
MUST_USE bool file_reader_stream(FileReader *reader, size_t group, size_t stream, size_t width,
                                 Str *bytes, Error *err);
void file_reader_close(FileReader *reader);
#endif
