/* change_reader.h: the changes of one layer above a partition's base, in order. layers.h says what
 * a change is. For store/ only. Not collective. */
#ifndef DAYBOOK_CHANGE_READER_H
#define DAYBOOK_CHANGE_READER_H
#include "store/layer_reader.h"

typedef struct {
    LayerReader reader;
    size_t change; /* the current one, as a row of the reader's group */

    ColumnData numbers[LAYER_COLUMNS];
    bool is_patch;
    const cJSON *copy; /* in a patch: the change's LAYER_FROM, which its LAYER_COUNT follows */
} ChangeReader;

/* It starts at the end of a group. Close it even after a failure. */
MUST_USE bool change_reader_open(ChangeReader *changes, const Partition *partition, size_t layer,
                                 Error *err);
static inline bool change_reader_ends_group(const ChangeReader *changes) {
    return changes->change == changes->reader.rows;
}
/* Moves to the first change of the next group. After the last group, the reader has no rows. */
MUST_USE bool change_reader_next_group(ChangeReader *changes, const Partition *partition,
                                       Error *err);

static inline uint64_t change_number(const ChangeReader *changes, LayerColumn column) {
    if (UNLIKELY(changes->is_patch) && column != LAYER_BUCKET) {
        const cJSON *copy = changes->copy;
        const cJSON *item = copy && column == LAYER_COUNT ? copy->next : copy;
        return item ? (uint64_t)item->valuedouble : 0;
    }
    const ColumnData *data = &changes->numbers[column];
    return (uint64_t)data->integers[data->entries[changes->change]];
}

static inline bool change_adds_row(const ChangeReader *changes) {
    return changes->numbers[LAYER_BUCKET].entries[changes->change] != 0;
}

/* Moves on by one change, which may reach the end of the group. */
static inline void change_reader_step(ChangeReader *changes) {
    changes->change++;
    if (changes->copy) changes->copy = changes->copy->next ? changes->copy->next->next : NULL;
}

/* Fails, for a change that copies rows which the table below does not have, or not in order. */
MUST_USE bool change_reader_refuse(const ChangeReader *changes, Error *err);
/* Safe on `ChangeReader changes = {0}`. */
void change_reader_close(ChangeReader *changes);
#endif
