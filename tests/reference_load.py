"""A plain version of docs/business.md: which rows of a shop's tables each day takes.

A source is {table: [row, ...]}, where a row is {column: text or None}.
"""

import collections
import datetime
import decimal
import json
import re

# The key comes first. ! marks a time that dates the row, and * a column that must exist.
TABLES = {
    "user_info": "changed id name birthday:d gender email phone_num user_level user_status"
    " create_time!* operate_time!",
    "order_info": "changed id user_id* order_status out_trade_no province_id final_total_amount:$*"
    " original_total_amount:$ benefit_reduce_amount:$ feight_fee:$ create_time!* operate_time!"
    " expire_time",
    "coupon_use": "changed id coupon_id user_id order_id coupon_status get_time!* using_time!"
    " used_time!",
    "order_detail": "new id order_id* sku_id* sku_name order_price:$* sku_num:i* source_type"
    " source_id create_time!",
    "order_status_log": "new id order_id* order_status* operate_time!*",
    "payment_info": "new id order_id* user_id out_trade_no alipay_trade_no total_amount:$* subject"
    " payment_type payment_time!*",
    "order_refund_info": "new id user_id order_id sku_id* refund_type refund_num:i refund_amount:$"
    " refund_reason_type create_time!*",
    "comment_info": "new id user_id sku_id* spu_id order_id appraise* create_time!*",
    "activity_order": "new id activity_id* order_id* create_time!*",
    "cart_info": "full id user_id sku_id cart_price:$ sku_num:i sku_name is_ordered:i source_type"
    " source_id create_time operate_time order_time",
    "favor_info": "full id user_id sku_id spu_id is_cancel:i create_time cancel_time",
    "sku_info": "full id spu_id price:$ sku_name sku_desc weight:$ tm_id category3_id create_time",
    "spu_info": "full id spu_name category3_id tm_id",
    "base_trademark": "full tm_id tm_name",
    "base_category1": "full id name",
    "base_category2": "full id name category1_id",
    "base_category3": "full id name category2_id",
    "coupon_info": "full id coupon_name coupon_type condition_amount:$ condition_num:i activity_id"
    " benefit_amount:$ benefit_discount:$ range_type spu_id tm_id category3_id limit_num:i"
    " create_time operate_time expire_time",
    "activity_info": "full id activity_name activity_type activity_desc start_time end_time"
    " create_time",
    "activity_rule": "full id activity_id condition_amount:$ condition_num:i benefit_amount:$"
    " benefit_discount:$ benefit_level",
    "base_dic": "full dic_code dic_name parent_code create_time operate_time",
    "base_province": "once id name region_id area_code iso_code",
    "base_region": "once id region_name",
}
PARENTS = {
    "sku_info": {"spu_id": "spu_info", "tm_id": "base_trademark", "category3_id": "base_category3"},
    "base_category2": {"category1_id": "base_category1"},
    "base_category3": {"category2_id": "base_category2"},
    "activity_rule": {"activity_id": "activity_info"},
    "base_province": {"region_id": "base_region"},
    **{name: {"order_id": "order_info"} for name, text in TABLES.items() if text[:3] == "new"},
}
Column = collections.namedtuple("Column", "name type dates required")
Row = collections.namedtuple("Row", "values bad fatal times")


def columns_of(table):
    columns = []
    for word in TABLES[table].split()[1:]:
        name, _, kind = word.rstrip("!*").partition(":")
        kind = kind or ("t" if name.endswith("_time") else "text")
        columns.append(Column(name, kind, "!" in word, "*" in word))
    return columns


def parse(text, kind):
    """Raises ValueError or ArithmeticError for a bad value."""
    if not text or (kind in ("t", "d") and text.startswith("0000-00-00")):
        return None
    if kind == "$":
        return decimal.Decimal(text).quantize(decimal.Decimal("0.01"), decimal.ROUND_HALF_UP)
    if kind in ("t", "d"):
        time = datetime.datetime.fromisoformat(re.sub(r"\.\d+$", "", text))
        return str(time if kind == "t" else time.date())
    return int(text) if kind == "i" else text


def typed(table, source_row):
    values, bad, fatal = {}, 0, {}
    for column in columns_of(table):
        try:
            values[column.name] = parse(source_row.get(column.name), column.type)
        except (ValueError, ArithmeticError):
            values[column.name] = None
            bad += 1
            if column.required:
                fatal[column.name] = source_row[column.name]
    times = [values[column.name] for column in columns_of(table) if column.dates]
    return Row(values, bad, fatal, times or [values.get("operate_time")])


def latest(row):
    return max(time or "" for time in row.times)


def rank(row):
    return latest(row), [() if value is None else (value,) for value in row.values.values()]


def key_of(row):
    return next(iter(row.values.values()))


def line_of(table, row):
    texts = {
        name: str(value) for name, value in (row.values | row.fatal).items() if value is not None
    }
    return json.dumps({table: texts}, ensure_ascii=False, separators=(",", ":"))


class Warehouse:
    """Takes one day after another."""

    def __init__(self):
        self.rows = collections.defaultdict(dict)  # table -> day -> rows
        self.rejects = {}  # day -> (reason, line)
        self.counts = {}  # day -> table -> counters
        self.known = collections.defaultdict(dict)  # table -> key -> its latest row

    def load(self, day, source):
        rows = {table: [typed(table, row) for row in source[table]] for table in source}
        placed = {}
        for order in sorted(rows["order_info"], key=lambda row: (latest(row), row.times[0] or "")):
            if order.times[0] and key_of(order):
                placed[key_of(order)] = order.times[0]
        rows["order_detail"] = [
            row._replace(times=[placed.get(row.values["order_id"], row.times[0])])
            for row in rows["order_detail"]
        ]
        keys = {table: {*map(key_of, rows.get(table, ())), *self.known[table]} for table in TABLES}
        seen = {line for rejects in self.rejects.values() for _, line in rejects}
        self.rejects[day], self.counts[day] = [], {}
        for table in rows:
            if not (TABLES[table].startswith("once") and self.rows[table]):
                dating = [column.name for column in columns_of(table) if column.dates]
                compared = any(name not in row for name in dating for row in source[table])
                self.load_table(day, table, rows[table], compared, seen, keys)

    def load_table(self, day, table, rows, compared, seen, keys):
        sync, known, first = TABLES[table].split()[0], self.known[table], not self.rows[table]
        timed = sync in ("new", "changed")
        compared = compared and sync == "changed"
        counts = self.counts[day][table] = collections.Counter(read=len(rows))

        def reject(reason, row):
            self.rejects[day].append((reason, line_of(table, row)))
            counts["rejected " + reason] += 1

        def is_on_day(row):
            return any(time and time[:10] == day for time in row.times)

        def is_due(row, unseen):
            began = not row.times[0] or row.times[0][:10] <= day
            return began if first else is_on_day(row) or (unseen and row.times[0] and began)

        by_key = collections.defaultdict(list)
        for row in rows:
            no_time = timed and not row.times[0]
            fault = (
                "bad_value" if row.fatal else "no_key" if not key_of(row) else no_time and "no_time"
            )
            if not fault:
                by_key[key_of(row)].append(row)
            elif not timed or is_due(row, line_of(table, row) not in seen):
                reject(fault, row)

        kept = self.rows[table][day] = []
        for key, same in by_key.items():
            old = known.get(key)
            if timed:
                begun = [row for row in same if row.times[0][:10] <= day]
                differs = old and compared and begun and max(begun, key=rank).values != old.values
                updates = old and sync == "changed" and not compared
                same = [
                    row
                    for row in same
                    if is_due(row, not old or differs)
                    or (updates and latest(old) < latest(row) < day)
                ]
            same.sort(key=rank)
            if same and not (old and sync == "new"):
                row = same.pop()
                kept.append(row.values)
                counts.update(kept=1, bad_value=row.bad)
                for column, parent in PARENTS.get(table, {}).items():
                    parent_id = row.values[column]
                    counts["orphan"] += bool(parent_id) and parent_id not in keys[parent]
                if timed:
                    known[key] = row
                    late = not compared and not is_on_day(row) if old else row.times[0] < day
                    counts["late"] += late and not first
            for row in same:
                reject("duplicate_key", row)
