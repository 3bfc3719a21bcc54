/* trade_recipe.h: a day's recipe from the mock.* settings, and the history of days made so far.
 *
 * A history is text, a line a day: the day, the seed, then KEY=VALUE for each setting. Since trade
 * depends on nothing else, replaying it gives the database back. */
#ifndef DAYBOOK_GENERATE_TRADE_RECIPE_H
#define DAYBOOK_GENERATE_TRADE_RECIPE_H
#include "base/settings.h"
#include "generate/trade.h"

/* Fills in all but the day and the seed. */
MUST_USE bool trade_recipe_read(const Settings *settings, TradeRecipe *recipe, Error *err);
void trade_history_append(Buf *history, Day day, uint64_t seed, const Settings *settings);
/* Adds the days before `day` to `trade`, and cuts the others off the history. */
MUST_USE bool trade_history_replay(Buf *history, Day day, Trade *trade, Error *err);
#endif
