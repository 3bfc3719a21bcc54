"""Shops whose tables are not the built-in ones: mappings, and tables of the user's own."""

import csv
import re
from decimal import Decimal

import pytest
from harness import ROOT, SANITIZED, Daybook, shared
from shop_files import contents

DAY, NEXT = "2024-03-01", "2024-03-02"
MANUAL = (ROOT / "docs/mapping.md").read_text()
PURCHASES = """number,customer,placed_at,cents,is_test
A-1,ann,2024-02-27 10:00:00,1999,false
A-2,bob,2024-03-01 10:00:00,1,false
A-3,ann,2024-03-01 11:00:00,250,false
A-4,tim,2024-03-01 12:00:00,99999,true
"""
ORDER = "number AS id, customer AS user_id, placed_at AS create_time"


def mappings_under(heading):
    section = re.search(rf"^#+ {heading}\n(.*?)^#", MANUAL, re.M | re.S)[1]
    blocks = re.findall(r"(-- business/(\w+)\.sql\n.*?)```", section, re.S)
    return {name: sql for sql, name in blocks}


def save(daybook, **mappings):
    (daybook.warehouse / "business").mkdir(parents=True, exist_ok=True)
    for name, sql in mappings.items():
        (daybook.warehouse / f"business/{name}.sql").write_text(sql)
    return daybook


def declare(daybook, ini):
    daybook.warehouse.mkdir(exist_ok=True)
    (daybook.warehouse / "daybook.ini").write_text(ini)


def files(daybook, **tables):
    folder = daybook.warehouse.parent / "source"
    folder.mkdir(exist_ok=True)
    for name, text in tables.items():
        (folder / f"{name}.csv").write_text(text)
    return folder


def load(daybook, source, day=DAY, **options):
    return daybook.run("load", "business", source, "--dt", day, **options).stderr


def query(daybook, sql):
    return daybook.run("query", "--format=csv", sql).stdout.splitlines()[1:]


def sales(daybook):
    """Each day's orders and payments, as counts and sums."""
    rows = query(
        daybook,
        "SELECT dt, gmv_count, gmv_amount, payment_count, gmv_payment FROM ads.gmv_sum_day"
        " JOIN ads.payment_daycount USING (dt) WHERE gmv_count + payment_count > 0",
    )
    return {day: tuple(map(Decimal, rest)) for day, *rest in csv.reader(rows)}


# The file, its last day, and its rows in the warehouse's users, products and order lines.
SHOPS = {
    "mall": ("mall.sql", "2023-05-11", "10,38,94"),
    "classicmodels": ("mysqlsampledatabase.sql", "2005-06-09", "122,110,2996"),
    "Chinook": ("chinook.sql", "2013-12-22", "59,3503,2240"),
}


@pytest.mark.unsanitized
@pytest.mark.parametrize("shop", SHOPS)
@pytest.mark.slow
def test_a_real_shop_gives_what_its_database_says(daybook, tmp_path, request, shop):
    name, last, counts = SHOPS[shop]
    dump = shared(f"real/shops/{name}")
    notes = shared("real/shops/README.md").read_text().split(f"## {name}")[1]
    if shop == "Chinook":
        database = request.getfixturevalue("pg_database")
        database.sql(re.sub(rb"ALTER .* OWNER TO .*", b"", dump.read_bytes()))
    else:
        database = request.getfixturevalue("database")
        database.sql(re.sub(rb"(?m)^(CREATE DATABASE|USE) .*", b"", dump.read_bytes()))
    expected = {
        row.pop("day"): (*map(Decimal, row.values()), 0, 0)[:4]
        for row in database.sql(re.search(r"```sql\n(.*?)```", notes, re.S)[1])
    }
    live = save(Daybook(tmp_path / "live"), **mappings_under(shop))
    load(live, database.url, last, env=database.env)
    assert "warning" not in load(save(daybook, **mappings_under(shop)), dump, last)
    assert contents(daybook) == contents(live)
    daybook.run("run")
    assert sales(daybook) == expected
    daybook.run("reconcile", database.url, "--dt", min(expected), "--to", last, env=database.env)
    tables = [f"dwd.{name} WHERE dt = '{last}'" for name in ("dim_user_info_his", "dim_sku_info")]
    each = (f"(SELECT count(*) FROM {table})" for table in [*tables, "dwd.fact_order_detail"])
    assert query(daybook, f"SELECT {', '.join(each)}") == [counts]


@pytest.mark.slow
def test_orders_alone_give_gmv_and_the_report_and_follow_the_source(daybook, tmp_path):
    save(daybook, **mappings_under("Your shop's schema"))
    load(daybook, files(daybook, purchases=PURCHASES))
    daybook.run("run")
    assert sales(daybook) == {
        "2024-02-27": (1, Decimal("19.99"), 0, 0),
        DAY: (2, Decimal("2.51"), 0, 0),
    }
    daybook.run("report", "--out", tmp_path / "report.html")
    assert "2.51" in (tmp_path / "report.html").read_text()
    source = files(daybook, purchases=PURCHASES.replace("250,false", "250,true"))
    daybook.run("reconcile", source, status=1)
    load(daybook, source, NEXT)
    daybook.run("run")
    assert sales(daybook)[DAY] == (1, Decimal("0.01"), 0, 0)
    daybook.run("reconcile", source)


@pytest.mark.slow
def test_users_with_no_times_are_known_from_the_day_that_first_has_them(daybook):
    save(daybook, **mappings_under("Your shop's schema"))
    nights = {DAY: "ann,1\nbob,1\n"} | dict.fromkeys([NEXT, "2024-03-03"], "ann,2\nbob,1\ntim,1\n")
    for day, users in nights.items():
        load(daybook, files(daybook, purchases=PURCHASES, user_info="id,user_level\n" + users), day)
    daybook.run("run")
    versions = "SELECT id, user_level, start_date, end_date FROM dwd.dim_user_info_his"
    assert query(daybook, f"{versions} WHERE dt = '{day}' ORDER BY ALL") == [
        f"ann,1,{DAY},{DAY}",
        f"ann,2,{NEXT},9999-12-31",
        f"bob,1,{DAY},9999-12-31",
        f"tim,1,{NEXT},9999-12-31",
    ]
    assert query(daybook, "SELECT dt, count(*) FROM ods.user_info GROUP BY dt ORDER BY dt") == [
        f"{DAY},2",
        f"{NEXT},2",
    ]


TYPED = """
SELECT o.id + 1 AS id, code AS user_id, placed + INTERVAL 1 HOUR AS create_time,
       price * n - coalesce(rebate, 0) AS final_total_amount, due + 1 AS expire_time,
       concat_ws('|', n > 9, price * n, microsecond(placed), o."the note") AS out_trade_no,
       NULL AS operate_time, (SELECT count(*) FROM sale) AS province_id
FROM sale o JOIN Buyer ON buyer.id = o.buyer_id WHERE is_real AND closed IS NULL; -- no more
"""
TYPED_ROWS = [
    "9007199254740994,007,2024-03-01 08:30:00,1.01,2024-03-06 00:00:00,true|1.0050|250000|it's 中",
    "3,007,2024-03-01 09:00:00,-4.50,,false|-4.0000|0",
]
SALE = """CREATE TABLE buyer (id INT, code VARCHAR(9), secret {bytes});
CREATE TABLE sale (id BIGINT, buyer_id INT, placed {instant}, price DECIMAL(12, 4), n SMALLINT,
    rebate DECIMAL(6, 2), due DATE, {note} TEXT, is_real BOOLEAN, closed DATE);
INSERT INTO buyer VALUES (1, '007', NULL);
INSERT INTO sale VALUES
    (9007199254740993, 1, '2024-02-29 23:30:00.25', 0.1005, 10, NULL, '2024-03-05',
     'it''s 中', TRUE, NULL),
    (2, 1, '2024-03-01 00:00:00', -2, 2, 0.5, NULL, NULL, TRUE, NULL),
    (3, 1, '2024-03-01 00:00:00', 1, 1, NULL, NULL, NULL, FALSE, NULL);
"""
SALE_CSV = """Sales of March

id,buyer_id,placed,price,n,rebate,due,The Note,is_real,closed
9007199254740993,1.0,2024-02-29T23:30:00.25Z,0.1005,10,,2024-03-05,it's 中,True,
2,1.0,2024-03-01 08:00:00,-2,2,0.50,,,True,
3,,2024-03-01 08:00:00,1,1,NULL,,,False,
"""


def check_typed(folder, source, **options):
    daybook = save(Daybook(folder), order_info=TYPED)
    load(daybook, source, settings={"warehouse.timezone": "Asia/Shanghai"}, **options)
    columns = "id, user_id, create_time, final_total_amount, expire_time, out_trade_no"
    where = "province_id = '3' ORDER BY create_time"
    assert query(daybook, f"SELECT {columns} FROM ods.order_info WHERE {where}") == TYPED_ROWS


def test_types_from_csv_files(daybook, tmp_path):
    check_typed(tmp_path / "w", files(daybook, sale=SALE_CSV, buyer="code;id\n007;1\n"), ranks=2)


@pytest.mark.parametrize("mappings", [{}, {"order_info": "FROM order_info"}])
def test_a_spreadsheet_is_read_as_it_is_without_a_mapping(daybook, mappings):
    save(daybook, payment_info="""SELECT id, id AS order_id, create_time AS payment_time,
        final_total_amount / 2 AS total_amount FROM order_info""", **mappings)  # fmt: skip
    header = "id;user_id;create_time;final_total_amount\n"
    rows = "a;1.200;01/03/2024;1.200\nb;x;29/02/2024;2,50\n"
    said = load(daybook, files(daybook, order_info=header + "a;x;01/03/2024;1\n"), status=1)
    assert '"01/03/2024" is ambiguous' in said
    load(daybook, files(daybook, order_info=header + rows + "Total;;;1.202,50\n"))
    columns = "o.user_id, create_time::DATE, payment_time::DATE, final_total_amount, total_amount"
    joined = "ods.order_info o JOIN ods.payment_info USING (id)"
    assert query(daybook, f"SELECT {columns} FROM {joined} ORDER BY id") == [
        f"1.200,{DAY},{DAY},1200.00,600.00",
        "x,2024-02-29,2024-02-29,2.50,1.25",
    ]


def test_a_file_with_no_rows_and_numbers_with_exponents(daybook):
    sql = """SELECT number AS id, 1 AS user_id, placed_at + INTERVAL 1 HOUR AS create_time,
             2 * price AS final_total_amount FROM {}"""
    save(daybook, order_info=f"{sql.format('shop')} UNION ALL {sql.format('app')}")
    header = "number,placed_at,price\n"
    load(daybook, files(daybook, shop=header, app=f"{header}1,{DAY},5E-01\n2,{DAY},2.25\n"))
    assert query(daybook, "SELECT sum(final_total_amount) FROM ods.order_info") == ["5.50"]


def test_types_from_mysql_and_its_dump(database, tmp_path):
    sql = "SET time_zone = '+00:00';\n" + SALE.format(
        bytes="BLOB", instant="TIMESTAMP(6) NULL", note="`the note`"
    )
    database.sql(sql)
    check_typed(tmp_path / "live", database.url, env=database.env)
    check_typed(tmp_path / "piped", "-", input=sql)


def test_types_from_postgresql_and_its_dump(pg_database, tmp_path):
    sql = SALE.format(bytes="BYTEA", instant="TIMESTAMPTZ", note='"the note"')
    pg_database.sql("SET TimeZone = 'UTC';" + sql)
    check_typed(tmp_path / "live", pg_database.url, env=pg_database.env)
    check_typed(tmp_path / "piped", "-", input=pg_database.dump().decode())
    daybook = save(Daybook(tmp_path / "w"), order_info=TYPED.replace("Buyer", "old.buyer"))
    said = load(daybook, pg_database.url, env=pg_database.env, status=1)
    assert "reads old.buyer, but the search path leads to public.buyer" in said


@pytest.mark.parametrize(
    "sql, parts",
    [
        (f"SELECT {ORDER}\nFROM purchase", ["line 2, column 6", "no table purchase", "purchases"]),
        (f"SELECT {ORDER},\n cent FROM purchases", ["line 2, column 2", 'Did you mean "cents"?']),
        (f"SELECT {ORDER} FROM purchases", ["needs the column final_total_amount"]),
        (
            f"SELECT {ORDER}, cents AS final_total_amont FROM purchases",
            ["has no column final_total_amont", "Did you mean final_total_amount?"],
        ),
        (
            f"SELECT {ORDER}, placed_at AS final_total_amount FROM purchases",
            ["final_total_amount is of type decimal, but the SELECT gives a time"],
        ),
        (
            f"SELECT {ORDER}, 1 AS final_total_amount, cents AS operate_time FROM purchases",
            ["operate_time is of type time, but the SELECT gives a number", "from_unixtime"],
        ),
        (
            "SELECT sum(fee) FROM fees",
            ['fees.fee is text because of a value such as "n/a"'],
        ),
        (
            f"SELECT {ORDER}, fees.id AS final_total_amount FROM purchases, fees",
            ["different rows of order_info have the id", "a join that repeats rows"],
        ),
        (f"SELECT {ORDER}, number::INT AS final_total_amount FROM purchases", ["'A-1'"]),
        (f"SELECT {ORDER}\nFROM purchases WHERE WHERE", ["line 2", "syntax error"]),
        ("", ["not one SELECT"]),
        ("SELECT 1; SELECT 2", ["not one SELECT"]),
        ("COPY purchases TO 'PRIVATE'", ["not one SELECT"]),
        ("FROM read_csv('PRIVATE')", ["can only read the source's tables"]),
        ("FROM read_text('PRIVATE')", ["can only read the source's tables"]),
        ("FROM 'PRIVATE'", ["source"]),
        ("FROM ods.order_info", ["the source has no table ods.order_info"]),
        ("FROM purchases WHERE placed_at < now()", ["a mapping cannot use the clock"]),
    ],
)
def test_a_wrong_mapping_is_explained(daybook, tmp_path, sql, parts):
    private = tmp_path / "private.csv"
    private.write_text(text := f"id,user_id,create_time,final_total_amount\n1,hidden,{DAY},1\n")
    save(daybook, order_info=sql.replace("PRIVATE", str(private)))
    source = files(daybook, purchases=PURCHASES, fees="id,fee\n1,2.50\n2,3\n3,n/a\n")
    said = load(daybook, source, status=1)
    assert all(part in said for part in ["business/order_info.sql", *parts]), said
    assert not contents(daybook) and "hidden" not in said and private.read_text() == text


def test_a_mapping_of_no_table_is_refused_on_all_ranks(daybook):
    save(daybook, order_inf="SELECT 1")
    said = load(daybook, files(daybook, purchases=PURCHASES), status=2, ranks=2)
    assert "no table ods.order_inf" in said and "such as order_info.sql" in said


@pytest.mark.slow
def test_large_joins_spill_and_ranks_agree(daybook, tmp_path):
    count = 30_000 if SANITIZED else 300_000
    source = files(
        daybook,
        head="no,buyer,day\n" + "".join(f"N{n},{n % 999},{DAY}\n" for n in range(count)),
        line="no,price\n" + "".join(f"N{n // 2},{n % 100}.05\n" for n in range(2 * count)),
    )
    sql = """SELECT "no" AS id, buyer AS user_id, day AS create_time,
                    sum(price) AS final_total_amount
             FROM head JOIN line USING ("no") GROUP BY ALL"""
    other = save(Daybook(tmp_path / "other"), order_info=sql)
    load(other, source, ranks=3)
    save(daybook, order_info=sql).run("load", "business", source, "--dt", DAY, "--memory=128M")
    assert contents(daybook) == contents(other)
    total = "SELECT count(*), sum(final_total_amount) FROM ods.order_info"
    assert query(daybook, total) == [f"{count},{2 * count * Decimal('49.55')}"]


ORDERS = f"id,user_id,final_total_amount,create_time\n1,1,100.00,{DAY} 10:00:00\n"
LINES = "orderNumber,productCode,quantity\n10,A,1\n10,B,2\n10,C,3\n11,A,4\n"
OWN = "[business.table.orderdetails]\ncolumns = order_number, product_code, quantity:int\n"


@pytest.mark.parametrize("key", ["", "key = order_number, product_code"])
def test_a_table_with_a_composite_key_keeps_all_its_rows(daybook, key):
    declare(daybook, OWN + key)
    load(daybook, files(daybook, order_info=ORDERS, orderdetails=LINES))
    assert query(daybook, "SELECT count(*), sum(quantity) FROM ods.orderdetails") == ["4,10"]


def test_rows_are_followed_by_their_composite_key(daybook):
    ini = "[business.table.stock]\nsync = new\ntime = day\ncolumns = shop, sku:int, units:int\n"
    rows = f"shop,sku,day,units\n1,12,{DAY},1\n11,2,{DAY},2\n1,2,{DAY},4\n"
    source = files(daybook, order_info=ORDERS, stock=rows)
    declare(daybook, ini)
    assert "business.table.stock.key" in load(daybook, source, status=1)
    declare(daybook, ini + "key = shop, sku, day")
    load(daybook, source)
    rows = rows.replace(f"1,2,{DAY},4", f"1,02,{DAY} 00:00,8") + f"1,2,{NEXT},16\n"
    load(daybook, files(daybook, stock=rows), NEXT)
    totals = "SELECT dt, count(*), sum(units) FROM ods.stock GROUP BY dt ORDER BY dt"
    assert query(daybook, totals) == [f"{DAY},3,11", f"{NEXT},1,16"]


@pytest.mark.parametrize("is_mapped", [False, True])
def test_payments_can_come_from_the_table_of_orders(daybook, is_mapped):
    if is_mapped:
        columns = "id AS order_id, final_total_amount AS total_amount, create_time AS payment_time"
        save(daybook, payment_info=f"SELECT id, {columns} FROM order_info WHERE id = 1")
    else:
        columns = "order_id(id), total_amount(final_total_amount), payment_time(create_time)"
        declare(daybook, f"[business.table.payment_info]\nsource = order_info\ncolumns = {columns}")
    load(daybook, files(daybook, order_info=ORDERS + f",1,5.00,{DAY}\n"), ranks=2)
    daybook.run("run")
    assert sales(daybook) == {DAY: (1, 100, 1, 100)}
    reject = daybook.rows("ods.rejected", DAY)[0]
    assert reject["file"].endswith("order_info.csv") and reject["line_number"] == 3


def test_a_shop_can_load_only_its_own_tables(daybook):
    own = "[business.table.rental]\ncolumns = rental_id, amount:money\n"
    source = files(daybook, rental="rental_id,amount\n1,2.99\n")
    declare(daybook, own)
    assert "business/order_info.sql" in load(daybook, source, status=1)
    tables = "user_info", "sku_info", "order_info", "order_detail"
    declare(daybook, own + "".join(f"[business.table.{name}]\nsync = none\n" for name in tables))
    for day in DAY, NEXT:
        load(daybook, source, day)
        daybook.run("run")
    assert query(daybook, f"SELECT amount FROM ods.rental WHERE dt = '{NEXT}'") == ["2.99"]
