#include "store/entry.h"

#include <inttypes.h>
#include <stdio.h>

/* By bit. */
static const char *const mark_names[] = {"expired", "frozen", "damaged", "withdrawn", "stale"};

Entry entry_none(const char *table, Day day) {
    Entry entry = {.day = day};
    snprintf(entry.table, sizeof entry.table, "%s", table);
    return entry;
}

Path partition_folder(const char *table, Day day) {
    Path folder = day == DAY_NONE ? path_format("%s", table)
                                  : path_format("%s/dt=%s", table, day_text(day).text);
    char *dot = strchr(folder.text, '.');
    if (dot) *dot = '/';
    return folder;
}

Path manifest_path(const Entry *entry) {
    return path_format("%s/%s.json", partition_folder(entry->table, entry->day).text,
                       entry->id.text);
}

Path entry_name(const Entry *entry) {
    return entry->day == DAY_NONE
               ? path_format("%s", entry->table)
               : path_format("%s for %s", entry->table, day_text(entry->day).text);
}

cJSON *entry_to_document(const Entry *entry) {
    cJSON *document = cJSON_CreateObject();
    cJSON_AddStringToObject(document, "table", entry->table);
    document_set_text(document, "dt",
                      str_of(entry->day == DAY_NONE ? NULL : day_text(entry->day).text));
    document_set_text(document, "manifest",
                      str_of(entry_exists(entry) ? manifest_path(entry).text : NULL));
    if (entry_exists(entry)) document_set_hash(document, "content", entry->content);
    if (entry_exists(entry)) document_set_count(document, "rows", entry->rows);
    if (entry_exists(entry) && entry->basis.low) document_set_hash(document, "basis", entry->basis);
    if (entry_exists(entry) && *entry->first_id.text)
        cJSON_AddStringToObject(document, "first_id", entry->first_id.text);
    for (size_t bit = 0; bit < COUNT_OF(mark_names); bit++)
        if (entry->marks >> bit & 1) cJSON_AddTrueToObject(document, mark_names[bit]);
    return document;
}

static bool is_made_of(const char *text, const char *letters) {
    return !text[strspn(text, letters)];
}

bool entry_is_sound(const Entry *entry) {
    const char *table = entry->table, *id = entry->id.text;
    return memchr(table, 0, sizeof entry->table) && *table && !strstr(table, "..") &&
           is_made_of(table, "abcdefghijklmnopqrstuvwxyz0123456789_.") &&
           memchr(id, 0, sizeof entry->id) && is_made_of(id, "0123456789abcdef") &&
           memchr(entry->first_id.text, 0, sizeof entry->first_id) &&
           (entry->day == DAY_NONE || day_in_calendar(entry->day));
}

bool entry_from_document(const cJSON *document, Entry *entry) {
    const char *table = document_text(document, "table"), *dt = document_text(document, "dt");
    const char *manifest = document_text(document, "manifest"), *name = path_name(manifest);
    *entry = entry_none(table, DAY_NONE);
    entry->content = document_hash(document, "content");
    entry->rows = document_count(document, "rows");
    entry->basis = document_hash(document, "basis");
    for (size_t bit = 0; bit < COUNT_OF(mark_names); bit++)
        if (cJSON_IsTrue(document_get(document, mark_names[bit]))) entry->marks |= 1u << bit;
    snprintf(entry->id.text, sizeof entry->id.text, "%.*s", (int)strcspn(name, "."), name);
    snprintf(entry->first_id.text, sizeof entry->first_id.text, "%s",
             document_text(document, "first_id"));
    return strcmp(table, entry->table) == 0 && (!*dt || day_parse(str_of(dt), &entry->day)) &&
           entry_is_sound(entry) &&
           strcmp(manifest, entry_exists(entry) ? manifest_path(entry).text : "") == 0;
}

bool check_format(const cJSON *document, const char *path, Error *err) {
    uint64_t format = document_count(document, "format");
    return format <= FORMAT_VERSION ||
           FAIL(err, "Upgrade daybook to the release that wrote it.",
                "\"%s\" has format version %" PRIu64 ", and this daybook reads up to %d", path,
                format, FORMAT_VERSION);
}
