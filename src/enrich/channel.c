#include "enrich/channel.h"

#include "enrich/words.h"

Medium medium_named(Str name) {
    static const struct {
        const char *channel, *mediums;
    } settled[] = {
        {"display", "display,banner,cpm,interstitial,expandable,programmatic"},
        {"email", "email,e-mail,e_mail,e mail,newsletter,edm"},
        {"sms", "sms"},
        {"affiliate", "affiliate,affiliates"},
    };
    Medium medium = {.is_given = name.len,
                     .is_paid = word_is_among(name, "cpc,ppc,cpv,cpa,sem,ad,ads,retargeting") ||
                                (has_word(name, "paid") && !has_word(name, "unpaid"))};
    for (size_t i = 0; i < COUNT_OF(settled); i++)
        if (word_is_among(name, settled[i].mediums)) medium.channel = settled[i].channel;
    if (has_word(name, "social") || caseless_equal(name, STR("sm")))
        medium.kind = SITE_SOCIAL;
    else if (has_word(name, "video"))
        medium.kind = SITE_VIDEO;
    else if (has_word(name, "search") || word_is_among(name, "organic,sem"))
        medium.kind = SITE_SEARCH;
    else if (word_is_among(name, "referral,app,link,feed,rss"))
        medium.kind = SITE_OTHER;
    return medium;
}

static bool is_known(SiteKind kind) { return kind > SITE_OTHER && kind < SITE_DETOUR; }

const char *channel_of(Referral arrival) {
    static const char *const unpaid[] = {[SITE_NONE] = "direct",
                                         [SITE_OTHER] = "referral",
                                         [SITE_SEARCH] = "organic_search",
                                         [SITE_SOCIAL] = "organic_social",
                                         [SITE_VIDEO] = "video",
                                         [SITE_EMAIL] = "email",
                                         [SITE_AI] = "ai",
                                         [SITE_DETOUR] = "internal",
                                         [SITE_OWN] = "internal"};
    const Medium medium = arrival.medium;
    if (!medium.is_given && !arrival.source) return unpaid[arrival.referrer];
    /* Google Analytics makes a campaign of any referrer, even the site itself. */
    if (medium.kind == SITE_OTHER && arrival.source >= SITE_DETOUR) return unpaid[arrival.source];
    if (medium.channel) return medium.channel;
    const SiteKind kind = is_known(arrival.source) ? arrival.source
                          : is_known(medium.kind)  ? medium.kind
                                                   : arrival.referrer;
    if (medium.is_paid)
        return kind == SITE_SEARCH   ? "paid_search"
               : kind == SITE_SOCIAL ? "paid_social"
                                     : "paid_other";
    if (is_known(kind)) return unpaid[kind];
    return medium.kind == SITE_OTHER || (!medium.is_given && kind == SITE_OTHER) ? "referral"
                                                                                 : "other";
}
