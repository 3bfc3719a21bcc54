/* The day's sessions, merged by guid with the totals of the day before.
 *
 * A temporary id's account can change from day to day, so dwt.guid_total keeps each guid apart, and
 * dwt.user is joined afresh from it. The day's own events never have an id that is an alias.
 *
 * A correction is the same merge, of only the people whom a change concerns. */
#include "behaviour/changed_people.h"
#include "behaviour/native.h"
#include "behaviour/recent_people.h"
#include "behaviour/totals.h"
#include "behaviour/traffic.h"
#include "catalog/catalog.h"
#include "comm/comm.h"
#include "engine/ordered.h"
#include "engine/sorted_table.h"
#include "job/record.h"
#include "store/parent.h"

/* A session in flight has its start as its time. The fields of Dimension follow its guid. */
enum { FIELD_GUID, FIELD_DIMENSIONS, FIELD_SIZE = FIELD_DIMENSIONS + BY_HOUR, SESSION_FIELDS };
#define SESSION_LAYOUT ((RowLayout){1, 1, FIELD_SIZE, FIELD_SIZE, .count = SESSION_FIELDS})
/* An alias's totals, on their way to its account's guid. */
enum { FIELD_ACTIVITY = 1, FIELD_DAYS, FIELD_CHANNEL, ALIAS_FIELDS };

enum { USER_DAYS, GUID_TOTALS, USERS, WRITER_COUNT };

typedef struct {
    JobRun *run;
    const ChangedPeople *only; /* in a correction; else NULL */
    Entry session_entry, earlier_entry, alias_entry;
    Shuffle sessions, adopted;
    Traffic traffic;
    Sums recent;
    TableWriter writers[WRITER_COUNT];

    /* Each is in the order of its guids. */
    SortedTable earlier, aliases;
    Ordered next_session, next_adopted;
    Totals own, joined; /* of the current guid: without its aliases, and with them */
} People;

static bool send_session(People *people, const Value *row, Error *err) {
    if (!is_changed_person(people->only, row[SESSION_GUID].integer)) return true;
    const struct {
        int64_t guid;
        SessionSize size;
        char padding[PADDING];
    } numbers = {row[SESSION_GUID].integer,
                 .size = {row[SESSION_DURATION].integer, row[SESSION_EVENTS].integer,
                          row[SESSION_PAGE_VIEWS].integer}};
    Str fields[SESSION_FIELDS] = {BYTES_OF(numbers.guid), [FIELD_SIZE] = BYTES_OF(numbers.size)};
    for (size_t by = 0; by < BY_HOUR; by++) {
        const Str text = traffic_value_of(row, (Dimension)by);
        fields[FIELD_DIMENSIONS + by] = text.ptr && !text.len ? (Str){numbers.padding, 0} : text;
    }
    return shuffle_add(&people->sessions, fields, row[SESSION_START_TIME].integer, (Hash128){0},
                       err);
}

static bool send_sessions(People *people, Error *err) {
    bool ok = false;
    SortedTable stored = {0};
    const Places *devices = people->only ? &people->only->devices : NULL;
    TRY(build_read(people->run->build, &stored, &session_table, people->session_entry, devices,
                   err));
    while (stored.row) {
        TRY(send_session(people, stored.row, err));
        TRY(sorted_table_next(&stored, err));
    }
    ok = true;
done:
    sorted_table_close(&stored);
    return ok;
}

/* `guids` is NULL for all. */
static bool open_stored(People *people, const Places *guids, Error *err) {
    const Build *build = people->run->build;
    sorted_table_close(&people->earlier);
    sorted_table_close(&people->aliases);
    return build_read(build, &people->earlier, &guid_total_table, people->earlier_entry, guids,
                      err) &&
           build_read(build, &people->aliases, &alias_table, people->alias_entry, guids, err);
}

static bool send_alias(People *people, Buf *padded, Error *err) {
    const int64_t account = people->aliases.row[ALIAS_USER_ID].integer;
    bool has_totals;
    if (!sorted_table_seek(&people->earlier, people->aliases.position, &has_totals, err))
        return false;
    if (!has_totals || !is_changed_person(people->only, account)) return true;
    const Value *totals = people->earlier.row;
    const Activity activity = activity_of_row(totals);
    Str fields[ALIAS_FIELDS] = {BYTES_OF(account), BYTES_OF(activity), totals[TOTAL_DAYS].text,
                                totals[TOTAL_FIRST_CHANNEL].text};
    pad_all(fields, ALIAS_FIELDS, padded);
    return memory_check(err) && shuffle_add(&people->adopted, fields, 0, (Hash128){0}, err);
}

static bool send_aliases(People *people, Error *err) {
    bool ok = false;
    Buf padded = {0};
    TRY(open_stored(people, people->only ? &people->only->aliases : NULL, err));
    while (people->aliases.row) {
        TRY(send_alias(people, &padded, err));
        TRY(sorted_table_next(&people->aliases, err));
    }
    ok = true;
done:
    buf_free(&padded);
    return ok;
}

static bool is_at(Position position, int64_t guid) {
    return position.key.ptr && integer_in(position.key) == guid;
}

static bool take_history(People *people, int64_t guid, Error *err) {
    people->own.days.len = people->joined.days.len = 0;
    if (is_at(people->earlier.position, guid)) {
        const Activity activity = activity_of_row(people->earlier.row);
        const Str days = people->earlier.row[TOTAL_DAYS].text;
        const Str channel = people->earlier.row[TOTAL_FIRST_CHANNEL].text;
        bool is_alias;
        if (!sorted_table_seek(&people->aliases, people->earlier.position, &is_alias, err))
            return false;
        totals_add(&people->own, &activity, days, channel);
        if (!is_alias) totals_add(&people->joined, &activity, days, channel);
        if (!sorted_table_next(&people->earlier, err)) return false;
    }
    for (const Row *alias; is_at(position_of(alias = people->next_adopted.row), guid);) {
        Activity activity;
        memcpy(&activity, alias->fields[FIELD_ACTIVITY].ptr, sizeof activity);
        totals_add(&people->joined, &activity, alias->fields[FIELD_DAYS],
                   alias->fields[FIELD_CHANNEL]);
        if (!ordered_next(&people->next_adopted, err)) return false;
    }
    return true;
}

static void start_day(People *people, const Row *session) {
    const Activity start = {people->run->days[PARAMETER_DT], .first_time = session->time};
    const Str channel = session->fields[FIELD_DIMENSIONS + BY_CHANNEL];
    totals_add(&people->own, &start, STR("1"), channel);
    totals_add(&people->joined, &start, STR("1"), channel);
}

static bool take_sessions(People *people, int64_t guid, Error *err) {
    const Row *session = people->next_session.row;
    if (!is_at(position_of(session), guid)) return true;
    const bool is_new = !people->joined.days.len && !people->own.days.len;
    if (!traffic_start_person(&people->traffic, is_new, err)) return false;
    const int64_t first_time = session->time;
    int64_t last_time = first_time;
    Activity today = {0};
    do {
        if (session->time == first_time) start_day(people, session);
        SessionSize size;
        memcpy(&size, session->fields[FIELD_SIZE].ptr, sizeof size);
        today.sums[SUM_SESSIONS]++;
        today.sums[SUM_EVENTS] += size.events;
        today.sums[SUM_PAGE_VIEWS] += size.page_views;
        today.sums[SUM_DURATION] += size.duration;
        if (session->time + size.duration > last_time) last_time = session->time + size.duration;
        if (!traffic_add(&people->traffic, session->fields + FIELD_DIMENSIONS,
                         session->changed >> FIELD_DIMENSIONS, session->time, &size, err) ||
            !ordered_next(&people->next_session, err))
            return false;
    } while ((session = people->next_session.row) && session->same);
    totals_add_sums(&people->own, &today);
    totals_add_sums(&people->joined, &today);
    Value row[1 + SUM_COUNT + 2] = {
        integer_value(guid), [1 + SUM_COUNT] = integer_value(first_time), integer_value(last_time)};
    for (size_t i = 0; i < SUM_COUNT; i++) row[1 + i] = integer_value(today.sums[i]);
    return table_writer_add(&people->writers[USER_DAYS], row, err);
}

static bool write_totals(People *people, int64_t guid, Error *err) {
    Value row[TOTAL_COLUMN_COUNT];
    totals_to_row(&people->own, guid, row);
    if (people->own.days.len && !table_writer_add(&people->writers[GUID_TOTALS], row, err))
        return false;
    if (!people->joined.days.len) return true;
    totals_to_user_row(&people->joined, guid, row);
    return table_writer_add(&people->writers[USERS], row, err) &&
           recent_people_count(&people->recent, row, 1, err);
}

static bool merge(People *people, Error *err) {
    if (!open_stored(people, people->only ? &people->only->people : NULL, err)) return false;
    if (!ordered_open(&people->next_session, &people->sessions, READ_ROWS, err)) return false;
    if (!ordered_open(&people->next_adopted, &people->adopted, READ_ROWS, err)) return false;
    for (uint64_t count = 1;; count++) {
        Position next =
            position_first(people->earlier.position, position_of(people->next_session.row));
        next = position_first(next, position_of(people->next_adopted.row));
        if (!next.key.ptr) break;
        const int64_t guid = integer_in(next.key);
        if (!take_history(people, guid, err)) return false;
        if (!take_sessions(people, guid, err)) return false;
        if (!write_totals(people, guid, err)) return false;
        if (count % 65536 == 0 && !comm_keep_going(err)) return false;
    }
    for (size_t t = 0; t < WRITER_COUNT; t++)
        if (!table_writer_flush(&people->writers[t], err)) return false;
    return true;
}

static bool find_inputs(People *people, Error *err) {
    JobRun *run = people->run;
    const Day day = run->days[PARAMETER_DT];
    if (!job_input(run, session_table.name, day, &people->session_entry, err)) return false;
    if (!job_input(run, alias_table.name, day, &people->alias_entry, err)) return false;
    return job_input(run, guid_total_table.name, run->days[PARAMETER_PREVIOUS_DT],
                     &people->earlier_entry, err);
}

static bool open_sums_and_shuffles(People *people, Error *err) {
    JobRun *run = people->run;
    ShufflePlan plan = build_plan(run->build, SESSION_LAYOUT, SHUFFLE_MAIN);
    plan.memory /= 2; /* Three writers and two readers are open beside it. */
    if (!shuffle_create(&people->sessions, &plan, err)) return false;
    if (!build_shuffle(run->build, &people->adopted, PLAIN_LAYOUT(1, ALIAS_FIELDS), SHUFFLE_SIDE,
                       err))
        return false;
    if (!traffic_open(&people->traffic, run, err)) return false;
    return recent_people_open(&people->recent, run, err);
}

/* Collective. Brings each person's sessions and aliases to the rank that has their totals. */
static bool gather_people(People *people, Error *err) {
    const Owners *owners = &people->run->build->owners;
    bool ok = open_sums_and_shuffles(people, err);
    ok = ok && send_sessions(people, err);
    ok = ok && send_aliases(people, err);
    if (!comm_agree(ok, err)) return false;
    if (!shuffle_exchange(&people->sessions, owners, err)) return false;
    return shuffle_exchange(&people->adopted, owners, err);
}

/* Collective. */
static bool open_writer(People *people, size_t table, Error *err) {
    Build *build = people->run->build;
    const Schema *schema = people->run->job->tables[table];
    TableWriter *writer = &people->writers[table];
    Entry parent;
    if (!parent_choose(&build->commit, schema, build->day, &parent, err)) return false;
    const bool ok = table_writer_open_over(writer, &build->commit, schema, build->day,
                                           &build->owners, &parent, err);
    writer->memory /= 2;
    return comm_agree(ok, err);
}

static void people_close(People *people) {
    for (size_t t = 0; t < WRITER_COUNT; t++) table_writer_close(&people->writers[t]);
    sorted_table_close(&people->earlier);
    sorted_table_close(&people->aliases);
    ordered_close(&people->next_session);
    ordered_close(&people->next_adopted);
    shuffle_free(&people->sessions);
    shuffle_free(&people->adopted);
    traffic_close(&people->traffic);
    sums_close(&people->recent);
    totals_free(&people->own);
    totals_free(&people->joined);
}

static bool build(JobRun *run, Error *err) {
    bool ok = false;
    People people = {.run = run};
    TRY(comm_agree(find_inputs(&people, err), err));
    build_assign_evenly(run->build, people.session_entry.rows + people.earlier_entry.rows);
    TRY(gather_people(&people, err));
    for (size_t t = 0; t < WRITER_COUNT; t++) TRY(open_writer(&people, t, err));
    TRY(comm_agree(merge(&people, err), err));
    for (size_t t = 0; t < WRITER_COUNT; t++) TRY(job_put(run, &people.writers[t], err));
    TRY(traffic_put(&people.traffic, err));
    ok = recent_people_put(&people.recent, err);
done:
    people_close(&people);
    return ok;
}

/* What the day's other tables take from some rows of dwt.guid_total or dwt.user. */
typedef struct {
    Hash128 newcomers, recent;
} Bearing;

static Bearing bearing_of(Excerpt *rows, Day day) {
    Bearing bearing = {0};
    for (excerpt_rewind(rows); rows->row; excerpt_next(rows)) {
        const Value *row = rows->row;
        if (row[TOTAL_FIRST_DAY].integer == day)
            hash_add(&bearing.newcomers, hash128(BYTES_OF(rows->place)));
        hash_add(&bearing.recent, recent_people_hash(row, day));
    }
    return bearing;
}

/* Compares a table's corrected rows with its old ones. A person who was new on the day, or now is,
 * counts in ads.traffic, which only a whole build writes. The old rows of dwt.user are taken back
 * from dwt.recent_people, as the merge has counted the new ones. */
static bool compare_with_old(People *people, Excerpt *rows, bool *changes_recent, Error *err) {
    bool ok = false;
    const Build *build = people->run->build;
    const Entry entry = warehouse_find(people->run->warehouse, rows->schema->name, build->day);
    Excerpt old;
    TRY(excerpt_read(&old, build->excerpts, rows->schema, &entry, &people->only->people, err));
    const Bearing was = bearing_of(&old, build->day), is = bearing_of(rows, build->day);
    TRY(hash_equal(was.newcomers, is.newcomers) || FAIL(err, NULL, "its new people change"));
    if (rows->schema == &user_total_table) {
        *changes_recent = !hash_equal(was.recent, is.recent);
        for (excerpt_rewind(&old); old.row; excerpt_next(&old))
            TRY(recent_people_count(&people->recent, old.row, -1, err));
    }
    ok = true;
done:
    excerpt_free(&old);
    return ok;
}

static bool correct(JobRun *run, Error *err) {
    bool ok = false, changes_recent = false;
    ChangedPeople changed = {0};
    People people = {.run = run, .only = &changed};
    Excerpt rows[WRITER_COUNT];
    for (size_t t = 0; t < WRITER_COUNT; t++) {
        rows[t] = (Excerpt){.schema = run->job->tables[t]};
        people.writers[t].held = &rows[t];
    }
    const PersonInputs inputs = {&guid_total_table, &session_table, SESSION_GUID};
    TRY(comm_agree(find_inputs(&people, err), err));
    TRY(changed_people_find(&changed, run, inputs, err));
    TRY(gather_people(&people, err));
    TRY(comm_agree(merge(&people, err), err));
    for (size_t t = GUID_TOTALS; t <= USERS; t++)
        TRY(comm_agree(compare_with_old(&people, &rows[t], &changes_recent, err), err));
    TRY(job_keep(run, &user_day_table, err));
    for (size_t t = GUID_TOTALS; t <= USERS; t++)
        TRY(job_patch(run, &rows[t], &changed.people, err));
    comm_broadcast(&changes_recent, sizeof changes_recent);
    if (changes_recent) {
        const Entry old = warehouse_find(run->warehouse, recent_people_table.name, run->build->day);
        TRY(comm_agree(recent_people_add_stored(&people.recent, &old, err), err));
        TRY(recent_people_put(&people.recent, err));
    }
    ok = true;
done:
    people_close(&people);
    for (size_t t = 0; t < WRITER_COUNT; t++) excerpt_free(&rows[t]);
    changed_people_free(&changed);
    return ok;
}

const Job people_job = {
    .tables = {[USER_DAYS] = &user_day_table,
               [GUID_TOTALS] = &guid_total_table,
               [USERS] = &user_total_table,
               &traffic_table,
               &app_traffic_table,
               &recent_people_table},
    .inputs = (const char *const[]){"dws.session", "dws.guid_alias", "dwt.guid_total", NULL},
    .version = {.low = 2},
    .parameters = 1u << PARAMETER_PREVIOUS_DT,
    .build = build,
    .correct = correct,
    .corrects_for = (const char *const[]){"dws.guid_alias", "dwt.guid_total", NULL},
};
