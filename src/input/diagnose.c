#include "input/diagnose.h"

void diagnose_log(Str start, const char *file_name, const char *encoding, Buf *advice) {
    (void)encoding;
    if (str_starts_with(str_trim(start), STR("[")))
        buf_printf(advice, "\"%s\" is a JSON array. Convert it with `jq -c '.[]'`.", file_name);
}
