// An opened case: what went in and came out, its turns and steps, its repeats, and its results.

const block = (title, ...content) => h("section.block", null, h("h3", null, title), content);

function answerOf(testCase) {
  const replies = testCase.turns?.filter((turn) => turn.role === "assistant").map((turn) => turn.content ?? "");
  return replies ? replies.join("\n") : (testCase.actual_output ?? "");
}

function baselineBlock({ before, case: testCase }) {
  const moves = (before.moves ?? []).map(([label, was, now]) =>
    h("li", null, h("strong", null, label), ` ${was} → ${now}`),
  );
  const same = before.answer === answerOf(testCase);
  return block(
    "Against the baseline",
    h(
      "ul.reasons",
      null,
      moves.length ? moves : h("li", null, "No verdict changed."),
      same && h("li.muted", null, "The output is the same."),
    ),
    !same && diff(before.answer, answerOf(testCase)),
  );
}

function turnsBlock(turns) {
  const turn = ({ role, content, retrieval_context: context, tools_called: tools }) =>
    h(
      role === "user" ? "li.turn.user" : "li.turn",
      null,
      h("h4", null, role),
      h("div.text", null, content),
      !isEmpty(context) && fold("more", "Retrieval context", () => tree(context)),
      !isEmpty(tools) && fold("more", "Tools called", () => tree(tools)),
    );
  return block("Conversation", h("ol.turns", null, turns.map(turn)));
}

/** Each span with its depth, parents before their children. */
function nested(spans) {
  const known = new Set(spans.map((span) => span.uuid));
  const children = Map.groupBy(spans, (span) =>
    span.parent_uuid && known.has(span.parent_uuid) ? span.parent_uuid : null,
  );
  const depths = new Map();
  const visit = (span, depth) => {
    if (depths.has(span)) return;
    depths.set(span, depth);
    for (const child of children.get(span.uuid) ?? []) visit(child, depth + 1);
  };
  for (const span of [...(children.get(null) ?? []), ...spans]) visit(span, 0);
  return [...depths];
}

function traceBlock(spans, results) {
  const start = Math.min(...spans.map((span) => Date.parse(span.start_time)));
  const length = Math.max(...spans.map((span) => Date.parse(span.end_time))) - start || 1;
  const step = ([span, depth]) => {
    const [from, to] = [Date.parse(span.start_time), Date.parse(span.end_time)];
    const summary = [
      h(
        "span.label",
        { style: { "padding-left": `${Math.min(depth, 8)}rem` } },
        h("span.pill.other", null, span.type ?? "step"),
        h("span", null, ` ${span.name ?? ""} `),
        span.status === "ERRORED" && mark("errored"),
        span.results.map((index) => resultChip(results[index])),
      ),
      to >= from && [
        h(
          "span.track",
          { "aria-hidden": "true" },
          h("span.range", { style: { left: along((from - start) / length), width: along((to - from) / length) } }),
        ),
        h("span.muted.small", null, duration((to - from) / 1000)),
      ],
    ];
    return fold("step", summary, () =>
      h(
        "div.inside",
        null,
        span.error ? h("p.text.problem", null, span.error) : null,
        h("div.columns", null, field("Input", span.input), field("Output", span.output)),
        field("Other fields", span.other),
      ),
    );
  };
  return block("Trace", h("div.steps", null, nested(spans).map(step)));
}

function repeatsBlock(repeats) {
  const checks = Map.groupBy(
    repeats.flatMap((row) => row.results),
    (result) => (result.place ? `${result.label} at ${result.place}` : result.label),
  );
  const rows = [...checks].map(([label, results]) => {
    const scores = results.map((result) => result.score).filter((score) => score != null);
    const mean = scores.reduce((sum, score) => sum + score, 0) / scores.length;
    return [
      label,
      `${results.filter((result) => result.status === "passed").length} of ${results.length}`,
      scores.length ? `${figure(mean)} (${figure(Math.min(...scores))} to ${figure(Math.max(...scores))})` : "–",
      spread(results),
    ];
  });
  return block(
    `Across ${repeats.length} repeats`,
    table("verdicts", ["Metric", "Passed", "Mean score and range", "Spread"], rows),
  );
}

function caseDetail(row, repeats, showOnly) {
  const { case: testCase, results } = row;
  const spans = testCase.trace ?? [];
  const spanOf = new Map(spans.flatMap((span) => span.results.map((index) => [results[index], span])));
  const sourceOf = (result) =>
    spanOf.has(result)
      ? { context: spanOf.get(result).other?.context, retrieval_context: spanOf.get(result).other?.retrievalContext }
      : testCase;
  const worstFirst = results.toSorted((a, b) => STATUSES.indexOf(a.status) - STATUSES.indexOf(b.status));
  const tags = testCase.tags?.map((tag) => h("button.chip", { type: "button", onclick: () => showOnly({ tag }) }, tag));
  return h(
    "div.detail",
    null,
    row.change === "vanished" && h("p.problem", null, "This run lacks the case. What follows is from the baseline."),
    testCase.error != null && h("p.text.problem", null, testCase.error),
    facts("facts", [
      ["Test", testCase.pytest && h("code", null, testCase.pytest.node_id)],
      ["pytest", testCase.pytest?.outcome],
      ["Duration", testCase.run_duration ? duration(testCase.run_duration) : null],
      ["Cost", testCase.evaluation_cost ? money(testCase.evaluation_cost) : null],
      ["Marked", testCase.flaky && "flaky"],
      ["Tags", !isEmpty(tags) && h("div.chips", null, tags)],
      ["Hyperparameters", settings(testCase.hyperparameters)],
    ]),
    h(
      "div.columns",
      null,
      field("Scenario", testCase.scenario),
      field("Input", testCase.input),
      field("Output", testCase.actual_output === "" ? h("span.muted", null, "(empty)") : testCase.actual_output),
      field("Expected output", testCase.expected_output),
      field("Expected outcome", testCase.expected_outcome),
    ),
    h(
      "div.columns",
      null,
      field("Context", testCase.context),
      field("Retrieval context", testCase.retrieval_context),
      field("Tools called", testCase.tools_called),
      field("Expected tools", testCase.expected_tools),
      field("Metadata", testCase.metadata),
    ),
    !isEmpty(testCase.turns) && turnsBlock(testCase.turns),
    row.before && baselineBlock(row),
    spans.length > 0 && traceBlock(spans, results),
    repeats.length > 1 && repeatsBlock(repeats),
    results.length > 0 &&
      block(
        "Metrics",
        worstFirst.map((result) => resultCard(result, sourceOf(result), showOnly)),
      ),
    testCase.other && fold("more", "Other fields", () => h("div.box", null, tree(testCase.other))),
  );
}
