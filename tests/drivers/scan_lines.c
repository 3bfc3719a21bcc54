/* Scans a file of lines for the fields a, n.x and the map p. Prints, for each line, its status and
 * then each field in hex, or "-" for NULL. */
#include "base/io.h"
#include "base/packed.h"
#include "table/map.h"
#include "json/scanner.h"

#include <stdio.h>

enum { TEXT, NESTED, KEYS, VALUES, FIELDS };

static void print_hex(Str text) {
    fputs(text.ptr ? " =" : " -", stdout);
    for (size_t i = 0; text.ptr && i < text.len; i++) printf("%02x", (unsigned char)text.ptr[i]);
}

static void print_fields(const Str *fields, MapScratch *scratch) {
    print_hex(fields[TEXT]);
    print_hex(fields[NESTED]);
    print_hex(fields[KEYS].ptr ? STR("") : STR_NULL);
    if (!fields[KEYS].ptr) return;
    Map map = map_without_repeats((Map){fields[KEYS], fields[VALUES]}, scratch);
    const char *at = map.values.ptr;
    for (Str key; map_next_key(&map.keys, &key);) {
        print_hex(key);
        print_hex(unpack(&at));
    }
}

int main(int argc, char **argv) {
    static const char *const statuses[] = {"valid", "blank", "bad_encoding", "bad_json"};
    Error err = {0};
    Buf text = {0};
    MapScratch scratch = {0};
    Scanner *scanner = NULL;
    bool ok = argc == 2 && io_read_file(argv[1], &text, &err) &&
              scanner_create(&scanner, FIELDS, &err) &&
              scanner_want(scanner, TEXT, FIELD_TEXT, STR("a"), &err) &&
              scanner_want(scanner, NESTED, FIELD_TEXT, STR("n.x"), &err) &&
              scanner_want(scanner, KEYS, FIELD_MAP, STR("p"), &err) &&
              scanner_start_block(scanner, text.len, &err);
    for (const char *at = text.data; ok && at < text.data + text.len; putchar('\n')) {
        ScannedLine line;
        at = scanner_next(scanner, at, &line);
        fputs(statuses[line.status], stdout);
        if (line.status == LINE_VALID) print_fields(line.fields, &scratch);
    }
    if (!ok) fprintf(stderr, "%s\n", err.message);
    scanner_free(scanner);
    map_scratch_free(&scratch);
    buf_free(&text);
    return ok ? 0 : err.kind == ERROR_USAGE ? 2 : 1;
}
