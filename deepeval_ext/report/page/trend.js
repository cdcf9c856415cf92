// A folder's runs over time: a chart for each metric, and a table of what changed in each run.

const isPartial = (run) => run.is_subset || run.verdict === "interrupted";

function partialPill(run) {
  return run.is_subset && h("span.pill.errored", null, t("trend.subset", run));
}

function trendTable(runs) {
  const rate = ({ name, totals }) => {
    const share = totals.pass_rate == null ? NOTHING : percent(totals.pass_rate);
    const { errored } = totals.counts;
    const about = [
      t("state.share", { passed: totals.passed, n: totals.verdicts }),
      errored && t("count.errored", { n: errored }),
    ];
    return twoLines([h("strong", null, share), name && ` ${name}`], dotted(about));
  };
  const row = (run, index) => ({
    properties: { "data-run": index, class: isPartial(run) ? "partial" : null },
    cells: [
      twoLines([h("strong", null, `#${index + 1} `), run.finished ? moment(run.finished) : t("no_date")], run.name),
      h(
        "div.chips",
        null,
        verdictPill(run.verdict),
        partialPill(run),
        run.failed_tests > 0 && h("span.pill.failed", null, t("count.failed_tests", { n: run.failed_tests })),
      ),
      run.variants.map(rate),
      run.cost == null ? NOTHING : money(run.cost),
      commitOf(run) ?? NOTHING,
      h(
        "div.chips",
        null,
        said(run.changes).map((change) => h("span.chip", null, change)),
      ),
    ],
  });
  const headings = [t("run"), t("runs.result"), t("pass_rate"), t("cost"), t("runs.commit"), t("trend.changed")];
  return firstFew(runs.map(row).reverse(), 8, (some) => table("figures.ruled", headings, some));
}

/** One metric across runs. The line passes over a run that is partial, and breaks at one that lacks the metric. */
function trendChart(name, points, runs) {
  const [width, height, left, right, top, bottom] = [280, 130, 40, 280, 8, 108];
  const slot = (right - left) / runs.length;
  const x = (index) => left + slot * (index + 0.5);
  const y = (share) => bottom - (bottom - top) * share;
  const drawn = [...runs.keys()].filter((index) => !isPartial(runs[index]));
  const means = drawn.map((index) => points[index]?.mean).filter((mean) => mean != null);
  const [lowest, highest] = [Math.min(0, ...means), Math.max(1, ...means)];
  const series = (kind, shareOf) => {
    const shares = drawn.map((index) => points[index] && shareOf(points[index]));
    const steps = shares.map((share, i) =>
      share == null ? "" : `${shares[i - 1] == null ? "M" : "L"}${x(drawn[i])} ${y(share)}`,
    );
    const dots = shares.map(
      (share, i) => share != null && svg("circle", { cx: x(drawn[i]), cy: y(share), r: slot < 8 ? 1.5 : 3 }),
    );
    return svg("g", { class: kind }, svg("path", { d: steps.join("") }), dots);
  };
  const interval = (index) => {
    const [low, high] = points[index]?.interval ?? [];
    return high != null && svg("line", { class: "interval", x1: x(index), x2: x(index), y1: y(low), y2: y(high) });
  };
  const readout = h("p.readout.small", { "aria-hidden": "true" });
  const every = Math.ceil(runs.length / 8);
  const chart = svg(
    "svg",
    { viewBox: `0 0 ${width} ${height}`, role: "group", "aria-label": name, onkeydown: moveBetweenPoints },
    [0, 0.5, 1].map((share) => [
      svg("line", { class: "grid", x1: left, x2: right, y1: y(share), y2: y(share) }),
      svg("text", { x: left - 8, y: y(share) + 3, "text-anchor": "end" }, percent(share)),
    ]),
    drawn.map(interval),
    series("mean", ({ mean }) => (mean == null ? null : (mean - lowest) / (highest - lowest))),
    series("rate", (point) => point.pass_rate),
    runs.map(
      (run, i) =>
        run.is_subset &&
        points[i]?.pass_rate != null &&
        svg("circle", { class: "subset", cx: x(i), cy: y(points[i].pass_rate), r: slot < 8 ? 1.5 : 3 }),
    ),
    runs.map(
      (_, i) =>
        (runs.length - 1 - i) % every === 0 &&
        svg("text", { x: x(i), y: height - 4, "text-anchor": "middle" }, `#${i + 1}`),
    ),
    svg(
      "g",
      null,
      runs.map((run, i) =>
        pointArea(run, i, points[i], readout, { x: x(i) - slot / 2, y: 0, width: slot, height: bottom + 6 }),
      ),
    ),
  );
  const scale =
    (lowest < 0 || highest > 1) &&
    t("aside", { text: t("trend.scale", { low: figure(lowest), high: figure(highest) }) });
  return h("figure", null, h("figcaption", null, name, h("span.muted", null, scale)), chart, readout);
}

/** The strip of a chart that belongs to one run. Pointed at or focused, it says what that run found. */
function pointArea(run, index, point, readout, place) {
  const text = dotted([
    `#${index + 1} ${run.finished ? moment(run.finished) : run.name}`,
    run.verdict === "interrupted" && t("verdict.interrupted"),
    run.is_subset && t("trend.subset", run),
    point?.pass_rate != null && `${t("pass_rate")} ${percent(point.pass_rate)}`,
    point?.mean != null && `${t("mean_score")} ${figure(point.mean)}`,
    ...said(run.changes),
  ]);
  const show = () => {
    readout.textContent = text;
    for (const row of byId("trend").querySelectorAll("[data-run]"))
      row.classList.toggle("pointed", row.dataset.run === `${index}`);
  };
  const tabindex = index === report.trend.length - 1 ? 0 : -1;
  return svg("rect", {
    ...place,
    class: isPartial(run) ? "partial" : null,
    tabindex,
    role: "img",
    "aria-label": text,
    onfocus: show,
    onpointerenter: show,
  });
}

function moveBetweenPoints(event) {
  const neighbour = { ArrowLeft: event.target.previousElementSibling, ArrowRight: event.target.nextElementSibling }[
    event.key
  ];
  if (!neighbour || event.altKey || event.metaKey) return;
  neighbour.focus();
  event.preventDefault();
}

function trendSection(runs) {
  const series = new Map();
  for (const [index, run] of [...runs.entries()].reverse()) {
    for (const variant of run.variants) {
      for (const metric of variant.metrics) {
        const name = dotted([metric.title, variant.name]);
        if (!series.has(name)) series.set(name, []);
        series.get(name)[index] = metric;
      }
    }
  }
  const key = [
    t("count.runs", { n: runs.length }),
    h("span.key.rate", null, t("trend.rate_key")),
    h("span.key.mean", null, t("mean_score")),
    runs.some(isPartial) && h("span.key.partial", null, t("trend.partial_key")),
  ];
  const charts = [...series].map(([name, points]) => trendChart(name, points, runs));
  return section("trend", t("trend"), key, h("div.charts.padded", null, charts), trendTable(runs));
}
