#include "base/funnel_rule.h"

#include "base/number.h"

#include <strings.h>

/* Takes "within TIME" off the end of the last step. */
static bool take_window(Str *step, int64_t *window) {
    const Str word = STR("within");
    const char *end = step->ptr + step->len;
    for (const char *at = step->ptr; at + word.len <= end; at++) {
        const char *after = at + word.len;
        if (strncasecmp(at, word.ptr, word.len) != 0 || (at > step->ptr && !is_space(at[-1])) ||
            (after < end && !is_space(*after) && !is_digit(*after)))
            continue;
        *step = str_trim(str_between(step->ptr, at));
        return parse_duration(str_trim(str_between(after, end)), window) && *window > 0;
    }
    return true;
}

bool funnel_rule_parse(Str text, FunnelRule *rule) {
    *rule = (FunnelRule){.window = INT64_MAX};
    if (str_is_blank(text) || str_same_name(str_trim(text), STR("off"))) return true;
    for (Str step; str_split(&text, ',', &step);) {
        step = str_trim(step);
        if (rule->step_count == MOST_FUNNEL_STEPS || rule->window != INT64_MAX ||
            !take_window(&step, &rule->window) || !step.len)
            return false;
        rule->steps[rule->step_count++] = step;
    }
    return rule->step_count > 1;
}
