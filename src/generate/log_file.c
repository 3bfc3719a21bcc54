#include "generate/log_file.h"

#include <isa-l/igzip_lib.h>
#include <stdlib.h>

#define BLOCK_SIZE MIB

struct Deflater {
    struct isal_zstream stream;
    uint8_t tables[ISAL_DEF_LVL2_DEFAULT];
    uint8_t out[BLOCK_SIZE / 4];
};

bool log_file_create(LogFile *log, const char *path, bool gzip, Error *err) {
    *log = (LogFile){0};
    if (gzip) {
        if (!(log->deflater = memory_new(1, sizeof *log->deflater))) return FAIL_MEMORY(err);
        struct isal_zstream *stream = &log->deflater->stream;
        isal_deflate_init(stream);
        stream->gzip_flag = IGZIP_GZIP;
        stream->level = 2;
        stream->level_buf = log->deflater->tables;
        stream->level_buf_size = sizeof log->deflater->tables;
    }
    return draft_create(&log->draft, path, err);
}

static bool write_out(LogFile *log, Str bytes, Error *err) {
    log->size += bytes.len;
    return file_write(&log->draft.file, bytes, err);
}

static bool deflate_pending(LogFile *log, bool last, Error *err) {
    struct Deflater *deflater = log->deflater;
    struct isal_zstream *stream = &deflater->stream;
    stream->next_in = (uint8_t *)buf_text(&log->pending);
    stream->avail_in = (uint32_t)log->pending.len;
    stream->end_of_stream = last;
    do {
        stream->next_out = deflater->out;
        stream->avail_out = sizeof deflater->out;
        if (isal_deflate(stream) != COMP_OK)
            return FAIL(err, NULL, "could not compress \"%s\"", log->draft.target.text);
        if (!write_out(log, str_between((char *)deflater->out, (char *)stream->next_out), err))
            return false;
    } while (last ? stream->internal_state.state != ZSTATE_END : stream->avail_in > 0);
    return true;
}

static bool flush(LogFile *log, bool last, Error *err) {
    bool ok = log->deflater ? deflate_pending(log, last, err)
                            : write_out(log, buf_str(&log->pending), err);
    log->pending.len = 0;
    file_start_sync(&log->draft.file);
    return ok;
}

bool log_file_write(LogFile *log, Str bytes, Error *err) {
    buf_append_str(&log->pending, bytes);
    return log->pending.len < BLOCK_SIZE || flush(log, false, err);
}

bool log_file_publish(LogFile *log, Error *err) {
    return flush(log, true, err) && draft_publish(&log->draft, err);
}

void log_file_close(LogFile *log) {
    draft_close(&log->draft);
    buf_free(&log->pending);
    free(log->deflater);
    log->deflater = NULL;
}
