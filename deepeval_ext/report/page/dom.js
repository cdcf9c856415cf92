// Building elements. Strings only ever become text nodes, so users' text stays text.

const STATUSES = ["failed", "errored", "unjudged", "skipped", "passed"];
const COUNTED = ["passed", "failed", "errored", "skipped", "unjudged"];
const MARKS = { passed: "✓", failed: "✕", errored: "!", skipped: "–", unjudged: "?" };

const byId = (id) => document.getElementById(id);
const isObject = (value) => typeof value === "object" && value !== null && !Array.isArray(value);
const isEmpty = (value) => value == null || value === "" || (typeof value === "object" && !Object.keys(value).length);
const isListOf = (value, test) => Array.isArray(value) && value.length > 0 && value.every(test);
const sum = (values) => values.reduce((total, value) => total + value, 0);
const worstFirst = (results) => results.toSorted((a, b) => STATUSES.indexOf(a.status) - STATUSES.indexOf(b.status));

function fill(element, properties, children) {
  for (const [name, value] of Object.entries(properties ?? {})) {
    if (name === "style") for (const [key, setting] of Object.entries(value)) element.style.setProperty(key, setting);
    else if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value != null && value !== false) element.setAttribute(name, value === true ? "" : value);
  }
  for (const child of children.flat(Infinity)) if (child != null && child !== false) element.append(child);
  return element;
}

function refill(element, ...children) {
  element.replaceChildren();
  return fill(element, null, children);
}

/** `h("p.muted", {title: "…"}, "text", child)`. Children that are null or false are left out. */
function h(selector, properties, ...children) {
  const [tag, ...classes] = selector.split(".");
  return fill(document.createElement(tag), { class: classes.join(" ") || null, ...properties }, children);
}

function svg(tag, properties, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), properties, children);
}

const button = (classes, onclick, ...children) => h(`button.${classes}`, { type: "button", onclick }, children);
const twoLines = (first, second) => [h("div", null, first), h("div.muted.small", null, second)];
const bullets = (selector, items) =>
  h(
    `ul.${selector}`,
    null,
    items.map((item) => h("li", null, item)),
  );

function mark(status) {
  const name = t(`status.${status}`);
  return h(`span.mark.${status}`, { role: "img", "aria-label": name, title: name }, MARKS[status]);
}

/** A disclosure whose content is built when it is first opened. */
function fold(selector, summary, build, open = false) {
  const details = h(`details.${selector}`, { open }, h("summary", null, summary));
  const show = () => details.open && details.children.length === 1 && fill(details, null, [build()]);
  details.addEventListener("toggle", show);
  show();
  return details;
}

/** The first few items, and the rest behind a fold. `lay` makes an element of some items. */
function firstFew(items, most, lay) {
  const rest = items.slice(most);
  return [
    lay(items.slice(0, most)),
    rest.length > 0 && fold("more.rest", t("more", { n: rest.length }), () => lay(rest)),
  ];
}

/** A list of [name, value] facts, without those that have no value. */
function facts(selector, entries) {
  const known = entries.filter(([, value]) => value != null && value !== false && value !== "");
  const items = known.map(([name, value]) => h("div", null, h("dt", null, name), h("dd", null, value)));
  return items.length ? h(`dl.${selector}`, null, items) : null;
}

/** A heading is a text, or `{ text, content }`. A row is its cells, or `{ cells, properties }`. */
function table(selector, headings, rows) {
  const cell = (content, column) => h("td", { "data-heading": headings[column].text ?? headings[column] }, content);
  const head = headings.map((heading) => h("th", { scope: "col" }, heading.content ?? heading));
  const body = rows.map((row) => h("tr", row.properties, (row.cells ?? row).map(cell)));
  return h(`table.${selector}`, null, h("thead", null, h("tr", null, head)), h("tbody", null, body));
}

function section(id, title, aside, ...content) {
  const heading = h("div.heading", null, h("h2", null, title), h("span.muted", null, aside));
  return h("section", { id }, heading, h("div.card", null, content));
}

const block = (title, ...content) => h("section.block", null, h("h3", null, title), content);
