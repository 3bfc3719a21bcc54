/* One parcel, less its magic and its checksum. */
#include "support.h"

#include "store/parcel.h"

#include <stdlib.h>

#define LARGEST_TEXT MIB

static void check_lines(const Parcel *parcel, Str lines) {
    size_t end = 0;
    for (size_t i = 0; i < parcel_span_count(parcel); i++) {
        const Span span = parcel_span(parcel, i);
        REQUIRE(span.offset >= parcel->from && span.offset < parcel->to);
        REQUIRE(span.len && (end += span.len) <= lines.len && lines.ptr[end - 1] == '\n');
    }
    REQUIRE(lines.len == parcel->text_bytes && (!parcel->spans.len || end == lines.len));
    gave_data = true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const Str rest = {(const char *)data, size};
    Buf whole = {0}, lines = {0};
    buf_append_str(&whole, STR(PARCEL_MAGIC));
    BUF_PUSH(&whole, uint64_t, hash64(rest));
    buf_append_str(&whole, rest);
    char *bytes = tight_copy(buf_str(&whole), 0);
    Str batch = {bytes, whole.len};
    Parcel parcel;
    if (parcel_take(&batch, &parcel, &(Error){0}) && parcel.text_bytes <= LARGEST_TEXT &&
        parcel_lines(&parcel, &lines, &(Error){0}))
        check_lines(&parcel, buf_str(&lines));
    free(bytes);
    buf_free(&whole);
    buf_free(&lines);
    return 0;
}
