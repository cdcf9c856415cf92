// Users' text and data, laid out for reading. Every character is kept: nothing is rendered as Markdown.

const FENCE_OR_TABLE =
  /^[ \t]*(`{3,}|~{3,}).*\n[^]*?(?:^[ \t]*\1[ \t\r]*$\n?|$(?![^]))|(?:^[ \t]*[|│┌├└+].*[|│┐┤┘+][ \t\r]*$\n?){2,}/gm;

/** Only fenced code and tables keep their lines. Each paragraph is aligned as its script is written. */
function prose(text) {
  const parts = [];
  const add = (part, isCode) =>
    part && parts.push(h(isCode ? "span.code" : "span", { dir: isCode ? "ltr" : "auto" }, part));
  let end = 0;
  for (const found of text.matchAll(FENCE_OR_TABLE)) {
    add(text.slice(end, found.index));
    add(found[0], true);
    end = found.index + found[0].length;
  }
  add(text.slice(end));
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

const MATERIAL = ["context", "retrieval_context", "tools_called", "expected_tools", "mcp", "metadata"];

function toolCalls(calls) {
  const named = (call) => Object.entries(call).map(([key, value]) => [fieldName(key), value != null && tree(value, 1)]);
  const item = (call) => h("li", null, isObject(call) ? facts("pairs", named(call)) : tree(call));
  return Array.isArray(calls) && calls.length ? h("ol.items", null, calls.map(item)) : calls;
}

/** Some fields of a case, a step or a turn. An empty output is shown as that, and any other empty field left out. */
function fieldsOf(source, ...names) {
  const content = (name) => {
    if (name === "actual_output" && source[name] === "") return h("span.muted", null, t("empty"));
    return name.includes("tools") ? toolCalls(source[name]) : source[name];
  };
  return names.map((name) => field(fieldName(name), content(name)));
}

const otherFields = (other) => !isEmpty(other) && fold("more", t("other_fields"), () => box(tree(other)));
const problem = (text) => h("div.problem", null, prose(text || t("no_cause")));
