/* sdk.h: the ways in which clients write an event as a line of JSON. */
#ifndef DAYBOOK_SDK_H
#define DAYBOOK_SDK_H
#include "base/buf.h"
#include "generate/event.h"

typedef struct {
    struct {
        EventKey key;
        char name[32];
        size_t name_len;
    } members[KEY_COUNT]; /* in the order written */
    bool spaced;          /* after each colon and comma */
    bool ascii;           /* other characters are \u escapes */
    bool nulls;           /* for what is absent or empty */
    bool context;         /* adds nested keys that are no column */
} Sdk;

/* SDK 0 writes as the real logs do. 1 and 2 between them have every other habit. */
Sdk sdk_make(uint32_t number, bool lower_case_keys);
/* Replaces the content of `line`. It gets no line end. */
void sdk_write(const Sdk *sdk, const GeneratedEvent *event, Buf *line);
#endif
