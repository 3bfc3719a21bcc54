/* raw_codec.h: how raw lines are compressed, in ODS and on their way there.
 *
 * They are written as standard zstd frames. Release 0.1.0 wrote gzip members, which are still read.
 * One piece or packet never has both, so its first bytes tell which it is. */
#ifndef DAYBOOK_RAW_CODEC_H
#define DAYBOOK_RAW_CODEC_H
#include "base/buf.h"

/* The most text in a frame. Each starts with nothing to refer to, so a quarter of this would take
 * up to a quarter more space. */
#define FRAME_TEXT (4 * MIB)

/* Appends the text, which need not be padded, as frames. Follow it with memory_check. */
void raw_compress(Str text, Buf *frames);
/* Whether untrusted bytes are sound, hold exactly `len` bytes of text, and hold nothing else. The
 * text goes `to`. A failed allocation is for memory_check. */
bool raw_decompress(Str compressed, char *to, size_t len);
static inline bool raw_is_gzip(Str compressed) {
    return str_starts_with(compressed, STR("\x1F\x8B"));
}
#endif
