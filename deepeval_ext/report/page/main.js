// The page as a report: showing the view that its state asks for.

const PAGE_SIZE = 50;

const rows = blocks.flat();
rows.forEach((row, index) => (row.index = index));
const repeatsOf = Map.groupBy(rows, (row) => row.number);
const knownParams = paramUses();

const openIds = () => readState().case.split("-").filter(Boolean);

/** The IDs by which a link may name a line: its own, and those of the variants that share it. */
function idsOf(row, view) {
  const siblings = view.isJoined && view.siblingsOf.get(row);
  return [row, ...(siblings ? siblings.members.flatMap(({ repeats }) => repeats) : [])].map(
    (each) => `${each.index + 1}`,
  );
}

function caseElement(row, view, page, opened) {
  const [ids, siblings] = [idsOf(row, view), view.siblingsOf.get(row)];
  const detail = () => h("div.detail", null, siblings ? variantsDetail(row, siblings) : caseDetail(row));
  let wasOpen = ids.some((id) => opened.includes(id));
  const element = fold("case", caseSummary(row, view), detail, wasOpen);
  element.addEventListener("toggle", () => {
    if (!element.isConnected || element.open === wasOpen) return;
    wasOpen = element.open;
    const others = openIds().filter((id) => !ids.includes(id));
    amend({ case: [...others, ...(element.open ? [ids[0]] : [])].join("-"), page: page > 1 ? page : "" });
  });
  return element;
}

/** Why the number of lines is not the number that was clicked on, if it is not. */
function whyThisMany({ state, lines, matching, isByResult, isWanted }) {
  const selected = [...matching];
  const cases = new Set(selected.map((row) => row.number)).size;
  const countsResults = (isByResult && state.status) || state.status === "nothing_judged";
  const results = countsResults ? sum(selected.map((row) => row.results.filter(isWanted).length)) : lines.length;
  const isThereAsATest = (row) => row.is_test || (state.status === "failed" && row.case.status !== "failed");
  const tests = state.status === "test_failed" || isByResult ? 0 : selected.filter(isThereAsATest).length;
  if (results !== lines.length) return t("why.results", { n: results });
  if (tests) return t("why.tests", { n: tests });
  if (selected.length !== lines.length) return t("why.variants", { n: selected.length });
  return state.change && cases !== lines.length ? t("why.repeats", { n: cases }) : null;
}

/** Gives the line of the case that was opened last. */
function showCases(view) {
  const { lines, isFiltered } = view;
  const opened = openIds();
  const pages = Math.max(1, Math.ceil(lines.length / PAGE_SIZE));
  const latest = opened.length ? lines.findIndex((row) => idsOf(row, view).includes(opened.at(-1))) : -1;
  const page =
    latest >= 0 ? 1 + Math.floor(latest / PAGE_SIZE) : Math.min(pages, Math.max(1, parseInt(view.state.page, 10) || 1));
  const elements = lines
    .slice((page - 1) * PAGE_SIZE, page * PAGE_SIZE)
    .map((row) => caseElement(row, view, page, opened));
  refill(
    byId("list"),
    elements.length ? elements : h("p.padded.muted", null, t(rows.length ? "no_match" : "no_cases")),
  );

  const why = whyThisMany(view);
  refill(byId("shown"), isFiltered ? t("matching", { n: lines.length }) : count(lines.length));
  refill(byId("why"), why && t("aside", { text: why }));
  refill(byId("page"), t("page", { n: page, of: pages }));
  byId("clear").hidden = !isFiltered;
  byId("pages").hidden = pages === 1;
  for (const [id, target] of Object.entries({ previous: page - 1, next: page + 1 })) {
    byId(id).disabled = target < 1 || target > pages;
    byId(id).onclick = narrowing({ page: target });
  }
  return latest >= 0 ? elements[latest % PAGE_SIZE] : null;
}

function render() {
  const view = viewOf(readState());
  // The table above the filters changes its height with them, and must not push them from under the reader's hands.
  const anchor = byId(byId("metrics").contains(document.activeElement) ? "metrics" : "cases");
  const { top } = anchor.getBoundingClientRect();
  showControls(view);
  byId("metrics").hidden = report.metrics.length === 0;
  const counted = [...view.matching].filter((row) => !row.is_test && row.change !== "vanished");
  refill(byId("scope"), view.isFiltered && t("scope", { n: counted.length }));
  refill(byId("figures"), report.metrics.length > 0 && metricsCard(view));
  if (document.activeElement !== document.body) scrollBy(0, anchor.getBoundingClientRect().top - top);
  return showCases(view);
}

function showIn(chosen) {
  showHeader(chosen, "title");
  refill(byId("overview"), overview());
  refill(byId("metrics"), metricsControls());
  refill(byId("cases"), casesControls());
  return render();
}

function reveal(line) {
  if (!line) return;
  line.scrollIntoView();
  line.firstElementChild.focus({ preventScroll: true, focusVisible: true });
  keepClearOfFilterBar({ target: line.firstElementChild });
}

reveal(showIn(openingLanguage()));
addEventListener("popstate", () => reveal(render()));
addEventListener("keydown", onKey);
setTimeout(prepareSearch);
