#include "collect/ship_state.h"

#include "base/assert.h"
#include "base/document.h"
#include "store/warehouse.h"

#include <errno.h>

/* So few logs are written whole, unless lines wait for the save: that takes two syncs and a rename,
 * and the journal one sync. A journal of so few entries is quick to read, whatever the state. */
enum { FEW_LOGS = 32, FEW_ENTRIES = 256 };

/* JSON's numbers would round these. */
static void set_wide(cJSON *object, const char *key, uint64_t value) {
    document_set_hash(object, key, (Hash128){.low = value});
}

static uint64_t get_wide(const cJSON *object, const char *key) {
    return document_hash(object, key).low;
}

static void describe_days(const Followed *log, cJSON *item) {
    document_set_day(item, "previous_dt", log->acknowledged.previous_day);
    document_set_day(item, "usual_dt", log->usual_day);
    document_set_day(item, "header_dt", log->header_day);
    cJSON *decisions = cJSON_AddArrayToObject(item, "rulings");
    for (size_t i = 0; i < BUF_COUNT(&log->decisions, DayDecision); i++) {
        const DayDecision *decision = &BUF_ITEMS(&log->decisions, DayDecision)[i];
        if (decision->until > log->acknowledged.offset)
            document_put(decisions, NULL, decision_to_document(decision));
    }
    cJSON *tally = cJSON_AddArrayToObject(item, "tally");
    for (const DayLines *at = log->tally.days; at < log->tally.days + log->tally.count; at++) {
        cJSON *day = document_append_object(tally);
        document_set_day(day, "dt", at->day);
        document_set_count(day, "lines", at->lines);
        document_set_count(day, "device_timed", at->device_timed);
    }
}

/* Release 0.1.0 kept no decisions, and may have sent lines past the position that it saved. */
static void read_old_days(const cJSON *item, Followed *log) {
    const bool is_dated = log->day != DAY_NONE;
    const Day untimed = document_day(item, "untimed_dt");
    const Day today = (Day)(time_now() / DAY_MS);
    log->header_day = log->acknowledged.offset ? log->day : DAY_NONE;
    BUF_PUSH(&log->decisions, DayDecision, .until = UNTIL_UNKNOWN,
             .kind = is_dated ? DECISION_ALL_AT_HOME : DECISION_ANY_TIME, .today = today,
             .home = is_dated              ? log->day
                     : untimed != DAY_NONE ? untimed
                                           : today);
}

static void read_days(const cJSON *item, Followed *log) {
    const cJSON *each;
    log->usual_day = document_day(item, "usual_dt");
    log->header_day = document_day(item, "header_dt");
    if (!document_get(item, "rulings")) read_old_days(item, log);
    cJSON_ArrayForEach (each, document_get(item, "rulings")) {
        const DayDecision decision = decision_from_document(each);
        buf_append(&log->decisions, &decision, sizeof decision);
    }
    cJSON_ArrayForEach (each, document_get(item, "tally")) {
        const DayLines lines = {document_day(each, "dt"), document_count(each, "lines"),
                                document_count(each, "device_timed")};
        if (lines.day != DAY_NONE) day_tally_add(&log->tally, lines);
    }
}

static void describe_log(const Followed *log, cJSON *item) {
    ASSERT(log->acknowledged.offset <= log->read.offset);
    cJSON_AddStringToObject(item, "name", log->name);
    cJSON_AddStringToObject(item, "path", log->path);
    document_set_count(item, "offset", log->acknowledged.offset);
    set_wide(item, "tail", log->acknowledged.tail);
    cJSON_AddBoolToObject(item, "lacks_end", log->acknowledged.lacks_end);
    document_set_hash(item, "id", log->id);
    set_wide(item, "pattern", log->pattern);
    document_set_day(item, "dt", log->day);
    set_wide(item, "inode", log->inode);
    set_wide(item, "born", (uint64_t)log->born);
    set_wide(item, "first_modified", (uint64_t)log->first_modified);
    document_set_count(item, "start", log->start);
    document_set_count(item, "head_len", log->head_len);
    set_wide(item, "head", log->head);
    describe_days(log, item);
    document_set_count(item, "lost", (uint64_t)log->lost);
    cJSON_AddBoolToObject(item, "was_cut", log->was_cut);
}

static void read_log(const cJSON *item, Followed *log) {
    const FilePosition mark = {document_count(item, "offset"), get_wide(item, "tail"),
                               cJSON_IsTrue(document_get(item, "lacks_end")),
                               document_day(item, "previous_dt")};
    *log = (Followed){.id = document_hash(item, "id"),
                      .pattern = get_wide(item, "pattern"),
                      .day = document_day(item, "dt"),
                      .inode = get_wide(item, "inode"),
                      .born = (int64_t)get_wide(item, "born"),
                      .first_modified = (int64_t)get_wide(item, "first_modified"),
                      .start = document_count(item, "start"),
                      .head_len = min_size(document_count(item, "head_len"), HEAD_BYTES),
                      .head = get_wide(item, "head"),
                      .acknowledged = mark,
                      .read = mark,
                      .lost = (int64_t)document_count(item, "lost"),
                      .was_cut = cJSON_IsTrue(document_get(item, "was_cut"))};
    log->needs_seeking = log->lost;
    read_days(item, log);
    followed_set_path(&log->name, document_text(item, "name"));
    followed_set_path(&log->path, document_text(item, "path"));
}

Followed *ship_state_add_log(ShipState *state) {
    Followed *log =
        buf_reserve(&state->logs, sizeof(Followed *)) ? memory_new(1, sizeof *log) : NULL;
    if (log) BUF_PUSH(&state->logs, Followed *, log);
    return log;
}

void ship_state_drop_lost(ShipState *state, int64_t before) {
    Followed *log, **kept = BUF_ITEMS(&state->logs, Followed *);
    size_t count = 0;
    EACH_LOG (log, state) {
        if (log->lost && log->lost < before && log->read.offset == log->acknowledged.offset) {
            followed_free(log);
            state->generation = (UniqueName){""}; /* The journal goes by places in the list. */
        } else {
            kept[count++] = log;
        }
    }
    state->logs.len = count * sizeof(Followed *);
}

void ship_state_count(ShipState *state, Day day, uint64_t lines) {
    DayCount *counts = BUF_ITEMS(&state->counts, DayCount);
    state->has_changed = true;
    for (size_t i = BUF_COUNT(&state->counts, DayCount); i--;) {
        if (counts[i].day != day) continue;
        counts[i] = (DayCount){day, .lines = counts[i].lines + lines, .has_gap = counts[i].has_gap};
        return;
    }
    BUF_PUSH(&state->counts, DayCount, day, .lines = lines);
}

bool ship_state_note_gap(ShipState *state, Day day, bool is_certain) {
    for (size_t i = 0; i < BUF_COUNT(&state->counts, DayCount); i++) {
        DayCount *count = &BUF_ITEMS(&state->counts, DayCount)[i];
        if (count->day != day || (count->is_reported && !is_certain)) continue;
        count->has_gap = state->has_changed = true;
        count->is_reported = false;
        return true;
    }
    return false;
}

static bool open_lock(ShipState *state, Error *err) {
    const Path path = path_format("%s.lock", state->path.text);
    if (!io_make_folders(path_parent(path.text).text, err)) return false;
    if (file_create(&state->lock, path.text, err)) return true;
    if (err->system_code != EEXIST) return false;
    *err = (Error){0};
    return file_open_to_write(&state->lock, path.text, err);
}

static bool take_lock(ShipState *state, Error *err) {
    if (!open_lock(state, err)) {
        error_hint(err, "Give --state a folder that this user can write to.");
        return false;
    }
    return !file_is_taken(&state->lock) ||
           FAIL(err, "Give one shipper all the files, or give each its own --name.",
                "another `daybook ship` is using \"%s\"", state->path.text);
}

static Path journal_path(const ShipState *state) {
    return path_format("%s.journal", state->path.text);
}

/* The log that an item describes: an earlier one that it replaces, or else a new one. */
static Followed *place_for(ShipState *state, const cJSON *item) {
    const uint64_t number = document_count(item, "number");
    if (!document_get(item, "number") || number >= BUF_COUNT(&state->logs, Followed *))
        return ship_state_add_log(state);
    Followed **place = &BUF_ITEMS(&state->logs, Followed *)[number];
    Followed *log = memory_new(1, sizeof *log);
    if (!log) return NULL;
    followed_free(*place);
    *place = log;
    return log;
}

static void read_state(ShipState *state, const cJSON *saved) {
    const cJSON *item;
    state->destination = document_hash(saved, "destination");
    state->losses = document_count(saved, "losses");
    cJSON_ArrayForEach (item, document_get(saved, "logs")) {
        Followed *log = place_for(state, item);
        if (log) read_log(item, log);
    }
    state->counts.len = 0;
    cJSON_ArrayForEach (item, document_get(saved, "counts"))
        BUF_PUSH(&state->counts, DayCount, document_day(item, "dt"), document_count(item, "lines"),
                 .is_reported = cJSON_IsTrue(document_get(item, "reported")),
                 .has_gap = cJSON_IsTrue(document_get(item, "gap")));
}

/* False if the line does not count. */
static bool read_journal_line(ShipState *state, Str line, const char *generation) {
    Str checksum;
    Hash128 expected;
    if (!str_split(&line, ' ', &checksum) || !hash_parse(checksum, &expected)) return false;
    if (!hash_equal(hash128(line), expected)) return false;
    cJSON *saved = cJSON_ParseWithLength(line.ptr, line.len);
    const bool counts = saved && strcmp(document_text(saved, "generation"), generation) == 0;
    if (counts) read_state(state, saved);
    cJSON_Delete(saved);
    return counts;
}

static bool read_journal(ShipState *state, const char *generation, Error *err) {
    Buf text = {0};
    const bool is_read = io_read_file(journal_path(state).text, &text, err);
    for (Str rest = buf_str(&text), line; is_read && str_split(&rest, '\n', &line);)
        if (!read_journal_line(state, line, generation)) break;
    buf_free(&text);
    if (!is_read && err->system_code != ENOENT) return false;
    *err = (Error){0};
    return true;
}

bool ship_state_open(ShipState *state, const char *path, Error *err) {
    bool ok = false;
    cJSON *saved = NULL;
    *state = (ShipState){.path = path_format("%s", path)};
    TRY(take_lock(state, err));
    if (document_read_sealed(path, &saved, err)) {
        TRY(check_format(saved, path, err));
        read_state(state, saved);
        TRY(read_journal(state, document_text(saved, "generation"), err));
    } else {
        if (is_damage(err)) error_hint(err, "Delete it, and the files are sent from their start.");
        TRY(err->system_code == ENOENT);
        *err = (Error){0};
    }
    ok = memory_check(err);
done:
    cJSON_Delete(saved);
    return ok;
}

/* Each log is turned to text at once, which takes a fifth of the memory of its tree. */
static void describe_logs(const ShipState *state, bool only_changed, cJSON *list) {
    Buf text = {0};
    for (size_t i = 0; i < BUF_COUNT(&state->logs, Followed *); i++) {
        const Followed *log = BUF_ITEMS(&state->logs, Followed *)[i];
        if (only_changed && !log->has_changed) continue;
        cJSON *item = cJSON_CreateObject();
        if (only_changed) document_set_count(item, "number", i);
        describe_log(log, item);
        text.len = 0;
        document_format(item, &text);
        cJSON_Delete(item);
        document_put(list, NULL, cJSON_CreateRaw(buf_text(&text)));
    }
    buf_free(&text);
}

static cJSON *describe_state(const ShipState *state, bool only_changed) {
    cJSON *saved = cJSON_CreateObject();
    document_set_count(saved, "format", FORMAT_VERSION);
    cJSON_AddStringToObject(saved, "generation", state->generation.text);
    document_set_hash(saved, "destination", state->destination);
    document_set_count(saved, "losses", state->losses);
    describe_logs(state, only_changed, cJSON_AddArrayToObject(saved, "logs"));
    cJSON *counts = cJSON_AddArrayToObject(saved, "counts");
    for (size_t i = 0; i < BUF_COUNT(&state->counts, DayCount); i++) {
        const DayCount *count = &BUF_ITEMS(&state->counts, DayCount)[i];
        cJSON *item = document_append_object(counts);
        document_set_day(item, "dt", count->day);
        document_set_count(item, "lines", count->lines);
        cJSON_AddBoolToObject(item, "reported", count->is_reported);
        if (count->has_gap) cJSON_AddTrueToObject(item, "gap");
    }
    return saved;
}

static bool write_whole(ShipState *state, Error *err) {
    bool ok = false;
    Buf text = {0};
    state->generation = unique_name();
    cJSON *saved = describe_state(state, false);
    TRY(document_seal(saved, &text, err));
    TRY(io_replace_file(state->path.text, buf_str(&text), err));
    file_close(&state->journal);
    state->journaled_logs = 0;
    ok = io_remove(journal_path(state).text, err);
done:
    buf_free(&text);
    cJSON_Delete(saved);
    return ok;
}

static bool append_to_journal(ShipState *state, Error *err) {
    bool ok = false;
    Buf text = {0}, line = {0};
    cJSON *saved = describe_state(state, true);
    document_format(saved, &text);
    buf_printf(&line, "%s ", hash_text(hash128(buf_str(&text))).text);
    buf_append_str(&line, buf_str(&text));
    buf_append_char(&line, '\n');
    TRY(memory_check(err));
    if (!state->journal.path) {
        TRY(file_create(&state->journal, journal_path(state).text, err));
        TRY(io_sync_folder(path_parent(state->path.text).text, err));
    }
    TRY(file_write(&state->journal, buf_str(&line), err));
    ok = file_sync(&state->journal, err);
done:
    buf_free(&text);
    buf_free(&line);
    cJSON_Delete(saved);
    return ok;
}

bool ship_state_save(ShipState *state, Error *err) {
    Followed *log;
    const size_t count = BUF_COUNT(&state->logs, Followed *);
    state->journaled_logs++; /* for the counts */
    EACH_LOG (log, state) state->journaled_logs += log->has_changed;
    const bool has_room =
        state->journaled_logs < (state->must_save ? max_size(count, FEW_ENTRIES) : count);
    const bool appends =
        *state->generation.text && has_room && (count > FEW_LOGS || state->must_save);
    if (!(appends ? append_to_journal(state, err) : write_whole(state, err))) {
        state->generation = (UniqueName){""}; /* The journal may end in half a line. */
        return false;
    }
    EACH_LOG (log, state) log->has_changed = false;
    state->has_changed = state->must_save = false;
    return true;
}

static void drop_logs(ShipState *state) {
    Followed *log;
    EACH_LOG (log, state) followed_free(log);
    state->logs.len = 0;
    state->generation = (UniqueName){""};
}

bool ship_state_aim(ShipState *state, Hash128 destination) {
    const bool is_another = state->destination.low && !hash_equal(state->destination, destination);
    state->destination = destination;
    if (!is_another) return false;
    drop_logs(state);
    state->counts.len = state->losses = 0;
    return true;
}

void ship_state_close(ShipState *state) {
    drop_logs(state);
    buf_free(&state->logs);
    buf_free(&state->counts);
    file_close(&state->journal);
    file_close(&state->lock);
}
