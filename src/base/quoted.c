#include "base/quoted.h"

void append_within_quotes(Buf *out, Str text, char quote) {
    for (size_t i = 0; i < text.len; i++) {
        if (text.ptr[i] == quote) buf_append_char(out, quote);
        buf_append_char(out, text.ptr[i]);
    }
}

void append_quoted(Buf *out, Str text, char quote) {
    buf_append_char(out, quote);
    append_within_quotes(out, text, quote);
    buf_append_char(out, quote);
}
