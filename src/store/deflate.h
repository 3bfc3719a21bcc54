/* deflate.h: one run of like bytes as deflate blocks, by whichever way suits it.
 *
 * ISA-L always searches for matches, so bytes that have none get blocks of literals that are
 * written here. On the main job that takes a third off the time of compressing, for 3% more bytes.
 */
#ifndef DAYBOOK_DEFLATE_H
#define DAYBOOK_DEFLATE_H
#include "base/buf.h"

/* The most that deflating `len` bytes can write. */
static inline size_t deflate_room(size_t len) { return 2 * len + KIB; }

/* Each writes whole blocks that end on a byte and are not the stream's last, and returns their end.
 * Text has repeated phrases to find. A plane, which is one byte from each of many numbers, seldom
 * has: it is usually all one value, or noise with some values commoner than others. */
unsigned char *deflate_text(Str text, unsigned char *to);
unsigned char *deflate_planes(Str planes, size_t plane_len, unsigned char *to);

/* Writes the text as a gzip file of its own, and returns the end of that. */
unsigned char *deflate_gzip_member(Str text, unsigned char *to);
#endif
