#include "catalog/catalog.h"

#include "base/buf.h"
#include "base/caseless.h"
#include "catalog/business_tables.h"
#include "catalog/snapshots.h"
#include "geo/area_table.h"

#include <strings.h>

/* Each list ends in NULL. */
static const Schema *const geo_tables[] = {&area_table, NULL};
static const Schema *const *const declared[] = {geo_tables,  app_tables,      mall_raw_tables,
                                                mall_tables, rejected_tables, business_tables};

static Buf tables; /* const Schema * */

int catalog_layer(Str name) {
    static const char *const layers[] = {"ods", "dim", "dwd", "dws", "dwt", "ads", "tmp"};
    Str layer = STR_NULL;
    str_split(&name, '.', &layer);
    for (int i = 0; i < (int)COUNT_OF(layers); i++)
        if (caseless_equal(layer, str_of(layers[i]))) return i;
    return NO_LAYER;
}

static void insert(const Schema *table) {
    size_t at = BUF_COUNT(&tables, const Schema *);
    if (!buf_resize(&tables, at + 1, sizeof(const Schema *))) return;
    const Schema **items = BUF_ITEMS(&tables, const Schema *);
    const int layer = catalog_layer(str_of(table->name));
    for (; at && catalog_layer(str_of(items[at - 1]->name)) > layer; at--)
        items[at] = items[at - 1];
    items[at] = table;
}

size_t catalog_count(void) {
    for (size_t i = tables.len ? COUNT_OF(declared) : 0; i < COUNT_OF(declared); i++)
        for (const Schema *const *table = declared[i]; *table; table++) insert(*table);
    return BUF_COUNT(&tables, const Schema *);
}

const Schema *catalog_at(size_t index) { return BUF_ITEMS(&tables, const Schema *)[index]; }

void catalog_add(const Schema *table) {
    if (catalog_count()) insert(table);
}

bool catalog_declares(const Schema *table) {
    for (size_t i = 0; i < COUNT_OF(declared); i++)
        for (const Schema *const *other = declared[i]; *other; other++)
            if (*other == table) return true;
    return false;
}

void catalog_close(void) { buf_free(&tables); }

const Schema *catalog_get(Str name) {
    for (size_t i = 0, count = catalog_count(); i < count; i++)
        if (caseless_equal(name, str_of(catalog_at(i)->name))) return catalog_at(i);
    return NULL;
}

/* A view that only puts a table in another layer leaves the bare name to that table. */
static bool is_namesake(const Schema *view) {
    if (!view->view_of) return false;
    const char *stored = view->view_of + strcspn(view->view_of, ".");
    Str own = str_of(view->name + strcspn(view->name, "."));
    if (view->latest) own.len -= strlen(LATEST_SUFFIX);
    const size_t layer = strcspn(view->name, ".");
    return str_equal(own, str_of(stored)) && strncmp(view->name, view->view_of, layer) != 0;
}

const Schema *catalog_find(const char *name, Error *err) {
    const Schema *found = catalog_get(str_of(name));
    if (found) return found;
    const bool has_layer = strchr(name, '.');
    Nearest nearest = {.typed = name};
    const char *best = "";
    for (size_t i = 0; i < catalog_count(); i++) {
        const char *full = catalog_at(i)->name, *bare = full + strcspn(full, ".") + 1;
        nearest_offer(&nearest, has_layer ? full : bare);
        if (nearest.best == full || nearest.best == bare) best = full;
        if (strcasecmp(bare, name) != 0 || is_namesake(catalog_at(i))) continue;
        if (found) {
            error_set(err, ERROR_USAGE, NULL, "several tables are named \"%s\"", name);
            error_hint(err, "Say which: %s or %s.", found->name, full);
            return NULL;
        }
        found = catalog_at(i);
    }
    if (found || !memory_check(err)) return found;
    error_set(err, ERROR_USAGE, NULL, "there is no table \"%s\"", name);
    error_hint(err, "Did you mean %s? `daybook tables` lists them all.", best);
    return NULL;
}

size_t catalog_parts(const Schema *table, const Schema *parts[MOST_PARTS]) {
    size_t count = 0;
    parts[0] = table;
    for (Str rest = str_of(table->view_of), name;
         count < MOST_PARTS && str_split(&rest, ',', &name);) {
        const Schema *part = catalog_get(str_trim(name));
        if (part) parts[count++] = part;
    }
    return max_size(count, 1);
}

bool catalog_has_part(const Schema *table, const char *name) {
    for (Str rest = str_of(table->view_of ? table->view_of : table->name), part;
         str_split(&rest, ',', &part);)
        if (str_equal(str_trim(part), str_of(name))) return true;
    return false;
}

const Schema *catalog_stored(const Schema *table) {
    const Schema *parts[MOST_PARTS];
    catalog_parts(table, parts);
    return parts[0];
}
