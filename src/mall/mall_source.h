/* mall_source.h: mall logs as a source: its settings, and the tables of its days. */
#ifndef DAYBOOK_MALL_SOURCE_H
#define DAYBOOK_MALL_SOURCE_H
#include "logs/log_source.h"

extern const LogSource mall_source;
#endif
