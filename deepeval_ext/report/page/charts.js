// The small charts: counts, an interval, a distribution, the spread of repeats, and a trend.

const along = (share) => `${100 * share}%`;

function stackedBar(counts) {
  const parts = ["passed", "failed", "errored", "skipped", "unjudged"].filter((status) => counts[status]);
  return h(
    "div.stack",
    { "aria-hidden": "true" },
    parts.map((status) => h(`span.${status}`, { style: { "flex-grow": counts[status] } })),
  );
}

function intervalBar(rate, [low, high]) {
  return h(
    "div.track",
    { "aria-hidden": "true" },
    h("span.range", { style: { left: along(low), width: along(high - low) } }),
    h("span.dot", { style: { left: along(rate) } }),
  );
}

function histogram({ low, high, bins }, thresholds) {
  const sizes = bins.map((bin) => Object.values(bin).reduce((sum, size) => sum + size, 0));
  const tallest = Math.max(...sizes);
  const edge = (index) => figure(low + ((high - low) * index) / bins.length);
  const bars = bins.map((bin, index) =>
    h(
      "span.bin",
      { title: `${edge(index)} to ${edge(index + 1)}: ${counted(sizes[index], "result")}` },
      STATUSES.filter((status) => bin[status]).map((status) =>
        h(`span.${status}`, { style: { height: along(bin[status] / tallest) } }),
      ),
    ),
  );
  const lines = thresholds.slice(0, 10).map((value) =>
    h("span.threshold", {
      title: `Threshold ${figure(value)}`,
      style: { left: along((value - low) / (high - low)) },
    }),
  );
  return h(
    "div.histogram",
    { role: "img", "aria-label": `Distribution of scores from ${figure(low)} to ${figure(high)}` },
    h("span.muted", null, figure(low)),
    h("div.bins", null, bars, lines),
    h("span.muted", null, figure(high)),
  );
}

function spread(results) {
  const scored = results.filter((result) => result.score != null);
  const threshold = results[0].threshold;
  const values = [0, 1, threshold ?? 0, ...scored.map((result) => result.score)];
  const [low, high] = [Math.min(...values), Math.max(...values)];
  const at = (value) => ({ left: along((value - low) / (high - low)) });
  return h(
    "div.track",
    { "aria-hidden": "true" },
    threshold != null && h("span.threshold", { style: at(threshold) }),
    scored.map((result) => h(`span.dot.${result.status}`, { title: figure(result.score), style: at(result.score) })),
  );
}

/** One metric across runs. A run that lacks the metric leaves a gap. */
function trendChart(name, runs) {
  const [width, height, left, right, top, bottom] = [280, 130, 40, 272, 8, 108];
  const points = runs.map((run) => run.metrics.find((metric) => metric.name === name) ?? {});
  const means = points.map((point) => point.mean).filter((mean) => mean != null);
  const [lowest, highest] = [Math.min(0, ...means), Math.max(1, ...means)];
  const x = (index) => left + ((right - left) * index) / (runs.length - 1);
  const y = (share) => bottom - (bottom - top) * share;
  const series = (kind, shares) => {
    const steps = shares.map((share, i) =>
      share == null ? "" : `${shares[i - 1] == null ? "M" : "L"}${x(i)} ${y(share)}`,
    );
    const dots = shares.map(
      (share, i) => share != null && svg("circle", { cx: x(i), cy: y(share), r: runs.length > 30 ? 1.5 : 3 }),
    );
    return svg("g", { class: kind }, svg("path", { d: steps.join("") }), dots);
  };
  const describe = (run, { pass_rate: rate, mean }) =>
    [
      run.file,
      run.finished && moment(run.finished),
      run.git?.commit.slice(0, 7),
      run.interrupted && "interrupted",
      rate != null && `Pass rate ${percent(rate)}`,
      `Mean score ${figure(mean)}`,
    ]
      .filter(Boolean)
      .join("\n");
  const slot = (right - left) / (runs.length - 1);
  const date = (run, index, anchor) =>
    run.finished &&
    svg(
      "text",
      { x: x(index), y: height - 4, "text-anchor": anchor },
      new Date(run.finished).toLocaleDateString(undefined, { dateStyle: "medium" }),
    );
  const chart = svg(
    "svg",
    { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": `Trend of ${name}` },
    [0, 0.5, 1].map((share) => [
      svg("line", { class: "grid", x1: left, x2: right, y1: y(share), y2: y(share) }),
      svg("text", { x: left - 8, y: y(share) + 3, "text-anchor": "end" }, percent(share)),
    ]),
    points.map(
      ({ interval }, i) =>
        interval && svg("line", { class: "interval", x1: x(i), x2: x(i), y1: y(interval[0]), y2: y(interval[1]) }),
    ),
    series(
      "mean",
      points.map(({ mean }) => (mean == null ? null : (mean - lowest) / (highest - lowest))),
    ),
    series(
      "rate",
      points.map((point) => point.pass_rate),
    ),
    date(runs[0], 0, "start"),
    date(runs.at(-1), runs.length - 1, "end"),
    runs.map((run, i) =>
      svg(
        "rect",
        { x: x(i) - slot / 2, y: 0, width: slot, height: bottom },
        svg("title", null, describe(run, points[i])),
      ),
    ),
  );
  const scale =
    lowest < 0 || highest > 1
      ? h("span.muted", null, ` (scores drawn from ${figure(lowest)} to ${figure(highest)})`)
      : null;
  return h("figure", null, h("figcaption", null, name, scale), chart);
}
