/* format.h: a formatter for the generators' own texts. Far quicker than printf, it knows only
 * %s and %u. The caller gives it room enough; it writes no NUL, and returns the end. */
#ifndef DAYBOOK_GENERATE_FORMAT_H
#define DAYBOOK_GENERATE_FORMAT_H
#include "base/number.h"

#include <stdarg.h>

static inline char *format_quickly(char *to, const char *format, va_list values) {
    for (; *format; format++) {
        if (*format != '%')
            *to++ = *format;
        else if (*++format == 's')
            to = stpcpy(to, va_arg(values, const char *));
        else
            to = format_integer(to, va_arg(values, unsigned));
    }
    return to;
}
#endif
