// What people did: funnels, the paths between pages, and who came back.

function funnel(steps) {
  const items = steps.map((step, index) => ({
    ...step,
    aside: index ? asShare(step.value, steps[index - 1].value) : "",
  }));
  return steps.some(step => step.value > 0n) && barList(items, {few: Infinity, style: "funnel"});
}

function appFunnelCards() {
  return [...groupBy(rowsOf("funnel"), row => row.funnel)].map(([name, rows], index) =>
    card(
      `funnel-${index}`,
      "half",
      say("funnel", asName(name)),
      say("funnelNote"),
      funnel(
        ascending(rows, "step").map(row => ({
          name: row.eventid,
          value: row.people,
          detail: row.median_time !== null && say("median", asDuration(row.median_time)),
        })),
      ),
    ),
  );
}

function mallFunnelCard() {
  const [row] = rowsOf("user_action_convert_day");
  const steps = [
    ...(hasSource("mall") ? ["home_count", "good_detail_count"] : []),
    ...(hasSource("business") ? ["cart_count", "order_count", "payment_count"] : []),
  ];
  return card(
    "mallFunnel",
    "half",
    say("mallFunnel"),
    say("mallFunnelNote"),
    row && funnel(steps.map(column => ({name: say(column), value: row[column]}))),
  );
}

function pageFlowCard(kind) {
  const page = text => label(asName(text));
  const items = descending(
    rowsOf("page_flow").filter(row => row.kind === kind),
    "count",
  ).map(row => ({
    name:
      kind === "step"
        ? [page(row.from_page), el("span.arrow", "→"), page(row.to_page)]
        : [page(kind === "entry" ? row.to_page : row.from_page)],
    value: row.count,
  }));
  return card(
    `flow-${kind}`,
    "third",
    say(kind),
    say(kind === "step" ? "times" : "sessions"),
    barList(items),
  );
}

function heatCell({retention_rate: rate, returned, new_people: people}, highest) {
  const cell = el("td.heat", asPercent(rate));
  cell.style.setProperty("--heat", highest > 0n ? Number(rate) / Number(highest) : 0);
  return withAttributes(cell, {title: say("returned", asCount(returned), asCount(people))});
}

// Of many gaps, these are shown.
const USUAL_GAPS = [1n, 2n, 3n, 4n, 5n, 6n, 7n, 10n, 14n, 21n, 30n];

// `cells` are rows of ads.user_retention, from all the days that were read. Older cohorts than these
// would lack their first days.
function retentionCard(id, width, cells) {
  const oldest = addDays(DAY, -30);
  const known = cells.filter(cell => cell.first_day >= oldest && cell.new_people > 0n);
  const allGaps = [...new Set(known.map(cell => cell.days_later))].sort(compare);
  const gaps =
    allGaps.length > USUAL_GAPS.length ? allGaps.filter(gap => USUAL_GAPS.includes(gap)) : allGaps;
  const shown = known.filter(cell => gaps.includes(cell.days_later));
  const highest = largestOf(shown.map(cell => cell.retention_rate));
  const totals = gaps.map(gap => {
    const column = shown.filter(cell => cell.days_later === gap);
    const returned = sumOf(column, "returned"),
      people = sumOf(column, "new_people");
    return heatCell(
      {retention_rate: divide(returned * 10000n, people), returned, new_people: people},
      highest,
    );
  });
  const rows = [...groupBy(descending(shown, "first_day"), cell => cell.first_day)].map(
    ([day, cohort]) => [
      asShortDay(day),
      asCount(cohort[0].new_people),
      ...gaps
        .map(gap => cohort.find(cell => cell.days_later === gap))
        .map(cell => (cell ? heatCell(cell, highest) : "")),
    ],
  );
  const headings = [
    {text: say("firstDay")},
    {text: say("newcomers"), numeric: true},
    ...gaps.map(gap => ({text: say("dayNumber", asCount(gap))})),
  ];
  if (rows.length > 1) rows.unshift([el("td.total", say("allCohorts")), "", ...totals]);
  return card(
    id,
    gaps.length > 3 ? "full" : width,
    say(id),
    say("retentionNote"),
    grid(headings, rows, {few: gaps.length > 3 ? 11 : 7, style: "heatmap"}),
  );
}

function behaviourSection() {
  const flows = ["entry", "step", "exit"].map(pageFlowCard);
  return section(
    "behaviour",
    appFunnelCards(),
    mallFunnelCard(),
    retentionCard("retention", "half", allRowsOf("user_retention")),
    flows.some(Boolean) && el("div.cards.full", flows),
  );
}
