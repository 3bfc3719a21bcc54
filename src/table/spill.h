/* spill.h: compressed blocks in a scratch file, for what does not fit in memory. */
#ifndef DAYBOOK_SPILL_H
#define DAYBOOK_SPILL_H
#include "base/io.h"

/* Set `folder`; the file is made on first use, and vanishes with the process. */
typedef struct {
    const char *folder;
    File file;
    uint64_t size;
    Buf compressed;
} Spill;

typedef struct {
    uint64_t offset;
    uint32_t stored, len; /* compressed, and not */
} SpillBlock;

/* `bytes` must be under 2 GB. */
MUST_USE bool spill_write(Spill *spill, Str bytes, SpillBlock *block, Error *err);
/* Fills `block.len` bytes. */
MUST_USE bool spill_read(Spill *spill, SpillBlock block, char *to, Error *err);

/* For moving a block to another rank's file as it is. The first appends to `out`. */
MUST_USE bool spill_read_stored(Spill *spill, SpillBlock block, Buf *out, Error *err);
MUST_USE bool spill_write_stored(Spill *spill, const char *stored, SpillBlock *block, Error *err);
void spill_close(Spill *spill);
#endif
