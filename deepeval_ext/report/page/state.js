// The page's state, which lives in the URL so that a link shows what its sender saw, and the reader's preferences.

const FILTERS = ["q", "status", "change", "metric", "tag", "param", "group", "disagree"];
const NO_FILTERS = Object.fromEntries(FILTERS.map((name) => [name, ""]));

function readState() {
  const query = new URLSearchParams(location.hash.slice(1));
  const names = [...FILTERS, "by", "weakest", "sort", "page", "case"];
  return Object.fromEntries(names.map((name) => [name, query.get(name) ?? ""]));
}

function addressOf(changes) {
  return `#${new URLSearchParams(Object.entries({ ...readState(), ...changes }).filter(([, value]) => value !== ""))}`;
}

/** Each change is a step for the Back button, but all that is typed into one field in a row is one step. */
function go(changes, typing = null) {
  const isSameStep = typing && history.state?.typing === typing;
  history[isSameStep ? "replaceState" : "pushState"]({ typing }, "", addressOf({ page: "", case: "", ...changes }));
  return render();
}

const amend = (changes) => history.replaceState(history.state, "", addressOf(changes));

function showOnly(filters) {
  go({ ...NO_FILTERS, ...filters });
  showList();
}

/** A page in a sandboxed frame has no storage, and merely asking for it throws. */
function remembered(name, value) {
  try {
    if (value) localStorage.setItem(`deepeval-ext.${name}`, value);
    return localStorage.getItem(`deepeval-ext.${name}`);
  } catch {
    return null;
  }
}
