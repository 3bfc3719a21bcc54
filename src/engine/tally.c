#include "engine/tally.h"

#include "base/packed.h"
#include "comm/comm.h"

uint32_t tally_number(Tally *tally, Str name, size_t limit) {
    const size_t size = tally->width * sizeof(uint64_t);
    const uint32_t known = tally->names.count;
    char *fresh = buf_reserve(&tally->counters, size);
    uint32_t number =
        fresh && known < limit ? dict_add(&tally->names, name) : dict_find(&tally->names, name);
    if (fresh && number == known) {
        memset(fresh, 0, size);
        tally->counters.len += size;
    }
    return number;
}

uint64_t *tally_counters(Tally *tally, Str name, size_t limit) {
    const uint32_t number = tally_number(tally, name, limit);
    return number == DICT_NONE ? NULL : tally_at(tally, number);
}

/* Empties the tally into `out`. */
static void take_all(Tally *tally, Buf *out) {
    out->len = 0;
    for (uint32_t i = 0; i < tally->names.count; i++) {
        pack(out, dict_get(&tally->names, i));
        buf_append(out, tally_at(tally, i), tally->width * sizeof(uint64_t));
    }
    dict_clear(&tally->names);
    tally->counters.len = 0;
}

static void add_all(Tally *tally, Str message) {
    for (const char *at = message.ptr; at < message.ptr + message.len;) {
        uint64_t *counters = tally_counters(tally, unpack(&at), SIZE_MAX);
        for (size_t i = 0; i < tally->width; i++, at += sizeof(uint64_t))
            if (counters) counters[i] += (uint64_t)integer_in((Str){at, sizeof(uint64_t)});
    }
}

bool tally_merge(Tally *tally, Error *err) {
    Buf message = {0};
    take_all(tally, &message);
    bool ok = comm_gather(&message, err);
    if (ok && comm_is_root()) {
        add_all(tally, buf_str(&message));
        take_all(tally, &message);
    }
    ok = ok && comm_broadcast_buf(&message, err);
    if (ok) add_all(tally, buf_str(&message));
    buf_free(&message);
    return ok && comm_agree(true, err);
}

void tally_free(Tally *tally) {
    dict_free(&tally->names);
    buf_free(&tally->counters);
}

uint32_t tally_largest(const Tally *tally, size_t counter) {
    uint32_t best = DICT_NONE;
    for (uint32_t i = 0; i < tally->names.count; i++)
        if (tally_at(tally, i)[counter] > (best == DICT_NONE ? 0 : tally_at(tally, best)[counter]))
            best = i;
    return best;
}
