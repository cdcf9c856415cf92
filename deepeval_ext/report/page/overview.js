// The top of the page: the run's verdict and counts, under the comparison with a baseline if there is one.

const CHANGE_TONES = {
  regressed: "failed",
  fixed: "passed",
  changed: "other",
  new: "new",
  vanished: "errored",
  errored: "errored",
  incomplete: "errored",
};
const toneOf = (verdict) => (verdict === "interrupted" ? "errored" : verdict);
const verdictPill = (verdict) => h(`span.pill.${toneOf(verdict)}`, null, t(`verdict.${verdict}`));

function commitOf({ git }) {
  if (!git) return null;
  const notes = [git.branch, git.dirty && t("uncommitted")].filter(Boolean).join(t("comma"));
  return [h("code", { title: git.commit }, git.commit.slice(0, 7)), notes && ` ${notes}`];
}

function tile(tone, number, name, onclick) {
  return button(`tile.${number ? tone : "none"}`, onclick, h("strong", null, count(number)), name);
}

/** A chip for each hyperparameter, with every value that it takes. */
function settings(entries) {
  const chip = ([key, values]) => {
    const text = values.map((value) => (value == null ? t("none") : asText(value))).join(" / ");
    const name = h("span.muted", null, `${key} `);
    return text.length > 80
      ? fold("chip", [name, `${text.slice(0, 60)}…`], () => tree(values.length > 1 ? values : values[0]))
      : h("span.chip", null, name, text);
  };
  return entries.length ? h("div.chips", null, entries.map(chip)) : null;
}

function runFacts(run) {
  return facts("facts", [
    [t("runs.name"), run.identifier],
    [t("runs.finished"), run.finished && moment(run.finished)],
    [t("duration"), run.duration ? duration(run.duration) : null],
    [t("cost"), run.cost == null ? t("not_recorded") : money(run.cost)],
    [t("runs.commit"), commitOf(run)],
    [t("selection"), run.selection ? h("code", null, run.selection) : null],
    ["DeepEval", run.versions?.deepeval],
    [t("runs.hyperparameters"), settings(Object.entries(run.hyperparameters))],
  ]);
}

const casesPassed = (counts, n) => t("cases_passed", { passed: counts.passed ?? 0, n });

function runsTable(runs) {
  const cells = (run) => [
    twoLines(h("strong", null, run.name), run.finished && moment(run.finished)),
    twoLines(verdictPill(run.verdict), casesPassed(run.counts, run.cases)),
    run.cost == null ? NOTHING : money(run.cost),
    commitOf(run) ?? NOTHING,
    settings(Object.entries(run.hyperparameters)) ?? NOTHING,
  ];
  const headings = [t("run"), t("runs.result"), t("cost"), t("runs.commit"), t("runs.hyperparameters")];
  return table("figures.ruled", headings, runs.map(cells));
}

/** Under a gate it has no verdict of its own, since a run with failed cases may well be no regression. */
function runCard({ runs, verdict, gate }) {
  const counts = Object.fromEntries(COUNTED.map((status) => [status, sum(runs.map((run) => run.counts[status] ?? 0))]));
  const total = (key) => sum(runs.map((run) => run[key]));
  const [failedTests, passed] = [total("failed_tests"), casesPassed(counts, total("cases"))];
  const remark = (key, words) => total(key) && t(words, { n: total(key) });
  const about = [
    !gate && passed,
    remark("unstarted", "cases_unstarted"),
    remark("failed_tests", "tests_failed"),
    remark("skipped_tests", "tests_skipped"),
    remark("superseded", "replaced_attempts"),
  ];
  const tiles = COUNTED.filter((status, index) => index < 3 || counts[status]).map((status) =>
    tile(status, counts[status], t(`tile.${status}`), () => showOnly({ status })),
  );
  const showTests = () => showOnly({ status: "test_failed" });
  const testsTile = failedTests > 0 && tile("failed", failedTests, t("runs.failed_tests"), showTests);
  const tone = toneOf(verdict);
  const texts = [h("strong", null, gate ? passed : t(`verdict.${verdict}`)), h("span.muted", null, dotted(about))];
  const headline = h(`div.verdict.${gate ? "plain" : tone}`, null, !gate && mark(tone), h("div", null, texts));
  return h(
    "section.card",
    { id: "run" },
    h(
      "div.padded",
      null,
      h("div.hero", null, headline, h("div.tiles", null, tiles, testsTile)),
      stackedBar({ ...counts, failed: counts.failed + failedTests }),
      runs.length === 1 && runFacts(runs[0]),
    ),
    runs.length > 1 && runsTable(runs),
  );
}

function gateSection(gate) {
  const texts = said(gate.texts);
  const status = { passed: "passed", regressed: "failed", inconclusive: "errored" }[gate.verdict];
  const changed = Map.groupBy(rows, (row) => row.change);
  const tiles = Object.entries(CHANGE_TONES).map(([change, tone], index) => {
    const cases = new Set(changed.get(change)?.map((row) => row.number)).size;
    return (cases > 0 || index < 2) && tile(tone, cases, t(`change.${change}`), () => showOnly({ change }));
  });
  const tones = { good: "passed", bad: "failed", open: "errored", quiet: "skipped" };
  const metrics = texts.rows.map(([, cases, score, rate, verdict], index) => [
    button("link.name", () => showOnly({ metric: gate.metrics[index] }), gate.metrics[index]),
    cases.text,
    twoLines(...score.text.split("\n")),
    twoLines(...rate.text.split("\n")),
    h(`span.pill.${tones[verdict.tone]}`, null, verdict.text),
  ]);
  return section(
    "gate",
    t("against_baseline"),
    [gate.name, gate.finished && ` · ${moment(gate.finished)}`, gate.git && [" · ", commitOf(gate)]],
    h(
      "div.padded",
      null,
      h(
        "div.hero",
        null,
        h(`div.verdict.${status}`, null, mark(status), h("strong", null, t(`gate.${gate.verdict}`))),
        h("div.tiles", null, tiles),
      ),
      bullets("reasons", [...texts.reasons, ...texts.notes.map((note) => h("span.muted", null, note))]),
      texts.errors.map(({ heading, rows: lines }) => fold("more", heading, () => bullets("reasons", lines))),
    ),
    metrics.length > 0 && [table("figures.ruled", texts.headings, metrics), h("p.legend", null, texts.legend)],
  );
}

function overview() {
  return [
    report.notice && problem(said(report.notice)),
    report.gate && gateSection(report.gate),
    runCard(report),
    report.agreement && agreementSection(said(report.agreement)),
    report.trend.length > 1 && trendSection(report.trend),
  ];
}
