// Puts the page together.

function servedLinks() {
  const address = (day, lang = REPORT.language) =>
    `?${new URLSearchParams({...(day && {date: day}), lang})}`;
  return el(
    "p.links",
    DAY && link("a", address(addDays(DAY, -1)), say("earlier")),
    DAY < REPORT.latest && link("a", address(addDays(DAY, 1)), say("later")),
    link("a", address(DAY, IS_CHINESE ? "en" : "zh"), say("otherLanguage")),
  );
}

function masthead() {
  const details = DAY && [asWeekday(DAY), DAYS.length > 1 && say("range", asLongDay(DAYS[0]))];
  return el(
    "header.masthead",
    el(
      "div",
      el("p.brand", el("b", "daybook"), DAY && say("title")),
      el("h1", DAY ? asLongDay(DAY) : say("title")),
      details && el("p.note", details.filter(Boolean).join(" · ")),
    ),
    el("div.status", REPORT.served && servedLinks(), DAY && qualityBadge()),
  );
}

function emptyState() {
  if (REPORT.latest)
    return el(
      "div.empty",
      el("h2", say("noDay")),
      el("p", say("noDayHint", asLongDay(REPORT.latest))),
    );
  return el(
    "div.empty",
    el("h2", say("noReports")),
    el("p", say("noReportsHint")),
    el("pre", !DAY && "daybook load app logs/\n", "daybook run\ndaybook report --out report.html"),
  );
}

// Marks the link of the section that is being read.
function navigation(sections) {
  const links = sections.map(({id}) => link("a", `#${id}`, say(id)));
  const strip = el("div", links);
  const mark = () => {
    const current = Math.max(
      0,
      sections.findLastIndex(each => each.getBoundingClientRect().top < innerHeight / 3),
    );
    links.forEach((each, index) => each.setAttribute("aria-current", index === current));
    strip.scrollLeft =
      links[current].offsetLeft - (strip.clientWidth - links[current].offsetWidth) / 2;
  };
  addEventListener("scroll", mark, {passive: true});
  addEventListener("load", mark);
  return el("nav", strip);
}

function showPage() {
  const makers = [
    overviewSection,
    salesSection,
    trafficSection,
    behaviourSection,
    audienceSection,
    ownTablesSection,
    qualitySection,
    tablesSection,
  ];
  const sections = DAY ? makers.map(make => make()).filter(Boolean) : [];
  const hasReports = TABLES.some(table => table.dated && DAY in table.counts);
  document.title = [say("title"), DAY, "daybook"].filter(Boolean).join(" · ");
  document.body.append(
    ...[
      masthead(),
      sections.length > 1 && navigation(sections),
      el("main", DAY && doubtNotice(), !hasReports && emptyState(), sections),
      el("footer", say("made", REPORT.made.slice(0, -3), REPORT.zone, REPORT.version)),
    ].filter(Boolean),
  );
  drawCharts();
}

showPage();
