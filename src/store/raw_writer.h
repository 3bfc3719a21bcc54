/* raw_writer.h: writes one rank's stored files. For store/ only; none of it is collective. */
#ifndef DAYBOOK_RAW_WRITER_H
#define DAYBOOK_RAW_WRITER_H
#include "base/wide_hash.h"
#include "store/line_numbers.h"
#include "store/raw.h"

/* A stored file that is being written. */
typedef struct {
    Commit *commit;
    File file;
    const char *path; /* lives as long as the RawLogs */
    uint64_t bytes, bytes_sent;
    XXH3_state_t checksum;
} RawOutput;

MUST_USE bool raw_output_create(RawOutput *output, Commit *commit, const char *table, Day day,
                                const char *suffix, RawLogs *raw, Error *err);
/* Appends a piece's compressed bytes, and sets its path, offset, size and checksum. */
MUST_USE bool raw_output_write(RawOutput *output, Str bytes, Piece *piece, Error *err);
/* If a file is open: hands it to the commit, and notes it in `raw`. */
MUST_USE bool raw_output_finish(RawOutput *output, RawLogs *raw, Error *err);

/* Compresses text into pieces. Set the first four members, and leave the others zero. */
typedef struct {
    Commit *commit;
    const char *table;
    RawLogs *raw;        /* where finished files are noted */
    uint64_t piece_text; /* a piece ends once it holds about this much */

    Buf pieces; /* Piece: those that have ended. The caller takes them away */
    RawOutput output;
    Day day;
    unsigned file_count;

    /* The piece that has not ended. */
    Buf frames;
    Buf text;            /* which waits to fill a frame */
    uint64_t text_bytes; /* in both */
} RawWriter;

/* Call it where a line starts: it changes to another file if the day or the size calls for one. */
MUST_USE bool raw_writer_prepare(RawWriter *writer, Day day, Error *err);
/* Text of up to FRAME_TEXT bytes stays in one piece. */
MUST_USE bool raw_writer_add(RawWriter *writer, Str text, Error *err);
/* Adds zstd frames as they are. */
MUST_USE bool raw_writer_add_frames(RawWriter *writer, Str frames, uint64_t text_bytes, Error *err);
/* Adds a line end that is not the log's. The piece must end next. */
void raw_writer_pad(RawWriter *writer, Str line_end);
MUST_USE bool raw_writer_end_piece(RawWriter *writer, Error *err);
/* Ends the piece, and adds one that holds the numbers. */
MUST_USE bool raw_writer_add_numbers(RawWriter *writer, LineNumbering *numbering, Error *err);
void raw_writer_close(RawWriter *writer);
#endif
