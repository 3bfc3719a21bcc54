#include "generate/people.h"

#include <math.h>

/* Users are numbered as they join, and each stays for this many days. */
enum { DAYS_OF_USE = 40 };

typedef struct {
    const char *name, *resolution;
    bool is_ios;
} Model;

static const Model models[] = {
    {"iPhone 13", "2532*1170", true},       {"HUAWEI Mate 40", "2376*1080", false},
    {"Redmi Note 11", "2400*1080", false},  {"iPhone 12", "2532*1170", true},
    {"OPPO Reno7", "2400*1080", false},     {"vivo X80", "2400*1080", false},
    {"iPhone 11", "1792*828", true},        {"HONOR 60", "2400*1080", false},
    {"Xiaomi 12", "2400*1080", false},      {"HUAWEI P40", "2340*1080", false},
    {"iPhone 14 Pro", "2556*1179", true},   {"OPPO A57", "1612*720", false},
    {"vivo Y33s", "1600*720", false},       {"Redmi K50", "3200*1440", false},
    {"HUAWEI nova 9", "2340*1080", false},  {"iPhone 8", "1334*750", true},
    {"realme GT Neo3", "2412*1080", false}, {"OnePlus 9", "2400*1080", false},
    {"Galaxy S21", "2400*1080", false},     {"iPad Air", "2360*1640", true},
    {"MEIZU 18", "3200*1440", false},       {"iQOO Neo6", "2400*1080", false},
    {"HONOR X30", "2388*1080", false},      {"Redmi 9A", "1600*720", false},
    {"HUAWEI MatePad", "2000*1200", false}, {"iPhone XR", "1792*828", true},
    {"ZTE Axon 30", "2460*1080", false},    {"Xiaomi 10", "2340*1080", false},
};
static const char *const android_versions[] = {"12", "11", "13", "10", "9", "8.1", "8.0", "7.1.2"};
static const char *const ios_versions[] = {"16.1", "15.7", "16.0.2", "15.6.1",
                                           "14.8", "15.4", "13.7",   "12.5.6"};
static const char *const app_versions[] = {"5.2.0", "5.2.1", "5.3.0", "5.4.0",
                                           "5.4.2", "6.0.0", "6.0.1", "6.1.0"};
static const char *const android_channels[] = {
    "华为应用市场", "小米应用商店", "应用宝",      "OPPO软件商店", "vivo应用商店",
    "官网",         "百度手机助手", "360手机助手", "豌豆荚",       "Google Play",
    "酷安",         "地推扫码",     "短视频广告",  "好友邀请",     "厂商预装"};
static const char *const carriers[] = {"中国移动", "中国电信", "中国联通", "中国广电"};

uint32_t people_address(Random *random) {
    static const uint8_t blocks[] = {36,  39,  42,  58,  59,  60,  61,  101, 106, 110, 111, 112,
                                     113, 114, 115, 116, 117, 118, 119, 120, 121, 122, 123, 124,
                                     125, 171, 175, 180, 182, 183, 218, 219, 220, 221, 222, 223};
    uint32_t block = RANDOM_ITEM(random, blocks);
    return block << 24 | random_below(random, 1 << 24);
}

static Handset device_of(uint64_t seed, uint64_t number, Day day) {
    Random random = random_about(seed, RANDOM_DEVICE, number);
    Handset device = {.id = random_next(&random)};
    const Model *model = &RANDOM_POPULAR_ITEM(&random, models);
    device.model = model->name;
    device.resolution = model->resolution;
    device.os_name = model->is_ios ? "ios" : "android";
    device.os_version = model->is_ios ? RANDOM_POPULAR_ITEM(&random, ios_versions)
                                      : RANDOM_POPULAR_ITEM(&random, android_versions);
    device.channel = model->is_ios ? "App Store" : RANDOM_POPULAR_ITEM(&random, android_channels);
    device.app_id = random_chance(&random, 0.9) ? "example.mall" : "example.mall.lite";
    /* A release comes every two weeks, and some devices take months to get it. */
    uint32_t updated = (uint32_t)day - random_skewed(&random, 90);
    device.app_version = app_versions[updated / 14 % COUNT_OF(app_versions)];
    device.carrier = RANDOM_POPULAR_ITEM(&random, carriers);
    device.home_address = people_address(&random);
    /* Many SDKs print all that a double holds. */
    device.decimals =
        random_chance(&random, 0.5) ? 15 - random_below(&random, 2) : 6 + random_below(&random, 8);
    return device;
}

Person people_pick(uint64_t seed, uint64_t users, Day day, Random *random) {
    uint64_t newest = (uint64_t)(day + 1) * users / DAYS_OF_USE + users, user;
    Random traits;
    do { /* Newcomers come more often than old hands, and some people are keener than others. */
        double age = random_unit(random);
        user = newest - (uint64_t)(age * sqrt(age) * (double)users);
        traits = random_about(seed, RANDOM_USER, user);
    } while (random_unit(random) > 0.3 + random_unit(&traits));

    Person person = {.account = random_next(&traits)};
    person.joined = (Day)(((user - users) * DAYS_OF_USE - 1) / users);
    person.registered = person.joined + (Day)random_skewed(&traits, 8);
    if (random_chance(&traits, 0.2)) person.registered = INT32_MAX;
    person.home = places_home(&traits);

    /* A few people also use a second device of their own, or a neighbour's. */
    uint64_t device = 2 * user;
    double habit = random_unit(&traits);
    if (habit < 0.22 && random_chance(random, 0.4)) device = habit < 0.15 ? device + 1 : device - 2;
    person.device = device_of(seed, device, day);
    return person;
}

Person people_outsider(uint64_t seed, Day day) {
    Random traits = random_about(seed, RANDOM_USER, 0);
    Person person = {.account = random_next(&traits), .device = device_of(seed, 0, day)};
    person.home = places_home(&traits);
    return person;
}
