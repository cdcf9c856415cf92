// One line of the list of cases.

const MOST_CHIPS = 4;
const LONGEST_PREVIEW = 300;

function questionOf(testCase) {
  return testCase.turns?.find((turn) => turn.role === "user")?.content ?? testCase.input ?? "";
}

function answerOf(testCase) {
  const replies = testCase.turns?.filter((turn) => turn.role === "assistant").map((turn) => turn.content ?? "");
  return replies ? replies.join("\n") : (testCase.actual_output ?? "");
}

const titleOf = (row) => row.title || row.case.scenario || questionOf(row.case) || row.case.name || "";

/** When there is no room, a test's name gives way before its `[…]` does, which is what tells it from the others. */
function titleElement(title) {
  const [, name, parameters] = /^([^\s[]+)(\[.*\])$/s.exec(title) ?? [];
  const clipped = (text) => h("span.clip", { dir: "auto" }, text.slice(0, LONGEST_PREVIEW));
  return h("span.clip.name", null, (parameters ? [name, parameters] : [title || t("no_name")]).map(clipped));
}

/** Where variants share the line, each change says which variant it is of. */
function changePills(row, siblings) {
  const members = siblings ? siblings.members : [{ repeats: [row] }];
  return members.map(({ group, repeats: [{ change }] }) => {
    if (!(change in CHANGE_TONES)) return null;
    const text = dotted([t(`change.${change}`), group && said(group.name)]);
    return h(`span.pill.solid.${CHANGE_TONES[change]}`, null, h("span.clip.hint", null, text));
  });
}

/** When there is no room, the name gives way before what tells the result from its namesakes does. */
function resultChip(result, withStep = true) {
  const suffix = captionOf(result)
    .slice(result.name.length)
    .replace(/^ |^\((.*)\)$/s, "$1");
  const hint = dotted([result.hint ?? suffix, withStep && stepOf(result)]);
  return h(
    `span.pill.${result.status}`,
    { title: dotted([captionOf(result), stepOf(result), t(`status.${result.status}`)]) },
    `${MARKS[result.status]} `,
    h("span.clip", null, result.name),
    hint && h("span.clip.hint", null, ` ${hint}`),
    ` ${outcomeOf(result)}`,
    judgedNothing(result) && t("aside", { text: t("status.nothing_judged") }),
  );
}

/** The result that put the case where it is in the list comes first, then those that the filters chose. */
function resultChips(row, view) {
  const leading = view.leadingResult(row);
  const rank = (result) => (result === leading ? 0 : view.isWanted(result) ? 1 : view.isChosen(result) ? 2 : 3);
  const results = worstFirst(row.results).sort((a, b) => rank(a) - rank(b));
  const rest = results.length - MOST_CHIPS;
  return [
    results.slice(0, MOST_CHIPS).map((result) => resultChip(result)),
    rest > 0 && h("span.pill.other", null, `+${rest}`),
  ];
}

/** How each variant did: on the case or, where the list is narrowed to or sorted by a metric, on that. */
function variantChips(siblings, view) {
  return siblings.members.map(({ group, repeats }) => {
    const results = repeats.flatMap(
      (row) => view.leadingResult(row) ?? (view.isByResult ? row.results.filter(view.isChosen) : []),
    );
    const [worst] = worstFirst(results.length ? results : repeats.map((row) => ({ status: statusOf(row) })));
    const outcome = results.length > 0 && ` ${view.state.metric ? "" : `${metricOf(worst)} `}${outcomeOf(worst)}`;
    return h(
      `span.pill.${worst.status}`,
      null,
      `${MARKS[worst.status]} `,
      h("span.clip.hint", null, said(group.name)),
      outcome,
    );
  });
}

function caseSummary(row, view) {
  const testCase = row.case;
  const siblings = view.isJoined && view.siblingsOf.get(row);
  const hasOneTitle = !siblings || siblings.members.every(({ repeats }) => repeats[0].title === row.title);
  const title = (!hasOneTitle && questionOf(testCase)) || titleOf(row);
  const texts = row.is_test
    ? [dotted([row.failure.location, row.failure.error])]
    : [questionOf(testCase), answerOf(testCase) || testCase.error];
  const preview = texts.filter((text) => text && text !== title);
  const outcome = testCase.pytest?.outcome;
  const repeats = repeatsOf.get(row.number);
  const passed = repeats.filter((repeat) => repeat.case.status === "passed").length;
  const pills = [
    changePills(row, siblings),
    row.failure && h("span.pill.failed", null, t("test_failed")),
    row.is_test && row.run && h("span.pill.other", null, h("span.clip", null, row.run)),
    ["xfailed", "xpassed"].includes(outcome) && h("span.pill.other", null, t(`outcome.${outcome}`)),
    (testCase.flaky || row.results.some((result) => result.flaky && result.status !== "passed")) &&
      h("span.pill.other", null, t("flaky")),
    siblings
      ? siblings.disagreements.length > 0 && h("span.pill.new", null, t("variants.disagreement"))
      : view.groupsOf(row).map((group) => h("span.pill.other", null, h("span.clip", null, said(group.name)))),
    !siblings && repeats.length > 1 && h("span.pill.other", null, t("repeats_passed", { passed, n: repeats.length })),
  ];
  return [
    mark(statusOf(row)),
    h(
      "span.about",
      null,
      h("span.title", null, titleElement(title), pills),
      h(
        "span.clip.muted",
        null,
        preview.map((text, i) => [i > 0 && " → ", h("bdi", null, text.slice(0, LONGEST_PREVIEW))]),
      ),
    ),
    h("span.chips", null, siblings ? variantChips(siblings, view) : resultChips(row, view)),
  ];
}
