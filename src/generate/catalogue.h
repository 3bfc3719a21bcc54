/* catalogue.h: the invented mall's goods, places and offers, the same for every seed and day.
 * Ids run from 1, and money is in cents. */
#ifndef DAYBOOK_GENERATE_CATALOGUE_H
#define DAYBOOK_GENERATE_CATALOGUE_H
#include "generate/source_writer.h"

enum {
    CATALOGUE_SKUS = 1000,
    CATALOGUE_PROVINCES = 34,
    CATALOGUE_COUPONS = 8,
    CATALOGUE_ACTIVITIES = 6,
};

/* So much off an order of at least so much. */
typedef struct {
    int64_t condition, benefit;
} Offer;

int64_t catalogue_price(uint32_t sku);
uint32_t catalogue_spu(uint32_t sku);
/* 0 if the SKU is in no activity. */
uint32_t catalogue_activity(uint32_t sku);
uint32_t catalogue_area_code(uint32_t province);
Offer catalogue_coupon_offer(uint32_t coupon);
/* The best of the activity's rules that an order of `amount` meets; 0 if there is none. */
int64_t catalogue_activity_benefit(uint32_t activity, int64_t amount);

void catalogue_put_sku_name(SourceWriter *out, uint32_t sku);
void catalogue_write(SourceWriter *out);
#endif
