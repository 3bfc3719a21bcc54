#include "input/lines.h"

bool lines_open(LineReader *reader, const char *encoding, Error *err) {
    *reader = (LineReader){.done = true};
    return charset_open(&reader->charset, encoding, err);
}

bool lines_start(LineReader *reader, const InputFile *file, uint64_t from, uint64_t to,
                 Error *err) {
    reader->unread = STR("");
    reader->offset = from;
    reader->to = to;
    reader->skipping = from > 0;
    reader->in_line = reader->drained = reader->done = reader->failed = false;
    if (!file->opened && !stream_open_listed(&reader->own_stream, file, from, err)) return false;
    reader->stream = file->opened ? file->opened : reader->own_stream;
    Str start;
    return !reader->charset.order_by_mark ||
           (stream_peek(reader->stream, reader->charset.width, &start, err) &&
            charset_start_file(&reader->charset, start, err));
}

bool lines_peek(LineReader *reader, size_t len, Buf *start, Error *err) {
    Str bytes;
    if (!stream_peek(reader->stream, len, &bytes, err)) return false;
    start->len = 0;
    charset_convert_loosely(&reader->charset, bytes, start);
    return memory_check(err);
}

bool lines_file_start(const InputFile *file, const char *encoding, Buf *start, Error *err) {
    LineReader reader;
    bool ok = lines_open(&reader, encoding, err) &&
              lines_start(&reader, file, 0, TO_THE_END, err) &&
              lines_peek(&reader, FILE_START, start, err);
    lines_close(&reader);
    return ok;
}

static bool refill(LineReader *reader, Error *err) {
    if (reader->drained) return true;
    char *data = buf_resize(&reader->buffer, RUN_LIMIT, 1);
    if (!data) return FAIL_MEMORY(err);
    size_t kept = reader->unread.len, got;
    memmove(data, reader->unread.ptr, kept);
    reader->failed =
        !stream_read(reader->stream, data + kept, RUN_LIMIT - kept, &got, &reader->failure);
    reader->unread = (Str){data, kept + got};
    reader->drained = reader->failed || reader->unread.len < RUN_LIMIT;
    return true;
}

static Run take(LineReader *reader, RunKind kind, size_t len) {
    Run run = {kind, {reader->unread.ptr, len}, reader->offset};
    reader->unread = (Str){run.bytes.ptr + len, reader->unread.len - len};
    reader->offset += len;
    reader->in_line = kind == RUN_PART;
    return run;
}

/* The whole lines at hand that belong to the range. */
static size_t lines_in_range(const LineReader *reader) {
    Str text = reader->unread;
    size_t len = charset_whole_lines(&reader->charset, text), last = reader->to - reader->offset;
    if (len <= last) return len;
    return last + charset_first_line(&reader->charset, (Str){text.ptr + last, len - last});
}

static bool next_run(LineReader *reader, Run *run, Error *err) {
    if (!refill(reader, err)) return false;
    bool one_line = reader->in_line || reader->skipping;
    size_t len =
        one_line ? charset_first_line(&reader->charset, reader->unread) : lines_in_range(reader);
    if (len) {
        *run = take(reader, one_line ? RUN_LAST_PART : RUN_LINES, len);
    } else if (!reader->drained) {
        /* The last character waits, since it may be the CR of a CRLF. */
        *run = take(reader, RUN_PART, RUN_LIMIT - reader->charset.width);
    } else if (reader->failed) {
        *err = reader->failure;
        return false;
    } else {
        *run = take(reader, reader->unread.len ? RUN_LAST_PART : RUN_END, reader->unread.len);
        reader->done = true;
    }
    return true;
}

bool lines_next(LineReader *reader, Run *run, Error *err) {
    while (!reader->done) {
        bool skipped = reader->skipping;
        if (reader->offset > reader->to && (skipped || !reader->in_line)) break;
        if (!next_run(reader, run, err)) return false;
        if (!skipped) return true;
        reader->skipping = reader->in_line;
    }
    *run = (Run){RUN_END, STR(""), reader->offset};
    return true;
}

void lines_close(LineReader *reader) {
    charset_close(&reader->charset);
    stream_close(reader->own_stream);
    buf_free(&reader->buffer);
    *reader = (LineReader){0};
}
