/* funnel_rule.h: the value of a funnel.NAME setting: "a, b, c within 1h", or "off". */
#ifndef DAYBOOK_FUNNEL_RULE_H
#define DAYBOOK_FUNNEL_RULE_H
#include "base/str.h"

#include <stdint.h>

enum { MOST_FUNNEL_STEPS = 32 };

typedef struct {
    Str steps[MOST_FUNNEL_STEPS]; /* event ids, borrowed from the text */
    size_t step_count;            /* 0 if it is off */
    int64_t window;               /* from the first step to the last; INT64_MAX if none is given */
} FunnelRule;

bool funnel_rule_parse(Str text, FunnelRule *rule);
#endif
