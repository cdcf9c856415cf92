// Counting the cases that the filters leave, which Python cannot know in advance.
// It counts as analysis/summaries/totals.py does, and a test holds the two equal. Every paired test is Python's.

const Z = 1.959963984540054;

function wilson(rate, trials) {
  const pull = (Z * Z) / trials;
  const centre = (rate + pull / 2) / (1 + pull);
  const margin = Math.sqrt(pull * rate * (1 - rate) + (pull * pull) / 4) / (1 + pull);
  return [rate === 0 ? 0 : centre - margin, rate === 1 ? 1 : centre + margin];
}

class Totals {
  counts = {};
  cost = null;
  tokenCost = null;
  times = [];
  nothingJudged = 0;
  scored = [];
  #passed = 0;
  #verdicts = 0;
  #cases = new Set();
  #trials = new Set();

  /** `item` is a case or a result. Those of one `owner` are not independent, and do not narrow the interval. */
  add(item, owner, isInPassRate = true) {
    for (const status of statusesOf(item)) this.counts[status] = (this.counts[status] ?? 0) + 1;
    this.#cases.add(owner);
    if (isInPassRate && (item.status === "passed" || item.status === "failed")) {
      this.#trials.add(owner);
      this.#verdicts++;
      if (item.status === "passed") this.#passed++;
    }
    if (item.evaluation_cost != null) this.cost += item.evaluation_cost;
    if (item.token_cost != null) this.tokenCost += item.token_cost;
    if (item.completion_time != null) this.times.push(item.completion_time);
    if (item.score != null && item.error == null) this.scored.push(item);
    if (judgedNothing(item)) this.nothingJudged++;
  }

  get cases() {
    return this.#cases.size;
  }

  get pass_rate() {
    return this.#verdicts ? this.#passed / this.#verdicts : null;
  }

  get interval() {
    return this.#verdicts ? wilson(this.pass_rate, this.#trials.size) : null;
  }

  get mean() {
    return this.scored.length ? sum(this.scored.map((result) => result.score)) / this.scored.length : null;
  }
}

const statusesOf = (item) => (item.also_errored ? [item.status, "errored"] : [item.status]);
/** A line's status. A case that passed does not keep its tick if its test then failed. */
const statusOf = (row) => (row.failure ? "failed" : row.case.status);
/** The row of figures that a result belongs to: its metric, with its step if it has one. */
const metricOf = (result) => result.title ?? result.name;
const judgedNothing = (result) => result.extra?.nothingJudged === true;

/** A group's cases as a whole, and each of its metrics. */
function totalsOfGroup(group, { matching, isChosen }) {
  const [whole, metrics] = [new Totals(), new Map()];
  for (const repeats of group.cases) {
    for (const row of repeats.map((index) => rows[index]).filter((row) => matching.has(row))) {
      whole.add(row.case, repeats, !row.case.flaky);
      for (const result of row.results.filter(isChosen)) {
        if (!metrics.has(metricOf(result))) metrics.set(metricOf(result), new Totals());
        metrics.get(metricOf(result)).add(result, repeats);
      }
    }
  }
  return { group, whole, metrics };
}
