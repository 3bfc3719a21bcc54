#include "base/mask.h"

#include "base/utf8.h"

/* Takes up to `count` characters off the front of `rest`. */
static Str take_characters(Str *rest, size_t count) {
    const char *start = rest->ptr;
    for (uint32_t code; count && rest->len; count--) {
        size_t len;
        utf8_decode(*rest, &code, &len);
        *rest = (Str){rest->ptr + len, rest->len - len};
    }
    return str_between(start, rest->ptr);
}

void mask_name(Str name, Buf *out) {
    buf_append_str(out, take_characters(&name, 1));
    buf_append_str(out, STR("**"));
}

void mask_email(Str email, Buf *out) {
    const Str first = take_characters(&email, 1);
    const char *at = memrchr(email.ptr, '@', email.len);
    if (at) buf_append_str(out, first);
    buf_append_str(out, STR("***"));
    if (at) buf_append_str(out, str_between(at, email.ptr + email.len));
}

void mask_phone(Str phone, Buf *out) {
    const Str start = take_characters(&phone, 3);
    take_characters(&phone, 4);
    const char *end = phone.ptr;
    take_characters(&phone, 3);
    if (!take_characters(&phone, 1).len || phone.len) {
        buf_append_str(out, STR("***"));
        return;
    }
    buf_append_str(out, start);
    buf_append_str(out, STR("****"));
    buf_append_str(out, str_between(end, phone.ptr));
}
