/* value_text.h: values of every type but maps, to and from the text that people use. */
#ifndef DAYBOOK_VALUE_TEXT_H
#define DAYBOOK_VALUE_TEXT_H
#include "table/schema.h"

enum { VALUE_TEXT_ROOM = 32 };

/* Spells a value of a type that is stored as an integer: 12, 12.50, 2022-11-08 or
 * 2022-11-08 09:30:00. Needs VALUE_TEXT_ROOM bytes, writes no NUL, and returns the end. */
char *format_value(char *to, ColumnType type, int64_t value);

/* False, leaving `*value` NULL, if the text is not of that type. Space around anything but a text
 * is ignored. A decimal is rounded to hundredths, half away from zero. A date may have a time of
 * day, which is cut; a time may be a date alone, and loses any fraction of a second. */
bool parse_value(Str text, ColumnType type, Value *value);
#endif
