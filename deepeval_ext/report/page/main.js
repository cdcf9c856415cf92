// The page's state, which lives in the URL, and the controls that change it.

const PAGE_SIZE = 50;
const MOST_SUGGESTIONS = 300;
const FILTERS = ["q", "status", "change", "metric", "tag", "param", "sort"];

async function readBlock(block) {
  if (block.type === "application/json") return JSON.parse(block.textContent);
  const packed = atob(block.textContent);
  const bytes = new Uint8Array(packed.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = packed.charCodeAt(i);
  return new Response(new Response(bytes).body.pipeThrough(new DecompressionStream("deflate"))).json();
}

const [run, ...blocks] = await Promise.all(Array.from(document.querySelectorAll("script.data"), readBlock));
const rows = blocks.flat();
rows.forEach((row, index) => (row.index = index));
const repeatsOf = Map.groupBy(rows, (row) => row.group);
const knownParams = paramUses(rows);
const form = byId("filters");

function readState() {
  const query = new URLSearchParams(location.hash.slice(1));
  return Object.fromEntries([...FILTERS, "page", "case"].map((name) => [name, query.get(name) ?? ""]));
}

function writeState(state, { step }) {
  const query = new URLSearchParams(Object.entries(state).filter(([, value]) => value !== ""));
  history[step ? "pushState" : "replaceState"](null, "", `#${query}`);
}

function go(changes, step = true) {
  writeState({ ...readState(), page: "", case: "", ...changes }, { step });
  render();
}

function showOnly(filters) {
  go({ ...Object.fromEntries(FILTERS.map((name) => [name, ""])), ...filters });
  showList();
}

function showList() {
  byId("cases").scrollIntoView();
  byId("list").querySelector("summary")?.focus({ preventScroll: true });
}

function caseElement(row, open) {
  const repeats = repeatsOf.get(row.group);
  const element = fold("case", caseSummary(row, repeats), () => caseDetail(row, repeats, showOnly), open);
  element.addEventListener("toggle", () => {
    const state = readState();
    const id = String(row.index + 1);
    if (element.isConnected && (element.open || state.case === id))
      writeState({ ...state, case: element.open ? id : "" }, { step: false });
  });
  return element;
}

function render() {
  const state = readState();
  // Setting a field that is being typed in would break off Japanese input.
  for (const name of FILTERS) if (form.elements[name].value !== state[name]) form.elements[name].value = state[name];
  const selected = selectRows(rows, state, knownParams);
  const pages = Math.max(1, Math.ceil(selected.length / PAGE_SIZE));
  const opened = selected.findIndex((row) => row.index + 1 === Number(state.case));
  const page =
    opened >= 0 ? 1 + Math.floor(opened / PAGE_SIZE) : Math.min(pages, Math.max(1, parseInt(state.page, 10) || 1));
  const elements = selected
    .slice((page - 1) * PAGE_SIZE, page * PAGE_SIZE)
    .map((row) => caseElement(row, row === selected[opened]));
  byId("list").replaceChildren(
    ...(elements.length
      ? elements
      : [h("p.padded.muted", null, rows.length ? "No case matches these filters." : "The run has no cases.")]),
  );

  const filtered = FILTERS.some((name) => name !== "sort" && state[name]);
  byId("shown").textContent = `${count(selected.length)}${filtered ? " matching" : ""}`;
  byId("clear").hidden = !filtered;
  byId("pages").hidden = pages === 1;
  byId("page").textContent = `Page ${count(page)} of ${count(pages)}`;
  for (const [id, target] of [
    ["previous", page - 1],
    ["next", page + 1],
  ]) {
    byId(id).disabled = target < 1 || target > pages;
    byId(id).onclick = () => {
      go({ page: target });
      showList();
    };
  }
  byId("list").querySelector(".case[open]")?.scrollIntoView();
}

function offer(name, options) {
  fill(
    form.elements[name],
    null,
    options.map(([value, text]) => h("option", { value }, text)),
  );
  form.elements[name].hidden = options.length === 0;
}

function setUpFilters() {
  const asOptions = (values) => [...new Set(values)].sort().map((value) => [value, value]);
  offer(
    "status",
    STATUSES.map((status) => [status, capital(status)]),
  );
  offer("change", run.gate ? Object.entries({ ...CHANGES, unchanged: "Unchanged" }) : []);
  if (run.gate) offer("sort", [["moved", "Largest change"]]);
  offer("metric", asOptions([...run.metrics, ...(run.gate?.metrics ?? [])].map((metric) => metric.name)));
  offer("tag", asOptions(rows.flatMap((row) => row.case.tags ?? [])));
  const commonest = [...knownParams].sort((a, b) => b[1] - a[1]).slice(0, MOST_SUGGESTIONS);
  fill(
    byId("params"),
    null,
    commonest.map(([value]) => h("option", { value })),
  );
  form.elements.param.hidden = knownParams.size === 0;

  const apply = ({ target, isComposing }) =>
    isComposing || go({ [target.name]: target.value }, target.tagName === "SELECT");
  form.addEventListener("input", apply);
  form.addEventListener("compositionend", apply);
  form.addEventListener("submit", (event) => event.preventDefault());
  byId("clear").addEventListener("click", () => showOnly({ sort: readState().sort }));
  addEventListener("popstate", render);
}

function onKey(event) {
  if (event.isComposing || event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target.closest("input, select")) {
    if (event.key === "Enter" && event.target.tagName === "INPUT") showList();
    else return;
  } else if (event.key === "/") {
    form.elements.q.focus();
  } else if (event.key === "j" || event.key === "k") {
    const current = event.target.closest(".case");
    const target = current
      ? current[event.key === "j" ? "nextElementSibling" : "previousElementSibling"]
      : byId("list").firstElementChild;
    target?.querySelector("summary")?.focus();
  } else if (event.key === "Escape" && event.target.closest(".case")) {
    const current = event.target.closest(".case");
    current.open = false;
    current.firstElementChild.focus();
  } else {
    return;
  }
  event.preventDefault();
}

function toggleTheme() {
  const root = document.documentElement;
  const dark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.dataset.theme = dark ? "light" : "dark";
}

/** A little at a time, so that the first search does not have to. */
function prepareSearch(from = 0) {
  rows.slice(from, from + 500).forEach(searchText);
  if (from + 500 < rows.length) setTimeout(prepareSearch, 0, from + 500);
}

document.title = `${verdictOf(run)[1]} · ${run.file}`;
byId("source").textContent = run.file;
byId("theme").addEventListener("click", toggleTheme);
addEventListener("keydown", onKey);
fill(
  byId("overview"),
  null,
  overview(run, rows, showOnly).map((part) => part || null),
);
setUpFilters();
render();
setTimeout(prepareSearch);
