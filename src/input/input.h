/* input.h: the files that one build or load reads. Not collective: rank 0 lists, feed.h shares. */
#ifndef DAYBOOK_INPUT_H
#define DAYBOOK_INPUT_H
#include "base/arena.h"
#include "base/buf.h"

typedef struct {
    const char *name; /* as shown to users, and in ods.rejected */
    const char *path; /* absolute */
    uint64_t size;
    int64_t modified; /* nanoseconds since 1970 */
} InputFile;

/* `Input input = {0}` is empty. */
typedef struct {
    Arena arena;
    Buf files; /* InputFile */
} Input;

/* Adds a file, or every file below a folder but the hidden and temporary ones, in byte order.
 * A file that is there already, by any name, is not added again. */
MUST_USE bool input_add_path(Input *input, const char *path, Error *err);
/* Roughly how many bytes of text the files hold, decompressed. */
uint64_t input_text_bytes(const Input *input);
void input_free(Input *input);
#endif
