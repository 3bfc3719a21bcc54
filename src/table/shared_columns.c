#include "table/shared_columns.h"

#include "table/encoding.h"

#include <stdlib.h>

bool shared_create(SharedColumns *shared, const Column *columns, size_t count, Error *err) {
    *shared = (SharedColumns){.columns = memory_new(count, sizeof *shared->columns)};
    for (; shared->columns && shared->column_count < count; shared->column_count++) {
        SharedColumn *column = &shared->columns[shared->column_count];
        /* The few more keep the columns' latest entries out of each other's way in the cache. */
        column->ids = memory_resize(NULL, (MOST_SHARED_ENTRIES + 32) * sizeof *column->ids);
        if (columns[shared->column_count].type != TYPE_TEXT)
            column->numbers = memory_resize(NULL, MOST_SHARED_ENTRIES * sizeof *column->numbers);
    }
    return memory_check(err);
}

void shared_free(SharedColumns *shared) {
    for (size_t i = 0; i < shared->column_count; i++) {
        free(shared->columns[i].ids);
        free(shared->columns[i].numbers);
        dict_free(&shared->columns[i].texts);
    }
    free(shared->columns);
    *shared = (SharedColumns){0};
}

void shared_clear(SharedColumns *shared) {
    for (size_t i = 0; i < shared->column_count; i++) {
        Dict *texts = &shared->columns[i].texts;
        (dict_memory(texts) > 2 * MIB ? dict_free : dict_clear)(texts);
        memset(shared->columns[i].recent, 0, sizeof shared->columns[i].recent);
    }
    shared->entries = shared->bytes = 0;
}

uint16_t shared_find_text(SharedColumns *shared, SharedColumn *column, Str text) {
    const size_t before = column->texts.bytes.len;
    const uint32_t number = dict_add(&column->texts, text);
    shared->bytes += column->texts.bytes.len - before;
    return (uint16_t)(number + 1);
}

PER_ROW void shared_encode_texts(const SharedColumn *column, const uint16_t *entries, size_t count,
                                 uint16_t *codes, Buf *lengths, Buf *data) {
    /* One thread runs in a rank. Between calls, every id is unseen. */
    static uint16_t numbers[MOST_SHARED_ENTRIES + 1]; /* by id: from 1, as they are first seen */
    static uint16_t seen[MOST_SHARED_ENTRIES + 1];    /* ids, in that order */
    const uint16_t *const ids = column->ids;
    size_t distinct = 0;
    numbers[0] = (uint16_t)(CODE_NULL - CODE_NEW);
    for (size_t i = 0; i < count; i++) {
        const uint16_t id = ids[entries[i]], number = numbers[id];
        codes[i] = (uint16_t)(number + CODE_NEW);
        if (number) continue;
        seen[distinct++] = id;
        numbers[id] = (uint16_t)distinct;
    }
    for (size_t i = 0; i < distinct; i++) {
        numbers[seen[i]] = 0;
        const Str text = dict_get(&column->texts, seen[i] - 1u);
        char *to = buf_reserve(data, text.len);
        if (UNLIKELY(!to)) continue;
        copy_padded(to, text.ptr, text.len);
        data->len += text.len;
        BUF_PUSH(lengths, uint32_t, (uint32_t)text.len);
    }
}
