// The small charts: counts, an interval, a distribution, and the spread of repeats.

const BINS = 20;
const along = (share) => `${100 * share}%`;

function stackedBar(counts) {
  const part = (status) => counts[status] > 0 && h(`span.${status}`, { style: { "flex-grow": counts[status] } });
  return h("div.stack", { "aria-hidden": "true" }, COUNTED.map(part));
}

/** A pass rate with its interval, in figures and as a bar. */
function rateBar({ pass_rate: rate, interval }) {
  if (!interval) return NOTHING;
  const [low, high] = interval;
  return h(
    "div.rate",
    null,
    h("strong", null, percent(rate)),
    h("span.muted.small", null, t("range", { low: percent(low), high: percent(high) })),
    h(
      "div.track",
      { "aria-hidden": "true" },
      h("span.range", { style: { left: along(low), width: along(high - low) } }),
      h("span.dot", { style: { left: along(rate) } }),
    ),
  );
}

function histogram(scored, { scale: [low, high], thresholds }) {
  const bins = Array.from({ length: BINS }, () => ({}));
  for (const { score, status } of scored) {
    // Nudged, or a score of exactly 0.35 could land in the bin below its threshold.
    const bin = bins[Math.min(BINS - 1, Math.floor(((score - low) / (high - low)) * BINS + 1e-9))];
    bin[status] = (bin[status] ?? 0) + 1;
  }
  const sizes = bins.map((bin) => sum(Object.values(bin)));
  const tallest = Math.max(...sizes);
  const range = (from, to) => t("range", { low: figure(from), high: figure(to) });
  const edge = (index) => low + ((high - low) * index) / BINS;
  const bars = bins.map((bin, index) =>
    h(
      "span.bin",
      { title: `${range(edge(index), edge(index + 1))}: ${t("count.results", { n: sizes[index] })}` },
      STATUSES.map((status) => bin[status] && h(`span.${status}`, { style: { height: along(bin[status] / tallest) } })),
    ),
  );
  const line = (value) =>
    h("span.threshold", {
      title: t("threshold", { value: figure(value) }),
      style: { left: along((value - low) / (high - low)) },
    });
  return h(
    "div.histogram",
    { role: "img", "aria-label": `${t("scores")}: ${range(low, high)}` },
    h("span.muted", null, figure(low)),
    h("div.bins", null, bars, thresholds.slice(0, 10).map(line)),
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
    scored.map((result) =>
      h(`span.dot.${result.status}`, { title: figure(result.score, result.places), style: at(result.score) }),
    ),
  );
}
