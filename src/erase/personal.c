#include "erase/personal.h"

#include "base/io.h"
#include "catalog/business_tables.h"
#include "catalog/catalog.h"
#include "input/columns.h"

#define ODS "ods."
#define USER_NAMES "user_id,uid,member_id,customer_id,buyer_id"
#define MONEY_WORDS "amount,price,fee,total,cost,tax,discount,revenue"
#define PERSONAL_WORDS                                                                             \
    "phone,telephone,tel,mobile,email,mail,address,addr,street,zip,postcode,consignee,receiver,"   \
    "recipient,contact,birthday,birth,dob,passport,idcard,ip,password,passwd,nick,nickname,"       \
    "surname,avatar,lat,latitude,lng,lon,longitude,comment,remark,note,message"
#define PERSONAL_NAMES                                                                             \
    "name,user_name,real_name,first_name,last_name,full_name,login_name,member_name,"              \
    "customer_name,buyer_name,id_card,head_img"

static const Schema *built_in(const char *table) {
    for (const Schema *const *usual = business_tables; *usual; usual++)
        if (strcmp((*usual)->name, table) == 0) return *usual;
    return NULL;
}

bool is_own_business_table(const char *table) {
    if (!str_starts_with(str_of(table), STR(ODS)) || built_in(table)) return false;
    const Schema *known = catalog_get(str_of(table));
    return !known || (known->dated && !known->view_of && !catalog_declares(known));
}

static bool is_own_column(const Schema *schema, size_t column) {
    const Schema *usual = built_in(schema->name);
    return usual ? schema_find(usual, schema->columns[column].name) == NO_COLUMN
                 : is_own_business_table(schema->name);
}

const char *user_columns_setting(const Settings *settings, const char *table) {
    if (!is_own_business_table(table)) return NULL;
    const char *text =
        settings_text(settings, path_format("business.table.%s.user", table + strlen(ODS)).text);
    return text && *text ? text : NULL;
}

bool names_user(const char *column) { return name_is_among(str_of(column), USER_NAMES); }

bool column_is_among(const Column *column, const char *list) {
    for (Str rest = str_of(list), name; str_split(&rest, ',', &name);)
        if (name_is_among(name, column->name)) return true;
    return false;
}

static bool has_column_among(const Schema *schema, const char *list) {
    for (size_t i = 0; i < schema->column_count; i++)
        if (column_is_among(&schema->columns[i], list)) return true;
    return false;
}

static bool is_about_people(const Settings *settings, const Schema *schema) {
    const char *given = user_columns_setting(settings, schema->name);
    return has_column_among(schema, given ? given : USER_NAMES) ||
           has_column_among(schema, "order_id");
}

bool check_user_is_known(const Settings *settings, const Schema *schema, Error *err) {
    if (!is_own_business_table(schema->name)) return true;
    const char *given = user_columns_setting(settings, schema->name);
    if (given ? strcmp(given, "none") == 0 || has_column_among(schema, given)
              : is_about_people(settings, schema))
        return true;
    Buf names = {0};
    for (size_t i = 0; i < schema->column_count; i++)
        buf_printf(&names, "%s%s", i ? ", " : "", schema->columns[i].name);
    error_set(err, ERROR_USAGE, NULL,
              "which column of %s names the user? To erase someone, daybook must know. It has %s",
              schema->name, buf_text(&names));
    error_hint(err,
               "Name the column of the user with `daybook config business.table.%s.user COLUMN`, "
               "or give `none` if the rows are nobody's.",
               schema->name + strlen(ODS));
    buf_free(&names);
    return false;
}

static Str last_word(const Column *column) {
    const char *mark = strrchr(column->name, '_');
    return str_of(mark ? mark + 1 : column->name);
}

bool holds_trade(const Schema *schema) {
    if (has_column_among(schema, "order_id")) return true;
    /* What lies in a cart has a price, but is no sale. */
    for (size_t i = 0; i < schema->column_count && !strstr(schema->name, "cart"); i++)
        if (schema->columns[i].type == TYPE_DECIMAL ||
            name_is_among(last_word(&schema->columns[i]), MONEY_WORDS))
            return true;
    return false;
}

static bool looks_personal(const Column *column) {
    if (column->type == TYPE_DECIMAL || column->type == TYPE_TIME ||
        name_is_among(last_word(column), "id,type,count," MONEY_WORDS))
        return false;
    for (Str rest = str_of(column->name), word; str_split(&rest, '_', &word);)
        if (name_is_among(word, PERSONAL_WORDS)) return true;
    return name_is_among(str_of(column->name), PERSONAL_NAMES);
}

bool may_name_buyer(const Schema *schema, size_t column, bool is_users) {
    const Column *own = &schema->columns[column];
    const Str name = str_of(own->name);
    if ((int)column == schema->key) return false;
    if (name_is_among(name, "out_trade_no,alipay_trade_no,subject")) return true;
    if (!is_users && !is_own_column(schema, column)) return false;
    if (own->type != TYPE_TEXT) return looks_personal(own);
    return !name_is_among(last_word(own), "qty,quantity,count,status,type,currency," MONEY_WORDS) &&
           !name_is_among(name, "id,order_id,sku_id,sku_name,sku_num,spu_id,tm_id,province_id,"
                                "activity_id,coupon_id");
}

uint64_t personal_columns(const Settings *settings, const Schema *schema) {
    uint64_t columns = 0;
    if (!is_about_people(settings, schema)) return 0;
    for (size_t i = 1; i < min_size(schema->column_count, 64); i++)
        if (is_own_column(schema, i) && looks_personal(&schema->columns[i]))
            columns |= UINT64_C(1) << i;
    return columns;
}
