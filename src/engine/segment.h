/* segment.h: where a shuffle keeps its rows, in memory or spilled. For engine/ only.
 *
 * A segment holds rows of one shard (a range of buckets), and needs nothing outside itself, so it
 * can be spilled or sent whole. It is two chains of pages, with the records of record.h. */
#ifndef DAYBOOK_SEGMENT_H
#define DAYBOOK_SEGMENT_H
#include "engine/record.h"
#include "table/spill.h"

typedef struct Page {
    struct Page *next;
    uint32_t used, size; /* `used` is set when the chain moves on, or ends */
    char bytes[];        /* padded */
} Page;

typedef enum { CHAIN_PREFIXES, CHAIN_ROWS, CHAIN_COUNT } ChainKind;

typedef struct {
    char *at, *end; /* the room in the last page, kept here to spare a cache miss */
    Page *first, *last;
    SpillBlock block; /* `len` is always the chain's; the rest is set once it is spilled */
} Chain;

typedef struct {
    uint32_t shard;
    uint32_t prefix_count, row_count;
    bool spilled;
    Chain chains[CHAIN_COUNT];
} Segment;

typedef struct {
    char *pool; /* all the pages of the usual size */
    size_t pool_size, pool_used, page_size;
    Page *free_pages;
    bool draining;      /* no page is needed again, so those released go back to the system */
    size_t limit, held; /* bytes in pages */
    Buf closed;         /* Segment */
    size_t settled;     /* so many of those, from the first, are known to hold no pages */
    Spill spill;
    Buf flat;
} SegmentStore;

MUST_USE bool segment_store_open(SegmentStore *store, size_t limit, size_t page_size,
                                 const char *scratch, Error *err);
void segment_store_close(SegmentStore *store);
static inline bool segment_store_is_full(const SegmentStore *store) {
    return store->held > store->limit;
}
static inline bool segment_store_pools(const SegmentStore *store, const void *pointer) {
    return (uintptr_t)pointer - (uintptr_t)store->pool < store->pool_size;
}
/* Gives back to the system the unused ends of the closed segments' last pages. */
void segment_store_trim(SegmentStore *store);
/* Moves every closed segment to the scratch file. */
MUST_USE bool segment_store_spill(SegmentStore *store, Error *err);

char *chain_grow(SegmentStore *store, Chain *chain, size_t len);
/* Room for a record of `len` bytes, or NULL. Follow it with chain_advance. */
static inline char *chain_reserve(SegmentStore *store, Chain *chain, size_t len) {
    return LIKELY((uintptr_t)chain->end - (uintptr_t)chain->at >= len)
               ? chain->at
               : chain_grow(store, chain, len);
}
static inline void chain_advance(Chain *chain, size_t len) {
    chain->at += len;
    chain->block.len += (uint32_t)len;
}
static inline void chain_end_page(Chain *chain) {
    if (chain->last) chain->last->used = (uint32_t)(chain->at - chain->last->bytes);
}

static inline size_t segment_bytes(const Segment *segment) {
    return (size_t)segment->chains[CHAIN_PREFIXES].block.len +
           segment->chains[CHAIN_ROWS].block.len;
}
/* Frees its pages. */
void segment_release(SegmentStore *store, Segment *segment);
/* For changing a closed segment. The first replaces each of `records` with a chain, and empties it.
 * The second stores them again where they were, unless the segment has no rows left. */
MUST_USE bool segment_take(SegmentStore *store, Segment *segment, Buf records[CHAIN_COUNT],
                           Error *err);
MUST_USE bool segment_put_back(SegmentStore *store, Segment *segment,
                               const Buf records[CHAIN_COUNT], Error *err);
/* Appends the segment to a message, and leaves it with no rows. */
MUST_USE bool segment_send(SegmentStore *store, Segment *segment, Buf *message, Error *err);
/* Adds a message's segments to the closed ones. */
MUST_USE bool segments_receive(SegmentStore *store, Str message, Error *err);
#endif
