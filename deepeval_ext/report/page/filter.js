// The view that a state asks for: which cases its filters select, how they are grouped, and in what order.

const groupingId = (grouping) => grouping.key || "none";

/** For each row, its groups, and the variants of its case with the metrics on which they disagree. */
function indexGrouping(grouping) {
  if (grouping.index) return grouping.index;
  const [groupsOf, siblingsOf, members] = [new Map(), new Map(), new Map()];
  for (const group of grouping.groups) {
    for (const indices of group.cases) {
      const repeats = indices.map((index) => rows[index]);
      if (grouping.texts) members.set(indices[0], repeats);
      for (const row of repeats) groupsOf.get(row)?.push(group) ?? groupsOf.set(row, [group]);
    }
  }
  for (const [variants, disagreements] of grouping.shared) {
    const member = ([group, index]) => ({ group: grouping.groups[group], repeats: members.get(index) });
    const siblings = { members: variants.map(member), disagreements };
    for (const row of siblings.members.flatMap(({ repeats }) => repeats)) siblingsOf.set(row, siblings);
  }
  return (grouping.index = { groupsOf, siblingsOf });
}

function viewOf(state) {
  const { status, change, metric, tag, param } = state;
  const grouping = report.groupings.find((each) => groupingId(each) === state.by) ?? report.groupings[0];
  const { groupsOf, siblingsOf } = indexGrouping(grouping);
  const group = grouping.groups[state.group - 1];
  const terms = folded(state.q).split(/\s+/).filter(Boolean);
  const params = param && paramsMatching(param);

  // Beside a metric or a param, a status or a change is that of its result: "failed" and "Tone" is where Tone failed.
  const isByResult = Boolean(metric || param);
  const isChosen = (result) =>
    (!metric || metricOf(result) === metric) && (!param || paramsOf(result).some((text) => params.has(text)));
  const flips = isByResult && ["regressed", "fixed", "changed"].includes(change);
  const hasStatus = (item) =>
    !status || (status === "nothing_judged" ? judgedNothing(item) : statusesOf(item).includes(status));
  const isWanted = (result) => isChosen(result) && hasStatus(result) && (!flips || result.change === change);
  const fits = (row) => {
    if (metric && change === "incomplete") return Boolean(row.before?.lost?.includes(metric)) && hasStatus(row.case);
    if (!flips && (change ? row.change !== change : row.change === "vanished" && !terms.length)) return false;
    if (row.failure && !isByResult && status === "failed") return true;
    if (status === "test_failed") return Boolean(row.failure) && (!isByResult || row.results.some(isChosen));
    return isByResult || status === "nothing_judged" ? row.results.some(isWanted) : hasStatus(row.case);
  };
  const disagrees = (found) => (metric ? found?.includes(metric) : found?.length);
  const selected = rows.filter(
    (row) =>
      (!tag || row.case.tags?.includes(tag)) &&
      (!group || groupsOf.get(row)?.includes(group)) &&
      (!state.disagree || disagrees(siblingsOf.get(row)?.disagreements)) &&
      fits(row) &&
      terms.every((term) => searchText(row).includes(term)),
  );

  const leadingResult = leaderBy(state.sort, isChosen);
  const isJoined = siblingsOf.size > 0 && !group;
  const sorted = sortRows(selected, state.sort, leadingResult);
  return {
    ...{ state, grouping, siblingsOf, isByResult, isChosen, isWanted, isJoined, leadingResult },
    groupsOf: (row) => (grouping.groups.length > 1 && groupsOf.get(row)?.slice(0, 3)) || [],
    isFiltered: FILTERS.some((name) => state[name]),
    matching: new Set(selected),
    // The variants of a case share a line.
    lines: isJoined
      ? [...Map.groupBy(sorted, (row) => siblingsOf.get(row) ?? row).values()].map(([first]) => first)
      : sorted,
  };
}

/** For the sorts by score, the figure by which a result is ranked, the least first. */
const RANKS = new Map([
  ["lowest", (result) => result.score],
  ["highest", (result) => -result.score],
  ["moved", (result) => (result.was == null ? null : -Math.abs(result.score - result.was))],
]);

/** A function that gives the result by which a row is sorted, if it is sorted by one. */
function leaderBy(sort, isChosen) {
  const rank = RANKS.get(sort);
  if (!rank) return () => undefined;
  return (row) => {
    const ranked = row.results.filter((result) => result.score != null && isChosen(result) && rank(result) != null);
    return ranked.reduce((best, result) => (rank(result) < rank(best) ? result : best), ranked[0]);
  };
}

function sortRows(selected, sort, leadingResult) {
  if (sort === "name") {
    // One order for every reader, so that a link shows all the same cases. It sorts English as English does.
    const { compare } = new Intl.Collator("ja", { numeric: true });
    return selected.toSorted((a, b) => compare(titleOf(a), titleOf(b)));
  }
  const byScore = (result) => (result ? RANKS.get(sort)(result) : Number.MAX_VALUE);
  const keys = new Map([
    ["order", (row) => row.index],
    ["slowest", (row) => -(row.case.run_duration ?? 0)],
    ["costliest", (row) => -(row.case.evaluation_cost ?? 0)],
    ...[...RANKS.keys()].map((name) => [name, (row) => byScore(leadingResult(row))]),
  ]);
  const urgency = (row) => (row.failure ? 0 : row.change === "regressed" ? 1 : 2);
  const key = keys.get(sort) ?? ((row) => 3 * STATUSES.indexOf(statusOf(row)) + urgency(row));
  return selected
    .map((row) => [key(row), row])
    .sort((a, b) => a[0] - b[0])
    .map(([, row]) => row);
}
