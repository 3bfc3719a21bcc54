#include "generate/catalogue.h"

#include "generate/random.h"

enum {
    SKUS_A_SPU = 4,
    SPUS = CATALOGUE_SKUS / SKUS_A_SPU,
    BRANCHES = 3, /* of a category */
    RULES_AN_ACTIVITY = 2,
    OPENED = 315532800, /* 1980-01-01, the first day that can be generated */
};
static const uint32_t CLOSES = 4102444799; /* the end of the last */

static const char *const brands[] = {"青松",   "白鹭",   "远山",    "星河",    "长风", "暖阳",
                                     "Norvik", "Altair", "Kestrel", "Juniper", "Lumo"};
static const char *const departments[] = {"手机数码", "家用电器", "服饰鞋包", "食品饮料",
                                          "图书文具"};
static const char *const colours[SKUS_A_SPU] = {"黑色", "白色", "蓝色", "红色"};
static const char *const regions[] = {"华北", "华东", "东北", "华中", "华南", "西南", "西北"};

static const struct {
    const char *name;
    uint8_t code, region;
} provinces[CATALOGUE_PROVINCES] = {
    {"北京", 11, 1}, {"天津", 12, 1}, {"河北", 13, 1},   {"山西", 14, 1}, {"内蒙古", 15, 1},
    {"辽宁", 21, 3}, {"吉林", 22, 3}, {"黑龙江", 23, 3}, {"上海", 31, 2}, {"江苏", 32, 2},
    {"浙江", 33, 2}, {"安徽", 34, 2}, {"福建", 35, 2},   {"江西", 36, 2}, {"山东", 37, 2},
    {"河南", 41, 4}, {"湖北", 42, 4}, {"湖南", 43, 4},   {"广东", 44, 5}, {"广西", 45, 5},
    {"海南", 46, 5}, {"重庆", 50, 6}, {"四川", 51, 6},   {"贵州", 52, 6}, {"云南", 53, 6},
    {"西藏", 54, 6}, {"陕西", 61, 7}, {"甘肃", 62, 7},   {"青海", 63, 7}, {"宁夏", 64, 7},
    {"新疆", 65, 7}, {"台湾", 71, 2}, {"香港", 81, 5},   {"澳门", 82, 5},
};

/* Each list is a parent's name, then its codes' names in order. */
static const struct {
    uint32_t parent;
    const char *names;
} codes[] = {
    {10, "order status,unpaid,paid,cancelled,finished,refunding,refunded"},
    {11, "payment type,Alipay,WeChat,UnionPay"},
    {12, "review,good,middling,bad,default"},
    {13, "refund reason,quality,not as described,out of stock,wrong size,ordered by mistake,"
         "no longer wanted,other"},
    {14, "coupon status,unused,on an order,used"},
    {15, "refund type,money only,goods returned"},
    {24, "source type,search,recommendation,advertisement,promotion"},
    {31, "activity type,amount off"},
    {32, "coupon type,amount off"},
    {33, "coupon range,everything"},
};

static uint32_t brand_of(uint32_t spu) { return spu % COUNT_OF(brands) + 1; }
static uint32_t category_of(uint32_t spu) {
    return spu * 7 % (COUNT_OF(departments) * BRANCHES * BRANCHES) + 1;
}
static Offer rule_offer(uint32_t activity, int64_t level) {
    return (Offer){level * level * 20000, level * level * 1000 + activity * 100};
}

int64_t catalogue_price(uint32_t sku) {
    Random random = random_about(0, RANDOM_PRODUCT, sku);
    return 199 + random_skewed(&random, 300000);
}
uint32_t catalogue_spu(uint32_t sku) { return (sku - 1) / SKUS_A_SPU + 1; }
uint32_t catalogue_activity(uint32_t sku) {
    uint32_t activity = sku % (3 * CATALOGUE_ACTIVITIES);
    return activity <= CATALOGUE_ACTIVITIES ? activity : 0;
}
uint32_t catalogue_area_code(uint32_t province) { return provinces[province - 1].code * 10000U; }
Offer catalogue_coupon_offer(uint32_t coupon) {
    return (Offer){(int64_t)coupon * 5000, (int64_t)coupon * 500};
}

int64_t catalogue_activity_benefit(uint32_t activity, int64_t amount) {
    for (int64_t level = RULES_AN_ACTIVITY; level; level--)
        if (amount >= rule_offer(activity, level).condition)
            return rule_offer(activity, level).benefit;
    return 0;
}

void catalogue_put_sku_name(SourceWriter *out, uint32_t sku) {
    uint32_t spu = catalogue_spu(sku);
    source_format(out, "%s M%u %s", brands[brand_of(spu) - 1], spu,
                  colours[(sku - 1) % SKUS_A_SPU]);
}

static void write_goods(SourceWriter *out) {
    source_table(
        out, "sku_info",
        "id,spu_id,price:$,sku_name:s,sku_desc:s,weight:$,tm_id,category3_id,create_time:t");
    for (uint32_t sku = 1; sku <= CATALOGUE_SKUS; sku++) {
        uint32_t spu = catalogue_spu(sku);
        SOURCE_NUMBERS(out, sku, spu, catalogue_price(sku));
        catalogue_put_sku_name(out, sku);
        source_format(out, "商品 %u 的介绍", sku);
        SOURCE_NUMBERS(out, 5 + sku * 37 % 900, brand_of(spu), category_of(spu), OPENED);
    }
    source_table(out, "spu_info", "id,spu_name:s,category3_id,tm_id");
    for (uint32_t spu = 1; spu <= SPUS; spu++) {
        SOURCE_NUMBERS(out, spu);
        source_format(out, "%s M%u", brands[brand_of(spu) - 1], spu);
        SOURCE_NUMBERS(out, category_of(spu), brand_of(spu));
    }
    source_table(out, "base_trademark", "tm_id,tm_name:s");
    for (uint32_t i = 0; i < COUNT_OF(brands); i++) {
        SOURCE_NUMBERS(out, i + 1);
        source_text(out, str_of(brands[i]));
    }
}

static void write_categories(SourceWriter *out) {
    source_table(out, "base_category1", "id,name:s");
    for (uint32_t i = 0; i < COUNT_OF(departments); i++) {
        SOURCE_NUMBERS(out, i + 1);
        source_text(out, str_of(departments[i]));
    }
    source_table(out, "base_category2", "id,name:s,category1_id");
    for (uint32_t i = 0; i < COUNT_OF(departments) * BRANCHES; i++) {
        SOURCE_NUMBERS(out, i + 1);
        source_format(out, "%s %u", departments[i / BRANCHES], i % BRANCHES + 1);
        SOURCE_NUMBERS(out, i / BRANCHES + 1);
    }
    source_table(out, "base_category3", "id,name:s,category2_id");
    for (uint32_t i = 0; i < COUNT_OF(departments) * BRANCHES * BRANCHES; i++) {
        SOURCE_NUMBERS(out, i + 1);
        source_format(out, "%s %u.%u", departments[i / BRANCHES / BRANCHES],
                      i / BRANCHES % BRANCHES + 1, i % BRANCHES + 1);
        SOURCE_NUMBERS(out, i / BRANCHES + 1);
    }
}

static void write_offers(SourceWriter *out) {
    source_table(out, "coupon_info",
                 "id,coupon_name:s,coupon_type,condition_amount:$,condition_num,activity_id,"
                 "benefit_amount:$,benefit_discount:$,range_type,spu_id,tm_id,category3_id,"
                 "limit_num,create_time:t,operate_time:t,expire_time:t");
    for (uint32_t id = 1; id <= CATALOGUE_COUPONS; id++) {
        Offer offer = catalogue_coupon_offer(id);
        SOURCE_NUMBERS(out, id);
        source_format(out, "满%u减%u", (unsigned)(offer.condition / 100),
                      (unsigned)(offer.benefit / 100));
        SOURCE_NUMBERS(out, 3201, offer.condition, NO_VALUE, NO_VALUE, offer.benefit, NO_VALUE,
                       3301, NO_VALUE, NO_VALUE, NO_VALUE, NO_VALUE, OPENED, NO_VALUE, CLOSES);
    }
    source_table(out, "activity_info",
                 "id,activity_name:s,activity_type,activity_desc:s,start_time:t,end_time:t,"
                 "create_time:t");
    for (uint32_t id = 1; id <= CATALOGUE_ACTIVITIES; id++) {
        SOURCE_NUMBERS(out, id);
        source_format(out, "促销 %u", id);
        SOURCE_NUMBERS(out, 3101);
        source_text(out, STR("部分商品满减"));
        SOURCE_NUMBERS(out, OPENED, CLOSES, OPENED);
    }
    source_table(out, "activity_rule",
                 "id,activity_id,condition_amount:$,condition_num,benefit_amount:$,"
                 "benefit_discount:$,benefit_level");
    for (uint32_t i = 0; i < CATALOGUE_ACTIVITIES * RULES_AN_ACTIVITY; i++) {
        uint32_t activity = i / RULES_AN_ACTIVITY + 1, level = i % RULES_AN_ACTIVITY + 1;
        Offer offer = rule_offer(activity, level);
        SOURCE_NUMBERS(out, i + 1, activity, offer.condition, NO_VALUE, offer.benefit, NO_VALUE,
                       level);
    }
}

static void write_codes(SourceWriter *out) {
    source_table(out, "base_dic", "dic_code,dic_name:s,parent_code,create_time:t,operate_time:t");
    for (size_t i = 0; i < COUNT_OF(codes); i++) {
        Str names = str_of(codes[i].names), name;
        for (int64_t parent = codes[i].parent, n = 0; str_split(&names, ',', &name); n++) {
            SOURCE_NUMBERS(out, n ? parent * 100 + n : parent);
            source_text(out, name);
            SOURCE_NUMBERS(out, n ? parent : NO_VALUE, OPENED, NO_VALUE);
        }
    }
}

static void write_places(SourceWriter *out) {
    source_table(out, "base_province", "id,name:s,region_id,area_code,iso_code:s");
    for (uint32_t i = 0; i < CATALOGUE_PROVINCES; i++) {
        SOURCE_NUMBERS(out, i + 1);
        source_text(out, str_of(provinces[i].name));
        SOURCE_NUMBERS(out, provinces[i].region, catalogue_area_code(i + 1));
        source_format(out, "CN-%u", provinces[i].code);
    }
    source_table(out, "base_region", "id,region_name:s");
    for (uint32_t i = 0; i < COUNT_OF(regions); i++) {
        SOURCE_NUMBERS(out, i + 1);
        source_text(out, str_of(regions[i]));
    }
}

void catalogue_write(SourceWriter *out) {
    write_goods(out);
    write_categories(out);
    write_offers(out);
    write_codes(out);
    write_places(out);
}
