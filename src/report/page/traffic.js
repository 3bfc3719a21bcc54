// The app's traffic: by day, by hour, and by where it came from.

const trafficBy = (dimension, day = DAY) =>
  rowsOf("traffic", day).filter(row => row.dimension === dimension);

function hourCard() {
  const hours = [...Array(24).keys()];
  const seriesOf = (name, day, style) => {
    const people = new Map(
      trafficBy("hour", day).map(row => [parseInt(row.value, 10), row.people]),
    );
    return (
      people.size && {
        name,
        values: hours.map(hour => people.get(hour) ?? 0n),
        format: asCount,
        ...style,
      }
    );
  };
  const today = seriesOf(say("theDay"), DAY, {colour: COLOURS.main, isBars: true});
  const before = seriesOf(say("theDayBefore"), addDays(DAY, -1), {colour: COLOURS.faint});
  const labels = hours.map(hour => `${String(hour).padStart(2, "0")}:00`);
  return card(
    "byHour",
    "wide",
    say("byHour"),
    REPORT.zone,
    today && chart([today, before].filter(Boolean), {labels}),
  );
}

// One person may count under several values, so the shares need not add up.
function dimensionCard(dimension, width) {
  const rows = descending(trafficBy(dimension), "people");
  const items = rows.map(row => ({
    name: row.value,
    value: row.people,
    aside: asShare(row.people, METRICS.people.on(DAY)),
  }));
  return card(
    dimension,
    width,
    say(dimension),
    say("people"),
    rows.some(row => row.value) && barList(items),
  );
}

function trafficSection() {
  const trend = trendCard("peopleTrend", "wide", "people", "newPeople");
  return section(
    "traffic",
    trend,
    trend &&
      metricCard(
        "trafficDay",
        "theDay",
        "people",
        "newPeople",
        "pageViews",
        "sessions",
        "duration",
        "bounce",
      ),
    hourCard(),
    dimensionCard("channel", "third"),
    ["province", "city", "os", "appversion"].map(dimension => dimensionCard(dimension, "quarter")),
  );
}
