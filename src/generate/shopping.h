/* shopping.h: what people do in the app, one step after another, and each step's properties. */
#ifndef DAYBOOK_SHOPPING_H
#define DAYBOOK_SHOPPING_H
#include "generate/event.h"
#include "generate/random.h"

typedef enum {
    STEP_LAUNCH,
    STEP_PAGE_VIEW,
    STEP_SEARCH,
    STEP_PRODUCT_VIEW,
    STEP_ADD_CART,
    STEP_SUBMIT_ORDER,
    STEP_PAY,
    STEP_AD_SHOW,
    STEP_AD_CLICK,
    STEP_COLLECT,
    STEP_SHARE,
    STEP_FETCH_COUPON,
    STEP_LOGIN,
    STEP_COUNT,
} ShoppingStep;

/* `Shopping shopping = {0}` is about to launch the app. */
typedef struct {
    ShoppingStep step;
    uint32_t page, product, campaign;
    uint64_t order;
} Shopping;

/* Gives `event` the id and the properties of the current step. */
void shopping_describe(Shopping *shopping, Random *random, GeneratedEvent *event);
/* Moves to the next step. Someone who is not signed in signs in to order, if they can. */
void shopping_advance(Shopping *shopping, Random *random, bool signed_in, bool has_account);
#endif
