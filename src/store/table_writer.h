/* table_writer.h: writes a partition. Each rank adds the rows of its own buckets, in order.
 *
 *   table_writer_open; rows; table_writer_flush; comm_agree; table_writer_put; table_writer_close
 *
 * A row is either table_writer_add, or values set on `group` and then table_writer_end_row. A
 * writer that has a parent takes rows only the first way, and stores just those that differ. */
#ifndef DAYBOOK_TABLE_WRITER_H
#define DAYBOOK_TABLE_WRITER_H
#include "store/commit.h"
#include "store/table_file.h"
#include "table/bucket.h"
#include "table/group.h"

typedef struct {
    Group group;
    /* The sum of the rows' hashes; with table_writer_end_row, the caller's to add. */
    Hash128 content;
    uint64_t bytes; /* written by this rank so far */
    size_t memory;  /* --memory, which sizes its files. Lower it where several writers are open */

    const Schema *schema;
    Commit *commit;
    Day day;
    const Owners *owners;
    BucketRows bucket; /* the one being written */
    FileContent file;
    Buf *pending; /* for each stream, what does not fill a chunk yet */
    Buf listing;  /* what the manifest will say of each file */

    /* A writer that is not opened may have just this, which takes what table_writer_add is given.
     */
    struct Excerpt *held;
    struct RowDiff *diff; /* with a parent */
    struct {
        uint64_t from, count; /* the rows below that are to be copied, and are not yet written */
        unsigned bucket;      /* of the last row, if `has_begun` */
        bool has_begun;
        bool are_shared; /* a patch has kept another's files, which hold them */
        Value *row;      /* working memory */
    } changes;
} TableWriter;

/* `owners` tells where another rank's buckets lie between this one's, so that no two files overlap.
 * It may be NULL if only one rank adds rows. `schema` must outlive the writer. */
MUST_USE bool table_writer_open(TableWriter *writer, Commit *commit, const Schema *schema, Day day,
                                const Owners *owners, Error *err);

/* The same, over a parent that parent.h has given, and that need not exist. */
MUST_USE bool table_writer_open_over(TableWriter *writer, Commit *commit, const Schema *schema,
                                     Day day, const Owners *owners, const Entry *parent,
                                     Error *err);

/* For patch.c: the writer of one more layer over `old`, a partition of the same day. Each change
 * copies the old rows from `first` up to `end`, and then adds `row` unless that is NULL. */
MUST_USE bool table_writer_open_patch(TableWriter *writer, Commit *commit, const Schema *schema,
                                      const Entry *old, Hash128 hash, Error *err);
MUST_USE bool table_writer_add_change(TableWriter *writer, uint64_t first, uint64_t end,
                                      const Value *row, Error *err);

MUST_USE bool table_writer_add(TableWriter *writer, const Value *row, Error *err);
/* The same for a row whose place is given. It adds nothing to `content`. */
MUST_USE bool table_writer_add_at(TableWriter *writer, uint64_t place, const Value *row,
                                  Error *err);

/* The same for a table with no maps, given the row's place and its value_bytes, packed and padded.
 */
MUST_USE bool table_writer_add_packed(TableWriter *writer, uint64_t place, Str values, Error *err);

/* Says which bucket the next rows are in. Call it before setting their values. */
MUST_USE bool table_writer_enter_bucket(TableWriter *writer, unsigned bucket, Error *err);
MUST_USE bool table_writer_end_group(TableWriter *writer, Error *err);
MUST_USE static inline bool table_writer_end_row(TableWriter *writer, Error *err) {
    writer->bucket.rows++;
    return LIKELY(!group_end_row(&writer->group)) || table_writer_end_group(writer, err);
}

/* For a partition that is rewritten by one rank: the next rows are those of a file that the old
 * manifest lists, which stays as it is. */
MUST_USE bool table_writer_keep_file(TableWriter *writer, const cJSON *listed, Error *err);
/* Likewise, they are the current group of a base with the same columns, which is not decoded. */
struct LayerReader;
MUST_USE bool table_writer_copy_group(TableWriter *writer, struct LayerReader *from, Error *err);

/* Writes what is left, and gives back the writer's working memory. */
MUST_USE bool table_writer_flush(TableWriter *writer, Error *err);
/* Collective. Gathers the ranks' files into a manifest, and puts it in the commit. `details` may be
 * NULL; rank 0's members are copied into the manifest. */
MUST_USE bool table_writer_put(TableWriter *writer, const cJSON *details, Error *err);
/* Collective. Whether the partition is sound, and has just the rows that were written. */
bool table_writer_repeats(const TableWriter *writer, const Entry *entry);
/* Safe on `TableWriter writer = {0}`. */
void table_writer_close(TableWriter *writer);
/* Makes the columns' names and types part of the content, for a table in which they can change. */
void table_writer_hash_columns(TableWriter *writer);
#endif
