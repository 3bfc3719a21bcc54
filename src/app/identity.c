#include "app/identity.h"

#include "app/app_tables.h"
#include "app/bindings.h"
#include "app/visitors.h"
#include "comm/comm.h"
#include "engine/ordered.h"
#include "engine/sorted_table.h"
#include "store/patch.h"

#define QUESTION_LAYOUT PLAIN_LAYOUT(QUESTION_DEVICE, QUESTION_FIELDS)

static bool answer(Identity *identity, const Row *question, int64_t id, Error *err) {
    const int64_t key[PADDING / sizeof(int64_t)] = {question->time};
    const Asker asker = {question->fields[QUESTION_DEVICE], question->fields[QUESTION_SESSION]};
    return identity_answer(identity, asker, question->fields[QUESTION_NAME],
                           (unsigned)question->tag.low, id, err) &&
           (!question->time ||
            shuffle_add(&identity->aliases, &BYTES_OF(key[0]), id, (Hash128){0, 0}, err));
}

/* Answers from the id tables, and passes the other questions on to be numbered. bindings.c has
 * already looked its devices up, so only visitors need the table of temporary ids. */
static bool answer_known_names(Identity *identity, Error *err) {
    bool ok = false;
    Ordered questions = {0};
    SortedTable stored[ID_KINDS] = {0};
    const Build *build = identity->build;
    Places *only = identity_is_partial(identity) ? &identity->correction->accounts : NULL;
    if (only) places_sort(only);
    for (IdKind kind = 0; kind < ID_KINDS; kind++) {
        const IdTable *table = &identity->tables[kind];
        const Entry entry =
            kind == IDS_OF_ACCOUNTS || identity->visitors ? table->entry : (Entry){0};
        TRY(build_read(build, &stored[kind], table->schema, entry, only, err));
    }
    TRY(ordered_open(&questions, &identity->questions, READ_ROWS, err));
    for (const Row *question; (question = questions.row);) {
        const IdKind kind = (IdKind)*question->fields[QUESTION_KIND].ptr;
        bool known = false;
        const size_t id_column = identity->tables[kind].id_column;
        TRY(sorted_table_seek(&stored[kind], position_of(question), &known, err));
        TRY(known ? answer(identity, question, stored[kind].row[id_column].integer, err)
                  : numbering_add(&identity->numberings[kind], question->fields, question->time,
                                  question->tag, question->same < QUESTION_DEVICE, err));
        TRY(ordered_next(&questions, err));
    }
    ok = true;
done:
    ordered_close(&questions);
    for (IdKind kind = 0; kind < ID_KINDS; kind++) sorted_table_close(&stored[kind]);
    return ok;
}

static bool answer_new_names(Identity *identity, Numbering *numbering, IdTable *table, Error *err) {
    Ordered questions = {0};
    int64_t id = 0;
    bool ok = ordered_open(&questions, &numbering->shuffle, READ_ROWS, err);
    for (const Row *question; ok && (question = questions.row);) {
        if (!question->same) {
            id = table->next_id + (int64_t)numbering_next(numbering, question);
            ok = id_table_add(table, question->fields[QUESTION_NAME], id, err);
        }
        ok = ok && answer(identity, question, id, err) && ordered_next(&questions, err);
    }
    ordered_close(&questions);
    return ok;
}

static bool number_new_names(Identity *identity, IdKind kind, Error *err) {
    Numbering *numbering = &identity->numberings[kind];
    IdTable *table = &identity->tables[kind];
    if (!numbering_exchange(numbering, &identity->build->owners, err) ||
        !comm_agree(answer_new_names(identity, numbering, table, err), err))
        return false;
    const bool changed = numbering->total || !entry_exists(&table->entry);
    if (kind == IDS_OF_DEVICES)
        id_table_note_late_ids(table, identity->build->day, identity->late_ids, numbering->total);
    table->next_id += (int64_t)numbering->total;
    numbering_free(numbering);
    if (kind == IDS_OF_ACCOUNTS && table->next_id > FIRST_TEMPORARY_ID)
        return FAIL(
            err, "Load the earlier warehouse's users with smaller ids, into a new warehouse.",
            "account ids would run into the temporary ids, which start at 1,000,000,000,001");
    /* Before the first build, `load users` may still replace the ids that this one has used. */
    if (!entry_exists(&identity->tables[IDS_OF_DEVICES].entry))
        commit_depend(&identity->build->commit, &table->entry);
    /* A late temporary id and a later day's aliases must not each miss the other. */
    if (kind == IDS_OF_DEVICES) commit_depend(&identity->build->commit, &table->entry);
    if (kind == IDS_OF_DEVICES && changed)
        commit_depend_on_last(&identity->build->commit, bind_table.name);
    bool ok = !changed || id_table_write(table, identity->build, err);
    id_table_close(table);
    return ok;
}

static bool fill_aliases(void *context, TableWriter *writer, Error *err) {
    Ordered aliases = {0};
    bool ok = ordered_open(&aliases, context, READ_ROWS, err);
    while (ok && aliases.row) {
        const Value row[ALIAS_COLUMN_COUNT] = {integer_value(integer_in(aliases.row->fields[0])),
                                               integer_value(aliases.row->time)};
        ok = table_writer_add(writer, row, err) && ordered_next(&aliases, err);
    }
    ordered_close(&aliases);
    return ok;
}

static bool open_identity(Identity *identity, Error *err) {
    const Build *build = identity->build;
    const RowLayout answer_layout = PLAIN_LAYOUT(ANSWER_NAME, ANSWER_FIELDS);
    if (!build_shuffle(build, &identity->questions, QUESTION_LAYOUT, SHUFFLE_SIDE, err))
        return false;
    if (!build_shuffle(build, identity->answers, answer_layout, SHUFFLE_SIDE, err)) return false;
    if (!build_shuffle(build, &identity->aliases, PLAIN_LAYOUT(1, 1), SHUFFLE_SIDE, err))
        return false;
    if (!id_table_open(&identity->tables[IDS_OF_ACCOUNTS], build, IDS_OF_ACCOUNTS, err))
        return false;
    return id_table_open(&identity->tables[IDS_OF_DEVICES], build, IDS_OF_DEVICES, err);
}

static void close_identity(Identity *identity) {
    shuffle_free(&identity->questions);
    shuffle_free(&identity->aliases);
    for (IdKind kind = 0; kind < ID_KINDS; kind++) {
        numbering_free(&identity->numberings[kind]);
        id_table_close(&identity->tables[kind]);
    }
}

/* Collective. Leaves the aliases with the ranks that own them. */
static bool answer_questions(Identity *identity, Error *err) {
    Build *build = identity->build;
    const ShufflePlan plan = build_plan(build, QUESTION_LAYOUT, SHUFFLE_SIDE);
    if (!shuffle_exchange(&identity->questions, &build->owners, err)) return false;
    /* The build's peak follows, so what the tables' writers have freed goes back first. */
    memory_trim_after(shuffle_rows(&identity->questions));
    for (IdKind kind = 0; kind < ID_KINDS; kind++)
        if (!numbering_start(&identity->numberings[kind], plan, err)) return false;
    if (!comm_agree(answer_known_names(identity, err), err)) return false;
    shuffle_free(&identity->questions);
    for (IdKind kind = 0; kind < ID_KINDS; kind++)
        if (!number_new_names(identity, kind, err)) return false;
    return shuffle_exchange(&identity->aliases, &build->owners, err);
}

/* Collective. Writes the day of a table; or with `only`, patches those places of it, and with no
 * `follows` leaves it alone if they stay as they are. */
static bool put_table(Build *build, const Schema *schema, TableFiller *fill, void *context,
                      const Places *only, const cJSON *follows, Error *err) {
    bool ok = false, changes = true;
    Excerpt rows = {.schema = schema};
    const Entry old = warehouse_find(build->warehouse, schema->name, build->day);
    const Patch patch = {build->excerpts, old, only, &rows,
                         warehouse_before(build->warehouse, schema->name, build->day)};
    cJSON *details = cJSON_CreateObject();
    details_note_replaced(details, &build->commit, schema->name, build->day);
    document_put_copy(details, "follows", follows);
    if (!only) {
        ok = build_table(build, schema, fill, context, details, err);
    } else {
        TRY(comm_agree(fill(context, &(TableWriter){.held = &rows}, err), err));
        TRY(follows || patch_changes_rows(&patch, &changes, err));
        ok = !changes || patch_put(&patch, &build->commit, details, err);
    }
done:
    excerpt_free(&rows);
    cJSON_Delete(details);
    return ok;
}

bool identity_build(Build *build, const Settings *settings, SessionSplitter sessions,
                    Shuffle *events, Shuffle *answers, Error *err) {
    bool ok = false;
    Placeholders placeholders;
    placeholders_open(&placeholders, settings_text(settings, PLACEHOLDERS_SETTING));
    Identity identity = {build, &placeholders, sessions, .answers = answers};
    BindingSources sources = {&identity, events};
    TRY(comm_agree(open_identity(&identity, err), err));
    TRY(put_table(build, &bind_table, bindings_fill, &sources, NULL, NULL, err));
    TRY(comm_agree(visitors_ask(&identity, events, err), err));
    comm_sum(&identity.visitors, 1);
    comm_sum(&identity.late_ids, 1);
    TRY(answer_questions(&identity, err));
    TRY(put_table(build, &alias_table, fill_aliases, &identity.aliases, NULL, NULL, err));
    ok = shuffle_exchange(answers, &build->owners, err);
done:
    close_identity(&identity);
    return ok;
}

/* The ids that the devices can have as aliases: their temporary and their provisional ones. */
static bool find_alias_ids(const Identity *identity, Places *ids, Error *err) {
    const Build *build = identity->build;
    bool ok = true;
    for (IdKind kind = 0; ok && kind < ID_KINDS; kind++) {
        const IdTable *table = &identity->tables[kind];
        Excerpt rows;
        ok = excerpt_read(&rows, build->excerpts, table->schema, &table->entry,
                          &identity->correction->devices, err);
        for (; ok && rows.row; excerpt_next(&rows))
            LIST_PUSH(ids, place_of_integer(rows.row[table->id_column].integer));
        excerpt_free(&rows);
    }
    places_sort(ids);
    return ok;
}

bool identity_correct(Build *build, const Settings *settings, IdentityCorrection *correction,
                      const cJSON *follows, Error *err) {
    bool ok = false;
    Placeholders placeholders;
    placeholders_open(&placeholders, settings_text(settings, PLACEHOLDERS_SETTING));
    Shuffle answers = {0};
    Places alias_ids = {0};
    Identity identity = {build, &placeholders, .answers = &answers, .correction = correction};
    BindingSources sources = {&identity, NULL};
    const Places *devices = correction->is_partial ? &correction->devices : NULL;
    TRY(comm_agree(open_identity(&identity, err), err));
    TRY(put_table(build, &bind_table, bindings_fill, &sources, devices, follows, err));
    comm_max(&correction->aliases_may_change, 1);
    if (correction->aliases_may_change) {
        TRY(comm_agree(find_alias_ids(&identity, &alias_ids, err), err));
        TRY(answer_questions(&identity, err));
        TRY(put_table(build, &alias_table, fill_aliases, &identity.aliases,
                      devices ? &alias_ids : NULL, NULL, err));
    }
    ok = true;
done:
    close_identity(&identity);
    shuffle_free(&answers);
    LIST_FREE(&alias_ids);
    return ok;
}
