/* log_file.h: writes a file, plain or gzipped, that appears under its name only once it is whole.
 */
#ifndef DAYBOOK_LOG_FILE_H
#define DAYBOOK_LOG_FILE_H
#include "base/io.h"

/* `LogFile log = {0}` is closed, and closing is always safe. */
typedef struct {
    Draft draft;
    Buf pending;
    struct Deflater *deflater; /* NULL for a plain file */
    uint64_t size;             /* on disk */
} LogFile;

MUST_USE bool log_file_create(LogFile *log, const char *path, bool gzip, Error *err);
MUST_USE bool log_file_write(LogFile *log, Str bytes, Error *err);
/* Syncs the file, not its folder, and gives it its name. */
MUST_USE bool log_file_publish(LogFile *log, Error *err);
/* Removes the file unless it was published. */
void log_file_close(LogFile *log);
#endif
