// Every ADS table, just as it is stored.

const NUMERIC_TYPES = ["int", "decimal", "double"];
// Built in, and shown in other ways or not worth a card of their own.
const LISTED_ONLY = ["new_mid_count", "coupon_daycount"];

function plainCell(value, column) {
  if (value === null)
    return el(`td.none.${NUMERIC_TYPES.includes(column.type) ? "numeric" : ""}`, NO_VALUE);
  if (typeof value === "bigint")
    return column.type === "decimal" ? asDecimal(value) : asCount(value);
  if (column.type !== "text" && column.type !== "map") return value;
  const name = NAMES.get(column.name)?.get(value);
  return el("td.text", el("bdi", value), name && el("small", name));
}

// A table of one row a day shows its recent days; any other shows the report's day.
function contentOf(table, withEarlierDays) {
  const day = table.dated ? DAY : "";
  const hasDays = withEarlierDays && table.dated && isSingle(table);
  const isShown = dt => (hasDays ? dt >= DAYS[0] : dt === day);
  const stored = Object.entries(table.counts).reduce(
    (sum, [dt, count]) => sum + (isShown(dt) ? count : 0),
    0,
  );
  return {
    hasDays,
    stored,
    rows: descending(
      table.rows.filter(row => isShown(row.dt)),
      "dt",
    ),
  };
}

function plainTable(table, {hasDays, stored, rows}, few) {
  const headings = table.columns.map(({name, type, description}) => ({
    text: name,
    title: description,
    numeric: NUMERIC_TYPES.includes(type),
  }));
  const cells = rows.map(({dt, values}) => [
    ...(hasDays ? [dt] : []),
    ...values.map((value, index) => plainCell(value, table.columns[index])),
  ]);
  return el(
    "div",
    rows.length < stored &&
      el("p.cut", say("cut", asCount(rows.length), asCount(stored), table.name)),
    grid([...(hasDays ? [{text: "dt"}] : []), ...headings], cells, {few}) ??
      el("p.note", say("noRows")),
  );
}

const isListed = table => DRAWN.has(table.key) || LISTED_ONLY.includes(table.key);

function ownTablesSection() {
  const tables = TABLES.filter(table => !isListed(table) && Object.keys(table.counts).length);
  return section(
    "ownTables",
    tables.map(table =>
      card(
        table.name,
        table.columns.length > 4 ? "full" : "half",
        table.name,
        table.description,
        plainTable(table, contentOf(table, true), 10),
      ),
    ),
  );
}

// Its rows are laid out only when it is opened.
function listedTable(table) {
  const content = contentOf(table, false);
  if (!content.stored) return null;
  const details = el(
    "details",
    el(
      "summary",
      el("b", table.name),
      el("span.note", table.description),
      el("span.count", say(content.stored === 1 ? "oneRow" : "rows", asCount(content.stored))),
    ),
  );
  details.addEventListener("toggle", () => details.append(plainTable(table, content, 20)), {
    once: true,
  });
  return withAttributes(details, {id: table.name});
}

function tablesSection() {
  const tables = TABLES.filter(isListed).map(listedTable).filter(Boolean);
  return section(
    "tables",
    tables.length && el("div.card.full", folded(el("div", tables), tables, 6)),
  );
}
