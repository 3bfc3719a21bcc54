#include "export/export.h"

#include "comm/comm.h"
#include "comm/profile.h"
#include "export/destination.h"

/* The size of a raw log's rows is unknown until it is parsed, a stream has no offsets, and a
 * transaction has one connection. */
bool export_is_shared(const Export *export) {
    return !table_is_raw(export->selection.table) && export->format != EXPORT_MYSQL &&
           !destination_is_stream(export->out);
}

static bool write_all(Export *export, Error *err) {
    switch (export->format) {
    case EXPORT_PARQUET: return export_parquet(export, err);
    case EXPORT_MYSQL: return export_mysql(export, err);
    default: return export_text(export, err);
    }
}

static bool write_alone(Export *export, Error *err) {
    comm_work_alone(true);
    bool ok = write_all(export, err);
    comm_work_alone(false);
    return ok;
}

bool export_run(Export *export, Error *err) {
    /* The idle ranks must name the same phases. */
    static const char *const phases[] = {"read", "format", "write", "publish"};
    for (size_t i = 0; i < COUNT_OF(phases); i++) profile_phase_done(phases[i], 0);
    bool shared = comm_is_root() && export_is_shared(export);
    comm_broadcast(&shared, sizeof shared);
    return shared ? write_all(export, err) : COMM_ON_ROOT(write_alone(export, err), err);
}
