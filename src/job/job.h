/* job.h: a job builds a day of one table, or of a few, from other tables.
 * Most are SQL files (docs/jobs.md); those with a row of input for each event are C. */
#ifndef DAYBOOK_JOB_H
#define DAYBOOK_JOB_H
#include "engine/build.h"
#include "job/ledger.h"
#include "sql/sql.h"

/* Bit N is log_sources[N]. */
typedef enum { FROM_APP = 1, FROM_MALL = 2, FROM_BUSINESS = 4, FROM_ANY = 7 } Origin;

typedef enum {
    PARAMETER_DT,
    PARAMETER_SINCE,       /* dt; but on the job's first day, the first of all days */
    PARAMETER_FIRST_DT,    /* the job's first day */
    PARAMETER_PREVIOUS_DT, /* its last day before dt; the first of all days if it has none */
    PARAMETER_BUSINESS_DT, /* the loaded day of the business source that is nearest to dt */
    PARAMETER_COUNT
} Parameter;
extern const char *const parameter_names[PARAMETER_COUNT];

enum { MOST_JOB_TABLES = 8 };
typedef struct JobRun JobRun;

typedef struct {
    const Schema *tables[MOST_JOB_TABLES]; /* that it writes; the first names the job */
    /* These two lists end in NULL. A setting that ends in a dot is a whole family. */
    const char *const *inputs; /* the stored tables that it may read */
    const char *const *settings;
    Hash128 version; /* changes whenever the same input would give other rows */
    unsigned
        origins; /* Origin bits: the sources on whose days it runs; 0 for those of its inputs */
    unsigned parameters;  /* bits: those that it uses */
    bool reads_manifests; /* so an input's new partition for its day is a change, whatever its rows
                           */
    bool has_history;     /* on its first day it fills earlier days too */
    bool keeps_past;      /* so a restated input is no change */
    Day days_ahead;       /* the most days after dt that it may read, of tables built from logs */
    bool peeks_back;      /* at its own earlier days, which it can do without */
    const char *switch_setting; /* if set, no new day is built while this setting is empty */
    const char *switch_table;   /* if set, it runs only from this table's first day on */
    /* Collective. The first puts each table in the commit; the second, if set, then sees them. */
    bool (*build)(JobRun *run, Error *err);
    bool (*check)(JobRun *run, Error *err);
    /* Collective. If set, it is tried before `build` on a day of which only inputs among
     * `corrects_for` have changed, a list that ends in NULL. See correction.h. */
    bool (*correct)(JobRun *run, Error *err);
    const char *const *corrects_for;
    const struct SqlJob *sql;

    /* Set by job_list.c. */
    const char *file;
    bool is_users;         /* from the warehouse's jobs/ */
    const Error *fault;    /* why it cannot run; NULL if it can */
    unsigned deep_origins; /* of its inputs, and theirs */
    unsigned stage;      /* how many tables that sum up all days must be built before it, in turn */
    Day deep_days_ahead; /* its own, and its inputs' */
    bool is_input;       /* of some job, perhaps itself */
} Job;

static inline const char *job_name(const Job *job) { return job->tables[0]->name; }

static inline size_t job_table_count(const Job *job) {
    size_t count = 0;
    while (count < MOST_JOB_TABLES && job->tables[count]) count++;
    return count;
}

static inline bool job_uses(const Job *job, Parameter parameter) {
    return job->parameters >> parameter & 1;
}

/* The last day of a read, less any days ahead. A job's day stands without those: it is built, and
 * in no doubt, while they are missing or have failed, and turns stale when they change. */
static inline Day job_last_needed(const Job *job, Day day, Day last_read) {
    return job->days_ahead && day < last_read ? day : last_read;
}

bool job_writes(const Job *job, const char *table);
/* Likewise, it stands without such a table, so that a fault does not run on through every day. */
static inline bool job_only_peeks_at(const Job *job, const char *table) {
    return job->peeks_back && job_writes(job, table);
}

/* One day of one job. */
struct JobRun {
    const Job *job;
    const Warehouse *warehouse; /* with what the day's earlier jobs have built */
    const Settings *settings;   /* the job's own are as the day recorded them */
    Build *build;
    Day days[PARAMETER_COUNT];
    Buf reads; /* TableRead */

    const Ledger *ledger; /* on rank 0 */
    const cJSON *built;   /* there too, in a correction: the manifest of the day as it stands */
    cJSON *details;
};

/* Notes that the job depends on these days of one of its inputs, whether they exist or not. */
void job_note_read(JobRun *run, const char *table, Day first, Day last);
/* Finds a partition of one of the job's inputs, which need not exist, and notes that the job has
 * read it. Fails if its rows have expired, unless the job reads only manifests. */
MUST_USE bool job_input(JobRun *run, const char *table, Day day, Entry *entry, Error *err);
typedef struct {
    unsigned first, end;
} BucketRange;
BucketRange job_own_buckets(const JobRun *run);
#endif
