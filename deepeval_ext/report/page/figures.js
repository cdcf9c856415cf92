// The table of metrics, for the cases that the filters leave: plain, with a row for each group, or a column for each variant.

const MOST_COLUMNS = 6;
const STANDING_TONES = { better: "passed", worse: "failed", cannot_tell: "skipped" };
const standingPill = (standing) => h(`span.pill.${STANDING_TONES[standing]}`, null, t(`standing.${standing}`));

/** Adds to the filters, and goes to the cases. */
const narrowing = (filters) => () => {
  go(filters);
  showList();
};

function metricHeading(metric) {
  const { thresholds } = metric;
  const threshold =
    thresholds.length > 1
      ? t("range", { low: figure(thresholds[0], 6), high: figure(thresholds.at(-1), 6) })
      : figure(thresholds[0], 6);
  const about = [
    thresholds.length ? t("threshold", { value: threshold }) : t("no_threshold"),
    metric.lower_is_better && t("lower_is_better"),
  ];
  return twoLines(
    button("link.name", narrowing({ metric: metric.name }), metric.name),
    dotted([...about, ...metric.judges]),
  );
}

function groupHeading({ group }, view) {
  const number = view.grouping.groups.indexOf(group) + 1;
  return button("link.name", narrowing({ group: number }), said(group.name));
}

function countPills(tally, filters, view, statuses = TALLIED) {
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
    statuses.map((status) => tally.counts[status] > 0 && pill(status, status, tally.counts[status])),
    tally.nothingJudged > 0 && pill("nothing_judged", "unjudged", tally.nothingJudged),
  );
}

function plainTable([{ metrics: tallies }], metrics, view) {
  const hasCost = metrics.some((metric) => metric.tally.cost != null);
  const cells = (metric) => {
    const tally = tallies.get(metric.name) ?? new Tally();
    return [
      metricHeading(metric),
      rateBar(tally),
      countPills(tally, { metric: metric.name }, view),
      figure(tally.mean),
      ...(hasCost ? [tally.cost == null ? NOTHING : money(tally.cost)] : []),
      tally.scored.length ? histogram(tally.scored, metric) : NOTHING,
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
  return table("figures", headings, metrics.map(cells));
}

/** One group's figures for one metric or, with none, for its cases as a whole. */
function groupCell({ group, whole, metrics }, metric, view) {
  const tally = metric ? metrics.get(metric.name) : whole;
  if (!tally?.cases) return NOTHING;
  const about = [
    t("count.cases", { n: tally.cases }),
    tally.mean != null && t("mean", { value: figure(tally.mean) }),
    tally.cost != null && money(tally.cost),
  ];
  const filters = { group: view.grouping.groups.indexOf(group) + 1, ...(metric && { metric: metric.name }) };
  const shift = !view.isFiltered && metric && group.variant?.shifts.find((each) => each.metric === metric.name);
  return h(
    "div.cell",
    null,
    rateBar(tally),
    fill(countPills(tally, filters, view, TALLIED.slice(1)), null, [h("span.muted.small", null, dotted(about))]),
    shift
      ? h(
          "div.shift.small",
          null,
          standingPill(shift.standing),
          h(
            "div",
            null,
            said(shift.difference).map((line) => h("div", null, line)),
          ),
        )
      : null,
  );
}

function groupsTable(tallies, metrics, view) {
  const byMetric = [{ text: t("all_metrics"), content: h("strong", null, t("all_metrics")) }].concat(
    metrics.map((metric) => ({ metric, text: metric.name, content: metricHeading(metric) })),
  );
  const byGroup = tallies.map((tally) => ({ tally, text: said(tally.group.name), content: groupHeading(tally, view) }));
  const areVariants =
    tallies.length <= MOST_COLUMNS && tallies.slice(1).every(({ group }) => group.variant?.against === 0);
  const [down, across] = areVariants ? [byMetric, byGroup] : [byGroup, byMetric];
  const cells = (side) => [
    side.content,
    ...across.map((top) => groupCell(side.tally ?? top.tally, side.metric ?? top.metric, view)),
  ];
  const corner = areVariants ? t("metric") : view.grouping.key || t("group");
  return h(
    "div.sideways",
    { tabindex: 0 },
    table(`figures.groups.${areVariants ? "variants" : "slices"}`, [corner, ...across], down.map(cells)),
  );
}

function metricsCard(view) {
  const { grouping } = view;
  const tallies = grouping.groups.map((group) => tallyGroup(group, view));
  const metrics = report.metrics.filter(
    (metric) => !view.isByResult || tallies.some((tally) => tally.metrics.has(metric.name)),
  );
  const texts = grouping.texts && said(grouping.texts);
  const legend = [
    t("summary.legend"),
    texts && (view.isFiltered ? t("variants.filtered") : texts.legend),
    grouping.left_out > 0 && t("summary.more_groups", { n: grouping.left_out }),
  ];
  return [
    texts && !view.isFiltered && h("div.padded.standings", null, bullets("reasons", texts.standings)),
    tallies.length > 1 || grouping.key ? groupsTable(tallies, metrics, view) : plainTable(tallies, metrics, view),
    h("p.legend", null, legend.filter(Boolean).join(" ")),
  ];
}
