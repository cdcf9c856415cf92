// The text in which a search looks.

/** Folds case and width, so that "ＡＰＩ" and "ｶﾅ" are found as "api" and "カナ". */
const folded = (text) => text.normalize("NFKC").toLowerCase();
const paramText = (key, value) => `${key}=${asText(value)}`.replace(/[\r\n]+/g, " "); // a search box holds one line

const SEARCHED = ["input", "output", "actual_output", "expected_output", "content", "context", "retrieval_context"];
SEARCHED.push("error", "scenario", "expected_outcome", "user_description", "chatbot_role", "mcp");

function collect(value, texts, withKeys) {
  if (typeof value === "string" || typeof value === "number") texts.push(value);
  else if (Array.isArray(value)) for (const item of value) collect(item, texts, withKeys);
  else if (isObject(value)) {
    for (const key in value) {
      if (withKeys) texts.push(key);
      collect(value[key], texts, withKeys);
    }
  }
  return texts;
}

/** All that the user or the judge wrote, but for the judge's prompts, whose stock phrases would match every case. */
function searchText(row) {
  if (row.searchText === undefined) {
    const { case: it } = row;
    const holders = [it, ...(it.turns ?? []), ...(it.trace ?? [])];
    const written = [
      [row.title, it.pytest?.name, it.tags, it.other?.comments, row.failure?.error, row.failure?.location],
      it.trace?.map((span) => span.name),
      holders.map((holder) => SEARCHED.map((name) => holder[name])),
      row.results.map(({ extra, verbose_logs: logs, ...result }) => [
        [captionOf(result), result.reason, result.error, result.classified, logs && readableLogs(logs)],
        extra && { ...extra, judge: null },
      ]),
    ];
    const tools = holders.flatMap((holder) => [holder.tools_called, holder.expected_tools].flat());
    const calls = tools.map((tool) => (isObject(tool) ? Object.values(tool) : tool));
    const named = [holders.map((holder) => holder.metadata), calls];
    row.searchText = folded(collect(named, collect(written, [], false), true).join("\n"));
  }
  return row.searchText;
}

/** A little at a time, so that the first search does not have to. */
function prepareSearch(from = 0) {
  rows.slice(from, from + 250).forEach(searchText);
  if (from + 250 < rows.length) setTimeout(prepareSearch, 0, from + 250);
}

function paramsOf(result) {
  const params = result.extra?.params;
  return (result.paramTexts ??= isObject(params)
    ? Object.entries(params).map(([key, value]) => paramText(key, value))
    : []);
}

/** How often each `key=value` is used. */
function paramUses() {
  const uses = new Map();
  for (const row of rows)
    for (const result of row.results) for (const text of paramsOf(result)) uses.set(text, (uses.get(text) ?? 0) + 1);
  return uses;
}

/** A whole param matches exactly, so that "n=1" leaves out "n=10". Anything else matches a part. */
function paramsMatching(typed) {
  const part = folded(typed);
  return new Set(
    knownParams.has(typed) ? [typed] : [...knownParams.keys()].filter((text) => folded(text).includes(part)),
  );
}
