#include "plan/job_list.h"

#include "base/assert.h"
#include "base/embedded.h"
#include "behaviour/native.h"
#include "catalog/snapshots.h"
#include "catalog/source_list.h"
#include "comm/comm.h"
#include "job/job_file.h"
#include "job/upgrade.h"
#include "rows/discover.h"

#include <strings.h>

#define LONGEST_FILE MIB

extern const EmbeddedFile built_in_jobs[];

const Job *job_of_table(const JobList *list, const char *table) {
    for (size_t i = 0; i < job_count(list); i++)
        if (job_writes(job_at(list, i), table)) return job_at(list, i);
    return NULL;
}

unsigned origin_of_table(const Schema *table) {
    const LogSource *source = log_source_of_table(table->name);
    if (table == &user_table || table == &tmpid_table) return FROM_APP;
    return source                                                              ? 1u << source->id
           : table->dated && str_starts_with(str_of(table->name), STR("ods.")) ? FROM_BUSINESS
                                                                               : 0;
}

/* Packs the path and the text of each job below a folder. */
typedef struct {
    const char *folder;
    int depth;
    Buf *files;
} JobSearch;

static bool search_name(void *context, const char *name, Error *err) {
    const JobSearch *search = context;
    const Path path = path_format("%s/%s", search->folder, name);
    FileInfo info;
    if (*name == '.' || *name == '_') return true;
    if (!io_info(path.text, &info, err)) return false;
    if (info.is_folder && !search->depth)
        return io_list_folder(path.text, search_name, &(JobSearch){path.text, 1, search->files},
                              err);
    if (!info.is_regular || strlen(name) < 4 || strcasecmp(name + strlen(name) - 4, ".sql") != 0)
        return true;
    Buf text = {0};
    const bool ok = info.size > LONGEST_FILE || io_read_file(path.text, &text, err);
    pack(search->files, str_of(path.text));
    pack(search->files, info.size > LONGEST_FILE ? STR_NULL : buf_str(&text));
    buf_free(&text);
    return ok;
}

static bool read_own_files(const Warehouse *warehouse, Buf *files, Error *err) {
    const Path folder = path_format("%s/jobs", warehouse->path);
    FileInfo info;
    return io_info(folder.text, &info, err) &&
           (!info.is_folder ||
            io_list_folder(folder.text, search_name, &(JobSearch){folder.text, 0, files}, err));
}

static void give_fault(JobList *list, Job *job, const Error *err) {
    Error *fault = ARENA_NEW(&list->arena, Error, 1);
    if (fault) *fault = *err;
    if (fault) fault->kind = ERROR_FAILED;
    if (!job->fault) job->fault = fault;
}

/* LAYER.TABLE, from a path that ends in LAYER/TABLE.sql. */
static const char *name_of_file(JobList *list, const char *path) {
    const char *name = path_name(path);
    return arena_printf(&list->arena, "%s.%.*s", path_name(path_parent(path).text),
                        (int)(strlen(name) - strlen(".sql")), name);
}

static bool check_file(const JobList *list, const Warehouse *warehouse, const char *name, Str text,
                       Error *err) {
    const Str layer = {name, strlen("ods")};
    if (catalog_layer(str_of(name)) == NO_LAYER || !is_plain_name(layer) ||
        str_equal(layer, STR("ods")))
        return FAIL(err, "Move it to jobs/LAYER/, where LAYER is dim, dwd, dws, dwt, ads or tmp.",
                    "it is not in a layer's folder");
    if (!is_plain_name(str_of(name + strlen("ods."))))
        return FAIL(err, PLAIN_NAME_HINT, "a table cannot have that name");
    if (catalog_get(str_of(name)) || job_of_table(list, name) || table_is_internal(name))
        return FAIL(err, "Give yours another name. It can read that table.",
                    "daybook builds %s itself, and not from SQL", name);
    if (table_was_loaded(warehouse, name))
        return FAIL(err,
                    "Give the job another name, or withdraw the table with `daybook unload table`.",
                    "%s comes from `daybook load table`", name);
    return text.ptr || FAIL(err, "Put long lists in a table, with `daybook load table`.",
                            "it is longer than 1 MiB");
}

static void add_file(JobList *list, const Warehouse *warehouse, const char *path, Str text,
                     bool is_users) {
    static const char *const nothing[] = {NULL};
    const char *name = name_of_file(list, path);
    Schema *unnamed = ARENA_NEW(&list->arena, Schema, 1);
    if (!name || !unnamed) return;
    Error err = {0};
    Job job = {.file = path};
    if (!check_file(list, warehouse, name, text, &err)) {
        error_context(&err, "%s", path);
        *unnamed = (Schema){path, "", .dated = true};
        job = (Job){{unnamed}, nothing, .file = path};
        give_fault(list, &job, &err);
    } else {
        const bool is_read = job_file_read(&job, name, text, &list->arena, &err);
        const bool is_as_released = is_read && upgrade_keep_version(&job);
        const bool is_trusted = !is_users || is_as_released || !job.sql ||
                                upgrade_check_reviewed(&job, warehouse, &err);
        if (is_read) catalog_add(job.tables[0]);
        if (!is_read || !is_trusted) give_fault(list, &job, &err);
    }
    job.is_users = is_users;
    if (job.tables[0] && job.inputs) buf_append(&list->jobs, &job, sizeof job);
}

static bool is_overridden(JobList *list, const char *path, Str own_files) {
    const char *name = name_of_file(list, path);
    for (const char *at = own_files.ptr; name && at < own_files.ptr + own_files.len; unpack(&at)) {
        const char *own = arena_copy(&list->arena, unpack(&at)).ptr;
        if (own && str_equal(str_of(name_of_file(list, own)), str_of(name))) return true;
    }
    return false;
}

static void add_jobs(JobList *list, const Warehouse *warehouse, Str own_files) {
    for (const Job *const *native = native_jobs; *native; native++) {
        buf_append(&list->jobs, *native, sizeof(Job));
        for (size_t t = 0; t < job_table_count(*native); t++) catalog_add((*native)->tables[t]);
    }
    for (const EmbeddedFile *file = built_in_jobs; file->path; file++)
        if (!is_overridden(list, file->path, own_files))
            add_file(list, warehouse, file->path, file->text, false);
    for (const char *at = own_files.ptr; at < own_files.ptr + own_files.len;) {
        const char *path = arena_copy(&list->arena, unpack(&at)).ptr;
        const Str text = arena_copy(&list->arena, unpack(&at));
        if (path) add_file(list, warehouse, path, text, true);
    }
}

/* Views stand for the tables that they show. */
static void resolve_inputs(JobList *list, Job *job) {
    size_t count = 0;
    while (job->inputs[count]) count++;
    const char **stored = ARENA_NEW(&list->arena, const char *, count *MOST_PARTS + 1),
               **end = stored;
    for (size_t i = 0; stored && i < count; i++) {
        const Schema *table = catalog_get(str_of(job->inputs[i])), *parts[MOST_PARTS];
        if (!table) *end++ = job->inputs[i];
        for (size_t p = 0, part_count = table ? catalog_parts(table, parts) : 0; p < part_count;
             p++)
            *end++ = parts[p]->name;
    }
    if (stored) job->inputs = stored;
}

typedef enum { UNSEEN, UNDER_WAY, PLACED } JobVisit;

/* Puts the job in `ordered`, after those that it reads. */
static void place_job(JobList *list, Job *job, unsigned char *visits, Buf *ordered) {
    Job *jobs = BUF_ITEMS(&list->jobs, Job);
    if (visits[job - jobs] != UNSEEN) return;
    visits[job - jobs] = UNDER_WAY;
    resolve_inputs(list, job);
    unsigned origins = 0;
    for (const char *const *input = job->inputs; *input; input++) {
        const Job *found = job_of_table(list, *input);
        const Schema *table = catalog_get(str_of(*input));
        if (!found) {
            origins |= table ? origin_of_table(table) : 0;
            continue;
        }
        Job *maker = &jobs[found - jobs];
        maker->is_input |= maker != job || !job->sql || job->sql->reads_itself;
        if (maker == job ? !job->tables[0]->dated && job->sql && job->sql->reads_itself
                         : visits[maker - jobs] == UNDER_WAY) {
            Error err;
            error_set(&err, ERROR_FAILED,
                      "A job may read its own earlier days, but not a table that is built from it.",
                      "%s: %s reads %s, which needs it", job->file, job_name(job), *input);
            give_fault(list, job, &err);
        }
        place_job(list, maker, visits, ordered);
        ASSERT(maker == job || visits[maker - jobs] == PLACED || job->fault ||
               !memory_check(&(Error){0}));
        const unsigned stage = maker->stage + (!maker->tables[0]->dated && maker->deep_origins);
        if (maker != job && stage > job->stage) job->stage = stage;
        if (maker == job || !maker->tables[0]->dated) continue;
        origins |= maker->origins;
        job->deep_origins |= maker->deep_origins;
        if (maker->deep_days_ahead > job->deep_days_ahead)
            job->deep_days_ahead = maker->deep_days_ahead;
    }
    if (job->days_ahead > job->deep_days_ahead) job->deep_days_ahead = job->days_ahead;
    job->deep_origins |= origins;
    if (!job->origins) job->origins = origins ? origins : FROM_ANY;
    visits[job - jobs] = PLACED;
    BUF_PUSH(ordered, size_t, (size_t)(job - jobs));
}

static void order_jobs(JobList *list) {
    Buf order = {0}, visits = {0}, jobs = {0};
    if (buf_zeroed(&visits, job_count(list), 1))
        for (size_t i = 0; i < job_count(list); i++)
            place_job(list, &BUF_ITEMS(&list->jobs, Job)[i], (unsigned char *)visits.data, &order);
    for (size_t i = 0; i < BUF_COUNT(&order, size_t); i++)
        buf_append(&jobs, job_at(list, BUF_ITEMS(&order, size_t)[i]), sizeof(Job));
    buf_free(&list->jobs);
    list->jobs = jobs;
    buf_free(&order);
    buf_free(&visits);
}

bool job_list_open(JobList *list, const Warehouse *warehouse, Error *err) {
    job_list_close(list);
    Buf own_files = {0};
    bool ok = COMM_ON_ROOT(read_own_files(warehouse, &own_files, err), err) &&
              comm_broadcast_buf(&own_files, err);
    if (ok) add_jobs(list, warehouse, buf_str(&own_files));
    buf_free(&own_files);
    ok = ok && comm_agree(tables_discover(warehouse, &list->arena, err), err);
    if (ok) latest_views_add(&list->arena);
    if (ok) order_jobs(list);
    return ok && comm_agree(true, err);
}

void job_list_close(JobList *list) {
    catalog_close();
    buf_free(&list->jobs);
    arena_free(&list->arena);
}
