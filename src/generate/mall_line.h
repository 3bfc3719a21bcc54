/* mall_line.h: one invented line of the mall's logs. */
#ifndef DAYBOOK_GENERATE_MALL_LINE_H
#define DAYBOOK_GENERATE_MALL_LINE_H
#include "generate/mall.h"
#include "generate/random.h"

enum { MALL_LINE_ROOM = 8192 };

/* Writes a line that the server logged at `time`, with its line end, and returns the end. */
char *mall_line(char *to, const MallRecipe *recipe, Random *random, int64_t time);
#endif
