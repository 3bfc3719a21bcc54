/* ip_table.h: the place of every address of one family.
 *
 * Every kind of IP database is turned into this one form when it is loaded, so a run parses nothing
 * that came from outside. The data is a sorted list of 32-bit words: a range's first address (one
 * word, or four with the highest first), then its place. A range lasts until the next begins. */
#ifndef DAYBOOK_IP_TABLE_H
#define DAYBOOK_IP_TABLE_H
#include "geo/reference.h"

typedef enum { IP_V4, IP_V6, IP_FAMILY_COUNT } IpFamily;
typedef unsigned __int128 IpAddress;

static inline IpAddress ip_last_address(IpFamily family) {
    return family == IP_V4 ? UINT32_MAX : ~(IpAddress)0;
}
/* From 16 bytes in network order. */
IpAddress ipv6_from_bytes(const unsigned char *bytes);
/* Space around the text is ignored. An IPv6 address that stands for an IPv4 one gives that. */
bool ip_parse(Str text, IpFamily *family, IpAddress *address);

/* Ranges must come in order, and not overlap. Neighbours with one place are joined. */
void ip_table_add(Reference *table, IpFamily family, IpAddress first, IpAddress last,
                  uint32_t place);
/* The number of ranges that have a place. */
uint64_t ip_table_ranges(const Reference *table, IpFamily family);

/* Fills `index`, which narrows a search to the ranges that share an address's first 16 bits. */
void ip_table_index(const Reference *table, IpFamily family, Buf *index);
/* A place's number, or NOWHERE. */
uint32_t ip_table_find(const Reference *table, const Buf *index, IpFamily family,
                       IpAddress address);
#endif
