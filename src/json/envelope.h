/* envelope.h: brings the scanner to each event of a line, whatever surrounds it. From the outside
 * in:
 *
 *   a logger's prefix     12:00:00 INFO {...}
 *   several objects       {...}{...}                 see joined.h
 *   a wrapper             {"log":"{...}\n"}          whose text may have a prefix too
 *   or else a batch       {"batch":[{...},{...}]}
 *
 * A line may lack any of them. A record's `text` always lies in the block, and its `hash` is of the
 * event alone. A batch may have an object, its *context*, whose members each event gains. */
#ifndef DAYBOOK_ENVELOPE_H
#define DAYBOOK_ENVELOPE_H
#include "base/dict.h"
#include "json/joined.h"

typedef struct {
    bool has_prefix;
    Str wrapper, batch;  /* the keys; empty for none */
    const char *context; /* the key, or NULL. It must outlive the envelope */
} EnvelopeLayout;

/* `Envelope envelope = {0}` is closed. */
typedef struct {
    Scanner *scanner;
    Scanner *wrappers; /* or NULL */
    bool has_prefix, has_batches;
    bool is_plain; /* the next line can go straight to the scanner */
    JoinedLine joined, batch;
    uint32_t batch_line_ends;
    Buf unwrapped;

    const char *context_key;
    Str context;             /* of the batch under way; or NULL */
    Buf merged;              /* the last record that gained one, and a line end */
    const char *merged_from; /* where that record is in the block */
    Dict keys;
} Envelope;

/* The scanner is borrowed. */
MUST_USE bool envelope_open(Envelope *envelope, Scanner *scanner, EnvelopeLayout layout,
                            Error *err);
void envelope_close(Envelope *envelope);
/* Whether a line can hold text that is part of no record. */
static inline bool envelope_has_margins(const Envelope *envelope) {
    return envelope->has_prefix || envelope->has_batches;
}

/* Whether each record's `hash` is of just its `text`. */
static inline bool envelope_hashes_text(const Envelope *envelope) {
    return !envelope_has_margins(envelope) && !envelope->wrappers;
}

/* If the record that was just read has gained a context, a text that gives the same event as a line
 * of its own. Otherwise NULL, and the record's own text does that. */
static inline Str envelope_merged_text(const Envelope *envelope, Str record) {
    return record.ptr && record.ptr == envelope->merged_from
               ? (Str){envelope->merged.data, envelope->merged.len - 1}
               : STR_NULL;
}

/* As scanner_start_block. */
MUST_USE bool envelope_start_block(Envelope *envelope, size_t len, Error *err);
/* For envelope_next. If `is_scanned`, `line` has just failed to scan, and `at` follows it. */
const char *envelope_open_next(Envelope *envelope, const char *at, bool is_scanned,
                               ScannedLine *line);
/* Reads the record at `at`, and returns the start of the next. */
static inline const char *envelope_next(Envelope *envelope, const char *at, ScannedLine *line) {
    if (UNLIKELY(!envelope->is_plain)) return envelope_open_next(envelope, at, false, line);
    at = scanner_next(envelope->scanner, at, line);
    return LIKELY(line->status <= LINE_BLANK) ? at : envelope_open_next(envelope, at, true, line);
}
#endif
