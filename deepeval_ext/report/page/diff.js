// The difference between two outputs, word by word. The browser knows where Japanese words end.

const MOST_COMPARISONS = 4e6;

function words(text) {
  return Array.from(new Intl.Segmenter(undefined, { granularity: "word" }).segment(text), (part) => part.segment);
}

/** For each of two lists, which of its items belong to their longest common subsequence. */
function commonItems(a, b) {
  const inA = new Array(a.length).fill(false);
  const inB = new Array(b.length).fill(false);
  let [start, endA, endB] = [0, a.length, b.length];
  for (; start < endA && start < endB && a[start] === b[start]; start++) inA[start] = inB[start] = true;
  while (start < endA && start < endB && a[endA - 1] === b[endB - 1]) inA[--endA] = inB[--endB] = true;
  const [rows, columns] = [endA - start, endB - start];
  if (rows * columns > MOST_COMPARISONS) return [inA, inB]; // the whole middle is then shown as changed

  const lengths = Array.from({ length: rows + 1 }, () => new Uint16Array(columns + 1));
  for (let i = rows - 1; i >= 0; i--) {
    for (let j = columns - 1; j >= 0; j--) {
      const same = a[start + i] === b[start + j];
      lengths[i][j] = same ? lengths[i + 1][j + 1] + 1 : Math.max(lengths[i + 1][j], lengths[i][j + 1]);
    }
  }
  for (let i = 0, j = 0; i < rows && j < columns;) {
    if (a[start + i] === b[start + j]) inA[start + i++] = inB[start + j++] = true;
    else if (lengths[i + 1][j] >= lengths[i][j + 1]) i++;
    else j++;
  }
  return [inA, inB];
}

function highlighted(items, common, tag) {
  const runs = [];
  items.forEach((item, i) =>
    i && common[i] === common[i - 1] ? (runs.at(-1).text += item) : runs.push({ text: item, same: common[i] }),
  );
  return h(
    "span.text",
    null,
    runs.map((run) => (run.same ? run.text : h(tag, null, run.text))),
  );
}

function diff(before, after) {
  const [a, b] = [words(before), words(after)];
  const [inA, inB] = commonItems(a, b);
  return h(
    "div.columns",
    null,
    field("Baseline output", highlighted(a, inA, "del")),
    field("This output", highlighted(b, inB, "ins")),
  );
}
