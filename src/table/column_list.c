#include "table/column_list.h"

#include <ctype.h>

#define FORM_HINT "Write NAME:TYPE, where TYPE is text, int, money, decimal, double, date or time."

bool column_type_parse(Str name, ColumnType *type, Error *err) {
    name = str_trim(name);
    return (type_parse(str_same_name(name, STR("money")) ? STR("decimal") : name, type) &&
            *type != TYPE_MAP) ||
           FAIL_USAGE(err, FORM_HINT, "\"%.*s\" is not a type", STR_ARG(name));
}

static const char *list_aliases(Str words, Arena *arena) {
    const char *list = NULL;
    for (Str word; str_split(&words, ' ', &word);)
        if (word.len)
            list =
                arena_printf(arena, "%s%s%.*s", list ? list : "", list ? "," : "", STR_ARG(word));
    return list;
}

static bool take_star(Str *text) {
    *text = str_trim(*text);
    const bool has_star = str_ends_with(*text, STR("*"));
    *text = str_trim((Str){text->ptr, text->len - has_star});
    return has_star;
}

bool column_parse(Str item, Arena *arena, ListedColumn *column, Error *err) {
    Str rest = item, type, name;
    *column = (ListedColumn){.is_required = take_star(&rest)};
    str_split(&rest, '(', &type);
    if (rest.ptr && !str_ends_with(rest, STR(")")))
        return FAIL_USAGE(err, "Separate a column's aliases with spaces: name(nick login).",
                          "the bracket in \"%.*s\" is not closed", STR_ARG(str_trim(item)));
    if (rest.ptr) column->aliases = list_aliases((Str){rest.ptr, rest.len - 1}, arena);
    column->is_required |= take_star(&type);
    str_split(&type, ':', &name);
    name = arena_copy(arena, str_trim(name));
    if (!memory_check(err)) return false;
    for (char *at = (char *)(column->name = name.ptr); at && *at; at++)
        *at = (char)tolower((unsigned char)*at);
    if (!is_plain_name(name) || str_equal(name, STR("dt")))
        return FAIL_USAGE(err,
                          "Use up to 63 letters, digits and _, no digit first, and not dt. The "
                          "source's own name can follow in brackets.",
                          "\"%.*s\" cannot name a column", STR_ARG(name));
    column->has_type = type.ptr;
    column->type = str_ends_with(name, STR("_time")) ? TYPE_TIME : TYPE_TEXT;
    return !type.ptr || column_type_parse(type, &column->type, err);
}
