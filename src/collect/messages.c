#include "collect/messages.h"

#include "base/console.h"
#include "base/number.h"
#include "base/packed.h"

#define PARCEL_TEXT MIB
#define PILED_BYTES (8 * MIB)
#define LONGEST_MESSAGE (BATCH_LIMIT - 2 * PARCEL_TEXT)
enum { MOST_PILES = 4096 };

/* The lines of one file and day. */
typedef struct {
    Buf text;
    uint64_t from;
} Pile;

/* Other producers' lines have no key of ours, and are piled under their day and then their topic.
 */
static Parcel parcel_of(Str key) {
    Parcel parcel;
    Str source;
    if (*key.ptr) return kafka_key_parse(key, &source, &parcel) ? parcel : (Parcel){0};
    parcel = (Parcel){.name = str_between(key.ptr + 1 + sizeof(Day), key.ptr + key.len)};
    memcpy(&parcel.day, key.ptr + 1, sizeof(Day));
    parcel.file = hash128(parcel.name);
    return parcel;
}

static void pack_pile(Messages *messages, uint32_t number) {
    Pile *pile = &BUF_ITEMS(&messages->piles, Pile)[number];
    if (!pile->text.len) return;
    Parcel parcel = parcel_of(dict_get(&messages->keys, number));
    parcel.table = str_of(messages->source->raw->name);
    parcel.from = parcel.to = pile->from;
    parcel_append(&messages->parcels, &parcel, buf_str(&pile->text));
    messages->piled_bytes -= pile->text.len;
    pile->text.len = 0;
}

static void drop_piles(Messages *messages) {
    for (size_t i = 0; i < BUF_COUNT(&messages->piles, Pile); i++)
        buf_free(&BUF_ITEMS(&messages->piles, Pile)[i].text);
    messages->piles.len = messages->piled_bytes = 0;
    dict_clear(&messages->keys);
}

void messages_pack(Messages *messages) {
    for (uint32_t i = 0; i < BUF_COUNT(&messages->piles, Pile); i++) pack_pile(messages, i);
    drop_piles(messages);
}

static void add_line(Messages *messages, Str key, uint64_t offset, Str line) {
    const uint32_t number = dict_add(&messages->keys, key);
    if (number == BUF_COUNT(&messages->piles, Pile)) BUF_PUSH(&messages->piles, Pile, .from = 0);
    if (number >= BUF_COUNT(&messages->piles, Pile)) return;
    /* A file's first line starts a parcel, so that the store can put it first. */
    if (!offset) pack_pile(messages, number);
    Pile *pile = &BUF_ITEMS(&messages->piles, Pile)[number];
    const size_t before = pile->text.len;
    if (!before) pile->from = offset;
    buf_append_str(&pile->text, line);
    if (!str_ends_with(line, STR("\n"))) buf_append_char(&pile->text, '\n');
    messages->piled_bytes += pile->text.len - before;
    messages->text_bytes += pile->text.len - before;
    if (pile->text.len >= PARCEL_TEXT) pack_pile(messages, number);
    if (messages->piled_bytes >= PILED_BYTES || messages->keys.count >= MOST_PILES)
        messages_pack(messages);
}

static int64_t time_of(const rd_kafka_message_t *message) {
    const int64_t time = rd_kafka_message_timestamp(message, NULL);
    return time > 0 && time / DAY_MS < LAST_DAY ? time : time_now();
}

static bool add_foreign_lines(Messages *messages, const rd_kafka_message_t *message, Str text,
                              Error *err) {
    Buf *key = &messages->own_key;
    for (Str line; text.ptr && str_split(&text, '\n', &line); text = text.len ? text : STR_NULL) {
        LineFacts facts;
        if (!line_days_peek(&messages->days, line, &facts, err)) return false;
        if (facts.day == DAY_NONE) facts.day = zone_day_of(&messages->days.zone, time_of(message));
        key->len = 0;
        buf_append_char(key, 0);
        buf_append_str(key, BYTES_OF(facts.day));
        buf_append_str(key, STR("kafka:"));
        buf_append_str(key, str_of(rd_kafka_topic_name(message->rkt)));
        if (!memory_check(err)) return false;
        add_line(messages, buf_str(key), 1, line);
    }
    return true;
}

bool messages_add(Messages *messages, const rd_kafka_message_t *message, Error *err) {
    const Str text = {message->payload, min_size(message->len, LONGEST_MESSAGE)};
    const char *key = message->key, *slash = key ? memrchr(key, '/', message->key_len) : NULL;
    int64_t number = -1;
    if (!slash || !*key ||
        !parse_integer(str_between(slash + 1, key + message->key_len), &number) || number < 0 ||
        (uint64_t)number > LARGEST_COUNT)
        return add_foreign_lines(messages, message, text, err);
    const Str start = str_between(key, slash + 1);
    if (dict_find(&messages->keys, start) != DICT_NONE)
        return add_line(messages, start, (uint64_t)number, text), true;
    Parcel parcel;
    Str source;
    if (!kafka_key_parse(start, &source, &parcel))
        return add_foreign_lines(messages, message, text, err);
    if (!str_equal(source, str_of(messages->source->name))) {
        if (!messages->has_warned)
            console_warn("topic %s also has %.*s logs, which are left for `daybook consume %.*s`",
                         rd_kafka_topic_name(message->rkt), STR_ARG(source), STR_ARG(source));
        messages->has_warned = true;
    } else if (parcel.name.len) {
        add_line(messages, start, (uint64_t)number, text);
    } else {
        parcel.table = str_of(messages->source->raw->name);
        parcel.count = (uint64_t)number;
        parcel.time = time_of(message);
        parcel_append(&messages->parcels, &parcel, STR(""));
    }
    return true;
}

void messages_clear(Messages *messages) {
    drop_piles(messages);
    messages->parcels.len = messages->text_bytes = 0;
}

void messages_free(Messages *messages) {
    drop_piles(messages);
    line_days_close(&messages->days);
    dict_free(&messages->keys);
    buf_free(&messages->piles);
    buf_free(&messages->parcels);
    buf_free(&messages->own_key);
}
