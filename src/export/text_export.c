#include "base/console.h"
#include "base/utf8.h"
#include "comm/comm.h"
#include "comm/profile.h"
#include "export/export.h"
#include "export/groups.h"
#include "export/row_text.h"

typedef struct {
    Export *export;
    Destination destination;
    RowText text;
    Progress progress;
} TextExport;

static bool write_header(TextExport *job, Error *err) {
    Buf header = {0};
    if (comm_is_root() && job->export->excel) buf_append_str(&header, STR(UTF8_BOM));
    if (comm_is_root() && job->export->format == EXPORT_CSV) row_text_header(&job->text, &header);
    destination_claim(&job->destination, header.len);
    bool ok = comm_agree(destination_write(&job->destination, buf_str(&header), err), err);
    buf_free(&header);
    return ok;
}

static bool write_group(void *context, const ColumnData *const *data, size_t rows, Error *err) {
    TextExport *job = context;
    if (!comm_agree(row_text_prepare(&job->text, data, rows, err), err)) return false;
    profile_phase_done("format", 0);
    uint64_t round_rows = rows;
    comm_sum(&round_rows, 1);
    destination_claim(&job->destination, job->text.bytes);
    if (!comm_agree(row_text_write(&job->text, &job->destination, err), err)) return false;
    profile_phase_done("write", job->text.bytes);
    job->export->rows += round_rows;
    if (!job->destination.is_terminal) progress_show(&job->progress, job->export->rows);
    return true;
}

bool export_text(Export *export, Error *err) {
    bool ok = false;
    const Selection *selection = &export->selection;
    TextExport job = {
        .export = export,
        .progress = progress_start(selection->rows, false, "Exporting %s", selection->table->name),
    };
    TRY(destination_open(&job.destination, export->out, err));
    Quoting quoting = {.json = export->format == EXPORT_JSONL,
                       .csv = export->format == EXPORT_CSV,
                       .guard_formulas = !export->raw,
                       .terminal = job.destination.is_terminal};
    TRY(comm_agree(row_text_open(&job.text, quoting, BUF_ITEMS(&selection->columns, Column),
                                 BUF_COUNT(&selection->columns, Column), err),
                   err));
    TRY(write_header(&job, err));
    TRY(selection_each_group(selection, export->warehouse, write_group, &job, err));
    TRY(destination_publish(&job.destination, err));
    profile_phase_done("publish", 0);
    export->bytes = job.destination.size;
    ok = true;
done:
    row_text_close(&job.text);
    destination_close(&job.destination);
    return ok;
}
