#include "enrich/url.h"

#include "base/utf8.h"
#include "enrich/words.h"

#include <ctype.h>

enum { LONGEST_HOST = 253, LONGEST_EXTENSION = 11 };

/* Documents such as PDFs are not here, since a person asks for those. */
#define STATIC_EXTENSIONS                                                                          \
    "png,js,css,jpg,gif,ico,svg,webp,woff2,jpeg,woff,ttf,otf,eot,avif,bmp,apng,cur,mjs,map,wasm,"  \
    "swf,webmanifest,mp4,webm,ogg,ogv,mp3,m4a,wav,m3u8,m4s,vtt"
#define STATIC_FILES "robots.txt,ads.txt,sitemap.xml,manifest.json,browserconfig.xml"

static const char *const utm_parameters[UTM_COUNT] = {"utm_source", "utm_medium", "utm_campaign",
                                                      "utm_term", "utm_content"};

/* Of several, the first counts. Facebook adds its id to every link, paid or not. */
static const ClickType click_types[] = {
    {"gclid", "google", "cpc"},       {"gbraid", "google", "cpc"},  {"wbraid", "google", "cpc"},
    {"dclid", "google", "display"},   {"msclkid", "bing", "cpc"},   {"yclid", "yandex", "cpc"},
    {"bd_vid", "baidu", "cpc"},       {"ttclid", "tiktok", "cpc"},  {"twclid", "twitter", "cpc"},
    {"li_fat_id", "linkedin", "cpc"}, {"sccid", "snapchat", "cpc"}, {"rdt_cid", "reddit", "cpc"},
    {"fbclid", "facebook", "social"},
};

/* Cuts `*text` at its first `mark`, and gives what followed. */
static Str cut_at(Str *text, char mark) {
    Str rest = *text;
    str_split(&rest, mark, text);
    return rest;
}

static Str after_last(Str text, char mark) {
    const char *found = text.len ? memrchr(text.ptr, mark, text.len) : NULL;
    return found ? str_between(found + 1, text.ptr + text.len) : text;
}

static Str host_in(Str authority) {
    Str host = after_last(authority, '@');
    const char *bracket = str_starts_with(host, STR("[")) ? memchr(host.ptr, ']', host.len) : NULL;
    if (bracket)
        host = str_between(host.ptr, bracket + 1);
    else
        cut_at(&host, ':');
    host.len -= str_ends_with(host, STR("."));
    return host.len && host.len <= LONGEST_HOST ? host : STR_NULL;
}

/* Whether the text before a URL's first slash is a host, as in example.com/a but not index.html. */
static bool looks_like_host(Str text) {
    const Str host = host_in(text), ending = after_last(host, '.');
    for (size_t i = 0; i < host.len; i++)
        if (!isalnum((unsigned char)host.ptr[i]) && host.ptr[i] != '.' && host.ptr[i] != '-')
            return false;
    return caseless_equal(host, STR("localhost")) ||
           (ending.len + 1 < host.len && !url_path_is_static(host) &&
            !word_is_among(ending, "html,htm,php,asp,aspx,jsp"));
}

UrlParts url_split(Str url) {
    UrlParts parts = {0};
    url = str_trim(url);
    if (!url.len) return parts;
    parts.fragment = cut_at(&url, '#');
    parts.query = cut_at(&url, '?');
    parts.path = url;
    Str first = url, rest = cut_at(&first, '/');
    /* A request for //a is for a path, so two slashes start a host only after a scheme. */
    if (str_ends_with(first, STR(":")) && str_starts_with(rest, STR("/"))) {
        first = (Str){rest.ptr + 1, rest.len - 1};
        cut_at(&first, '/');
    } else if (!first.len || !looks_like_host(first)) {
        return parts;
    }
    parts.host = host_in(first);
    parts.path = str_between(first.ptr + first.len, url.ptr + url.len);
    return parts;
}

bool url_path_is_static(Str path) {
    Str name = after_last(path, '/');
    cut_at(&name, ';');
    const Str extension = after_last(name, '.');
    return extension.len < name.len && extension.len <= LONGEST_EXTENSION &&
           (word_is_among(extension, STATIC_EXTENSIONS) || word_is_among(name, STATIC_FILES));
}

/* The byte that an escape at `at` stands for; or -1 if there is none, or it must stay an escape. */
static int escaped_byte(Str text, size_t at, bool is_path) {
    if (text.ptr[at] != '%' || text.len - at < 3) return -1;
    const int high = hex_value(text.ptr[at + 1]), low = hex_value(text.ptr[at + 2]);
    if (high < 0 || low < 0) return -1;
    const int byte = high * 16 + low;
    return iscntrl(byte) || (is_path && strchr("/?#%;", byte)) ? -1 : byte;
}

/* Text whose escapes are of another encoding than UTF-8 stays as it is. */
static Str decode(Str text, bool is_path, Arena *arena) {
    if (!text.len ||
        (!memchr(text.ptr, '%', text.len) && (is_path || !memchr(text.ptr, '+', text.len))))
        return text;
    char *start = ARENA_NEW(arena, char, text.len), *to = start;
    if (!start) return text;
    for (size_t at = 0; at < text.len; at++) {
        const int byte = escaped_byte(text, at, is_path);
        *to++ = (char)(byte >= 0 ? byte : !is_path && text.ptr[at] == '+' ? ' ' : text.ptr[at]);
        if (byte >= 0) at += 2;
    }
    const Str decoded = str_between(start, to);
    return utf8_valid_length(decoded) == decoded.len ? decoded : text;
}

static void read_parameter(UrlPage *page, Str name, Str value, Arena *arena) {
    for (size_t i = 0; i < UTM_COUNT; i++)
        if (!page->utm[i].ptr && caseless_equal(name, str_of(utm_parameters[i]))) {
            const Str tag = str_trim(decode(value, false, arena));
            if (tag.len) page->utm[i] = tag;
            return;
        }
    const ClickType *end =
        page->click_type ? page->click_type : click_types + COUNT_OF(click_types);
    for (const ClickType *type = click_types; type < end; type++)
        if (tolower((unsigned char)*name.ptr) == *type->parameter &&
            caseless_equal(name, str_of(type->parameter))) {
            page->click_type = type;
            page->click_id = decode(value, false, arena);
        }
}

static void read_query(UrlPage *page, Str query, Arena *arena) {
    for (Str name; str_split(&query, '&', &name);) {
        /* A link that was copied out of HTML. */
        if (str_starts_with(name, STR("amp;"))) name = cut_at(&(Str){name.ptr, name.len}, ';');
        const Str value = cut_at(&name, '=');
        if (name.len && value.len) read_parameter(page, name, value, arena);
    }
}

/* Java servers put the session's id in the path. */
static Str without_session(Str path) {
    const char *mark = memchr(path.ptr, ';', path.len);
    return mark && has_word(str_between(mark, path.ptr + path.len), ";jsessionid=")
               ? str_between(path.ptr, mark)
               : path;
}

UrlPage page_of_url(Str url, Arena *arena) {
    const UrlParts parts = url_split(url);
    if (!parts.path.ptr || str_equal(parts.path, STR("-"))) return (UrlPage){0};
    UrlPage page = {lower_copy(arena, parts.host),
                    parts.path.len ? without_session(parts.path) : STR("/"),
                    .is_static = url_path_is_static(parts.path)};
    Str route = parts.fragment;
    read_query(&page, parts.query, arena);
    read_query(&page, cut_at(&route, '?'), arena);
    if (str_starts_with(route, STR("/")) || str_starts_with(route, STR("!/")))
        page.path = str_of(arena_printf(arena, "%.*s#%.*s", STR_ARG(page.path), STR_ARG(route)));
    page.path = decode(page.path, true, arena);
    return page;
}
