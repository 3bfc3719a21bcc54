/* ip_file.h: reads an IP database, checking every part of it that a look-up could reach. */
#ifndef DAYBOOK_IP_FILE_H
#define DAYBOOK_IP_FILE_H
#include "geo/ip_table.h"

/* `IpFile file = {0}` is empty. */
typedef struct {
    const char *format; /* "xdb" or "mmdb" */
    Reference tables[IP_FAMILY_COUNT];
    Dict records;      /* Many ranges share a record, which is read only once. */
    Buf record_places; /* uint32_t */
} IpFile;

/* Takes an ip2region xdb or a MaxMind mmdb. Fails if it places no address. */
MUST_USE bool ip_file_read(IpFile *file, const char *path, const char *scratch_folder, Error *err);
void ip_file_free(IpFile *file);

/* The rest is between ip_file.c and the readers of the two formats. */
bool is_xdb(Str bytes);
MUST_USE bool xdb_read(IpFile *file, Str bytes, Error *err);
MUST_USE bool mmdb_read(IpFile *file, Str bytes, const char *scratch_folder, Error *err);

/* Fills `place` from a record, or leaves it empty if the record names none. */
typedef bool RecordReader(void *context, uint64_t record, Place *place, Error *err);
typedef struct {
    IpFamily family;
    IpAddress first, last;
    uint64_t record;
} IpRange;
MUST_USE bool ip_file_add(IpFile *file, IpRange range, RecordReader *read, void *context,
                          Error *err);

#define FAIL_IP_DAMAGED(err, why)                                                                  \
    FAIL(err, "Download or copy the database again. If it came in an archive, unpack that first.", \
         "it is damaged: %s", why)
#endif
