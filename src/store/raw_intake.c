#include "store/raw_intake.h"

#include "base/wide_hash.h"
#include "comm/comm.h"
#include "input/message.h"

#include <stdlib.h>

/* A reader that starts in mid-piece decodes the part before; larger loads take larger pieces to
 * keep their manifests small. */
#define SMALLEST_PIECE (4 * MIB)
enum { PIECES_OF_A_LOAD = 16384 };

static const Screening *screening_of(const RawIntake *intake) {
    return intake->writer.commit ? intake->writer.commit->warehouse->screening : NULL;
}

static Charset *charset_of(const RawIntake *intake) { return &intake->share->reader.charset; }

bool raw_intake_open(RawIntake *intake, Share *share, Commit *commit, const char *table,
                     Error *err) {
    const uint64_t piece =
        max_size(SMALLEST_PIECE, input_text_bytes(share->input) / PIECES_OF_A_LOAD);
    *intake = (RawIntake){share, .writer = {commit, table, &intake->written, .piece_text = piece}};
    return !screening_of(intake) ||
           screening_of(intake)->open(&intake->screen, commit->warehouse, table, err);
}

void raw_intake_close(RawIntake *intake) {
    if (intake->screen) screening_of(intake)->close(intake->screen);
    raw_writer_close(&intake->writer);
    raw_free(&intake->written);
    buf_free(&intake->listing);
    buf_free(&intake->numbering.runs);
    buf_free(&intake->head);
    buf_free(&intake->pending);
}

bool raw_intake_start(RawIntake *intake, LogKey log, size_t split, FragmentKind kind, Str start,
                      Error *err) {
    const InputFile *file = input_file(intake->share->input, log.file);
    intake->fragment = (Fragment){log, split, kind, {0}};
    intake->numbering =
        (LineNumbering){.runs = {intake->numbering.runs.data, 0, intake->numbering.runs.capacity}};
    intake->head.len = 0;
    intake->in_line = intake->has_numbers = false;
    return !intake->screen ||
           screening_of(intake)->start_file(intake->screen, log.day, str_of(file->name),
                                            file->kind == INPUT_PIPE ? NULL : file, start, err);
}

static void count_line(LogSums *sums, Hash128 hash, uint64_t offset, uint64_t len, char last_byte) {
    const uint64_t placed[] = {hash.low, hash.high, offset, len << 8 | (uint8_t)last_byte};
    hash_add(&sums->content, hash);
    hash_add(&sums->identity, hash128(BYTES_OF(placed)));
    sums->text_bytes += len;
    sums->lines++;
}

/* Moves `*next` past those of `hashed` that start before the line. */
static Hash128 hash_of_line(Str line, const HashedLines *hashed, size_t *next) {
    while (*next < hashed->count && hashed->items[*next].text.ptr < line.ptr) ++*next;
    if (*next == hashed->count) return wide_hash128(line);
    const HashedLine *known = &hashed->items[*next];
    const bool is_same = known->text.ptr == line.ptr && known->text.len == line.len;
    return is_same ? known->hash : wide_hash128(line);
}

static void measure_lines(const Charset *charset, TextRun run, const HashedLines *hashed,
                          LogSums *sums) {
    size_t next = 0;
    for (size_t at = 0, len; at < run.bytes.len; at += len) {
        const char *line = run.bytes.ptr + at;
        len = charset_first_line(charset, (Str){line, run.bytes.len - at});
        if (!len) { /* a byte-order mark that stands for a header */
            sums->text_bytes += run.bytes.len - at;
            return;
        }
        Str bare = charset_strip_line_end(charset, (Str){line, len});
        count_line(sums, hash_of_line(bare, hashed, &next), run.offset + at, len, line[len - 1]);
    }
}

static void measure_part(RawIntake *intake, TextRun run, LogSums *sums) {
    if (!intake->in_line) {
        XXH3_128bits_reset(&intake->line_hash);
        intake->line_offset = run.offset;
    }
    Str bare = run.bytes;
    if (run.kind == RUN_LAST_PART) bare = charset_strip_line_end(charset_of(intake), bare);
    XXH3_128bits_update(&intake->line_hash, bare.ptr, bare.len);
    if (run.kind == RUN_LAST_PART)
        count_line(sums, hash_so_far(&intake->line_hash), intake->line_offset,
                   run.offset + run.bytes.len - intake->line_offset,
                   run.bytes.ptr[run.bytes.len - 1]);
}

static bool write_pending(RawIntake *intake, Error *err) {
    const Str text = buf_str(&intake->pending);
    intake->pending.len = 0;
    if (!memory_check(err)) return false;
    if (!text.len) return true;
    if (!screening_of(intake)->screen(intake->screen, charset_of(intake), intake->pending.data,
                                      text.len, err))
        return false;
    return raw_writer_add(&intake->writer, text, err);
}

/* The screen needs a line whole, and a copy that it may change. */
static bool write_text(RawIntake *intake, TextRun run, Error *err) {
    if (!intake->screen) return raw_writer_add(&intake->writer, run.bytes, err);
    buf_append_str(&intake->pending, run.bytes);
    const size_t enough = run.kind == RUN_PART ? SCREENED_LINE : RUN_LIMIT / 2;
    return intake->pending.len < enough || write_pending(intake, err);
}

static bool write_numbers(RawIntake *intake, Error *err) {
    intake->has_numbers = true;
    return write_pending(intake, err) &&
           raw_writer_add_numbers(&intake->writer, &intake->numbering, err);
}

static bool start_line(RawIntake *intake, TextRun run, Error *err) {
    RawWriter *writer = &intake->writer;
    if (!intake->pending.len && !raw_writer_prepare(writer, intake->fragment.log.day, err))
        return false;
    if (intake->numbering.runs.len >= RUN_LIMIT && !write_numbers(intake, err)) return false;
    /* A long line starts a piece, so that a salvage can leave it out if it never ends. */
    if (run.kind == RUN_PART && !(write_pending(intake, err) && raw_writer_end_piece(writer, err)))
        return false;
    intake->pieces_before_line = writer->pieces.len;
    return true;
}

static bool write_run(RawIntake *intake, TextRun run, Error *err) {
    const Charset *charset = charset_of(intake);
    if (!intake->in_line && !start_line(intake, run, err)) return false;
    if (!write_text(intake, run, err)) return false;
    if (run.kind != RUN_LAST_PART || charset_first_line(charset, run.bytes)) return true;
    if (!write_pending(intake, err)) return false;
    raw_writer_pad(&intake->writer, (Str){charset->line_feed, charset->width});
    return true;
}

bool raw_intake_add(RawIntake *intake, TextRun run, uint64_t line, Error *err) {
    return raw_intake_add_hashed(intake, run, line, &(HashedLines){0}, err);
}

bool raw_intake_add_hashed(RawIntake *intake, TextRun run, uint64_t line, const HashedLines *hashed,
                           Error *err) {
    LogSums *sums = &intake->fragment.sums;
    const uint64_t lines = sums->lines;
    if (intake->writer.commit && !write_run(intake, run, err)) return false;
    buf_append(&intake->head, run.bytes.ptr, min_size(run.bytes.len, LOG_HEAD - intake->head.len));
    if (run.kind == RUN_LINES)
        measure_lines(charset_of(intake), run, hashed, sums);
    else
        measure_part(intake, run, sums);
    intake->in_line = run.kind == RUN_PART;
    if (sums->lines > lines) line_numbering_add(&intake->numbering, line, sums->lines - lines);
    return true;
}

static bool end_pieces(RawIntake *intake, bool is_in_place, Error *err) {
    RawWriter *writer = &intake->writer;
    if (intake->in_line) intake->pending.len = 0;
    if (!write_pending(intake, err) || !raw_writer_end_piece(writer, err)) return false;
    if (intake->in_line) writer->pieces.len = intake->pieces_before_line;
    const Fragment *fragment = &intake->fragment;
    if (fragment->kind == FRAGMENT_HEADER || !fragment->sums.lines) return true;
    return (is_in_place && !intake->has_numbers && !intake->numbering.runs.len) ||
           write_numbers(intake, err);
}

bool raw_intake_end(RawIntake *intake, bool is_in_place, Error *err) {
    Buf *pieces = &intake->writer.pieces;
    if (intake->writer.commit && !end_pieces(intake, is_in_place, err)) return false;
    if (intake->head.len == LOG_HEAD) intake->fragment.sums.head = hash64(buf_str(&intake->head));
    PACK_FIXED(&intake->listing, intake->fragment);
    pack_pieces(&intake->listing, BUF_ITEMS(pieces, Piece), BUF_COUNT(pieces, Piece));
    pieces->len = 0;
    return memory_check(err);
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

typedef struct {
    Fragment fragment;
    const char *pieces; /* in the listing */
} Listed;

static Listed listed_at(const char *at) {
    Listed listed;
    UNPACK_INTO(&at, listed.fragment);
    listed.pieces = at;
    return listed;
}

static int compare_logs(const LogKey *a, const LogKey *b) {
    if (a->file != b->file) return a->file < b->file ? -1 : 1;
    if (a->day != b->day) return a->day < b->day ? -1 : 1;
    return a->is_stray - b->is_stray;
}

static int in_joining_order(const void *left, const void *right) {
    const Fragment a = listed_at(*(const char *const *)left).fragment;
    const Fragment b = listed_at(*(const char *const *)right).fragment;
    const int order = compare_logs(&a.log, &b.log);
    if (order) return order;
    if (a.split != b.split) return a.split < b.split ? -1 : 1;
    return (a.kind > b.kind) - (a.kind < b.kind);
}

/* Fills `list` with where each starts in the listing. */
static void list_fragments(Str listing, Buf *list, Buf *pieces) {
    for (const char *at = listing.ptr;
         at < listing.ptr + listing.len && memory_check(&(Error){0});) {
        BUF_PUSH(list, const char *, at);
        at = listed_at(at).pieces;
        unpack_pieces(&at, pieces);
        pieces->len = 0;
    }
    if (list->len) qsort(list->data, BUF_COUNT(list, char *), sizeof(char *), in_joining_order);
}

static void add_fragment(RawLog *log, Buf *pieces, Listed listed, uint64_t lines_before) {
    const LogSums *more = &listed.fragment.sums;
    LogSums *sums = &log->sums;
    if (!sums->text_bytes) sums->head = more->head;
    sums->lines += more->lines;
    sums->text_bytes += more->text_bytes;
    sums->salvaged |= more->salvaged;
    hash_add(&sums->content, more->content);
    if (listed.fragment.kind == FRAGMENT_HEADER)
        log->origin.header_lines = more->lines;
    else
        hash_add(&sums->identity, more->identity);
    const size_t known = BUF_COUNT(pieces, Piece);
    unpack_pieces(&listed.pieces, pieces);
    for (size_t i = known; i < BUF_COUNT(pieces, Piece); i++)
        if (!BUF_ITEMS(pieces, Piece)[i].text_bytes)
            BUF_ITEMS(pieces, Piece)[i].first_line += lines_before;
}

/* `files` has every stored file. */
static bool join_fragments(const RawIntake *intake, const uint64_t *lines_before,
                           const RawLogs *files, RawLogs *raw, Buf *keys, Error *err) {
    Buf list = {0}, pieces = {0};
    list_fragments(buf_str(&intake->listing), &list, &pieces);
    const char *const *starts = BUF_ITEMS(&list, const char *const);
    const size_t count = BUF_COUNT(&list, char *);
    for (size_t i = 0; i < count && memory_check(err);) {
        const LogKey key = listed_at(starts[i]).fragment.log;
        const InputFile *file = input_file(intake->share->input, key.file);
        RawLog log = {file->name, file->path, file->size, .origin.is_stray = key.is_stray};
        for (pieces.len = 0; i < count; i++) {
            const Listed listed = listed_at(starts[i]);
            if (compare_logs(&listed.fragment.log, &key) != 0) break;
            add_fragment(&log, &pieces, listed, lines_before[listed.fragment.split]);
        }
        log.pieces = BUF_ITEMS(&pieces, Piece);
        log.piece_count = BUF_COUNT(&pieces, Piece);
        raw_borrow_log(raw, files, &log);
        buf_append(keys, &key, sizeof key);
    }
    buf_free(&list);
    buf_free(&pieces);
    return memory_check(err);
}

bool raw_intake_join(RawIntake *intake, const uint64_t *lines_before, RawLogs *raw, Buf *keys,
                     Error *err) {
    bool ok = false;
    RawLogs files = {0};
    TRY(comm_agree(raw_output_finish(&intake->writer.output, &intake->written, err), err));
    TRY(gather_files(&intake->written, &files, err));
    TRY(comm_gather(&intake->listing, err));
    ok = COMM_ON_ROOT(join_fragments(intake, lines_before, &files, raw, keys, err), err);
done:
    raw_free(&files);
    return ok;
}
