#include "cli/collecting.h"

#include "base/console.h"
#include "base/number.h"
#include "catalog/source_list.h"

bool collecting_source(Invocation *call, bool needs_settings, const LogSource **source,
                       Error *err) {
    const char *name = call->arguments[0];
    if (!needs_settings && source_name_is_sound(str_of(name)) &&
        !settings_set(&call->settings, path_format(SOURCE_FAMILY "%s." ACCOUNTS_KEY, name).text,
                      "shared", "this command", err))
        return false;
    *source = log_source_declared(&call->settings, name, &call->arena);
    return *source || refuse_source(call,
                                    path_format("%s takes app or mall first, not \"%s\"",
                                                call->command->name, name)
                                        .text,
                                    name, err);
}

void collecting_report(const Invocation *call, const LogSource *source, const char *verb,
                       uint64_t lines) {
    console_note("%s %s line%s", verb, count_text(lines).text, plural(lines));
    if (!call->json) return;
    cJSON *result = cJSON_CreateObject();
    cJSON_AddStringToObject(result, "source", source->name);
    document_set_count(result, "lines", lines);
    document_print(result);
    cJSON_Delete(result);
}
