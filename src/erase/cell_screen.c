#include "erase/cell_screen.h"

#include "erase/personal.h"

#include <stdlib.h>

/* What the column `id` holds. */
static unsigned kind_of_rows(const Schema *schema, TableTraits traits) {
    static const struct {
        const char *table;
        unsigned kind;
    } tables[] = {{"user_info", ID_USER},
                  {"dim_user_info_his", ID_USER},
                  {"order_info", ID_ORDER},
                  {"fact_order_info", ID_ORDER}};
    const char *dot = strchr(schema->name, '.'), *name = dot ? dot + 1 : schema->name;
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        if (traits.is_users ? str_ends_with(str_of(name), str_of(tables[i].table))
                            : strcmp(name, tables[i].table) == 0)
            return tables[i].kind;
    return 0;
}

static unsigned kinds_of(const Schema *schema, const Column *column, TableTraits traits) {
    const unsigned kinds = traits.kinds;
    if (strcmp(column->name, "id") == 0) return kinds & kind_of_rows(schema, traits);
    if (strcmp(column->name, "person") == 0 && column->type == TYPE_INTEGER) return kinds & ID_GUID;
    const unsigned named = kinds_named_by(str_of(column->name), IDS_OF_ALL);
    /* The app's user_id is a guid, and an integer. The mall's is text. */
    const bool is_guid = named == ID_USER && traits.is_from_app &&
                         (column->type == TYPE_INTEGER || !(kinds & ID_USER));
    return is_guid ? ID_GUID : named & kinds;
}

/* In a table whose columns the user has named. */
static bool is_user_column(const Schema *schema, const Column *column, TableTraits traits) {
    const bool is_business = is_own_business_table(schema->name);
    if (!(traits.kinds & ID_USER) || (!is_business && !traits.is_users)) return false;
    if (column_is_among(column, traits.user_columns)) return true;
    if (is_business && traits.user_columns) return false;
    /* Beside user_id, a customer_id is another thing's. */
    const bool is_usual = kinds_named_by(str_of(column->name), ID_USER);
    return names_user(column->name) && (is_usual || schema_find(schema, "user_id") == NO_COLUMN);
}

ColumnRole column_role(const Schema *schema, size_t column, TableTraits traits) {
    const Column *own = &schema->columns[column];
    const Str name = str_of(own->name);
    ColumnRole role = {.kinds = kinds_of(schema, own, traits)};
    const bool is_user = role.kinds != ID_GUID && is_user_column(schema, own, traits);
    if (is_user)
        role.kinds = ID_USER;
    else if (traits.user_columns && is_own_business_table(schema->name))
        role.kinds &= ~(unsigned)ID_USER;
    role.is_plain = role.kinds && (is_user || role.kinds == ID_ORDER || is_plain_id_name(name));
    role.owns = role.is_plain && !(traits.is_log && strcmp(own->name, "userid") == 0);
    /* An integer under a longer name, such as new_guid, is likelier to be a count. */
    if (own->type != TYPE_TEXT && !role.owns) role.kinds = 0;
    if (own->type == TYPE_MAP || traits.is_users || str_ends_with(name, STR("json")))
        role.within = traits.kinds & IDS_NAMED;
    role.is_loose = traits.is_users && !role.kinds && !str_ends_with(name, STR("id"));
    /* Masked, the key would be in the wrong bucket. */
    const bool is_key = (int)column == schema->key;
    role.owns |= is_key;
    if (traits.is_log) return role;
    role.strips = role.owns && (role.kinds == ID_ORDER ||
                                (role.kinds == ID_USER && !is_key && holds_trade(schema)));
    role.is_dropped =
        role.strips ? role.kinds == ID_USER : may_name_buyer(schema, column, traits.is_users);
    return role;
}

static unsigned kinds_in_text(ColumnRole role) {
    return role.kinds | (role.is_plain ? 0 : role.within | ID_DISTINCTIVE);
}

/* An escape only lengthens a value. Lengths are known modulo 256, which errs on the short side. */
size_t role_shortest_text(ColumnRole role, const Forgotten *forgotten) {
    size_t len = 0;
    while (len < COUNT_OF(forgotten->lengths) && !(forgotten->lengths[len] & kinds_in_text(role)))
        len++;
    return len;
}

bool role_is_at_stake(ColumnRole role, ColumnType type, const Forgotten *forgotten) {
    if (type == TYPE_TEXT || type == TYPE_MAP) return forgotten->bits & kinds_in_text(role);
    return type == TYPE_INTEGER && forgotten->bits & role.kinds;
}

Fate cell_screen(Mentions *mentions, ColumnRole role, Str text, Buf *masked) {
    if (text.ptr && forgotten_has(mentions->forgotten, text, role.kinds)) {
        if (buf_resize(masked, text.len, 1)) memset(masked->data, MASK, text.len);
        return role.strips ? FATE_STRIPPED : role.owns ? FATE_ERASED : FATE_MASKED;
    }
    if (role.is_plain || !mentions_find(mentions, text, role.within)) return FATE_KEPT;
    for (size_t i = 0; role.is_loose && i < mention_count(mentions); i++) {
        const Mention *mention = mention_at(mentions, i);
        if (mention->end - mention->start == text.len &&
            (!mention->is_number || mention->bits & ID_DISTINCTIVE))
            return FATE_ERASED;
    }
    masked->len = 0;
    buf_append_str(masked, text);
    if (masked->len < text.len || !mentions_mask(mentions, role.within, text, masked->data))
        return FATE_KEPT;
    return role.owns ? FATE_ERASED : FATE_MASKED;
}

struct RowScreen {
    Mentions mentions;
    Buf masked;
    Arena cells;
    size_t column_count;
    struct {
        ColumnRole role;
        bool is_at_stake;
    } columns[];
};

RowScreen *row_screen_open(Forgotten *forgotten, const Schema *schema, TableTraits traits) {
    if (!forgotten->bits) return NULL;
    RowScreen *screen =
        memory_new(1, sizeof *screen + schema->column_count * sizeof *screen->columns);
    if (!screen) return NULL;
    screen->mentions.forgotten = forgotten;
    screen->column_count = schema->column_count;
    bool is_at_stake = false;
    for (size_t i = 0; i < schema->column_count; i++) {
        const ColumnRole role = column_role(schema, i, traits);
        screen->columns[i].role = role;
        screen->columns[i].is_at_stake = role_is_at_stake(role, schema->columns[i].type, forgotten);
        is_at_stake |= screen->columns[i].is_at_stake;
    }
    if (is_at_stake) return screen;
    free(screen);
    return NULL;
}

Fate row_screen(RowScreen *screen, Str *cells) {
    Fate worst = FATE_KEPT;
    arena_free(&screen->cells);
    for (size_t i = 0; i < screen->column_count; i++) {
        if (!screen->columns[i].is_at_stake) continue;
        const Fate fate =
            cell_screen(&screen->mentions, screen->columns[i].role, cells[i], &screen->masked);
        if (fate == FATE_ERASED) return fate;
        if (fate > worst) worst = fate;
        if (fate != FATE_MASKED) continue;
        cells[i] = arena_copy(&screen->cells, buf_str(&screen->masked));
        if (!cells[i].ptr) return FATE_ERASED; /* The failed allocation stops the commit. */
    }
    for (size_t i = 0; worst == FATE_STRIPPED && i < screen->column_count; i++)
        if (screen->columns[i].role.is_dropped) cells[i] = STR_NULL;
    return worst;
}

void row_screen_close(RowScreen *screen) {
    if (!screen) return;
    mentions_free(&screen->mentions);
    buf_free(&screen->masked);
    arena_free(&screen->cells);
    free(screen);
}
