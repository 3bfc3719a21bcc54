/* app_source.h: app logs as a source: its settings, and the tables of its days. */
#ifndef DAYBOOK_APP_SOURCE_H
#define DAYBOOK_APP_SOURCE_H
#include "logs/log_source.h"

extern const LogSource app_source;
#endif
