/* mall.h: invented start, event and page logs of the mall. */
#ifndef DAYBOOK_GENERATE_MALL_H
#define DAYBOOK_GENERATE_MALL_H
#include "base/date.h"

typedef enum { DIALECT_SHORT, DIALECT_LONG, DIALECT_PAGE, DIALECT_MIX } MallDialect;

typedef struct {
    uint64_t seed;
    uint64_t lines; /* a day */
    uint32_t devices, users, files;
    int64_t delay; /* milliseconds between lines. With any, a file grows in place, line by line */
    MallDialect dialect;
    bool gzip;
    uint32_t newcomers; /* devices a day. With any, the newer that a device is, the more it comes */
} MallRecipe;

#define MALL_RECIPE_DEFAULT                                                                        \
    ((MallRecipe){.seed = 1, .lines = 1000, .devices = 200, .users = 200, .files = 1})

/* Writes FOLDER/mall/mall_log_YYYY-MM-DD.log for each day, as generate_app writes its logs. */
MUST_USE bool generate_mall(const MallRecipe *recipe, const Zone *zone, Day first, Day last,
                            const char *folder, uint64_t *bytes, Error *err);
#endif
