// One metric result: its reason, its params, its working, and what its judge was asked and said.
// A metric's own `extra` may replace any of the layer's keys, so whatever has another shape is shown as it is.

const LONGEST_EXCHANGE_LABEL = 90;

const captionOf = (result) => result.caption ?? result.name;
const stepOf = (result) => (result.turn ? t("turn", { n: result.turn }) : result.step);
const spaced = (key) =>
  translated(
    `evidence.${key}`,
    key.replaceAll("_", " ").replace(/^./, (first) => first.toUpperCase()),
  );

function verdictTable(verdicts, turns) {
  const about = ({ subject, turn }) =>
    turn != null
      ? [h("h4", null, t("turn", { n: turn + 1 })), prose(turns[turn].content ?? "")]
      : subject != null && tree(subject);
  const cells = (each) => [
    about(each),
    verdictWord(each),
    [each.reason != null && tree(each.reason), !isEmpty(each.rest) && tree(each.rest)],
  ];
  const from = verdicts.some((each) => each.turn != null || each.subject != null) ? 0 : 1;
  const headings = [t("judged"), t("verdict"), t("column.reason")];
  return table(
    from ? "verdicts.bare" : "verdicts",
    headings.slice(from),
    verdicts.map((each) => cells(each).slice(from)),
  );
}

function evidenceParts(result, source) {
  const { lists, left } = readEvidence(result, source);
  const tables = [...lists].map(([key, verdicts]) =>
    h("div.field", null, h("h4", null, spaced(key)), verdictTable(verdicts, source.turns)),
  );
  // These have an entry for each turn, and the list's numbers are the turns'. Those of replies are empty.
  const shown = ([key, value]) =>
    key === "knowledges" && Array.isArray(value) ? value.map((each) => each?.data ?? NOTHING) : value;
  return [tables, [...left].map((entry) => field(spaced(entry[0]), shown(entry)))];
}

/** What the judge answered says more than how the prompt begins, which is the same for many. */
function exchangeLabel({ reply }) {
  if (reply == null || reply === "") return t("no_reply");
  const text = asText(reply);
  const values = (value) => (typeof value === "object" && value ? Object.values(value).flatMap(values) : (value ?? []));
  try {
    const fields = Object.entries(JSON.parse(text.slice(text.indexOf("{"), text.lastIndexOf("}") + 1)));
    return fields.map(([key, value]) => `${key}: ${values([value]).join(", ")}`).join(" · ");
  } catch {
    return text;
  }
}

function judgeParts({ calls, inputTokens, outputTokens, cost, exchanges, ...rest }) {
  const tokens = inputTokens != null && t("tokens", { input: asText(inputTokens), output: asText(outputTokens ?? 0) });
  const exchange = (each, index) => {
    const label = `${index + 1}. ${exchangeLabel(each).slice(0, LONGEST_EXCHANGE_LABEL)}`;
    return fold("more.exchange", [label, each.problem != null && h("span.pill.errored", null, t("problem"))], () => [
      field(t("problem"), each.problem),
      h("div.columns", null, field(t("prompt"), each.prompt), field(t("reply"), each.reply)),
    ]);
  };
  return h(
    "div.field",
    null,
    h("h4", null, t("judge")),
    h("div.muted", null, dotted([t("count.calls", { n: calls }), tokens, typeof cost === "number" && money(cost)])),
    isListOf(exchanges, isObject) ? exchanges.map(exchange) : !isEmpty(exchanges) && tree(exchanges),
    !isEmpty(rest) && tree(rest),
  );
}

function paramChips(params) {
  const chip = ([key, value]) =>
    button("chip", narrowing({ param: paramText(key, value) }), h("span.muted", null, `${key} `), asText(value));
  return h("div.chips.params", null, h("h4", null, t("column.params")), Object.entries(params).map(chip));
}

/** DeepEval escapes all but ASCII in its logs, and numbers a conversation's windows as they happen to finish. */
function readableLogs(logs) {
  const text = logs.replace(/\\u([0-9a-f]{4})/g, (_, code) => String.fromCharCode(parseInt(code, 16)));
  return text.replace(/^Window \d+ *$/gm, "Window");
}

function logsPart(logs) {
  const note = /^Window \d+ *$/m.test(logs) && h("p.muted.small", null, t("windows_unnumbered"));
  return fold("more", t("verbose_logs"), () => [note, box(h("pre", null, readableLogs(logs)))]);
}

function resultHeader(result, isCached) {
  const flags = [isCached && t("cached"), result.flaky && t("flaky"), result.strict_mode && t("strict")];
  const beside = [
    result.threshold != null &&
      !result.classified &&
      t("threshold", { value: figure(result.threshold, result.places ?? 6) }),
    result.classified?.expectedLabel != null && t("expected_label", { label: asText(result.classified.expectedLabel) }),
    result.was != null && !result.classified && t("baseline_score", { value: figure(result.was, result.places) }),
  ];
  return h(
    "header",
    null,
    mark(result.status),
    h("span.label", null, captionOf(result), stepOf(result) && h("span.muted", null, ` · ${stepOf(result)}`)),
    judgedNothing(result) && h("span.pill.unjudged", null, t("status.nothing_judged")),
    h(
      "span.muted.small",
      null,
      dotted([result.evaluation_model, result.evaluation_cost && money(result.evaluation_cost), ...flags]),
    ),
    h(
      "span.score",
      null,
      h("strong", { title: result.score }, outcomeOf(result)),
      h("span.muted.small", null, dotted(beside)),
    ),
  );
}

function outcomeOf(result) {
  if (result.status === "errored") return t("error");
  return result.classified ? (result.classified.label ?? NOTHING) : figure(result.score, result.places);
}

/** `source` is the case or the span that was measured. */
function resultCard(result, source) {
  const extra = { ...result.extra };
  const take = (key, fits = isObject) => {
    if (!fits(extra[key])) return null;
    const value = extra[key];
    delete extra[key];
    return value;
  };
  const [params, evidence, breakdown] = [take("params"), take("evidence"), take("breakdown", (value) => value != null)];
  const judge = take("judge", (value) => typeof value?.calls === "number");
  const flag = (key) => take(key, (value) => value === true);
  const [isCached, foundNothing] = ["cached", "nothingJudged", "readsTrace"].map(flag);
  const [question, asks] = [take("question"), translated(`asks.${result.name}`, null)];
  return h(
    `article.result.${result.status}`,
    null,
    resultHeader(result, isCached),
    asks && h("p.muted.small", null, asks),
    result.error != null && problem(result.error),
    foundNothing && h("p.muted", null, t("nothing_judged_note")),
    result.reason ? prose(result.reason) : null,
    !isEmpty(params) && paramChips(params),
    question && fold("more", t("question"), () => fieldsOf(question, ...Object.keys(question))),
    evidence && evidenceParts(result, source),
    field(t("breakdown"), breakdown),
    field(t("column.extra"), extra),
    judge && judgeParts(judge),
    result.verbose_logs ? logsPart(result.verbose_logs) : null,
    otherFields(result.other),
  );
}
