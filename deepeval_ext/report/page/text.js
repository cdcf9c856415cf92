// Users' text and data, laid out for reading. Every character is kept: nothing is rendered as Markdown.

const FENCE_OR_TABLE =
  /^[ \t]*(`{3,}|~{3,}).*\n[^]*?(?:^[ \t]*\1[ \t\r]*$\n?|$(?![^]))|(?:^[ \t]*[|│┌├└+].*[|│┐┤┘+][ \t\r]*$\n?){2,}/gm;
// A line that opens a block and an indented one after it, or three lines in columns.
const LOOKS_LIKE_CODE = /[:{[(>][ \r]?\n(?: {2,}|\t)[^\s\-*•・\d]|(?:^.{0,80}\S(?: {3,}|\t)\S.*$\n?){3}/m;

/** A text with its code and tables in a fixed-width font, and each paragraph aligned as its script is written. */
function prose(text) {
  const parts = [];
  const add = (part, isCode) =>
    part && parts.push(h(isCode ? "span.code" : "span", { dir: isCode ? "ltr" : "auto" }, part));
  const addRest = (part) => add(part, LOOKS_LIKE_CODE.test(part));
  let end = 0;
  for (const found of text.matchAll(FENCE_OR_TABLE)) {
    addRest(text.slice(end, found.index));
    add(found[0], true);
    end = found.index + found[0].length;
  }
  addRest(text.slice(end));
  return h("span.text", null, parts);
}

/** Any JSON value, laid out as lists and names for its first levels. */
function tree(value, depth = 0) {
  if (typeof value !== "object" || isEmpty(value)) return prose(value === "" ? '""' : asText(value));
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

const overflows = new ResizeObserver((entries) => {
  for (const { target } of entries) {
    if (!target.isConnected) overflows.unobserve(target);
    else target.nextElementSibling.hidden = !target.matches(".whole") && target.scrollHeight <= target.clientHeight + 1;
  }
});

/** A box of limited height, with a button that shows the whole of it when there is more. */
function box(content) {
  const element = h("div.box", null, content);
  const expand = button("link.expand", () => {
    const isWhole = element.classList.toggle("whole");
    refill(expand, t(isWhole ? "show_less" : "show_all"));
    if (!isWhole) expand.scrollIntoView({ block: "nearest" });
  });
  overflows.observe(element);
  return [element, fill(expand, { hidden: true }, [t("show_all")])];
}

function field(name, value, ...after) {
  if (isEmpty(value) && !(value instanceof Node)) return null;
  return h("div.field", null, h("h4", null, name), box(value instanceof Node ? value : tree(value)), after);
}

const outputField = (value) => field(t("column.actual_output"), value === "" ? h("span.muted", null, t("empty")) : value);
const otherFields = (other) => !isEmpty(other) && fold("more", t("other_fields"), () => box(tree(other)));
const problem = (text) => h("div.problem", null, prose(text || t("no_cause")));
