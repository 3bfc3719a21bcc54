#include "table/spill.h"

#include <lz4.h>

/* Only a very long line makes a block this large, and the room that it took is given back. */
static void drop_oversize_buffer(Spill *spill) {
    if (spill->compressed.len > 10 * MIB) buf_free(&spill->compressed);
}

bool spill_write_stored(Spill *spill, const char *stored, SpillBlock *block, Error *err) {
    if (!spill->file.path && !file_create_scratch(&spill->file, spill->folder, err)) return false;
    block->offset = spill->size;
    spill->size += block->stored;
    if (file_write_at(&spill->file, block->offset, (Str){stored, block->stored}, err)) return true;
    error_hint(
        err,
        "Rows that do not fit in --memory go there. Free some space, or set warehouse.scratch.");
    return false;
}

bool spill_write(Spill *spill, Str bytes, SpillBlock *block, Error *err) {
    int room = bytes.len <= LZ4_MAX_INPUT_SIZE ? LZ4_compressBound((int)bytes.len) : 0;
    char *to = buf_resize(&spill->compressed, (size_t)room, 1);
    if (!to || !room) return FAIL_MEMORY(err);
    block->len = (uint32_t)bytes.len;
    block->stored = (uint32_t)LZ4_compress_fast(bytes.ptr, to, (int)bytes.len, room, 4);
    bool ok = spill_write_stored(spill, to, block, err);
    drop_oversize_buffer(spill);
    return ok;
}

bool spill_read_stored(Spill *spill, SpillBlock block, Buf *out, Error *err) {
    char *to = buf_reserve(out, block.stored);
    if (!to) return FAIL_MEMORY(err);
    out->len += block.stored;
    return file_read_exactly(&spill->file, block.offset, to, block.stored, err);
}

bool spill_read(Spill *spill, SpillBlock block, char *to, Error *err) {
    spill->compressed.len = 0;
    if (!spill_read_stored(spill, block, &spill->compressed, err)) return false;
    int len = LZ4_decompress_safe(spill->compressed.data, to, (int)block.stored, (int)block.len);
    drop_oversize_buffer(spill);
    return len == (int)block.len ||
           FAIL(err, "Check that disk, or set warehouse.scratch to another.",
                "a scratch file in \"%s\" came back damaged", spill->folder);
}

void spill_close(Spill *spill) {
    file_close(&spill->file);
    buf_free(&spill->compressed);
    spill->size = 0;
}
