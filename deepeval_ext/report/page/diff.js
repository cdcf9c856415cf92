// The difference between two outputs, word by word. The browser knows where Japanese words end.

const MOST_EDITS = 3000;

const segments = (text, granularity) =>
  Array.from(new Intl.Segmenter(undefined, { granularity }).segment(text), (part) => part.segment);

/**
 * For each of two lists, which of its items the other has too, or null if they differ by too many edits.
 * This is Myers's method, whose cost grows with the edits and hardly with the length.
 */
function commonItems(a, b) {
  // reach[d][i] is how far into `a` one gets with d edits, i of them deletions.
  const reach = [];
  const isInsertion = (d, i) => i === 0 || (i < d && reach[d - 1][i - 1] < reach[d - 1][i]);
  const startOf = (d, i) => (d === 0 ? 0 : isInsertion(d, i) ? reach[d - 1][i] : reach[d - 1][i - 1] + 1);
  for (let d = 0; d <= MOST_EDITS; d++) {
    reach.push(new Int32Array(d + 1));
    for (let i = 0; i <= d; i++) {
      let x = startOf(d, i);
      const shift = d - 2 * i;
      while (x < a.length && x + shift < b.length && a[x] === b[x + shift]) x++;
      reach[d][i] = x;
      if (x < a.length || x + shift < b.length) continue;
      const [inA, inB] = [a.map(() => false), b.map(() => false)];
      for (; d >= 0; d--) {
        for (let at = startOf(d, i); at < reach[d][i]; at++) inA[at] = inB[at + d - 2 * i] = true;
        if (!isInsertion(d, i)) i--;
      }
      return [inA, inB];
    }
  }
  return null;
}

/** A line break or a tab that changed gets a sign, or there would be nothing to see. */
function visible(text) {
  const signs = { "\n": "↵", "\r": "␍", "\t": "→" };
  return text
    .split(/([\n\r\t])/)
    .map((part) => [Object.hasOwn(signs, part) && h("span.sign", { "data-sign": signs[part] }), part]);
}

function highlighted(items, common, tag) {
  const runs = [];
  items.forEach((item, i) =>
    i && common[i] === common[i - 1] ? (runs.at(-1).text += item) : runs.push({ text: item, same: common[i] }),
  );
  const parts = runs.map((run) => (run.same ? run.text : h(tag, null, visible(run.text))));
  return h("span.text", null, h("span", { dir: "auto" }, parts));
}

function diff(before, after) {
  for (const granularity of ["word", "sentence", null]) {
    const [a, b] = [before, after].map((text) => (granularity ? segments(text, granularity) : [text]));
    const common = commonItems(a, b);
    if (!common) continue;
    const [old, now] = [highlighted(a, common[0], "del"), highlighted(b, common[1], "ins")];
    return h("div.columns", null, field(t("baseline_output"), old), field(t("this_output"), now));
  }
}
