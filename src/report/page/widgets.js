// The parts that sections are made of. One that has nothing to show is null, and is left out.

// `spec` is a tag and its classes, as in "div.card.wide". A string among the children becomes a
// text node: nothing here ever parses markup.
function el(spec, ...children) {
  const [tag, ...classes] = spec.split(".");
  const element =
    tag === "svg" || tag === "path"
      ? document.createElementNS("http://www.w3.org/2000/svg", tag)
      : document.createElement(tag);
  element.classList.add(...classes.filter(Boolean));
  element.append(...children.flat(2).filter(Boolean));
  return element;
}

function withAttributes(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return element;
}

const link = (spec, href, ...children) => withAttributes(el(spec, ...children), {href});

// A name that may be too long for its place. A tap shows all of it.
function label(text) {
  const element = withAttributes(el("bdi.label", text), {title: text});
  element.addEventListener("click", () => element.classList.toggle("whole"));
  return element;
}

// `width` is "quarter", "third", "half", "wide" or "full". Cards grow to fill their row.
function card(id, width, title, note, ...body) {
  if (!body[0]) return null;
  const heading = el("header", el("h3", title), note && el("p.note", note));
  return withAttributes(el(`article.card.${width}`, heading, body), {id});
}

function section(id, ...cards) {
  if (!cards.flat().some(Boolean)) return null;
  return withAttributes(el("section", el("h2", say(id)), el("div.cards", cards)), {id});
}

// Hides all but the first few of `items`, which are within `element`, behind a button.
function folded(element, items, few) {
  if (items.length <= few + 1) return element;
  const button = el("button.more");
  const fold = isFolded => {
    for (const item of items.slice(few)) item.hidden = isFolded;
    button.textContent = isFolded ? say("showMore", asCount(items.length - few)) : say("showFewer");
    button.setAttribute("aria-expanded", !isFolded);
  };
  button.addEventListener("click", () => fold(!items[few].hidden));
  fold(true);
  return el("div.fold", element, button);
}

function bar(value, largest) {
  const fill = el("div.fill");
  fill.style.width = value > 0n ? `max(2px, ${(100 * Number(value)) / Number(largest)}%)` : "0";
  return el("div.bar", fill);
}

const largestOf = values => values.reduce((most, value) => (value > most ? value : most), 0n);

// Each item has a `name` (text, nodes, or null if unknown), a `value`, and perhaps an `aside` and
// a `detail`.
function barList(items, {format = asCount, few = 6, style = ""} = {}) {
  if (!items.length) return null;
  const largest = largestOf(items.map(item => item.value));
  const rows = items.map(({name, value, aside, detail}) =>
    el(
      name === null ? "li.unknown" : "li",
      el(
        "div.line",
        el(
          "span.name",
          Array.isArray(name) ? name : label(asName(name)),
          detail && el("small", detail),
        ),
        el("span.value", format(value)),
        aside !== undefined && el("span.aside", aside),
      ),
      bar(value, largest),
    ),
  );
  return folded(el(`ol.bars.${style}`, rows), rows, few);
}

// A heading has a `text`, and may be `numeric` and have a `title`; `headings` may be null. A cell
// is a <td>, or what goes in one.
function grid(headings, rows, {few = 8, style = ""} = {}) {
  if (!rows.length) return null;
  const align = index => (headings?.[index].numeric ? "numeric" : "");
  const head = headings?.map(({text, title = ""}, index) =>
    withAttributes(el(`th.${align(index)}`, text), {scope: "col", title}),
  );
  const lines = rows.map(cells =>
    el(
      "tr",
      cells.map((cell, index) =>
        cell instanceof HTMLTableCellElement ? cell : el(`td.${align(index)}`, cell),
      ),
    ),
  );
  const table = el(`table.${style}`, head && el("thead", el("tr", head)), el("tbody", lines));
  return folded(withAttributes(el("div.scroll", table), {tabindex: 0}), lines, few);
}
