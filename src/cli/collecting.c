#include "cli/collecting.h"

#include "base/console.h"
#include "base/number.h"

bool collecting_source(const Invocation *call, const LogSource **source, Error *err) {
    if ((*source = log_source_named(str_of(call->arguments[0])))) return true;
    error_set(err, ERROR_USAGE, NULL, "%s takes app or mall first, not \"%s\"", call->command->name,
              call->arguments[0]);
    error_hint(err, "For example: %s", call->command->example);
    return false;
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
