#include "engine/segment.h"

#include "base/assert.h"

#include <stdlib.h>

#define POPULATED_AT_ONCE (256 * KIB)

bool segment_store_open(SegmentStore *store, size_t limit, size_t page_size, const char *scratch,
                        Error *err) {
    *store = (SegmentStore){
        .limit = limit, .pool_size = limit, .page_size = page_size, .spill.folder = scratch};
    store->pool = memory_map(limit + PADDING);
    return store->pool || FAIL_MEMORY(err);
}

void segment_store_close(SegmentStore *store) {
    store->draining = false; /* The whole pool goes back in one step, which is quicker. */
    for (size_t i = 0; i < BUF_COUNT(&store->closed, Segment); i++)
        segment_release(store, &BUF_ITEMS(&store->closed, Segment)[i]);
    memory_unmap(store->pool, store->pool_size + PADDING);
    buf_free(&store->closed);
    buf_free(&store->flat);
    spill_close(&store->spill);
    *store = (SegmentStore){0};
}

static size_t footprint(size_t size) { return sizeof(Page) + size + PADDING; }

/* The first pages come one by one, so that a small shuffle takes little. */
static Page *fresh_page(SegmentStore *store) {
    char *page = store->pool + store->pool_used;
    if (store->pool_used && store->pool_used % POPULATED_AT_ONCE == 0)
        memory_populate(page, min_size(POPULATED_AT_ONCE, store->pool_size - store->pool_used));
    store->pool_used += store->page_size;
    return (Page *)(void *)page;
}

char *chain_grow(SegmentStore *store, Chain *chain, size_t len) {
    const size_t usual = store->page_size - footprint(0), size = max_size(len, usual);
    Page *page = store->free_pages;
    if (size == usual && page) {
        store->free_pages = page->next;
    } else if (size == usual && store->pool_size - store->pool_used >= store->page_size) {
        page = fresh_page(store);
    } else if (!(page = memory_resize(NULL, size <= INT32_MAX ? footprint(size) : SIZE_MAX / 2))) {
        return NULL;
    }
    store->held += footprint(size);
    *page = (Page){.size = (uint32_t)size};
    *(chain->last ? &chain->last->next : &chain->first) = page;
    chain_end_page(chain);
    chain->last = page;
    chain->end = page->bytes + size;
    chain->at = page->bytes;
    return chain->at;
}

void segment_release(SegmentStore *store, Segment *segment) {
    for (Chain *chain = segment->chains; chain < segment->chains + CHAIN_COUNT; chain++) {
        for (Page *page = chain->first, *next; page; page = next) {
            next = page->next;
            ASSERT(store->held >= footprint(page->size));
            store->held -= footprint(page->size);
            if (segment_store_pools(store, page) && store->draining) {
                memory_give_back(page, store->page_size);
            } else if (segment_store_pools(store, page)) {
                page->next = store->free_pages;
                store->free_pages = page;
            } else {
                free(page);
            }
        }
        *chain = (Chain){.block = chain->block};
    }
}

void segment_store_trim(SegmentStore *store) {
    buf_free(&store->flat);
    for (size_t i = 0; i < BUF_COUNT(&store->closed, Segment); i++) {
        for (size_t kind = 0; kind < CHAIN_COUNT; kind++) {
            Page *last = BUF_ITEMS(&store->closed, Segment)[i].chains[kind].last;
            if (segment_store_pools(store, last))
                memory_give_back(last->bytes + last->used, last->size - last->used + PADDING);
        }
    }
}

static void flatten(const Chain *chain, Buf *out) {
    for (const Page *page = chain->first; page; page = page->next)
        buf_append(out, page->bytes, page->used);
}

bool segment_store_spill(SegmentStore *store, Error *err) {
    for (; store->settled < BUF_COUNT(&store->closed, Segment); store->settled++) {
        Segment *segment = &BUF_ITEMS(&store->closed, Segment)[store->settled];
        if (segment->spilled || !segment->row_count) continue;
        for (Chain *chain = segment->chains; chain < segment->chains + CHAIN_COUNT; chain++) {
            store->flat.len = 0;
            flatten(chain, &store->flat);
            if (!spill_write(&store->spill, buf_str(&store->flat), &chain->block, err))
                return false;
        }
        segment_release(store, segment);
        segment->spilled = true;
    }
    return true;
}

bool segment_send(SegmentStore *store, Segment *segment, Buf *message, Error *err) {
    buf_append(message, segment, sizeof *segment);
    for (Chain *chain = segment->chains; chain < segment->chains + CHAIN_COUNT; chain++) {
        if (segment->spilled && !spill_read_stored(&store->spill, chain->block, message, err))
            return false;
        flatten(chain, message);
    }
    segment_release(store, segment);
    segment->row_count = 0;
    return true;
}

static size_t record_size(ChainKind kind, const char *record) {
    return kind == CHAIN_ROWS ? row_size((const RowRecord *)record)
                              : ((const PrefixRecord *)record)->size;
}

/* Copies as many whole records to each page as fit. */
static bool fill_chain(SegmentStore *store, Segment *segment, ChainKind kind, Str records,
                       Error *err) {
    Chain *chain = &segment->chains[kind];
    for (size_t at = 0, len; at < records.len; at += len) {
        len = record_size(kind, records.ptr + at);
        if (!chain_grow(store, chain, len)) return FAIL_MEMORY(err);
        while (at + len < records.len &&
               len + record_size(kind, records.ptr + at + len) <= chain->last->size)
            len += record_size(kind, records.ptr + at + len);
        ASSERT(at + len <= records.len);
        memcpy(chain->at, records.ptr + at, len);
        chain->at += len;
        chain_end_page(chain);
    }
    return true;
}

bool segment_take(SegmentStore *store, Segment *segment, Buf records[CHAIN_COUNT], Error *err) {
    for (size_t i = 0; i < CHAIN_COUNT; i++) {
        const Chain *chain = &segment->chains[i];
        records[i].len = 0;
        flatten(chain, &records[i]);
        if (!segment->spilled) continue;
        if (!buf_resize(&records[i], chain->block.len, 1)) return FAIL_MEMORY(err);
        if (!spill_read(&store->spill, chain->block, records[i].data, err)) return false;
    }
    segment_release(store, segment);
    return memory_check(err);
}

bool segment_put_back(SegmentStore *store, Segment *segment, const Buf records[CHAIN_COUNT],
                      Error *err) {
    for (ChainKind i = 0; segment->row_count && i < CHAIN_COUNT; i++) {
        Chain *chain = &segment->chains[i];
        chain->block.len = (uint32_t)records[i].len;
        if (!(segment->spilled
                  ? spill_write(&store->spill, buf_str(&records[i]), &chain->block, err)
                  : fill_chain(store, segment, i, buf_str(&records[i]), err)))
            return false;
    }
    return true;
}

bool segments_receive(SegmentStore *store, Str message, Error *err) {
    for (const char *at = message.ptr; at < message.ptr + message.len;) {
        if (segment_store_is_full(store) && !segment_store_spill(store, err)) return false;
        Segment *segment = (Segment *)(void *)buf_reserve(&store->closed, sizeof *segment);
        if (!segment) return FAIL_MEMORY(err);
        memcpy(segment, at, sizeof *segment);
        at += sizeof *segment;
        store->closed.len += sizeof *segment;
        for (size_t i = 0; i < CHAIN_COUNT; i++)
            segment->chains[i] = (Chain){.block = segment->chains[i].block};
        for (ChainKind i = 0; i < CHAIN_COUNT; i++) {
            Chain *chain = &segment->chains[i];
            if (!(segment->spilled
                      ? spill_write_stored(&store->spill, at, &chain->block, err)
                      : fill_chain(store, segment, i, (Str){at, chain->block.len}, err)))
                return false;
            at += segment->spilled ? chain->block.stored : chain->block.len;
        }
    }
    return true;
}
