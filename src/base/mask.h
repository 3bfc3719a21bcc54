/* mask.h: hides most of a person's name, email address or phone number. */
#ifndef DAYBOOK_MASK_H
#define DAYBOOK_MASK_H
#include "base/buf.h"

/* Each appends the masked form of a text that is not NULL. Characters are code points. */
void mask_name(Str name, Buf *out);   /* the first character, then ** */
void mask_email(Str email, Buf *out); /* the first character, ***, then all from the last @ */
void mask_phone(Str phone, Buf *out); /* of 11 characters, the first 3, **** and the last 4 */
#endif
