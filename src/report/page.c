/* In page.html, {{NAME}} stands for a file of page/, or for one of the few values below. */
#include "base/embedded.h"
#include "report/parts.h"

extern const EmbeddedFile report_files[], chart_js[];

static Str file_named(Str name) {
    const EmbeddedFile *file = report_files;
    while (file->path && !str_equal(str_of(file->path), name)) file++;
    return file->text;
}

/* With no "<" in it, nothing can end its element. In JSON that sign occurs only within strings. */
static void append_data(const cJSON *data, Buf *page) {
    Buf json = {0};
    document_format(data, &json);
    Str rest = buf_str(&json), piece;
    for (bool first = true; str_split(&rest, '<', &piece); first = false) {
        if (!first) buf_append_str(page, STR("\\u003c"));
        buf_append_str(page, piece);
    }
    buf_free(&json);
}

static void append_named(Str name, const cJSON *data, Buf *page) {
    if (str_equal(name, STR("data")))
        append_data(data, page);
    else if (str_equal(name, STR("language")))
        buf_append_str(page, str_of(document_text(data, "language")));
    else if (str_equal(name, STR("policy")))
        buf_append_str(page, STR(REPORT_POLICY));
    else
        buf_append_str(page, str_equal(name, STR("Chart.js")) ? chart_js->text : file_named(name));
}

void report_fill_page(const cJSON *data, Buf *page) {
    const char *rest = file_named(STR("page.html")).ptr;
    for (const char *open, *close; (open = strstr(rest, "{{")) && (close = strstr(open, "}}"));
         rest = close + 2) {
        buf_append_str(page, str_between(rest, open));
        append_named(str_between(open + 2, close), data, page);
    }
    buf_append_str(page, str_of(rest));
}
