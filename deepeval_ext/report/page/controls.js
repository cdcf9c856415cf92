// The controls: the switches at the top, the grouping, the filters, the pages and the keys.

const MOST_SUGGESTIONS = 300;
const SORTS = ["order", "name", "lowest", "highest", "slowest", "costliest"];
// Apart for each `--lang`, so that a choice made on some other report does not overrule it.
const languagePreference = () => `language.${report.language}`;

const options = (pairs) => pairs.map(([value, text]) => h("option", { value }, text));

function select(name, pairs) {
  const properties = { name, "aria-label": t(`filter.${name}`), hidden: pairs.length === 0 };
  return h("select", properties, options([["", t(`filter.any_${name}`)], ...pairs]));
}

function openingLanguage() {
  const preferred = remembered(languagePreference());
  return Object.hasOwn(report.words, preferred) ? preferred : (report.language ?? browserLanguage());
}

/** Sets the language. `heading` is the key of the words for a page that was given no title. */
function showHeader(chosen, heading) {
  language = document.documentElement.lang = chosen;
  document.title = said(report.tab);
  refill(byId("top"), topBar(report.title ?? t(heading)));
}

function topBar(title) {
  const other = Object.keys(report.words).find((each) => each !== language);
  const switchLanguage = () => {
    remembered(languagePreference(), other);
    showIn(other);
    byId("language").focus();
  };
  return [
    h("h1", null, title),
    h("span.muted.clip", { id: "source" }, report.runs.map((run) => run.name).join(", ")),
    h("button", { id: "language", type: "button", lang: other, onclick: switchLanguage }, report.words[other].language),
    h("button", { id: "theme", type: "button", onclick: toggleTheme }, t("theme")),
  ];
}

function toggleTheme() {
  const { dataset } = document.documentElement;
  const isDark = dataset.theme ? dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  remembered("theme", (dataset.theme = isDark ? "light" : "dark"));
}

function metricsControls() {
  const name = ({ key, groups }) => (key ? keyName(key) : t(groups.length > 1 ? "key.hyperparameters" : "no_grouping"));
  const choices = report.groupings.toSorted((a, b) => (a.key < b.key ? -1 : 1)).map((it) => [groupingId(it), name(it)]);
  const columns = [t("all_metrics"), ...report.metrics.map((metric) => metric.title)];
  const orders = [["", t("sort.order")], ...columns.map((name, index) => [index + 1, t("sort.weakest", { name })])];
  const reorder = ({ target }) => go({ weakest: target.value });
  const regroup = ({ target }) => go({ by: target.value, group: "", disagree: "" });
  return [
    h(
      "div.heading",
      null,
      h("h2", null, t("metrics")),
      h("span.muted", { id: "scope" }),
      h(
        "label.grouping",
        { hidden: choices.length < 2 },
        t("group_by"),
        h("select", { id: "by", oninput: regroup }, options(choices)),
      ),
      h("label.grouping", null, t("filter.sort"), h("select", { id: "weakest", oninput: reorder }, options(orders))),
    ),
    h("div.card", { id: "figures" }),
  ];
}

function filterBar() {
  const named = (values) => [...new Set(values)].sort().map((value) => [value, value]);
  const worded = (kind, values) => values.map((value) => [value, t(`${kind}.${value}`)]);
  const search = (name, more) =>
    h("input", {
      name,
      type: "search",
      placeholder: t(`filter.any_${name}`),
      "aria-label": t(`filter.${name}`),
      autocomplete: "off",
      ...more,
    });
  const statuses = [...STATUSES];
  if (report.metrics.some((metric) => metric.nothing_judged)) statuses.push("nothing_judged");
  if (report.runs.some((run) => run.failed_tests)) statuses.push("test_failed");
  const commonest = [...knownParams].sort((a, b) => b[1] - a[1]).slice(0, MOST_SUGGESTIONS);
  const apply = ({ target, isComposing }) => {
    const value = target.type === "checkbox" && !target.checked ? "" : target.value;
    if (!isComposing) go({ [target.name]: value }, target.type === "search" ? target.name : null);
  };
  return h(
    "form",
    {
      id: "filters",
      role: "search",
      oninput: apply,
      oncompositionend: apply,
      onsubmit: (event) => event.preventDefault(),
    },
    search("q"),
    select("status", worded("tile", statuses)),
    select("change", worded("change", report.gate ? [...Object.keys(CHANGE_TONES), "unchanged"] : [])),
    select(
      "metric",
      named([...report.metrics.map((metric) => metric.title), ...rows.flatMap((row) => row.before?.lost ?? [])]),
    ),
    select("tag", named(rows.flatMap((row) => row.case.tags ?? []))),
    select("group", []),
    search("param", { list: "params", hidden: knownParams.size === 0 }),
    h("datalist", { id: "params" }, options(commonest.map(([value]) => [value]))),
    select("sort", worded("sort", report.gate ? [...SORTS, "moved"] : SORTS)),
    h(
      "label",
      { id: "disagree" },
      h("input", { name: "disagree", type: "checkbox", value: "1" }),
      t("filter.disagree"),
    ),
  );
}

function casesControls() {
  const hint = (name, ...keys) => [keys.map((key) => h("kbd", null, key)), ` ${t(`keys.${name}`)} `];
  const turnPage = (id) => h("button", { id, type: "button" }, t(id));
  return [
    h(
      "div.heading",
      null,
      h("h2", null, t("cases")),
      h("span.muted", { role: "status" }, h("span", { id: "shown" }), h("span", { id: "why" })),
      h("button.link", { id: "clear", type: "button", onclick: () => showOnly({}) }, t("clear_filters")),
      h(
        "span.keys.muted",
        null,
        hint("search", "/"),
        hint("move", "j", "k"),
        hint("open", "Enter"),
        hint("close", "Esc"),
      ),
    ),
    filterBar(),
    h("div.card", { id: "list", onfocusin: keepClearOfFilterBar }),
    h("nav", { id: "pages" }, turnPage("previous"), h("span.muted", { id: "page" }), turnPage("next")),
  ];
}

function showControls({ state, grouping, siblingsOf }) {
  const { elements } = byId("filters");
  const groups = grouping.groups.length > 1 ? grouping.groups.map((group, index) => [index + 1, said(group.name)]) : [];
  refill(elements.group, [...select("group", groups).children]).hidden = groups.length === 0;
  byId("by").value = groupingId(grouping);
  byId("weakest").value = state.weakest;
  byId("weakest").parentElement.hidden = groups.length === 0 || areSideBySide(grouping);
  byId("disagree").hidden = siblingsOf.size === 0;
  elements.disagree.checked = Boolean(state.disagree);
  for (const name of [...FILTERS, "sort"]) {
    // Setting a field that is being typed in would break off Japanese input.
    if (name !== "disagree" && elements[name].value !== state[name]) elements[name].value = state[name];
  }
}

/** The browser takes what lies under the sticky bar to be in view, and so would not scroll to it. */
function keepClearOfFilterBar({ target }) {
  if (!target.matches(":focus-visible")) return;
  requestAnimationFrame(() => {
    const hidden = byId("filters").getBoundingClientRect().bottom - target.getBoundingClientRect().top;
    if (hidden > 0) scrollBy(0, -hidden - 4);
  });
}

function showList() {
  byId("cases").scrollIntoView();
  byId("list").querySelector("summary")?.focus({ preventScroll: true });
}

function onKey(event) {
  if (event.isComposing || event.ctrlKey || event.metaKey || event.altKey) return;
  const current = event.target.closest(".case");
  if (event.target.closest("input, select")) {
    if (event.key === "Enter" && event.target.tagName === "INPUT") showList();
    else return;
  } else if (event.key === "/") {
    byId("filters").elements.q.focus();
  } else if (event.key === "j" || event.key === "k") {
    const target = current
      ? current[event.key === "j" ? "nextElementSibling" : "previousElementSibling"]
      : byId("list").firstElementChild;
    target?.querySelector("summary")?.focus();
  } else if (event.key === "Escape" && current) {
    current.open = false;
    current.firstElementChild.focus();
  } else {
    return;
  }
  event.preventDefault();
}
