/* business.h: the invented mall's database, as it stands at the end of each day. */
#ifndef DAYBOOK_GENERATE_BUSINESS_H
#define DAYBOOK_GENERATE_BUSINESS_H
#include "base/date.h"
#include "base/settings.h"
#include "generate/source_writer.h"
#include "input/mysql_url.h"

typedef struct {
    const Settings *settings; /* mock.*, but for mock.date */
    uint64_t seed;
    Day first, last;
    SourceForm form;
    const char *folder;  /* for a dump or CSV files */
    const MysqlUrl *url; /* for MySQL */
    bool gzip;
    bool last_only; /* write only the last day's state, as is always so for MySQL */
} BusinessRecipe;

typedef struct {
    uint64_t users, orders; /* at the end */
    uint64_t rows, bytes;   /* written in all */
} BusinessMade;

/* The dump, FOLDER/business/gmall_YYYY-MM-DD.sql, or the folder of CSV files,
 * FOLDER/business/YYYY-MM-DD. */
Path generated_business_path(const BusinessRecipe *recipe, Day day);
/* Each file appears whole or not at all. A database is written only if it is empty or was made
 * this way. Not collective. */
MUST_USE bool generate_business(const BusinessRecipe *recipe, BusinessMade *made, Error *err);
#endif
