// An opened case: what went in and came out, how it differs from its baseline and its variants, and its results.

function baselineBlock({ before, case: testCase }) {
  const moves = (before.moves ? said(before.moves) : []).map(([label, was, now]) => [
    h("strong", null, label),
    ` ${was} → ${now}`,
  ]);
  const same = before.answer === answerOf(testCase);
  const lines = [...moves, before.status === "errored" && t("baseline_errored")].filter(Boolean);
  return block(
    t("against_baseline"),
    bullets("reasons", [
      ...(lines.length ? lines : [t("no_verdict_changed")]),
      ...("input" in before ? [t("baseline_input", { input: before.input })] : []),
      ...(same ? [h("span.muted", null, t("same_output"))] : []),
    ]),
    !same && diff(before.answer, answerOf(testCase)),
  );
}

function repeatsBlock(repeats) {
  const checks = Map.groupBy(
    repeats.flatMap((row) => row.results),
    (result) => dotted([captionOf(result), stepOf(result)]),
  );
  const cells = ([label, results]) => {
    const totals = new Totals();
    for (const result of results) totals.add(result);
    const scores = totals.scored.map((result) => result.score);
    const range = t("range", { low: figure(Math.min(...scores)), high: figure(Math.max(...scores)) });
    const { passed = 0, failed = 0 } = totals.counts;
    return [
      label,
      t("state.share", { passed, n: passed + failed }),
      scores.length ? figure(totals.mean) + t("aside", { text: range }) : NOTHING,
      spread(results),
    ];
  };
  const headings = [t("metric"), t("results"), t("mean_score"), t("scores")];
  return block(t("across_repeats", { n: repeats.length }), table("verdicts", headings, [...checks].map(cells)));
}

function caseFacts({ case: testCase, run }) {
  const outcome = testCase.pytest?.outcome;
  const tags = testCase.tags?.map((tag) => button("chip", narrowing({ tag }), tag));
  const chips = (values) => settings(Object.entries(values ?? {}).map(([key, value]) => [key, [value]]));
  return facts("facts", [
    [t("run"), run],
    [t("test"), testCase.pytest && h("code", null, testCase.pytest.name)],
    ["pytest", outcome && translated(`outcome.${outcome}`, outcome)],
    [t("duration"), testCase.run_duration ? duration(testCase.run_duration) : null],
    [t("cost"), testCase.evaluation_cost ? money(testCase.evaluation_cost) : null],
    [t("token_cost"), testCase.token_cost == null ? null : money(testCase.token_cost)],
    [t("completion_time"), testCase.completion_time == null ? null : duration(testCase.completion_time)],
    [t("marked"), testCase.flaky && t("flaky")],
    [t("tags"), !isEmpty(tags) && h("div.chips", null, tags)],
    [t("runs.hyperparameters"), chips(testCase.hyperparameters)],
  ]);
}

function caseTexts(testCase) {
  const setting = ["scenario", "user_description", "chatbot_role", "expected_outcome"];
  return [
    h("div.columns", null, fieldsOf(testCase, ...setting, "input", "actual_output", "expected_output")),
    h("div.columns", null, fieldsOf(testCase, ...MATERIAL)),
  ];
}

function failureBlock({ error, location, node_id: nodeId }) {
  const where = [
    [t("location"), location && h("code", null, location)],
    [t("node_id"), h("code", null, nodeId)],
  ];
  return block(t("test_failed"), h("pre.problem", null, error || t("no_cause")), facts("facts", where));
}

function caseDetail(row) {
  const { case: testCase, results } = row;
  const [spans, repeats, test] = [testCase.trace ?? [], repeatsOf.get(row.number), testCase.pytest];
  const spanOf = new Map(spans.flatMap((span) => span.results.map((index) => [results[index], span])));
  return [
    row.change === "vanished" && problem(t("vanished_note")),
    testCase.error != null && problem(testCase.error),
    row.failure && failureBlock(row.failure),
    caseFacts(row),
    caseTexts(testCase),
    !isEmpty(testCase.turns) && conversationBlock(row),
    row.before && baselineBlock(row),
    spans.length > 0 && traceBlock(spans, results),
    repeats.length > 1 && repeatsBlock(repeats),
    results.length > 0 &&
      block(
        t("metrics"),
        worstFirst(results).map((result) => resultCard(result, spanOf.get(result) ?? testCase)),
      ),
    otherFields({
      ...(test && !row.failure && { nodeId: test.node_id }),
      ...(test?.params && { params: test.params }),
      ...testCase.other,
    }),
  ];
}

/** One case's outputs side by side, then each variant's case in full. That of `row` is open. */
function variantsDetail(row, { members }) {
  const output = ({ case: testCase, results }) => [
    box(answerOf(testCase) ? prose(answerOf(testCase)) : h("span.muted", null, testCase.error ?? t("empty"))),
    h(
      "div.chips",
      null,
      results.map((result) => resultChip(result)),
    ),
  ];
  const column = ({ group, repeats }) => h("div.field", null, h("h4", null, said(group.name)), repeats.map(output));
  const whole = ({ group, repeats }) =>
    repeats.map((each) => {
      const summary = h(
        "span.label",
        null,
        mark(statusOf(each)),
        h("strong", null, said(group.name)),
        h("span.muted", null, each.title),
      );
      return fold("step", summary, () => h("div.inside", null, caseDetail(each)), each === row);
    });
  return [
    block(t("variants.side_by_side"), h("div.columns.outputs", null, members.map(column))),
    h("div.steps", null, members.map(whole)),
  ];
}
