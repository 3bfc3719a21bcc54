#include "generate/app.h"

#include "base/console.h"
#include "generate/dirt.h"
#include "generate/log_file.h"
#include "generate/traffic.h"

enum { LINES_A_PROGRESS_STEP = 1 << 14 };

typedef struct {
    const AppRecipe *recipe;
    Path folder;
    Sdk sdks[GENERATE_MOST_SDKS];
    Traffic traffic;
    Dirt dirt;
    Progress progress;
    uint64_t lines, bytes;
} Generator;

static Path log_path(const Generator *generator, Day day, uint32_t file) {
    const AppRecipe *recipe = generator->recipe;
    Path stem = path_format("%s/app_log_%s", generator->folder.text, day_text(day).text);
    const char *ending = recipe->gzip ? ".log.gz" : ".log";
    return recipe->files > 1 ? path_format("%s.part%05u%s", stem.text, file, ending)
                             : path_format("%s%s", stem.text, ending);
}

static bool write_log(Generator *generator, const char *path, uint64_t lines, Error *err) {
    bool ok = false;
    LogFile log = {0};
    GeneratedEvent event;
    TRY(log_file_create(&log, path, generator->recipe->gzip, err));
    while (lines--) {
        TRY(traffic_next(&generator->traffic, &event, err));
        TRY(log_file_write(&log, dirt_line(&generator->dirt, &generator->sdks[event.sdk], &event),
                           err));
        if (++generator->lines % LINES_A_PROGRESS_STEP == 0)
            progress_show(&generator->progress, generator->lines);
    }
    TRY(log_file_publish(&log, err));
    generator->bytes += log.size;
    ok = true;
done:
    log_file_close(&log);
    return ok;
}

static bool write_day(Generator *generator, const Zone *zone, Day day, Error *err) {
    const AppRecipe *recipe = generator->recipe;
    traffic_start(&generator->traffic, recipe, zone, day);
    dirt_start(&generator->dirt, recipe, zone, day);
    bool ok = true;
    for (uint32_t file = 0; ok && file < recipe->files; file++) {
        uint64_t lines = recipe->events / recipe->files + (file < recipe->events % recipe->files);
        ok = write_log(generator, log_path(generator, day, file).text, lines, err);
    }
    dirt_free(&generator->dirt);
    traffic_free(&generator->traffic);
    return ok;
}

static bool write_areas(const char *folder, Error *err) {
    Buf table = {0};
    places_format_table(&table);
    bool ok = io_replace_file(path_format("%s/areas.csv", folder).text, buf_str(&table), err);
    buf_free(&table);
    return ok;
}

bool generate_app(const AppRecipe *recipe, const Zone *zone, Day first, Day last,
                  const char *folder, uint64_t *bytes, Error *err) {
    /* Further out, a timestamp's size would no longer give its unit. */
    if (first < day_from_date(1980, 1, 1) || last > day_from_date(2099, 12, 31))
        return FAIL_USAGE(err, "Choose days in the years 1980 to 2099.",
                          "cannot generate logs from %s to %s", day_text(first).text,
                          day_text(last).text);
    uint64_t days = (uint64_t)last - (uint64_t)first + 1;
    Generator generator = {
        .recipe = recipe,
        .folder = path_format("%s/app", folder),
        .progress = progress_start(recipe->events * days, false, "Generating lines"),
    };
    for (uint32_t i = 0; i < recipe->sdks; i++) generator.sdks[i] = sdk_make(i, recipe->peer_safe);
    if (!io_make_folders(generator.folder.text, err) || !write_areas(folder, err)) return false;
    for (Day day = first; day <= last; day++)
        if (!write_day(&generator, zone, day, err)) return false;
    *bytes += generator.bytes;
    return io_sync_folder(generator.folder.text, err);
}
