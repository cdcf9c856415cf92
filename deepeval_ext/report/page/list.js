// One line of the list of cases.

const MOST_CHIPS = 4;
const LONGEST_PREVIEW = 300;

function resultChip(result) {
  const outcome = result.status === "errored" ? "error" : figure(result.score);
  return h(
    `span.pill.${result.status}`,
    { title: `${result.label}: ${result.status}` },
    `${MARKS[result.status]} `,
    h("span.clip", null, result.label),
    ` ${outcome}`,
  );
}

function caseSummary(row, repeats) {
  const { case: testCase, results } = row;
  const title = titleOf(row);
  const preview = [questionOf(testCase), answerOf(testCase) || testCase.error].filter((text) => text && text !== title);
  const worstFirst = results.toSorted((a, b) => STATUSES.indexOf(a.status) - STATUSES.indexOf(b.status));
  const passed = repeats.filter((repeat) => repeat.case.status === "passed").length;
  const colour = { regressed: "failed", fixed: "passed", new: "new" }[row.change] ?? "errored";
  return [
    mark(testCase.status),
    h(
      "span.about",
      null,
      h(
        "span.title",
        null,
        h("span.clip", null, title.slice(0, LONGEST_PREVIEW)),
        row.change in CHANGES && h(`span.pill.solid.${colour}`, null, CHANGES[row.change]),
        testCase.status === "passed" &&
          ["failed", "error"].includes(testCase.pytest?.outcome) &&
          h("span.pill.failed", null, "but the test failed"),
        repeats.length > 1 && h("span.pill.other", null, `${passed} of ${repeats.length} repeats passed`),
      ),
      h("span.clip.muted", null, preview.map((text) => text.slice(0, LONGEST_PREVIEW)).join(" → ")),
    ),
    h(
      "span.chips",
      null,
      worstFirst.slice(0, MOST_CHIPS).map(resultChip),
      results.length > MOST_CHIPS && h("span.pill.other", null, `+${results.length - MOST_CHIPS}`),
    ),
  ];
}
