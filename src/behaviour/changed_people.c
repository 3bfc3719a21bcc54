#include "behaviour/changed_people.h"

#include "catalog/catalog.h"
#include "comm/comm.h"
#include "store/key_search.h"

/* Adds the accounts that a partition of aliases has for those guids. */
static bool add_accounts(const JobRun *run, const Entry *aliases, const Places *guids,
                         Places *accounts, Error *err) {
    Excerpt rows;
    const bool ok = excerpt_read(&rows, run->build->excerpts, &alias_table, aliases, guids, err);
    for (; ok && rows.row; excerpt_next(&rows))
        LIST_PUSH(accounts, place_of_integer(rows.row[ALIAS_USER_ID].integer));
    excerpt_free(&rows);
    return ok;
}

static bool find_on_root(ChangedPeople *changed, const JobRun *run, PersonInputs inputs,
                         Error *err) {
    bool ok = false;
    ExcerptCache *cache = run->build->excerpts;
    const Entry aliases = warehouse_find(run->warehouse, alias_table.name, run->build->day);
    const Entry input = warehouse_find(run->warehouse, inputs.input->name, run->build->day);
    Entry old_aliases = aliases, old_earlier;
    Places guids = {0};
    TRY(job_find_changes(run, inputs.earlier, &old_earlier, &guids, err));
    TRY(job_find_changes(run, &alias_table, &old_aliases, &guids, err));
    TRY(add_accounts(run, &aliases, &guids, &changed->people, err));
    TRY(add_accounts(run, &old_aliases, &guids, &changed->people, err));
    places_add_all(&changed->people, &guids);
    TRY(table_search(cache, &alias_table, &aliases, ALIAS_USER_ID, &changed->people,
                     &changed->aliases, err));
    ok = table_search(cache, inputs.input, &input, inputs.guid_column, &changed->people,
                      &changed->devices, err);
done:
    LIST_FREE(&guids);
    return ok;
}

bool changed_people_find(ChangedPeople *changed, const JobRun *run, PersonInputs inputs,
                         Error *err) {
    *changed = (ChangedPeople){0};
    return COMM_ON_ROOT(find_on_root(changed, run, inputs, err), err);
}

void changed_people_free(ChangedPeople *changed) {
    LIST_FREE(&changed->people);
    LIST_FREE(&changed->aliases);
    LIST_FREE(&changed->devices);
}
