// The table of metrics, for the cases that the filters leave: plain, with a row for each group, or a column for each variant.

const MOST_COLUMNS = 6;
const VARIANT_TONES = { better: "passed", worse: "failed", cannot_tell: "skipped" };
const variantPill = (standing) => h(`span.pill.${VARIANT_TONES[standing]}`, null, t(`standing.${standing}`));

/** A key to group by, such as `metadata.topic`. */
function keyName(key) {
  const [kind, ...name] = key.split(".");
  return [t(`key.${kind}`), name.join(".")].filter(Boolean).join(": ");
}

const areSideBySide = ({ groups }) =>
  groups.length <= MOST_COLUMNS && groups.slice(1).every((group) => group.against === 0);

/** `column` counts from 1, which is all the metrics together. */
function weakestFirst(groupTotals, column) {
  const title = report.metrics[column - 2]?.title;
  const rate = ({ whole, metrics }) => (title ? metrics.get(title) : whole)?.pass_rate ?? 2;
  return column ? groupTotals.toSorted((a, b) => rate(a) - rate(b)) : groupTotals;
}

/** Adds to the filters, and goes to the cases. */
const narrowing = (filters) => () => {
  go(filters);
  showList();
};

function metricHeading(metric) {
  const [{ thresholds }, asks] = [metric, translated(`asks.${metric.key[0]}`, null)];
  const threshold =
    thresholds.length > 1
      ? t("range", { low: figure(thresholds[0], 6), high: figure(thresholds.at(-1), 6) })
      : figure(thresholds[0], 6);
  const about = [
    thresholds.length ? t("threshold", { value: threshold }) : t("no_threshold"),
    metric.lower_is_better && t("lower_is_better"),
  ];
  return twoLines(
    fill(button("link.name", narrowing({ metric: metric.title }), metric.title), { title: asks }, []),
    dotted([...about, ...metric.judges]),
  );
}

function groupHeading({ group }, view) {
  const number = view.grouping.groups.indexOf(group) + 1;
  return button("link.name", narrowing({ group: number }), said(group.name));
}

function countPills(totals, filters, view, statuses = COUNTED) {
  // Beside these filters a click would widen the list, and so lead to other cases than were counted.
  const isFixed = view.state.status || view.state.change || view.state.disagree || (!filters.metric && view.isByResult);
  const pill = (status, tone, n) => {
    const text = t(`count.${status}`, { n });
    return isFixed
      ? h(`span.pill.${tone}`, null, text)
      : button(`pill.${tone}`, narrowing({ ...filters, status }), text);
  };
  return h(
    "div.chips",
    null,
    statuses.map((status) => totals.counts[status] > 0 && pill(status, status, totals.counts[status])),
    totals.nothingJudged > 0 && pill("nothing_judged", "unjudged", totals.nothingJudged),
  );
}

function appFigures({ tokenCost, times }) {
  return [
    tokenCost != null && `${t("token_cost")} ${money(tokenCost)}`,
    times.length > 0 && `${t("mean_completion_time")} ${duration(sum(times) / times.length)}`,
  ];
}

function plainTable([{ whole, metrics: byMetric }], metrics, view) {
  const hasCost = metrics.some((metric) => metric.totals.cost != null);
  const cells = (metric) => {
    const totals = byMetric.get(metric.title) ?? new Totals();
    return [
      metricHeading(metric),
      rateBar(totals),
      countPills(totals, { metric: metric.title }, view),
      figure(totals.mean),
      ...(hasCost ? [totals.cost == null ? NOTHING : money(totals.cost)] : []),
      totals.scored.length ? histogram(totals.scored, metric) : NOTHING,
    ];
  };
  const headings = [
    t("metric"),
    t("pass_rate_with_interval"),
    t("results"),
    t("mean_score"),
    ...(hasCost ? [t("cost")] : []),
    t("scores"),
  ];
  const app = dotted(appFigures(whole));
  return [table("figures", headings, metrics.map(cells)), app && h("p.legend", null, app)];
}

/** One group's figures for one metric or, with none, for its cases as a whole. */
function groupCell({ group, whole, metrics }, metric, view) {
  const totals = metric ? metrics.get(metric.title) : whole;
  if (!totals?.cases) return h("span.nothing", null, NOTHING);
  const about = [
    t("count.cases", { n: totals.cases }),
    totals.mean != null && t("mean", { value: figure(totals.mean) }),
    totals.cost != null && `${t("cost")} ${money(totals.cost)}`,
    ...appFigures(totals),
  ];
  const filters = { group: view.grouping.groups.indexOf(group) + 1, ...(metric && { metric: metric.title }) };
  const tests = !view.isFiltered && metric && group.tests.find((each) => each.metric === metric.title);
  return h(
    "div.cell",
    null,
    rateBar(totals),
    fill(countPills(totals, filters, view, COUNTED.slice(1)), null, [h("span.muted.small", null, dotted(about))]),
    tests
      ? h(
          "div.shift.small",
          null,
          variantPill(tests.standing),
          h(
            "div",
            null,
            said(tests.difference).map((line) => h("div", null, line)),
          ),
        )
      : null,
  );
}

function groupsTable(groupTotals, metrics, view) {
  const byMetric = [{ text: t("all_metrics"), content: h("strong", null, t("all_metrics")) }].concat(
    metrics.map((metric) => ({ metric, text: metric.title, content: metricHeading(metric) })),
  );
  const areVariants = areSideBySide(view.grouping);
  const byGroup = weakestFirst(groupTotals, !areVariants && Number(view.state.weakest)).map((totals) => ({
    totals,
    text: said(totals.group.name),
    content: groupHeading(totals, view),
  }));
  const [down, across] = areVariants ? [byMetric, byGroup] : [byGroup, byMetric];
  const cells = (side) => [
    side.content,
    ...across.map((top) => groupCell(side.totals ?? top.totals, side.metric ?? top.metric, view)),
  ];
  const corner = areVariants ? t("metric") : view.grouping.key ? keyName(view.grouping.key) : t("group");
  return h(
    "div.sideways",
    { tabindex: 0 },
    table(`figures.groups.${areVariants ? "variants" : "slices"}`, [corner, ...across], down.map(cells)),
  );
}

function metricsCard(view) {
  const { grouping } = view;
  const groupTotals = grouping.groups.map((group) => totalsOfGroup(group, view));
  const metrics = report.metrics.filter(
    (metric) => !view.isByResult || groupTotals.some((totals) => totals.metrics.has(metric.title)),
  );
  const texts = grouping.texts && said(grouping.texts);
  const legend = [
    t("summary.legend"),
    texts && (view.isFiltered ? t("variants.filtered") : texts.legend),
    grouping.left_out > 0 && t("summary.more_groups", { n: grouping.left_out }),
  ];
  return [
    texts && !view.isFiltered && h("div.padded.standings", null, bullets("reasons", texts.standings)),
    groupTotals.length > 1 || grouping.key ? groupsTable(groupTotals, metrics, view) : plainTable(groupTotals, metrics, view),
    h("p.legend", null, legend.filter(Boolean).join(" ")),
  ];
}
