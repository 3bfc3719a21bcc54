#include "store/change_reader.h"

bool change_reader_open(ChangeReader *changes, const Partition *partition, size_t layer,
                        Error *err) {
    const size_t first_patch = partition->layers.count - partition->layers.patches;
    *changes = (ChangeReader){.is_patch = layer >= first_patch};
    if (changes->is_patch) {
        const cJSON *list =
            cJSON_GetArrayItem(partition->layers.copies, (int)(layer - first_patch));
        changes->copy = cJSON_GetArrayItem(list, 0);
    }
    return layer_reader_open(&changes->reader, partition, layer, err);
}

bool change_reader_next_group(ChangeReader *changes, const Partition *partition, Error *err) {
    LayerReader *reader = &changes->reader;
    changes->change = 0;
    if (!layer_reader_next(reader, partition, NULL, err)) return false;
    for (size_t i = 0; reader->rows && i < LAYER_COLUMNS; i++) {
        const size_t column = reader->schema.column_count + i;
        if (!layer_reader_integers(reader, column, &changes->numbers[i], err)) return false;
    }
    return true;
}

bool change_reader_refuse(const ChangeReader *changes, Error *err) {
    return FAIL_DAMAGED(err, changes->reader.file.file.path, "it changes rows that are not there");
}

void change_reader_close(ChangeReader *changes) {
    for (size_t i = 0; i < LAYER_COLUMNS; i++) column_data_free(&changes->numbers[i]);
    layer_reader_close(&changes->reader);
}
