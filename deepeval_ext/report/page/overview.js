// The top of the page: the verdict, the comparison with a baseline, the metrics and their trends.

function verdictOf({ counts, interrupted }) {
  if (interrupted) return ["errored", "Interrupted"];
  if (counts.failed) return ["failed", "Failed"];
  if (counts.errored) return ["errored", "Errored"];
  return counts.passed ? ["passed", "Passed"] : ["unjudged", "Nothing judged"];
}

function commitOf({ git }) {
  if (!git) return null;
  const notes = [git.branch, git.dirty && "uncommitted changes"].filter(Boolean).join(", ");
  return [h("code", { title: git.commit }, git.commit.slice(0, 7)), notes && ` ${notes}`];
}

function tile(kind, number, name, onclick) {
  return h(
    `button.tile.${number ? kind : "none"}`,
    { type: "button", onclick },
    h("strong", null, count(number)),
    name,
  );
}

function settings(values) {
  if (isEmpty(values)) return null;
  const chip = ([key, value]) => {
    const text = asText(value);
    const name = h("span.muted", null, `${key} `);
    return text.length > 80
      ? fold("chip", [name, `${text.slice(0, 60)}…`], () => h("div.box", null, tree(value)))
      : h("span.chip", null, name, text);
  };
  return h("div.chips", null, Object.entries(values).map(chip));
}

function runCard(run, showOnly) {
  const [status, verdict] = verdictOf(run);
  const total = Object.values(run.counts).reduce((sum, number) => sum + number, 0);
  const listed = ["passed", "failed", "errored", "skipped", "unjudged"].filter(
    (name, index) => index < 3 || run.counts[name],
  );
  const replaced = run.superseded ? `; ${counted(run.superseded, "replaced attempt")} not counted` : "";
  return h(
    "section.card.padded",
    { id: "run", "aria-label": "Summary" },
    h(
      "div.hero",
      null,
      h(
        `div.verdict.${status}`,
        null,
        mark(status),
        h(
          "div",
          null,
          h("strong", null, verdict),
          h("span.muted", null, `${count(run.counts.passed ?? 0)} of ${counted(total, "case")} passed${replaced}`),
        ),
      ),
      h(
        "div.tiles",
        null,
        listed.map((name) => tile(name, run.counts[name] ?? 0, capital(name), () => showOnly({ status: name }))),
      ),
    ),
    stackedBar(run.counts),
    facts("facts", [
      ["Name", run.identifier],
      ["Finished", run.finished && moment(run.finished)],
      ["Duration", run.duration ? duration(run.duration) : null],
      ["Cost", run.cost == null ? "not recorded" : money(run.cost)],
      ["Commit", commitOf(run)],
      ["DeepEval", run.versions?.deepeval],
      ["Hyperparameters", settings(run.hyperparameters)],
    ]),
  );
}

const metricLink = (name, showOnly) =>
  h("button.link.name", { type: "button", onclick: () => showOnly({ metric: name }) }, name);
const twoLines = (first, second) => [h("div", null, first), h("div.muted.small", null, second)];

function section(id, title, aside, ...content) {
  return h(
    "section",
    { id },
    h("div.heading", null, h("h2", null, title), h("span.muted", null, aside)),
    h("div.card", null, content),
  );
}

function gateSection(gate, rows, showOnly) {
  const status = { passed: "passed", regressed: "failed", inconclusive: "errored" }[gate.verdict];
  const colours = { regressed: "failed", fixed: "passed", new: "new", vanished: "errored", incomplete: "errored" };
  const tiles = Object.entries(CHANGES).map(([change, name]) => {
    const cases = new Set(rows.filter((row) => row.change === change).map((row) => row.group));
    return (
      (cases.size > 0 || change !== "incomplete") && tile(colours[change], cases.size, name, () => showOnly({ change }))
    );
  });
  const metrics = gate.metrics.map((metric) => [
    metricLink(metric.name, showOnly),
    count(metric.cases),
    twoLines(metric.score.values, metric.score.change),
    twoLines(metric.pass_rate.values, metric.pass_rate.change),
    h(`span.pill.${{ regressed: "failed", ok: "passed" }[metric.verdict] ?? "skipped"}`, null, metric.verdict),
  ]);
  return section(
    "gate",
    "Against the baseline",
    [gate.file, gate.finished && ` · ${moment(gate.finished)}`, gate.git && [" · ", commitOf(gate)]],
    h(
      "div.padded",
      null,
      h(
        "div.hero",
        null,
        h(`div.verdict.${status}`, null, mark(status), h("strong", null, gate.headline)),
        h("div.tiles", null, tiles),
      ),
      h(
        "ul.reasons",
        null,
        gate.reasons.map((reason) => h("li", null, reason)),
        gate.notes.map((note) => h("li.muted", null, note)),
      ),
    ),
    metrics.length > 0 && [
      table("figures", ["Metric", "Cases", "Mean score", "Pass rate", "Verdict"], metrics),
      h("p.legend.muted.small", null, gate.legend),
    ],
  );
}

function metricCells(metric, showOnly) {
  const { thresholds, counts, interval } = metric;
  const threshold =
    thresholds.length > 1
      ? `thresholds ${figure(thresholds[0])} to ${figure(thresholds.at(-1))}`
      : thresholds.length
        ? `threshold ${figure(thresholds[0])}`
        : "no threshold";
  const about = [threshold, metric.lower_is_better && "lower is better", ...metric.judges].filter(Boolean).join(" · ");
  const tally = ["passed", "failed", "errored", "unjudged"].filter((status) => counts[status]);
  return [
    twoLines(metricLink(metric.name, showOnly), about),
    interval
      ? h(
          "div.rate",
          null,
          h("strong", null, percent(metric.pass_rate)),
          h("span.muted.small", null, interval.map(percent).join(" to ")),
          intervalBar(metric.pass_rate, interval),
        )
      : "–",
    h(
      "div.chips",
      null,
      tally.map((status) =>
        h(
          `button.pill.${status}`,
          { type: "button", onclick: () => showOnly({ metric: metric.name, status }) },
          `${count(counts[status])} ${status}`,
        ),
      ),
    ),
    figure(metric.mean),
    metric.histogram ? histogram(metric.histogram, thresholds) : "–",
  ];
}

function trendSection(runs) {
  const names = new Set(runs.toReversed().flatMap((run) => run.metrics.map((metric) => metric.name)));
  const key = [
    `${counted(runs.length, "run")} `,
    h("span.key.rate", null, "pass rate, with its interval"),
    h("span.key.mean", null, "mean score"),
  ];
  return section(
    "trend",
    "Trend",
    key,
    h(
      "div.charts.padded",
      null,
      [...names].map((name) => trendChart(name, runs)),
    ),
  );
}

function overview(run, rows, showOnly) {
  const headings = ["Metric", "Pass rate, 95% interval", "Results", "Mean", "Scores and threshold"];
  return [
    runCard(run, showOnly),
    run.gate && gateSection(run.gate, rows, showOnly),
    run.metrics.length > 0 &&
      section(
        "metrics",
        "Metrics",
        null,
        table(
          "figures",
          headings,
          run.metrics.map((metric) => metricCells(metric, showOnly)),
        ),
      ),
    run.trend.length > 1 && trendSection(run.trend),
  ];
}
