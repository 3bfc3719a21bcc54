#include "catalog/source_list.h"

const LogSource *const log_sources[LOG_SOURCE_COUNT + 1] = {
    [SOURCE_APP] = &app_source, [SOURCE_MALL] = &mall_source};

const LogSource *log_source_named(Str name) {
    EACH_LOG_SOURCE (source)
        if (str_equal(name, str_of(source->name))) return source;
    return NULL;
}

const LogSource *log_source_declared(const Settings *settings, const char *name, Arena *arena) {
    const LogSource *built_in = log_source_named(str_of(name));
    if (built_in || !source_is_declared(settings, name)) return built_in;
    LogSource *source = ARENA_NEW(arena, LogSource, 1);
    if (!source) return NULL;
    *source = app_source;
    source->name = arena_copy(arena, str_of(name)).ptr;
    source->path_setting = arena_copy(arena, str_of(source_key(name, "app.path").text)).ptr;
    return source->name && source->path_setting ? source : NULL;
}

const LogSource *log_source_of_table(const char *table) {
    EACH_LOG_SOURCE (source) {
        const Schema *own = source->raw;
        for (size_t i = 0; own; own = log_source_table(source, i++))
            if (strcmp(own->name, table) == 0) return source;
    }
    return NULL;
}

Day log_day_after(const Warehouse *warehouse, const LogSource *source, Day day) {
    /* Looking for a table that has no later day takes a pass over the rest of the snapshot. */
    EACH_LOG_SOURCE (each)
        if ((!source || source == each) && log_day_exists(warehouse, each, day + 1)) return day + 1;
    Day next = DAY_NONE;
    EACH_LOG_SOURCE (each) {
        if (source && source != each) continue;
        next = day_earlier(next, warehouse_after(warehouse, each->raw->name, day).day);
        next =
            day_earlier(next, warehouse_after(warehouse, log_source_marker(each)->name, day).day);
    }
    return next;
}

bool log_day_has_table(const Warehouse *warehouse, const Schema *table, Day day) {
    const Entry entry = warehouse_find(warehouse, table->name, day);
    return table != &trait_change_table || entry_exists(&entry);
}
