/* record.h: the bytes of a segment's two chains. For engine/ only.
 *
 *   prefixes  a PrefixRecord and the packed shared fields; or, for a symbol, its packed fields
 *   rows      a RowRecord or a WideRowRecord; its differences, if they are its own; then its other
 *             fields, packed
 *
 * Differences are a 32-bit mask of the shared fields that are not as in the prefix, and those. */
#ifndef DAYBOOK_ENGINE_RECORD_H
#define DAYBOOK_ENGINE_RECORD_H
#include "base/hash.h"
#include "base/packed.h"

enum { SYMBOL_BITS = 10, PREFIX_BITS = 17, SIZE_BITS = 11, TAG_STEP_BITS = 24 };
enum { SYMBOL_LIMIT = 1 << SYMBOL_BITS, PREFIX_LIMIT = 1 << PREFIX_BITS };

typedef struct __attribute__((packed, may_alias)) {
    uint32_t size;
    struct {
        uint32_t number : 30; /* of the prefix in its segment, or of the symbol */
        uint32_t is_symbol : 1;
        uint32_t is_closed : 1; /* tells the intake that its segment takes no more rows */
    };
    uint64_t place;
    int64_t time;       /* of its first row */
    uint64_t tag_high;  /* likewise */
    int32_t latest;     /* the greatest time_step among its rows */
    uint32_t row_count; /* 0 once a revision has dropped them all */
} PrefixRecord;

/* A change of network or position within a session usually lasts for many events. */
typedef enum {
    DIFFERENCES_NONE,
    DIFFERENCES_OWN,
    DIFFERENCES_REPEATED, /* those of the prefix's last row before this one that has its own */
} DifferencesKind;

/* An event's time and position in the logs are close to those of its session's first event, so a
 * row holds only its steps from the prefix's. */
typedef struct __attribute__((packed, may_alias)) {
    struct { /* Bit fields that are packed themselves would be moved a byte at a time. */
        uint64_t size : SIZE_BITS;     /* 0 if it starts a WideRowRecord */
        uint64_t differences : 2;      /* a DifferencesKind */
        uint64_t symbol : SYMBOL_BITS; /* 0 if the row holds those fields itself */
        uint64_t prefix : PREFIX_BITS;
        uint64_t tag_step : TAG_STEP_BITS;
    };
    int32_t time_step;
    uint64_t tag_low;
} RowRecord;

/* For a row whose size or tag does not fit. */
typedef struct __attribute__((packed, may_alias)) {
    RowRecord row;
    uint32_t size;
    uint64_t tag_high;
} WideRowRecord;

static inline size_t row_size(const RowRecord *row) {
    return LIKELY(row->size) ? row->size : ((const WideRowRecord *)row)->size;
}

/* What follows the record. */
static inline const char *row_body(const RowRecord *row) {
    return (const char *)row + (row->size ? sizeof(RowRecord) : sizeof(WideRowRecord));
}

/* What follows the record and any differences of its own. */
static inline const char *row_fields(const RowRecord *row) {
    const char *at = row_body(row);
    if (row->differences != DIFFERENCES_OWN) return at;
    uint32_t differs;
    memcpy(&differs, at, sizeof differs);
    for (at += sizeof differs; differs; differs &= differs - 1) unpack(&at);
    return at;
}

static inline Hash128 row_tag(const RowRecord *row, uint64_t prefix_tag_high) {
    return (Hash128){.low = row->tag_low,
                     .high = row->size ? prefix_tag_high + row->tag_step
                                       : ((const WideRowRecord *)row)->tag_high};
}

/* The size of the record that a row needs, if its body has at most `body_len` bytes. */
static inline size_t row_record_size(const PrefixRecord *prefix, Hash128 tag, size_t body_len) {
    const bool fits = (tag.high - prefix->tag_high) >> TAG_STEP_BITS == 0 &&
                      (sizeof(RowRecord) + body_len) >> SIZE_BITS == 0;
    return fits ? sizeof(RowRecord) : sizeof(WideRowRecord);
}

typedef struct {
    Hash128 tag;
    int32_t time_step;
    uint32_t symbol;
    DifferencesKind differences;
    size_t record_size, size; /* the latter with the body */
} RowFacts;

/* Writes a row's record, and counts the row in its prefix. */
static ALWAYS_INLINE void row_record_write(char *to, PrefixRecord *prefix, RowFacts row) {
    const bool is_wide = row.record_size == sizeof(WideRowRecord);
    const uint64_t tag_step = row.tag.high - prefix->tag_high;
    *(RowRecord *)to = (RowRecord){.size = (is_wide ? 0 : row.size) % (1 << SIZE_BITS),
                                   .differences = row.differences % 4,
                                   .symbol = row.symbol % SYMBOL_LIMIT,
                                   .prefix = (uint32_t)prefix->number % PREFIX_LIMIT,
                                   .tag_step = tag_step % (1 << TAG_STEP_BITS),
                                   .time_step = row.time_step,
                                   .tag_low = row.tag.low};
    if (is_wide) {
        ((WideRowRecord *)to)->size = (uint32_t)row.size;
        ((WideRowRecord *)to)->tag_high = row.tag.high;
    }
    prefix->latest = row.time_step > prefix->latest ? row.time_step : prefix->latest;
    prefix->row_count++;
}
#endif
