#include "maintain/inventory.h"

#include "catalog/catalog.h"
#include "geo/reference.h"
#include "maintain/needed.h"
#include "store/access.h"

#include <errno.h>

typedef struct {
    Inventory *inventory;
    const Warehouse *warehouse;
    const char *folder; /* from the warehouse */
    const char *table;  /* NULL outside the tables' folders */
    Day day;
    UniqueName current; /* the id of the folder's partition, if its files are to be left out */
} InventoryVisit;

enum { ID_LENGTH = sizeof(UniqueName) - 1 };

/* ID.json, or ID-NUMBERS.ENDING as in ID-0-1.h5. */
static bool is_partition_file(const char *name, int64_t *begun) {
    if (!unique_name_time(name, begun)) return false;
    const char *rest = name + ID_LENGTH;
    const char *ending = rest + strspn(rest, "-0123456789");
    if (*rest != '-') return strcmp(rest, ".json") == 0;
    if (str_starts_with(str_of(rest), STR("-kept."))) ending = rest + strlen("-kept");
    static const char *const endings[] = {".h5", ".zst", ".gz", ".bin"};
    for (size_t i = 0; i < COUNT_OF(endings); i++)
        if (strcmp(ending, endings[i]) == 0) return true;
    return false;
}

static bool is_temporary_file(const char *name, int64_t *begun) {
    if (!str_starts_with(str_of(name), STR(ASIDE_PREFIX))) return false;
    const char *id = name + strlen(ASIDE_PREFIX);
    return unique_name_time(id, begun) && strcmp(id + ID_LENGTH, ".tmp") == 0;
}

/* A manifest lists every table file that its commit left in its folder. That is not so of raw logs,
 * which a commit may store and then copy in part. */
static bool is_plainly_current(const InventoryVisit *visit, const char *name) {
    return *visit->current.text && strncmp(name, visit->current.text, ID_LENGTH) == 0 &&
           (str_ends_with(str_of(name), STR(".h5")) || str_ends_with(str_of(name), STR(".json")));
}

static bool list_folder(InventoryVisit visit, Error *err);

static bool list_partition(Inventory *inventory, const Warehouse *warehouse, const char *table,
                           Day day, Error *err) {
    const Path folder = partition_folder(table, day);
    const Entry entry = warehouse_find(warehouse, table, day);
    InventoryVisit visit = {inventory, warehouse, folder.text, table, .day = day};
    if (!inventory->is_complete) visit.current = entry.id;
    if (day != DAY_NONE && !entry_exists(&entry))
        BUF_PUSH(&inventory->day_folders, const char *,
                 arena_copy(&inventory->arena, str_of(folder.text)).ptr);
    return memory_check(err) && list_folder(visit, err);
}

static bool visit_name(void *context, const char *name, Error *err) {
    const InventoryVisit *visit = context;
    Inventory *inventory = visit->inventory;
    Day day;
    if (visit->table && visit->day == DAY_NONE && str_starts_with(str_of(name), STR("dt=")) &&
        day_parse(str_of(name + strlen("dt=")), &day) &&
        strcmp(name + strlen("dt="), day_text(day).text) == 0)
        return list_partition(inventory, visit->warehouse, visit->table, day, err);
    if (is_plainly_current(visit, name)) return true;
    int64_t begun;
    if (!(visit->table ? is_partition_file : is_temporary_file)(name, &begun)) return true;
    const char *path = arena_printf(&inventory->arena, "%s/%s", visit->folder, name);
    FileInfo info;
    if (!memory_check(err) ||
        !io_info(path_format("%s/%s", visit->warehouse->path, path).text, &info, err))
        return false;
    if (!info.is_regular) return true;
    BUF_PUSH(&inventory->files, OwnFile, path, info.size, begun, info.modified / 1000000);
    if (!visit->table) return true;
    dict_add(&inventory->tables, str_of(visit->table));
    inventory->may_have_references |= visit->day == DAY_NONE && is_reference_table(visit->table);
    return true;
}

static bool list_folder(InventoryVisit visit, Error *err) {
    const Path path = path_format("%s/%s", visit.warehouse->path, visit.folder);
    return io_list_folder(path.text, visit_name, &visit, err) || err->system_code == ENOENT ||
           err->system_code == ENOTDIR;
}

bool inventory_take(Inventory *inventory, const Warehouse *warehouse, Error *err) {
    static const char *const references[] = {BOUNDARIES_TABLE, IPV4_TABLE, IPV6_TABLE, AMAP_TABLE};
    static const char *const others[] = {"commits", "checkpoints", INBOX_FOLDER, "."};
    Dict tables = {0};
    for (size_t i = 0; i < catalog_count(); i++)
        dict_add(&tables, str_of(catalog_stored(catalog_at(i))->name));
    for (size_t i = 0; i < COUNT_OF(references); i++) dict_add(&tables, str_of(references[i]));
    for (size_t i = 0; i < BUF_COUNT(&warehouse->entries, Entry); i++)
        dict_add(&tables, str_of(BUF_ITEMS(&warehouse->entries, Entry)[i].table));
    bool ok = true;
    for (uint32_t i = 0; ok && i < tables.count; i++) {
        const Path table = path_format("%.*s", STR_ARG(dict_get(&tables, i)));
        ok = list_partition(inventory, warehouse, table.text, DAY_NONE, err);
    }
    for (size_t i = 0; ok && i < COUNT_OF(others); i++)
        ok = list_folder((InventoryVisit){inventory, warehouse, others[i], .day = DAY_NONE}, err);
    dict_free(&tables);
    return ok && memory_check(err);
}

bool inventory_may_be_named_by(const Inventory *inventory, const Entry *entry) {
    return dict_find(&inventory->tables, str_of(entry->table)) != DICT_NONE ||
           (inventory->may_have_references && table_may_keep_references(entry->table));
}

void inventory_free(Inventory *inventory) {
    buf_free(&inventory->files);
    buf_free(&inventory->day_folders);
    dict_free(&inventory->tables);
    arena_free(&inventory->arena);
}
