// Building elements and formatting values. Strings only ever become text nodes, so users' text stays text.

const STATUSES = ["failed", "errored", "unjudged", "skipped", "passed"];
const MARKS = { passed: "✓", failed: "✕", errored: "!", skipped: "–", unjudged: "?" };
const CHANGES = {
  regressed: "Regressed",
  fixed: "Fixed",
  new: "New",
  vanished: "Vanished",
  incomplete: "Lost a metric",
};

const byId = (id) => document.getElementById(id);
const isObject = (value) => typeof value === "object" && value !== null && !Array.isArray(value);
const isEmpty = (value) => value == null || value === "" || (typeof value === "object" && !Object.keys(value).length);

function fill(element, properties, children) {
  for (const [name, value] of Object.entries(properties ?? {})) {
    if (name === "style") for (const [key, setting] of Object.entries(value)) element.style.setProperty(key, setting);
    else if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value != null && value !== false) element.setAttribute(name, value === true ? "" : value);
  }
  for (const child of children.flat(Infinity)) if (child != null && child !== false) element.append(child);
  return element;
}

/** `h("p.muted", {title: "…"}, "text", child)`. Children that are null or false are left out. */
function h(selector, properties, ...children) {
  const [tag, ...classes] = selector.split(".");
  return fill(document.createElement(tag), { class: classes.join(" ") || null, ...properties }, children);
}

function svg(tag, properties, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), properties, children);
}

/** A disclosure whose content is built when it is first opened. */
function fold(selector, summary, build, open = false) {
  const details = h(`details.${selector}`, { open }, h("summary", null, summary));
  const show = () => details.open && details.children.length === 1 && fill(details, null, [build()]);
  details.addEventListener("toggle", show);
  show();
  return details;
}

const capital = (word) => word[0].toUpperCase() + word.slice(1);
const count = (value) => value.toLocaleString("en");
const counted = (value, noun) => `${count(value)} ${noun}${value === 1 ? "" : "s"}`;
const figure = (value) => (value == null ? "–" : String(Number(value.toFixed(Math.abs(value) < 0.01 ? 6 : 3))));
const money = (value) => (value > 0 && value < 0.0001 ? "<$0.0001" : `$${value.toFixed(value >= 1 ? 2 : 4)}`);
const asText = (value) => (typeof value === "string" ? value : JSON.stringify(value));
const moment = (iso) => new Date(iso).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
const mark = (status) => h(`span.mark.${status}`, { role: "img", "aria-label": status, title: status }, MARKS[status]);

/** Never rounds to 0% or 100%, which would hide the one case that differs. */
function percent(share) {
  if (share > 0.999 && share < 1) return ">99.9%";
  if (share > 0 && share < 0.001) return "<0.1%";
  return `${Number((100 * share).toFixed(1))}%`;
}

function duration(seconds) {
  if (seconds < 1) return `${Math.round(seconds * 1000)} ms`;
  if (seconds < 60) return `${seconds.toFixed(1)} s`;
  const minutes = Math.floor(seconds / 60);
  return minutes < 60
    ? `${minutes} min ${Math.floor(seconds % 60)} s`
    : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

/** A list of [name, value] facts, without those that have no value. */
function facts(selector, entries) {
  const known = entries.filter(([, value]) => value != null && value !== false && value !== "");
  const items = known.map(([name, value]) => h("div", null, h("dt", null, name), h("dd", null, value)));
  return items.length ? h(`dl.${selector}`, null, items) : null;
}

function table(selector, headings, rows) {
  const cell = (content, column) => h("td", { "data-heading": headings[column] }, content);
  return h(
    `table.${selector}`,
    null,
    h(
      "thead",
      null,
      h(
        "tr",
        null,
        headings.map((heading) => h("th", { scope: "col" }, heading)),
      ),
    ),
    h(
      "tbody",
      null,
      rows.map((cells) => h("tr", null, cells.map(cell))),
    ),
  );
}

/** Any JSON value, laid out as lists and names for its first levels. */
function tree(value, depth = 0) {
  if (typeof value !== "object" || isEmpty(value)) return h("span.text", null, value === "" ? '""' : asText(value));
  if (depth > 2) return h("pre", null, JSON.stringify(value, null, 2));
  if (Array.isArray(value))
    return h(
      "ol.items",
      null,
      value.map((item) => h("li", null, tree(item, depth + 1))),
    );
  return facts(
    "pairs",
    Object.entries(value).map(([key, item]) => [key, tree(item, depth + 1)]),
  );
}

function field(name, value) {
  if (isEmpty(value) && !(value instanceof Node)) return null;
  return h("div.field", null, h("h4", null, name), h("div.box", null, value instanceof Node ? value : tree(value)));
}
