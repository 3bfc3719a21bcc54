/* generate.h: what the generate commands share. */
#ifndef DAYBOOK_CLI_GENERATE_H
#define DAYBOOK_CLI_GENERATE_H
#include "base/document.h"
#include "cli/command.h"

static inline bool generate_option_out(const Invocation *call, const char **out, Error *err) {
    *out = option_value(call, "out");
    return (*out && **out) ||
           FAIL_USAGE(err, "For example: --out logs", "%s needs --out, the folder to write to",
                      call->command->name);
}

/* `choices` ends in NULL. Leaves `*chosen` alone if the option was not given. */
static inline bool generate_option_choice(const Invocation *call, const char *name,
                                          const char *const *choices, int *chosen, Error *err) {
    const char *text = option_value(call, name);
    if (!text) return true;
    Buf known = {0};
    for (*chosen = 0; choices[*chosen] && !str_same_name(str_of(text), str_of(choices[*chosen]));
         ++*chosen)
        buf_printf(&known, "%s%s", *chosen ? ", " : "", choices[*chosen]);
    if (!choices[*chosen]) {
        error_set(err, ERROR_USAGE, NULL, "--%s cannot be \"%s\"", name, text);
        error_hint(err, "Give one of %s.", buf_text(&known));
    }
    buf_free(&known);
    return choices[*chosen];
}

/* The result for --json. `files` and `lines` are each day's. */
static inline void generate_print_logs(uint64_t days, uint64_t files, uint64_t lines,
                                       uint64_t bytes) {
    cJSON *result = cJSON_CreateObject();
    document_set_count(result, "days", days);
    document_set_count(result, "files", days * files);
    document_set_count(result, "lines", days * lines);
    document_set_count(result, "bytes", bytes);
    document_print(result);
    cJSON_Delete(result);
}
#endif
