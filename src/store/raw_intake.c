#include "store/raw_intake.h"

#include "base/wide_hash.h"
#include "comm/comm.h"
#include "input/message.h"
#include "input/share.h"
#include "store/line_screen.h"
#include "store/raw_writer.h"

#include <stdlib.h>

/* A reader that starts in mid-piece decodes the part before; larger loads take larger pieces to
 * keep their manifests small. */
#define SMALLEST_PIECE (4 * MIB)
enum { PIECES_OF_A_LOAD = 16384 };

typedef struct {
    const Intake *intake;
    Share share;
    RawWriter writer;
    LogSums *sums; /* of each file */
    Buf listing;   /* for each split that was written: its number, its pieces, and their paths */

    LogScreen *screen; /* NULL if nobody is forgotten */
    Buf screened;      /* the run or line that waits for it */

    /* A line that comes in parts. */
    bool in_line;
    uint64_t line_offset;
    size_t pieces_before_line;
    XXH3_state_t line_hash;
} Taker;

static void count_line(LogSums *sums, Hash128 hash, uint64_t offset, uint64_t len, char last_byte) {
    const uint64_t placed[] = {hash.low, hash.high, offset, len << 8 | (uint8_t)last_byte};
    hash_add(&sums->content, hash);
    hash_add(&sums->identity, hash128(BYTES_OF(placed)));
    sums->text_bytes += len;
    sums->lines++;
}

static void measure_lines(const Charset *charset, Run run, LogSums *sums) {
    for (size_t at = 0, len; at < run.bytes.len; at += len) {
        const char *line = run.bytes.ptr + at;
        len = charset_first_line(charset, (Str){line, run.bytes.len - at});
        Str bare = charset_strip_line_end(charset, (Str){line, len});
        count_line(sums, wide_hash128(bare), run.offset + at, len, line[len - 1]);
    }
}

static void measure_part(Taker *taker, Run run, LogSums *sums) {
    if (!taker->in_line) {
        XXH3_128bits_reset(&taker->line_hash);
        taker->line_offset = run.offset;
    }
    Str bare = run.bytes;
    if (run.kind == RUN_LAST_PART)
        bare = charset_strip_line_end(&taker->share.reader.charset, bare);
    XXH3_128bits_update(&taker->line_hash, bare.ptr, bare.len);
    if (run.kind == RUN_LAST_PART)
        count_line(sums, hash_so_far(&taker->line_hash), taker->line_offset,
                   run.offset + run.bytes.len - taker->line_offset,
                   run.bytes.ptr[run.bytes.len - 1]);
}

static const LineScreening *screening_of(const Taker *taker) {
    return taker->intake->commit ? taker->intake->commit->warehouse->screening : NULL;
}

static bool write_screened(Taker *taker, Run run, Error *err) {
    Buf *text = &taker->screened;
    if (!taker->in_line) text->len = 0;
    buf_append_str(text, run.bytes);
    if (run.kind == RUN_PART && text->len < SCREENED_LINE) return memory_check(err);
    const size_t len = text->len;
    text->len = 0;
    return screening_of(taker)->screen(taker->screen, &taker->share.reader.charset, text->data, len,
                                       err) &&
           raw_writer_add(&taker->writer, (Str){text->data, len}, err);
}

/* A pipe can be opened only once, so its start is taken from the reader. */
static bool start_screen(Taker *taker, Error *err) {
    Share *share = &taker->share;
    const size_t file = share->split->file;
    const bool at_start = share->split->from == 0;
    return (!at_start || lines_peek(&share->reader, FILE_START, &taker->screened, err)) &&
           screening_of(taker)->start_file(taker->screen, taker->intake->days[file],
                                           at_start ? NULL : input_file(share->input, file),
                                           buf_str(&taker->screened), err);
}

static bool write_run(Taker *taker, Run run, Error *err) {
    RawWriter *writer = &taker->writer;
    const Charset *charset = &taker->share.reader.charset;
    if (!taker->in_line) {
        if (!raw_writer_prepare(writer, taker->intake->days[taker->share.split->file], err))
            return false;
        /* A long line starts a piece, so that a salvage can leave it out if it never ends. */
        if (run.kind == RUN_PART && !raw_writer_end_piece(writer, err)) return false;
        taker->pieces_before_line = writer->pieces.len;
    }
    bool lacks_end = run.kind == RUN_LAST_PART && !charset_first_line(charset, run.bytes);
    return (taker->screen ? write_screened(taker, run, err)
                          : raw_writer_add(writer, run.bytes, err)) &&
           (!lacks_end || raw_writer_pad(writer, (Str){charset->line_feed, charset->width}, err));
}

static bool list_split(Taker *taker, Error *err) {
    Buf *pieces = &taker->writer.pieces;
    if (!raw_writer_end_piece(&taker->writer, err)) return false;
    if (taker->in_line) pieces->len = taker->pieces_before_line;
    size_t number = (size_t)(taker->share.split - BUF_ITEMS(&taker->share.splits, Split));
    PACK_FIXED(&taker->listing, number);
    pack_pieces(&taker->listing, BUF_ITEMS(pieces, Piece), BUF_COUNT(pieces, Piece));
    pieces->len = 0;
    return true;
}

static bool survive_damage(Taker *taker, LogSums *sums, Error *err) {
    if (!stream_is_damaged(taker->share.reader.stream)) return false;
    sums->salvaged = taker->intake->salvage;
    if (!sums->salvaged)
        error_hint(err, "%s To load its whole lines up to the damage, add --salvage.", err->hint);
    return sums->salvaged;
}

static bool take_split(Taker *taker, Error *err) {
    Share *share = &taker->share;
    LogSums *sums = &taker->sums[share->split->file];
    if (!share_start_split(share, err)) return false;
    if (share->split->from == 0) {
        Str head;
        if (!stream_peek(share->reader.stream, LOG_HEAD, &head, err)) return false;
        sums->head = hash64(head);
    }
    if (taker->screen && !start_screen(taker, err)) return false;
    taker->in_line = false;
    for (Run run;; taker->in_line = run.kind == RUN_PART) {
        if (!share_next_run(share, &run, err)) return survive_damage(taker, sums, err);
        if (run.kind == RUN_END) return true;
        if (run.kind == RUN_LINES)
            measure_lines(&share->reader.charset, run, sums);
        else
            measure_part(taker, run, sums);
        if (taker->intake->commit && !write_run(taker, run, err)) return false;
    }
}

static bool take_share(Taker *taker, Error *err) {
    const Intake *intake = taker->intake;
    if (!share_open(&taker->share, intake->input, intake->encoding,
                    intake->commit ? "Loading" : "Comparing", err))
        return false;
    taker->sums = memory_new(input_count(intake->input), sizeof *taker->sums);
    if (!taker->sums) return FAIL_MEMORY(err);
    if (screening_of(taker) &&
        !screening_of(taker)->open(&taker->screen, intake->commit->warehouse, intake->table, err))
        return false;
    while (share_next_split(&taker->share))
        if (!take_split(taker, err) || !list_split(taker, err)) return false;
    return raw_output_finish(&taker->writer.output, taker->writer.raw, err);
}

static bool gather_files(const RawLogs *written, RawLogs *all, Error *err) {
    Buf message = {0};
    for (uint32_t i = 0; i < written->paths.count; i++) {
        pack_text(&message, raw_path(written, i).text);
        PACK_FIXED(&message, BUF_ITEMS(&written->files, StoredFile)[i]);
    }
    bool ok = comm_gather(&message, err);
    const Str files = buf_str(&message);
    for (const char *at = files.ptr; ok && comm_is_root() && at < files.ptr + files.len;) {
        const char *path = unpack(&at).ptr;
        StoredFile file;
        UNPACK_INTO(&at, file);
        raw_add_file(all, path, file);
    }
    buf_free(&message);
    return ok;
}

/* Joins the splits, which arrive rank by rank, into logs. `files` has every stored file. */
static bool join_splits(const Taker *taker, const RawLogs *files, RawLogs *raw, Error *err) {
    const Split *splits = BUF_ITEMS(&taker->share.splits, Split);
    const size_t count = BUF_COUNT(&taker->share.splits, Split);
    const char **listed = (const char **)memory_new(count, sizeof *listed);
    if (!listed) return FAIL_MEMORY(err);
    Buf pieces = {0};
    const Str listing = buf_str(&taker->listing);
    for (const char *at = listing.ptr; at < listing.ptr + listing.len && memory_check(err);) {
        size_t number;
        UNPACK_INTO(&at, number);
        listed[number] = at;
        pieces.len = 0;
        unpack_pieces(&at, &pieces);
    }
    for (size_t i = 0, split = 0; i < input_count(taker->intake->input) && memory_check(err); i++) {
        const InputFile *file = input_file(taker->intake->input, i);
        for (pieces.len = 0; split < count && splits[split].file == i; split++)
            unpack_pieces(&listed[split], &pieces);
        raw_add_log(raw, files,
                    &(RawLog){file->name, file->path, file->size, taker->sums[i],
                              .pieces = BUF_ITEMS(&pieces, Piece),
                              .piece_count = BUF_COUNT(&pieces, Piece)});
    }
    buf_free(&pieces);
    free((void *)listed);
    return memory_check(err);
}

bool raw_take_in(const Intake *intake, RawLogs *raw, Error *err) {
    bool ok = false;
    RawLogs written = {0}, files = {0};
    uint64_t piece = max_size(SMALLEST_PIECE, input_text_bytes(intake->input) / PIECES_OF_A_LOAD);
    Taker taker = {.intake = intake,
                   .writer = {.commit = intake->commit,
                              .table = intake->table,
                              .raw = &written,
                              .piece_text = piece}};
    TRY(comm_agree(take_share(&taker, err), err));
    comm_sum(&taker.sums->lines, input_count(intake->input) * sizeof(LogSums) / sizeof(uint64_t));
    TRY(gather_files(&written, &files, err) && comm_gather(&taker.listing, err));
    ok = COMM_ON_ROOT(join_splits(&taker, &files, raw, err), err);
done:
    if (taker.screen) screening_of(&taker)->close(taker.screen);
    buf_free(&taker.screened);
    share_close(&taker.share);
    raw_writer_close(&taker.writer);
    buf_free(&taker.listing);
    free(taker.sums);
    raw_free(&written);
    raw_free(&files);
    return ok;
}
