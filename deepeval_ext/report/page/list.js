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

const titleOf = (row) => row.title || row.case.scenario || questionOf(row.case) || row.case.name || t("no_name");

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
    const [worst] = worstFirst(results.length ? results : repeats.map((row) => row.case));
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
  const preview = [questionOf(testCase), answerOf(testCase) || testCase.error].filter((text) => text && text !== title);
  const repeats = repeatsOf.get(row.number);
  const passed = repeats.filter((repeat) => repeat.case.status === "passed").length;
  const pills = [
    row.change in CHANGE_TONES && h(`span.pill.solid.${CHANGE_TONES[row.change]}`, null, t(`change.${row.change}`)),
    testCase.status === "passed" &&
      failedNodeIds.has(testCase.pytest?.node_id) &&
      h("span.pill.failed", null, t("but_test_failed")),
    siblings
      ? siblings.disagreements.size > 0 && h("span.pill.new", null, t("variants.disagreement"))
      : view.groupsOf(row).map((group) => h("span.pill.other", null, h("span.clip", null, said(group.name)))),
    !siblings && repeats.length > 1 && h("span.pill.other", null, t("repeats_passed", { passed, n: repeats.length })),
  ];
  return [
    mark(testCase.status),
    h(
      "span.about",
      null,
      h("span.title", null, h("span.clip", { dir: "auto" }, title.slice(0, LONGEST_PREVIEW)), pills),
      h(
        "span.clip.muted",
        null,
        preview.map((text, i) => [i > 0 && " → ", h("bdi", null, text.slice(0, LONGEST_PREVIEW))]),
      ),
    ),
    h("span.chips", null, siblings ? variantChips(siblings, view) : resultChips(row, view)),
  ];
}
