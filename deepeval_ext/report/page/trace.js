// The steps of a trace, each with its place in time, its results, and what went in and came out.

/** In milliseconds, with the finer digits that `Date` drops. */
const instant = (iso) => Date.parse(iso) + Number(`0.${/\.\d{3}(\d*)/.exec(iso)?.[1] ?? ""}0`);

/** The file lists each kind of step apart, so steps of different kinds with the very same times have no known order. */
function hasTies(spans) {
  const alike = Map.groupBy(spans, (span) => [span.parent_uuid, span.start_time, span.end_time].join());
  return [...alike.values()].some((some) => new Set(some.map((span) => span.type)).size > 1);
}

const stepSides = (span) =>
  fieldsOf({ ...span, actual_output: span.output }, "input", "actual_output", "expected_output", ...MATERIAL);

function traceBlock(spans, results, isOpen = false) {
  const timed = spans.filter((span) => instant(span.end_time) >= instant(span.start_time));
  const start = Math.min(...timed.map((span) => instant(span.start_time)));
  const length = Math.max(...timed.map((span) => instant(span.end_time))) - start || 1;
  const step = (span) => {
    const [from, to] = [instant(span.start_time), instant(span.end_time)];
    const summary = [
      h(
        "span.label",
        { style: { "padding-left": `${Math.min(span.depth, 8)}rem` } },
        h("span.pill.other", null, translated(`span.${span.type}`, span.type ?? t("column.step"))),
        h("span", null, ` ${span.name ?? ""} `),
        span.status === "ERRORED" && mark("errored"),
        span.results.map((index) => resultChip(results[index], false)),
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
    const inside = () => [
      span.error ? problem(span.error) : null,
      h("div.columns", null, stepSides(span)),
      otherFields(span.other),
    ];
    return fold("step", summary, () => h("div.inside", null, inside()), isOpen);
  };
  return block(
    t("trace"),
    h("div.steps", null, spans.map(step)),
    hasTies(spans) && h("p.muted.small", null, t("trace_ties")),
  );
}
