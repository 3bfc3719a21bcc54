#include "generate/shopping.h"

enum { PRODUCTS = 200000, PAGES = 400, CAMPAIGNS = 60 };

typedef struct {
    const char *event_id;
    uint8_t next[STEP_COUNT]; /* the chance of each next step; they add up to 100 */
} StepRule;

/* clang-format off */
static const StepRule rules[STEP_COUNT] = {
    /*                                        page    product  order  adShow  collect coupon
     *                                   launch  search    cart    pay    adClick share     */
    [STEP_LAUNCH]       = {"launch",      {0, 80,  8,  4,  0,  0,  0,  8,  0,  0,  0,  0}},
    [STEP_PAGE_VIEW]    = {"pageView",    {0, 36, 15, 30,  0,  0,  0, 15,  0,  0,  0,  4}},
    [STEP_SEARCH]       = {"search",      {0, 15, 20, 60,  0,  0,  0,  5,  0,  0,  0,  0}},
    [STEP_PRODUCT_VIEW] = {"productView", {0, 28,  8, 31, 20,  0,  0,  3,  0,  5,  3,  2}},
    [STEP_ADD_CART]     = {"addCart",     {0, 28,  7, 25,  0, 40,  0,  0,  0,  0,  0,  0}},
    [STEP_SUBMIT_ORDER] = {"submitOrder", {0, 22,  0,  8,  0,  0, 70,  0,  0,  0,  0,  0}},
    [STEP_PAY]          = {"pay",         {0, 75,  5, 10,  0,  0,  0,  5,  0,  0,  5,  0}},
    [STEP_AD_SHOW]      = {"adShow",      {0, 45, 10, 15,  0,  0,  0, 15, 15,  0,  0,  0}},
    [STEP_AD_CLICK]     = {"adClick",     {0, 30,  0, 60,  0,  0,  0,  0,  0,  0,  0, 10}},
    [STEP_COLLECT]      = {"collect",     {0, 40, 10, 35, 15,  0,  0,  0,  0,  0,  0,  0}},
    [STEP_SHARE]        = {"share",       {0, 50, 10, 30, 10,  0,  0,  0,  0,  0,  0,  0}},
    [STEP_FETCH_COUPON] = {"fetchCoupon", {0, 35, 10, 55,  0,  0,  0,  0,  0,  0,  0,  0}},
    [STEP_LOGIN]        = {"login",       {0, 70, 10, 20,  0,  0,  0,  0,  0,  0,  0,  0}},
};
/* clang-format on */

static const char *const brands[] = {"云杉", "北辰",  "小满", "青禾", "Nordik", "拾光",
                                     "山海", "Lumo",  "白鹿", "初见", "木语",   "极客蜂",
                                     "南风", "Kiwi+", "知味", "橙意"};
static const char *const qualities[] = {"新款", "轻薄", "家用",   "便携", "加厚", "无线",
                                        "纯棉", "智能", "大容量", "儿童", "复古", "静音",
                                        "防水", "进口", "迷你",   "高端"};
static const char *const goods[] = {"手机壳", "蓝牙耳机", "运动鞋", "保温杯", "连衣裙", "双肩包",
                                    "充电宝", "羽绒服",   "电饭煲", "洗面奶", "台灯",   "机械键盘",
                                    "绿茶",   "坚果礼盒", "瑜伽垫", "四件套", "行李箱", "电动牙刷",
                                    "猫粮",   "雨伞",     "炒锅",   "衬衫",   "绘本",   "显示器"};
static const char *const sources[] = {"direct", "wechat", "push", "douyin",
                                      "baidu",  "weibo",  "sms"};
static const char *const share_methods[] = {"微信好友", "微信朋友圈", "复制链接", "QQ", "微博"};
static const char *const pay_methods[] = {"支付宝", "微信支付", "银行卡", "余额"};
static const char *const login_methods[] = {"短信验证码", "密码", "微信"};
static const struct {
    const char *url, *title;
} main_pages[] = {{"/home", "首页"},           {"/category", "全部分类"}, {"/cart", "购物车"},
                  {"/me", "个人中心"},         {"/orders", "我的订单"},   {"/coupons", "领券中心"},
                  {"/flash-sale", "限时秒杀"}, {"/messages", "消息"}};

static void add_number(GeneratedEvent *event, const char *name, uint32_t number) {
    event_add_text(event, name, event_integer(event, number));
}

static Str page_url(GeneratedEvent *event, uint32_t page) {
    return page < COUNT_OF(main_pages) ? str_of(main_pages[page].url)
                                       : event_format(event, "/category/%u", page);
}

static Str page_title(GeneratedEvent *event, uint32_t page) {
    if (page < COUNT_OF(main_pages)) return str_of(main_pages[page].title);
    return event_format(event, "%s%s专区", qualities[page / COUNT_OF(goods) % COUNT_OF(qualities)],
                        goods[page % COUNT_OF(goods)]);
}

static void add_campaign(const Shopping *shopping, GeneratedEvent *event) {
    add_number(event, "utm_campaign", shopping->campaign);
    event_add_text(event, "utm_source", str_of(sources[shopping->campaign % COUNT_OF(sources)]));
}

static Str price_of(GeneratedEvent *event, uint32_t product, uint32_t quantity) {
    Random random = random_about(0, RANDOM_PRODUCT, product);
    uint32_t tenths = (59 + 10 * random_skewed(&random, 3000)) * quantity;
    return event_format(event, "%u.%u0", tenths / 10, tenths % 10);
}

static void add_product(const Shopping *shopping, GeneratedEvent *event) {
    Random random = random_about(1, RANDOM_PRODUCT, shopping->product);
    const char *brand = RANDOM_ITEM(&random, brands), *quality = RANDOM_ITEM(&random, qualities),
               *good = RANDOM_ITEM(&random, goods);
    uint32_t model = random_below(&random, 100), id = 100000 + shopping->product;
    add_number(event, "productId", id);
    event_add_text(event, "title", event_format(event, "%s %s%s X%u", brand, quality, good, model));
    event_add_text(event, "url", event_format(event, "/item/%u.html", id));
}

static void add_search(Random *random, GeneratedEvent *event) {
    const char *brand = random_chance(random, 0.3) ? RANDOM_POPULAR_ITEM(random, brands) : "";
    const char *quality = random_chance(random, 0.5) ? RANDOM_POPULAR_ITEM(random, qualities) : "";
    const char *good = RANDOM_POPULAR_ITEM(random, goods);
    event_add_text(event, "keywords", event_format(event, "%s%s%s", brand, quality, good));
    add_number(event, "results", random_skewed(random, 5000));
}

static void add_page_view(Shopping *shopping, Random *random, GeneratedEvent *event) {
    uint32_t from = shopping->page;
    shopping->page =
        random_skewed(random, random_chance(random, 0.5) ? COUNT_OF(main_pages) : PAGES);
    add_number(event, "loadMs", 40 + random_skewed(random, 3000));
    event_add_text(event, "refUrl", page_url(event, from));
    event_add_text(event, "title", page_title(event, shopping->page));
    event_add_text(event, "url", page_url(event, shopping->page));
    if (shopping->campaign) add_campaign(shopping, event);
}

static void add_order(const Shopping *shopping, GeneratedEvent *event) {
    event_add_text(event, "amount",
                   price_of(event, shopping->product, 1 + (uint32_t)shopping->order % 3));
    event_add_text(event, "orderId", event_integer(event, (int64_t)shopping->order));
}

void shopping_describe(Shopping *shopping, Random *random, GeneratedEvent *event) {
    event->values[KEY_EVENT_ID] = event_text(str_of(rules[shopping->step].event_id));
    switch (shopping->step) {
    case STEP_LAUNCH:
        shopping->campaign = random_chance(random, 0.5) ? 0 : random_skewed(random, CAMPAIGNS);
        add_number(event, "startMs", 200 + random_skewed(random, 4000));
        add_campaign(shopping, event);
        return;
    case STEP_PAGE_VIEW: add_page_view(shopping, random, event); break;
    case STEP_SEARCH: add_search(random, event); break;
    case STEP_PRODUCT_VIEW:
        shopping->product = random_skewed(random, random_chance(random, 0.3) ? 500 : PRODUCTS);
        add_product(shopping, event);
        event_add_text(event, "refUrl", page_url(event, shopping->page));
        break;
    case STEP_ADD_CART:
        add_product(shopping, event);
        event_add_text(event, "price", price_of(event, shopping->product, 1));
        add_number(event, "quantity", 1 + random_skewed(random, 4));
        break;
    case STEP_SUBMIT_ORDER:
        shopping->order = random_next(random) >> 14;
        add_order(shopping, event);
        break;
    case STEP_PAY:
        add_order(shopping, event);
        event_add_text(event, "payMethod", str_of(RANDOM_POPULAR_ITEM(random, pay_methods)));
        break;
    case STEP_AD_SHOW:
    case STEP_AD_CLICK:
        add_number(event, "adCampaign", 1 + random_skewed(random, CAMPAIGNS));
        add_number(event, "adId", 1 + random_skewed(random, 2000));
        add_number(event, "adLocation", 1 + random_below(random, 10));
        break;
    case STEP_COLLECT: add_product(shopping, event); break;
    case STEP_SHARE:
        add_product(shopping, event);
        event_add_text(event, "shareMethod", str_of(RANDOM_POPULAR_ITEM(random, share_methods)));
        break;
    case STEP_FETCH_COUPON: add_number(event, "couponId", 1 + random_skewed(random, 300)); break;
    default: event_add_text(event, "method", str_of(RANDOM_POPULAR_ITEM(random, login_methods)));
    }
    add_number(event, "pageId", shopping->page);
}

void shopping_advance(Shopping *shopping, Random *random, bool signed_in, bool has_account) {
    const uint8_t *chances = rules[shopping->step].next;
    ShoppingStep next = STEP_LAUNCH;
    for (uint32_t draw = random_below(random, 100); draw >= chances[next]; next++)
        draw -= chances[next];
    if (!signed_in && (next == STEP_SUBMIT_ORDER || random_chance(random, 0.12)))
        next = has_account ? STEP_LOGIN : STEP_PAGE_VIEW;
    shopping->step = next;
}
