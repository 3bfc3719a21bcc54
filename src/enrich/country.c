#include "enrich/country.h"

#include "base/embedded.h"
#include "enrich/words.h"

#include <ctype.h>

extern const EmbeddedFile country_names[];

enum { LONGEST_NAME = 100, CODE_LENGTH = 2 };

/* What analytics vendors and IP databases write, where tzdata has another name. Each follows its
 * code. */
static const char other_names[] =
    "AS American Samoa,BN Brunei Darussalam,CD Congo - Kinshasa,CD DR Congo,"
    "CD Democratic Republic of the Congo,CG Congo - Brazzaville,CG Congo Republic,CG Congo,"
    "CG Republic of the Congo,CF Central African Republic,CI Ivory Coast,CI Côte d’Ivoire,"
    "CI Cote d'Ivoire,CV Cabo Verde,CV Cape Verde,CZ Czechia,GB UK,GB United Kingdom,"
    "GB Great Britain,JO Hashemite Kingdom of Jordan,KP North Korea,KR South Korea,"
    "KR Republic of Korea,LT Republic of Lithuania,MD Republic of Moldova,MK Macedonia,MM Myanmar,"
    "MO Macao,RU Russian Federation,SZ Eswatini,SZ Swaziland,TL Timor-Leste,TR Türkiye,TR Turkiye,"
    "US USA,US United States of America,VC St Vincent and the Grenadines,VG British Virgin Islands,"
    "VI U.S. Virgin Islands,VN Viet Nam,WS Samoa,XK Kosovo,"
    "CN 中国,HK 香港,MO 澳门,TW 台湾,JP 日本,KR 韩国,KP 朝鲜,MN 蒙古,SG 新加坡,MY 马来西亚,TH 泰国,"
    "VN 越南,ID 印度尼西亚,PH 菲律宾,KH 柬埔寨,LA 老挝,MM 缅甸,BN 文莱,IN 印度,PK 巴基斯坦,"
    "BD 孟加拉,BD 孟加拉国,LK 斯里兰卡,NP 尼泊尔,AF 阿富汗,KZ 哈萨克斯坦,UZ 乌兹别克斯坦,"
    "KG 吉尔吉斯斯坦,IR 伊朗,IQ 伊拉克,IL 以色列,SA 沙特阿拉伯,AE 阿联酋,QA 卡塔尔,KW 科威特,"
    "OM 阿曼,BH 巴林,JO 约旦,LB 黎巴嫩,SY 叙利亚,TR 土耳其,GE 格鲁吉亚,AM 亚美尼亚,AZ 阿塞拜疆,"
    "RU 俄罗斯,UA 乌克兰,BY 白俄罗斯,GB 英国,IE 爱尔兰,FR 法国,DE 德国,NL 荷兰,BE 比利时,LU 卢森堡,"
    "CH 瑞士,AT 奥地利,IT 意大利,ES 西班牙,PT 葡萄牙,GR 希腊,SE 瑞典,NO 挪威,DK 丹麦,FI 芬兰,"
    "IS 冰岛,PL 波兰,CZ 捷克,SK 斯洛伐克,HU 匈牙利,RO 罗马尼亚,BG 保加利亚,RS 塞尔维亚,HR 克罗地亚,"
    "SI 斯洛文尼亚,EE 爱沙尼亚,LV 拉脱维亚,LT 立陶宛,MD 摩尔多瓦,CY 塞浦路斯,MT 马耳他,US 美国,"
    "CA 加拿大,MX 墨西哥,BR 巴西,AR 阿根廷,CL 智利,CO 哥伦比亚,PE 秘鲁,VE 委内瑞拉,EC 厄瓜多尔,"
    "UY 乌拉圭,PY 巴拉圭,BO 玻利维亚,PA 巴拿马,CR 哥斯达黎加,CU 古巴,AU 澳大利亚,NZ 新西兰,ZA 南非,"
    "EG 埃及,NG 尼日利亚,KE 肯尼亚,MA 摩洛哥,DZ 阿尔及利亚,TN 突尼斯,GH 加纳,ET 埃塞俄比亚,"
    "TZ 坦桑尼亚,UG 乌干达,AO 安哥拉,MU 毛里求斯,SC 塞舌尔";

/* The name's words in lower case and run together, so that "St. Kitts & Nevis" is "Saint Kitts and
 * Nevis". */
static Str key_of(Str name, char key[LONGEST_NAME + PADDING]) {
    size_t len = 0;
    for (const char *at = name.ptr, *end = at + min_size(name.len, LONGEST_NAME); at < end; at++) {
        const char *start = at;
        while (at < end && (*at & 0x80 || isalnum((unsigned char)*at))) at++;
        Str word = str_between(start, at);
        if (caseless_equal(word, STR("saint"))) word = STR("st");
        if (!word_is_among(word, "and,the")) len += lower_into(key + len, word).len;
    }
    return (Str){key, len};
}

static void add_name(Countries *countries, Str name, const char *code) {
    char key[LONGEST_NAME + PADDING];
    const uint32_t known = countries->names.count;
    if (buf_reserve(&countries->codes, CODE_LENGTH) &&
        dict_add(&countries->names, key_of(name, key)) == known)
        buf_append(&countries->codes, code, CODE_LENGTH);
}

/* Each entry is a code, one byte, and a name. */
static void add_names(Countries *countries, Str list, char separator) {
    for (Str entry; str_split(&list, separator, &entry);) {
        if (entry.len <= CODE_LENGTH || *entry.ptr == '#') continue;
        add_name(countries, (Str){entry.ptr, CODE_LENGTH}, entry.ptr);
        add_name(countries, str_between(entry.ptr + CODE_LENGTH, entry.ptr + entry.len), entry.ptr);
    }
}

Str country_code(Countries *countries, Str name) {
    name = str_trim(name);
    if (!name.len) return STR_NULL;
    if (!countries->names.count) {
        add_names(countries, country_names->text, '\n');
        add_names(countries, STR(other_names), ',');
    }
    char key[LONGEST_NAME + PADDING];
    const uint32_t known = dict_find(&countries->names, key_of(name, key));
    if (known != DICT_NONE)
        return (Str){countries->codes.data + (size_t)CODE_LENGTH * known, CODE_LENGTH};
    return word_is_among(name, "(not set),(none),unknown,null,-,XX,ZZ") ? STR_NULL : name;
}

void countries_free(Countries *countries) {
    dict_free(&countries->names);
    buf_free(&countries->codes);
}
