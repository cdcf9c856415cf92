// Which cases a set of filters selects, and in what order.

/** Folds case and width, so that "ＡＰＩ" and "ｶﾅ" are found as "api" and "カナ". */
const folded = (text) => text.normalize("NFKC").toLowerCase();
const paramText = (key, value) => `${key}=${asText(value)}`.replace(/[\r\n]+/g, " "); // a search box holds one line

function searchText(row) {
  if (row.searchText === undefined) {
    const { case: it, results } = row;
    const texts = [
      it.name,
      it.pytest?.node_id,
      it.input,
      it.actual_output,
      it.expected_output,
      it.error,
      it.scenario,
      it.tags,
      it.context,
      it.retrieval_context,
    ];
    texts.push(
      it.turns?.map((turn) => turn.content),
      ...results.map((result) => [result.label, result.reason, result.error]),
    );
    row.searchText = folded(texts.flat().filter(Boolean).map(asText).join("\n"));
  }
  return row.searchText;
}

function paramsOf(result) {
  const params = result.extra?.params;
  return (result.paramTexts ??= isObject(params)
    ? Object.entries(params).map(([key, value]) => paramText(key, value))
    : []);
}

/** How often each `key=value` is used. */
function paramUses(rows) {
  const uses = new Map();
  for (const row of rows)
    for (const result of row.results) for (const text of paramsOf(result)) uses.set(text, (uses.get(text) ?? 0) + 1);
  return uses;
}

function questionOf(testCase) {
  return testCase.turns?.find((turn) => turn.role === "user")?.content ?? testCase.input ?? "";
}

const titleOf = (row) => row.title || questionOf(row.case) || row.case.name || "(no name)";

function selectRows(rows, filters, knownParams) {
  const { status, change, metric, tag, param } = filters;
  const terms = folded(filters.q).split(/\s+/).filter(Boolean);
  // A whole param matches exactly, so that "n=1" leaves out "n=10". Anything else matches a part.
  const part = folded(param);
  const params = new Set(
    !param
      ? []
      : knownParams.has(param)
        ? [param]
        : [...knownParams.keys()].filter((text) => folded(text).includes(part)),
  );
  const chosen = (result) =>
    (!metric || result.name === metric) && (!param || paramsOf(result).some((text) => params.has(text)));
  // Beside a metric or a param, the status is that of its result: "failed" and "Tone" is where Tone failed.
  const fits = (row) =>
    metric || param
      ? row.results.some((result) => chosen(result) && (!status || result.status === status))
      : !status || row.case.status === status;
  const selected = rows.filter(
    (row) =>
      (change ? row.change === change : row.change !== "vanished") &&
      (!tag || row.case.tags?.includes(tag)) &&
      fits(row) &&
      terms.every((term) => searchText(row).includes(term)),
  );
  return sortRows(selected, filters.sort, chosen);
}

function sortRows(rows, sort, chosen) {
  if (sort === "name") {
    const { compare } = new Intl.Collator(undefined, { numeric: true });
    return rows.sort((a, b) => compare(titleOf(a), titleOf(b)));
  }
  const scores = (row) =>
    row.results.filter((result) => chosen(result) && result.score != null).map((result) => result.score);
  const moved = (result) => Math.abs((result.score ?? 0) - result.was);
  const rank = (row) => 2 * STATUSES.indexOf(row.case.status) + (row.change === "regressed" ? 0 : 1);
  const keys = new Map([
    ["order", (row) => row.index],
    ["lowest", (row) => Math.min(Number.MAX_VALUE, ...scores(row))],
    ["highest", (row) => -Math.max(-Number.MAX_VALUE, ...scores(row))],
    [
      "moved",
      (row) => -Math.max(0, ...row.results.filter((result) => chosen(result) && result.was != null).map(moved)),
    ],
    ["slowest", (row) => -(row.case.run_duration ?? 0)],
    ["costliest", (row) => -(row.case.evaluation_cost ?? 0)],
  ]);
  const key = keys.get(sort) ?? rank;
  return rows
    .map((row) => [key(row), row])
    .sort((a, b) => a[0] - b[0])
    .map(([, row]) => row);
}
