#include "maintain/needed.h"

#include "catalog/source_list.h"

void needed_add(Needed *needed, const Entry *entry) {
    if (entry_exists(entry) &&
        dict_add(&needed->manifests, str_of(manifest_path(entry).text)) == needed_count(needed))
        buf_append(&needed->entries, entry, sizeof *entry);
}

bool table_may_keep_references(const char *table) {
    EACH_LOG_SOURCE (source)
        if (strcmp(table, log_source_marker(source)->name) == 0 ||
            strcmp(table, source->rejected->name) == 0)
            return true;
    return false;
}

void needed_add_references(Needed *needed, const Partition *partition) {
    const cJSON *item;
    cJSON_ArrayForEach (item, document_get(partition->manifest, "references")) {
        Entry entry;
        if (entry_from_document(item, &entry)) needed_add(needed, &entry);
    }
}

bool needed_has(const Needed *needed, const Entry *entry) {
    return dict_find(&needed->manifests, str_of(manifest_path(entry).text)) != DICT_NONE;
}

void needed_free(Needed *needed) {
    dict_free(&needed->manifests);
    buf_free(&needed->entries);
}
