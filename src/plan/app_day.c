#include "plan/app_day.h"

#include "catalog/catalog.h"

bool app_day_drop_tables(Commit *commit, Day day, Error *err) {
    const Schema *const tables[] = {&detail_table, &rejected_table, &bind_table, &alias_table};
    for (size_t i = 0; i < COUNT_OF(tables); i++) commit_drop(commit, tables[i]->name, day);
    return memory_check(err);
}
