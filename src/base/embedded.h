/* embedded.h: files that are compiled into the program, by embed() in CMakeLists.txt. */
#ifndef DAYBOOK_EMBEDDED_H
#define DAYBOOK_EMBEDDED_H
#include "base/str.h"

/* A list of them ends with a NULL path. */
typedef struct {
    const char *path;
    Str text;
} EmbeddedFile;
#endif
