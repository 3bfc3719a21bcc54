/* Places positions and addresses as a build does, alone or under mpirun.
 *
 *   locate WAREHOUSE FILE [--time] [KEY=VALUE...]
 *
 * FILE has "latitude longitude [address]" on each line, and the ranks take its lines in turn. Each
 * gives a JSON array: its number, province, city, district and source. With --time, the look-ups
 * are only timed. */
#include "base/console.h"
#include "comm/comm.h"
#include "geo/locator.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

typedef struct {
    size_t number;
    double latitude, longitude;
    Str ip;
} Event;

static void read_events(Buf *text, Buf *events) {
    size_t number = 0;
    for (Str rest = {buf_text(text), text->len}, line; rest.len && str_split(&rest, '\n', &line);) {
        Event event = {.number = number++};
        char *end;
        event.latitude = strtod(line.ptr, &end);
        event.longitude = strtod(end, &end);
        if (*end == ' ') event.ip = str_between(end + 1, line.ptr + line.len);
        if (event.number % (size_t)comm_size() == (size_t)comm_rank())
            buf_append(events, &event, sizeof event);
    }
}

static void describe(const Event *event, const Region *region, Buf *out) {
    const Str names[] = {region->province, region->city, region->district, region->source};
    cJSON *row = cJSON_CreateArray();
    document_set_count(row, NULL, event->number);
    for (size_t i = 0; i < COUNT_OF(names); i++) document_set_text(row, NULL, names[i]);
    document_format(row, out);
    buf_append_char(out, '\n');
    cJSON_Delete(row);
}

static double cpu_seconds(void) { return (double)clock() / CLOCKS_PER_SEC; }

static bool place_events(Warehouse *warehouse, const Buf *list, bool timed, Buf *out, Error *err) {
    bool ok = false;
    const Event *events = BUF_ITEMS(list, Event);
    size_t count = BUF_COUNT(list, Event), placed = 0;
    Locator *locator = NULL;
    cJSON *references = locator_references(warehouse);
    double started = cpu_seconds();
    TRY(locator_open(&locator, warehouse, warehouse->settings, references, err));
    double opened = cpu_seconds();
    if (locator_wants_positions(locator)) {
        for (size_t i = 0; i < count; i++)
            locator_note_position(locator, events[i].latitude, events[i].longitude);
        TRY(locator_ask_service(locator, err));
    }
    for (size_t i = 0; i < count; i++) {
        const Event *event = &events[i];
        const Region *region = locator_place(locator, event->latitude, event->longitude, event->ip);
        placed += region->source.ptr != NULL;
        if (!timed) describe(event, region, out);
    }
    if (timed)
        buf_printf(out, "opened in %.1f ms; %zu look-ups, %zu placed, %.0f ns each\n",
                   (opened - started) * 1e3, count, placed,
                   (cpu_seconds() - opened) * 1e9 / (double)count);
    ok = locator_check(locator, err) && comm_gather(out, err);
done:
    locator_close(locator);
    cJSON_Delete(references);
    return ok;
}

int main(int argc, char **argv) {
    if (argc < 3) return 2;
    Error err = {0};
    Settings settings = {0};
    Warehouse warehouse = {.path = argv[1], .settings = &settings, .budget = {128 * MIB, "."}};
    Buf text = {0}, events = {0}, out = {0};
    bool ok = false, timed = false;
    document_setup();
    TRY(comm_start(&err));
    console_set_level(comm_is_root() ? CONSOLE_NORMAL : CONSOLE_SILENT);
    for (char **word = argv + 3; *word; word++) {
        char *equals = strchr(*word, '=');
        timed |= !equals;
        if (!equals) continue;
        *equals = '\0';
        TRY(settings_set(&settings, *word, equals + 1, "the command line", &err));
    }
    TRY(io_read_file(argv[2], &text, &err) &&
        warehouse_open(&warehouse, WAREHOUSE_MAY_BE_NEW, &err));
    read_events(&text, &events);
    ok = place_events(&warehouse, &events, timed, &out, &err);
    if (ok && comm_is_root()) fputs(buf_text(&out), stdout);
done:
    if (!ok) console_error(&err);
    buf_free(&text);
    buf_free(&events);
    buf_free(&out);
    warehouse_close(&warehouse);
    settings_free(&settings);
    comm_finish();
    return !ok;
}
