// One metric result: its reason, its params, its working, and what its judge was asked and said.
// A metric's own `extra` may replace any of the layer's keys, so whatever has another shape is shown as it is.

const JUDGED_LISTS = [
  "statements",
  "claims",
  "opinions",
  "extracted_pii",
  "advices",
  "misuses",
  "role_violations",
  "user_intentions",
];
const JUDGED_KEYS = ["statement", "claim", "quote", "condition", "question", "ai_message"];

const isListOf = (value, test) => Array.isArray(value) && value.length > 0 && value.every(test);
const spaced = (key) => capital(key.replaceAll("_", " ") || " ");

/** The texts that a list of verdicts is about, with their key in the evidence if they are from there. */
function judgedBy(verdicts, evidence, result, source) {
  const given = {
    "Contextual Precision": source.retrieval_context,
    Hallucination: source.context,
    "Argument Correctness": source.tools_called,
    "Prompt Alignment": result.extra.params?.prompt_instructions,
  };
  const candidates = [...JUDGED_LISTS.map((key) => [evidence[key], key]), [given[result.name]]];
  // With one verdict too few or too many, there is no telling which belongs to which.
  return candidates.find(([texts]) => Array.isArray(texts) && texts.length === verdicts.length) ?? [];
}

function verdictTable(verdicts, texts) {
  const rows = verdicts.map((entry, index) => {
    const subjectKey = JUDGED_KEYS.find((key) => entry[key] != null);
    const verdictKey = "verdict" in entry ? "verdict" : "status";
    const { [subjectKey]: subject = texts?.[index], [verdictKey]: verdict, reason, ...rest } = entry;
    const kind = ["yes", "pass", true].includes(verdict) ? "yes" : "other";
    return [
      subject == null ? h("span.muted", null, `#${index + 1}`) : tree(subject),
      verdict != null && h(`span.pill.${kind}`, null, asText(verdict)),
      [reason != null && tree(reason), !isEmpty(rest) && tree(rest)],
    ];
  });
  return table("verdicts", ["Judged", "Verdict", "Reason"], rows);
}

function evidenceParts(evidence, result, source) {
  const left = new Map(Object.entries(evidence));
  const tables = [];
  for (const [key, value] of Object.entries(evidence)) {
    if (!key.includes("verdicts") || !isListOf(value, isObject)) continue;
    const grouped = value.every(
      (group) => Object.keys(group).length === 1 && Array.isArray(group.verdicts) && group.verdicts.every(isObject),
    );
    const verdicts = grouped ? value.flatMap((group) => group.verdicts) : value;
    const named = verdicts.every((entry) => JUDGED_KEYS.some((name) => entry[name] != null));
    const [texts, textsKey] = named ? [] : judgedBy(verdicts, evidence, result, source);
    tables.push(h("div.field", null, h("h4", null, spaced(key)), verdictTable(verdicts, texts)));
    left.delete(key);
    left.delete(textsKey);
  }
  return [tables, [...left].map(([key, value]) => field(spaced(key), value))];
}

function judgeParts({ calls, inputTokens, outputTokens, cost, exchanges, ...rest }) {
  const tokens = inputTokens != null && `${asText(inputTokens)} tokens in, ${asText(outputTokens ?? 0)} out`;
  const usage = [counted(calls, "call"), tokens, typeof cost === "number" && money(cost)].filter(Boolean).join(" · ");
  const exchange = ({ prompt, reply, problem }, index) =>
    fold("more", [`Prompt and reply ${index + 1}`, problem != null && h("span.pill.errored", null, "problem")], () => [
      field("Problem", problem),
      h("div.columns", null, field("Prompt", prompt), field("Reply", reply)),
    ]);
  return h(
    "div.field",
    null,
    h("h4", null, "Judge"),
    h("div.muted", null, usage),
    isListOf(exchanges, isObject) ? exchanges.map(exchange) : !isEmpty(exchanges) && tree(exchanges),
    !isEmpty(rest) && tree(rest),
  );
}

function paramChips(params, showOnly) {
  const chip = ([key, value]) =>
    h(
      "button.chip",
      {
        type: "button",
        title: "Show the cases with this param",
        onclick: () => showOnly({ param: paramText(key, value) }),
      },
      h("span.muted", null, `${key} `),
      asText(value),
    );
  return h("div.chips.params", null, h("h4", null, "Params"), Object.entries(params).map(chip));
}

/** `source` is the case or the span that was measured. */
function resultCard(result, source, showOnly) {
  const extra = { ...result.extra };
  const take = (key, fits = isObject) => {
    if (!fits(extra[key])) return null;
    const value = extra[key];
    delete extra[key];
    return value;
  };
  const [params, evidence, breakdown] = [take("params"), take("evidence"), take("breakdown", (value) => value != null)];
  const judge = take("judge", (value) => typeof value?.calls === "number");
  const flags = [
    take("cached", (value) => value === true) && "cached",
    result.flaky && "flaky",
    result.strict_mode && "strict",
  ];
  const about = [
    result.evaluation_model,
    result.evaluation_cost ? money(result.evaluation_cost) : null,
    ...flags,
  ].filter(Boolean);
  const beside = [
    result.threshold != null && `threshold ${figure(result.threshold)}`,
    result.was != null && `baseline ${figure(result.was)}`,
  ];
  const summary = [
    mark(result.status),
    h("span.label", null, result.label, result.place && h("span.muted", null, ` at ${result.place}`)),
    h("span.muted.small", null, about.join(" · ")),
    h(
      "span.score",
      null,
      h("strong", { title: result.score }, figure(result.score)),
      h("span.muted.small", null, beside.filter(Boolean).join(" · ")),
    ),
  ];
  const working = [
    !isEmpty(params) && paramChips(params, showOnly),
    evidence && evidenceParts(evidence, result, source),
    field("Breakdown", breakdown),
    field("Extra", extra),
    judge && judgeParts(judge),
    result.verbose_logs ? fold("more", "Verbose logs", () => h("pre.box", null, result.verbose_logs)) : null,
    result.other && fold("more", "Other fields", () => h("div.box", null, tree(result.other))),
  ];
  return h(
    `article.result.${result.status}`,
    null,
    h("header", null, summary),
    result.error != null && h("p.text.problem", null, result.error || "An error with no message"),
    result.reason ? h("p.text", null, result.reason) : null,
    working,
  );
}
