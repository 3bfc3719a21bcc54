/* Erases lines from a day's raw logs. Only the pieces that change are compressed again. */
#include "comm/comm.h"
#include "erase/forget_parts.h"
#include "erase/screening.h"
#include "input/lines.h"
#include "store/raw_writer.h"

typedef struct {
    Erasure *erasure;
    Day day;
    RawLogs raw;
    LogScreen screen;
    Charset charset;
    RawWriter writer;
    Stream *stream;
    Buf text, pieces;
} LogErasure;

static bool read_text(LogErasure *work, const RawLog *log, const Piece *piece, size_t len,
                      Error *err) {
    const InputFile file = input_stored_file(log->name, piece, 1);
    char *to = buf_reserve(&work->text, len);
    size_t got = 0;
    bool ok = to || FAIL_MEMORY(err);
    ok = ok && stream_open_listed(&work->stream, &file, 0, err);
    ok = ok && stream_read(work->stream, to, len, &got, err);
    work->text.len += got;
    return ok;
}

static bool ends_line(const LogErasure *work) {
    const Charset *charset = &work->charset;
    return str_ends_with(buf_str(&work->text), (Str){charset->line_feed, charset->width});
}

static bool write_text(LogErasure *work, bool ends_log, Error *err) {
    RawWriter *writer = &work->writer;
    const Str text = buf_str(&work->text),
              line_end = {work->charset.line_feed, work->charset.width};
    if (!raw_writer_prepare(writer, work->day, err) || !raw_writer_add(writer, text, err))
        return false;
    if (ends_log && !ends_line(work)) raw_writer_pad(writer, line_end);
    if (!raw_writer_end_piece(writer, err)) return false;
    if (writer->pieces.len == sizeof(Piece))
        dict_add(&work->erasure->clean_pieces,
                 BYTES_OF(BUF_ITEMS(&writer->pieces, Piece)->checksum));
    buf_append_str(&work->pieces, buf_str(&writer->pieces));
    writer->pieces.len = 0;
    return true;
}

/* Takes the piece at `*next`, and those after it into which a record runs on. */
static bool erase_in_pieces(LogErasure *work, const RawLog *log, const Piece **next, Error *err) {
    Erasure *erasure = work->erasure;
    const Piece *first = *next, *end = log->pieces + log->piece_count;
    const uint64_t before = work->screen.erased + work->screen.masked;
    if (!first->text_bytes ||
        dict_find(&erasure->clean_pieces, BYTES_OF(first->checksum)) != DICT_NONE) {
        buf_append(&work->pieces, first, sizeof *first);
        *next = first + 1;
        return true;
    }
    work->text.len = 0;
    do {
        if (!read_text(work, log, *next, (*next)->text_bytes, err)) return false;
        ++*next;
    } while (*next < end && (*next)->text_bytes &&
             log_screen_needs_more(&work->screen, &work->charset, buf_str(&work->text)));
    if (!log_screen_lines(&work->screen, &work->charset, work->text.data, work->text.len, err))
        return false;
    const bool changes = work->screen.erased + work->screen.masked > before;
    const bool ends_text = *next == end || !(*next)->text_bytes;
    if (changes && !erasure->request->dry_run) return write_text(work, ends_text, err);
    if (!changes && *next == first + 1) dict_add(&erasure->clean_pieces, BYTES_OF(first->checksum));
    buf_append(&work->pieces, first, (size_t)(*next - first) * sizeof *first);
    return comm_keep_going(err);
}

/* Tells the screen of the log's header, and finds its encoding. */
static bool start_log(LogErasure *work, const RawLog *log, Error *err) {
    LogScreen *screen = &work->screen;
    Charset *charset = &work->charset;
    const InputFile file = input_stored_file(log->name, log->pieces, log->piece_count);
    work->text.len = work->pieces.len = 0;
    charset_close(charset);
    if (!erasure_screening.start_file(screen, work->day, str_of(log->name), &file, STR_NULL, err))
        return false;
    const char *encoding = settings_text(&screen->settings, screen->source->encoding_setting);
    if (!charset_open(charset, encoding, err)) return false;
    if (!charset->order_by_mark) return true;
    if (!read_text(work, log, log->pieces, charset->width, err)) return false;
    return charset_start_file(charset, buf_str(&work->text), err);
}

static bool erase_in_log(LogErasure *work, RawLog *log, Error *err) {
    if (!log->piece_count) return true;
    if (!start_log(work, log, err)) return false;
    for (const Piece *next = log->pieces; next < log->pieces + log->piece_count;)
        if (!erase_in_pieces(work, log, &next, err)) return false;
    log->piece_count = BUF_COUNT(&work->pieces, Piece);
    log->pieces = ARENA_NEW(&work->raw.arena, Piece, log->piece_count);
    if (!memory_check(err)) return false;
    memcpy(log->pieces, work->pieces.data, work->pieces.len);
    return true;
}

bool forget_in_logs(Erasure *erasure, const LogSource *source, const Entry *entry, Erased *erased,
                    Error *err) {
    if (!(erasure->pending.bits & (log_source_kinds(source) | ID_DISTINCTIVE))) return true;
    bool ok = false;
    LogErasure work = {
        erasure, entry->day,
        .screen = {erasure->warehouse, source, .mentions.forgotten = &erasure->pending,
                   .watcher = erasure->watcher},
        .writer = {&erasure->commit, entry->table, &work.raw, .piece_text = UINT64_MAX}};
    TRY(raw_read(erasure->warehouse, entry->table, entry->day, &work.raw, err));
    for (size_t i = 0; i < raw_count(&work.raw); i++)
        TRY(erase_in_log(&work, raw_log(&work.raw, i), err));
    *erased = (Erased){work.screen.erased, work.screen.masked,
                       .changes = raw_mask_names(&work.raw, erasure->warehouse, &erasure->pending)};
    erased->changes |= erased->erased || erased->masked;
    if (erased->changes && !erasure->request->dry_run) {
        /* The logs' sums stay, and with them the partition's content. */
        TRY(raw_output_finish(&work.writer.output, &work.raw, err));
        TRY(raw_put(&erasure->commit, entry->table, entry->day, &work.raw, err));
    }
    ok = true;
done:
    raw_writer_close(&work.writer);
    log_screen_close(&work.screen);
    charset_close(&work.charset);
    stream_close(work.stream);
    raw_free(&work.raw);
    buf_free(&work.text);
    buf_free(&work.pieces);
    return ok;
}
