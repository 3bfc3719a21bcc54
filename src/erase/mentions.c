#include "erase/mentions.h"

#include "base/utf8.h"

#include <ctype.h>
#include <stdlib.h>
#ifdef __SSE2__
#include <emmintrin.h>
#endif

/* How far before a value its key is looked for. */
enum { KEY_REACH = 256 };
#define HEX_DIGITS "0123456789abcdefABCDEF"

static bool ends_in_name(Str name, Str ending) {
    for (size_t i = name.len; ending.len && i--;) {
        if (name.ptr[i] == '_' || name.ptr[i] == '-') continue;
        if (tolower((unsigned char)name.ptr[i]) != ending.ptr[--ending.len]) return false;
        if (!ending.len) return true;
    }
    return false;
}

unsigned kinds_named_by(Str name, unsigned kinds) {
    static const struct {
        const char *ending;
        unsigned kinds;
    } names[] = {{"account", ID_ACCOUNT}, {"username", ID_ACCOUNT}, {"deviceid", ID_DEVICE},
                 {"midid", ID_MID},       {"userid", ID_USER},      {"guid", ID_GUID},
                 {"tmpid", ID_GUID}};
    unsigned named = str_same_name(name, STR("uid"))       ? ID_USER
                     : str_same_name(name, STR("mid"))     ? ID_MID
                     : str_same_name(name, STR("orderid")) ? ID_ORDER
                                                           : 0;
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (ends_in_name(name, str_of(names[i].ending))) named |= names[i].kinds;
    return named & kinds;
}

bool is_plain_id_name(Str name) {
    for (Str rest = STR("account,deviceid,mid,mid_id,user_id,uid,guid,tmp_id,person,order_id,id"),
             item;
         str_split(&rest, ',', &item);)
        if (str_same_name(item, name)) return true;
    return false;
}

bool mention_is_meant(const Mention *mention, unsigned kinds) {
    const unsigned named = kinds_named_by(mention->key, kinds & IDS_NAMED);
    return (mention->is_value && named & mention->bits) ||
           (mention->bits & ID_DISTINCTIVE && !(named && is_plain_id_name(mention->key)));
}

/* The UTF-16 unit of the \u escape at `at`, or 0. */
static uint32_t escaped_unit(Str text, size_t at) {
    char digits[5] = {0};
    if (at + 6 > text.len || memcmp(text.ptr + at, "\\u", 2) != 0) return 0;
    memcpy(digits, text.ptr + at + 2, 4);
    return strspn(digits, HEX_DIGITS) == 4 ? (uint32_t)strtoul(digits, NULL, 16) : 0;
}

/* The byte that %XX at `at` stands for, or 0. */
static char encoded_byte(Str text, size_t at) {
    if (text.ptr[at] != '%' || at + 3 > text.len) return 0;
    const char digits[] = {text.ptr[at + 1], text.ptr[at + 2], '\0'};
    return (char)(strspn(digits, HEX_DIGITS) == 2 ? strtoul(digits, NULL, 16) : 0);
}

/* Unlike the scanner, takes any text, and notes in `places` where each byte came from. */
static Str unescape(Mentions *mentions, Str text, Escapes escapes) {
    const char mark = escapes == ESCAPES_OF_CSV ? '"' : '\\';
    const bool as_url = escapes == ESCAPES_OF_URL;
    bool in_quotes = false;
    char *const start = buf_resize(&mentions->unescaped[escapes], text.len, 1), *to = start;
    uint32_t *places = buf_resize(&mentions->places, text.len + 1, sizeof *places);
    if (!start || !places) return (Str){text.ptr, 0};
    for (size_t at = 0; at < text.len;) {
        const char *escape =
            find_padded(text.ptr + at, text.ptr + text.len, mark, mark, mark, as_url ? '%' : mark);
        const size_t plain = min_size((size_t)(escape - text.ptr), text.len) - at;
        memcpy(to, text.ptr + at, plain);
        for (size_t i = 0; i < plain; i++) places[(size_t)(to - start) + i] = (uint32_t)(at + i);
        to += plain;
        at += plain;
        if (at == text.len) break;
        const uint32_t from = (uint32_t)at;
        const char *const before = to;
        uint32_t code, low;
        if (escapes == ESCAPES_OF_CSV) {
            const bool is_doubled = in_quotes && at + 1 < text.len && text.ptr[at + 1] == '"';
            if (!is_doubled) in_quotes = !in_quotes;
            *to++ = '"';
            at += is_doubled ? 2 : 1;
        } else if (as_url && encoded_byte(text, at)) {
            *to++ = encoded_byte(text, at);
            at += 3;
        } else if (text.ptr[at] != '\\' || at + 1 == text.len) {
            *to++ = text.ptr[at++];
        } else if ((code = escaped_unit(text, at))) {
            at += 6;
            if (code - 0xD800 < 0x400 && (low = escaped_unit(text, at) - 0xDC00) < 0x400)
                code = 0x10000 + ((code - 0xD800) << 10 | low), at += 6;
            to = utf8_encode(to, code);
        } else {
            static const char letters[] = "bfnrt", meanings[] = "\b\f\n\r\t";
            const char *letter = text.ptr[at + 1] ? strchr(letters, text.ptr[at + 1]) : NULL;
            *to++ = (char)(letter ? meanings[letter - letters] : text.ptr[at + 1]);
            at += 2;
        }
        for (const char *byte = before; byte < to; byte++) places[byte - start] = from;
    }
    places[to - start] = (uint32_t)text.len;
    return str_between(start, to);
}

static size_t before_spaces(Str text, size_t at) {
    while (at && is_space(text.ptr[at - 1])) at--;
    return at;
}

/* The name of a URL's parameter that ends at `end`, if it is an id's; or NULL. */
static Str parameter_before(Str text, size_t end) {
    size_t start = end;
    while (start && end - start < KEY_REACH && is_word_byte((unsigned char)text.ptr[start - 1]))
        start--;
    const Str name = {text.ptr + start, end - start};
    return kinds_named_by(name, IDS_NAMED) ? name : STR_NULL;
}

/* The key whose colon, or the parameter whose =, comes just before `at`; or NULL. */
static Str key_before(Str text, size_t at) {
    if (at && text.ptr[at - 1] == '=') return parameter_before(text, at - 1);
    at = before_spaces(text, at);
    if (!at || text.ptr[at - 1] != ':') return STR_NULL;
    at = before_spaces(text, at - 1);
    if (!at || text.ptr[--at] != '"') return STR_NULL;
    const size_t reach = min_size(at, KEY_REACH);
    const char *quote = memrchr(text.ptr + at - reach, '"', reach);
    return quote ? str_between(quote + 1, text.ptr + at) : STR_NULL;
}

static bool is_one_of(Str text, size_t at, const char *bytes) {
    return at >= text.len || (text.ptr[at] && strchr(bytes, text.ptr[at]));
}

static void note_mention(Mentions *mentions, Str text, size_t start, size_t end, unsigned kinds) {
    const Str value = {text.ptr + start, end - start};
    Mention mention = {start, end, forgotten_bits(mentions->forgotten, value, DAY_NONE),
                       key_before(text, start), .is_number = true};
    if (!(mention.bits & kinds)) return;
    for (size_t i = 0; i < value.len; i++) mention.is_number &= is_digit(value.ptr[i]);
    mention.is_quoted = start && text.ptr[start - 1] == '"' && is_one_of(text, end, "\"\r\n");
    mention.is_value = mention.key.ptr || mention.is_quoted;
    mention.is_cell = is_one_of(text, start - 1, ",;|\t") && is_one_of(text, end, ",;|\t\r\n");
    const size_t reach = min_size(start, KEY_REACH);
    const char *quote = memrchr(value.ptr - reach, '"', reach);
    if (!mention.key.ptr && quote) mention.key = key_before(text, (size_t)(quote - text.ptr));
    buf_append(&mentions->found, &mention, sizeof mention);
}

/* Full stops may follow. */
static bool ends_word(Str text, size_t at) {
    while (at < text.len && text.ptr[at] == '.') at++;
    return at == text.len || !is_word_byte((unsigned char)text.ptr[at]);
}

static NEVER_INLINE void try_word(Mentions *mentions, Str text, size_t start, size_t end,
                                  unsigned kinds) {
    const Forgotten *forgotten = mentions->forgotten;
    note_mention(mentions, text, start, end, kinds);
    for (size_t i = 0; i < BUF_COUNT(&forgotten->odd_shapes, IdShape); i++) {
        const IdShape shape = BUF_ITEMS(&forgotten->odd_shapes, IdShape)[i];
        const size_t from = start - shape.word_start, to = from + shape.length;
        if (shape.word_length == end - start && shape.word_start <= start && to <= text.len &&
            ends_word(text, to) && (!from || !is_word_byte((unsigned char)text.ptr[from - 1])) &&
            forgotten_may_have(forgotten, (Str){text.ptr + from, shape.length}, kinds))
            note_mention(mentions, text, from, to, kinds);
    }
}

/* For a word that ends in full stops, as the last of a sentence does. */
static NEVER_INLINE void try_last_word(Mentions *mentions, Str text, size_t start, size_t end) {
    while (end > start && text.ptr[end - 1] == '.') end--;
    if (forgotten_may_have(mentions->forgotten, (Str){text.ptr + start, end - start},
                           ID_DISTINCTIVE))
        try_word(mentions, text, start, end, ID_DISTINCTIVE);
}

typedef unsigned char Bytes __attribute__((vector_size(16), aligned(1), may_alias));

/* A bit for each byte of a comparison's result. */
static ALWAYS_INLINE uint64_t flag_bits(Bytes flags) {
#ifdef __SSE2__
    return (uint64_t)_mm_movemask_epi8((__m128i)flags);
#else
    typedef uint64_t Halves __attribute__((vector_size(16)));
    const Halves ones = (Halves)flags & 0x0101010101010101;
    return ones[0] * 0x0102040810204080 >> 56 | ones[1] * 0x0102040810204080 >> 56 << 8;
#endif
}

/* Of 64 bytes, bit N says whether byte N is a word's, and whether it is a full stop. */
typedef struct {
    uint64_t words, stops;
} BlockBits;

static ALWAYS_INLINE BlockBits block_bits(const char *at, size_t len) {
    BlockBits bits = {0};
    for (size_t i = 0; i < 64; i += sizeof(Bytes)) {
        const Bytes bytes = *(const Bytes *)(at + i);
        bits.words |= flag_bits((Bytes)WORD_BYTES(Bytes, bytes)) << i;
        bits.stops |= flag_bits((Bytes)(bytes == '.')) << i;
    }
    if (len < 64) bits.words &= (UINT64_C(1) << len) - 1;
    return bits;
}

/* Bit N says whether a value of these kinds, or its first word, may have N bytes. */
static ALWAYS_INLINE uint64_t short_lengths(const Forgotten *forgotten, unsigned kinds) {
    uint64_t lengths = 0;
    for (size_t i = 0; i < 64; i += sizeof(Bytes)) {
        const Bytes bits = *(const Bytes *)(forgotten->lengths + i);
        lengths |= flag_bits((Bytes)((bits & (unsigned char)kinds) != 0)) << i;
    }
    return lengths;
}

/* Works on 64 bytes at a time. Of the words that end there, it looks only at those that end in a
 * full stop, and those that may have a forgotten length. */
PER_ROW __attribute__((flatten)) static void find_in_words(Mentions *mentions, Str text,
                                                           unsigned kinds) {
    const Forgotten *forgotten = mentions->forgotten;
    const uint64_t lengths = short_lengths(forgotten, kinds);
    uint64_t in_word = 0, after_stop = 0;
    for (size_t base = 0, last_start = 0; base <= text.len; base += 64) {
        const BlockBits bits =
            base < text.len ? block_bits(text.ptr + base, text.len - base) : (BlockBits){0};
        const uint64_t before = bits.words << 1 | in_word;
        const uint64_t starts = bits.words & ~before, ends = before & ~bits.words;
        /* Whether to look at the word from before is a toss-up, so it is settled with no branch. */
        const size_t first_len =
            base + (size_t)__builtin_ctzll(ends | UINT64_C(1) << 63) - last_start;
        const uint64_t may_match = (forgotten->lengths[first_len % 256] & kinds) != 0;
        uint64_t wanted = (bits.stops << 1 | after_stop) | (ends & -ends & -(in_word & may_match));
        for (uint64_t rest = lengths; rest; rest &= rest - 1)
            wanted |= starts << __builtin_ctzll(rest);
        for (wanted &= ends; wanted; wanted &= wanted - 1) {
            const size_t end = base + (size_t)__builtin_ctzll(wanted);
            const uint64_t earlier = starts & ((wanted & -wanted) - 1);
            const size_t start =
                earlier ? base + 63 - (size_t)__builtin_clzll(earlier) : last_start;
            if (UNLIKELY(
                    forgotten_may_have(forgotten, (Str){text.ptr + start, end - start}, kinds)))
                try_word(mentions, text, start, end, kinds);
            if (UNLIKELY(text.ptr[end - 1] == '.')) try_last_word(mentions, text, start, end);
        }
        if (starts) last_start = base + 63 - (size_t)__builtin_clzll(starts);
        in_word = bits.words >> 63;
        after_stop = bits.stops >> 63;
    }
}

static void find_unescaped(Mentions *mentions, Str text, unsigned kinds, Escapes escapes) {
    const size_t known = mention_count(mentions);
    find_in_words(mentions, unescape(mentions, text, escapes), kinds);
    const uint32_t *places = BUF_ITEMS(&mentions->places, uint32_t);
    for (size_t i = known; i < mention_count(mentions); i++) {
        Mention *mention = &BUF_ITEMS(&mentions->found, Mention)[i];
        mention->start = places[mention->start];
        mention->end = places[mention->end];
    }
}

static int by_start(const void *left, const void *right) {
    const Mention *a = left, *b = right;
    return (a->start > b->start) - (a->start < b->start);
}

bool mentions_find(Mentions *mentions, Str text, unsigned kinds) {
    mentions->found.len = 0;
    if (!text.len) return false;
    const Forgotten *forgotten = mentions->forgotten;
    const bool has_backslash = memchr(text.ptr, '\\', text.len) != NULL;
    kinds |= ID_DISTINCTIVE;
    /* Outside JSON a backslash may stand for itself, as in a Windows path. A value may be found in
     * more than one way, which does no harm. */
    if (!has_backslash || mentions->form != TEXT_JSON) find_in_words(mentions, text, kinds);
    if (has_backslash) find_unescaped(mentions, text, kinds, ESCAPES_OF_JSON);
    if (mentions->form == TEXT_CSV && forgotten->odd_shapes.len &&
        memmem(text.ptr, text.len, "\"\"", 2))
        find_unescaped(mentions, text, kinds, ESCAPES_OF_CSV);
    if (forgotten->bits & ID_DISTINCTIVE && memchr(text.ptr, '%', text.len))
        find_unescaped(mentions, text, ID_DISTINCTIVE, ESCAPES_OF_URL);
    if (mention_count(mentions) > 1)
        qsort(mentions->found.data, mention_count(mentions), sizeof(Mention), by_start);
    return mentions->found.len;
}

size_t mentions_mask(const Mentions *mentions, unsigned kinds, Str text, char *copy) {
    size_t masked = 0, at = 0;
    bool in_string = false;
    const char *opening = memmem(text.ptr, text.len, "\":", 2);
    for (size_t i = 0; i < mention_count(mentions); i++) {
        const Mention *mention = mention_at(mentions, i);
        if (!mention_is_meant(mention, kinds)) continue;
        for (; at < mention->start; at += text.ptr[at] == '\\' ? 2 : 1)
            in_string ^= text.ptr[at] == '"';
        /* Outside a string of JSON, only a number can stand for a number. */
        const bool is_bare = !in_string && opening && opening < text.ptr + mention->start;
        memset(copy + mention->start, is_bare ? ' ' : MASK, mention->end - mention->start);
        if (is_bare) copy[mention->start] = '0';
        masked++;
    }
    return masked;
}

void mentions_free(Mentions *mentions) {
    buf_free(&mentions->found);
    for (size_t i = 0; i < ESCAPES_COUNT; i++) buf_free(&mentions->unescaped[i]);
    buf_free(&mentions->places);
}

bool forgotten_mask_name(Forgotten *forgotten, char *name, size_t len) {
    bool masked = false;
    for (size_t start = 0; forgotten->bits & ID_DISTINCTIVE && start < len; start++) {
        if (start && isalnum((unsigned char)name[start - 1])) continue;
        for (size_t end = len; end > start; end--) {
            if ((end < len && isalnum((unsigned char)name[end])) ||
                !forgotten_has(forgotten, (Str){name + start, end - start}, ID_DISTINCTIVE))
                continue;
            memset(name + start, MASK, end - start);
            masked = true;
        }
    }
    return masked;
}
