// A person's labels: kept in the browser as they are given, and downloaded as a CSV file.

const unsavedLabels = new Map();
const labelsInFiles = new Map(Object.entries(report.labels));

/**
 * The later of the answers in the browser and in `--labels`. At the same time it is the file's, which may have been
 * edited since it was downloaded. The browser's is read each time, so that two tabs add to each other's work.
 */
function labelFor(id) {
  const inFile = labelsInFiles.get(id);
  const kept = unsavedLabels.get(id) ?? JSON.parse(remembered(`label.${id}`));
  if (inFile && !(Date.parse(kept?.answered_at) > Date.parse(inFile.answered_at))) return inFile;
  return { answer: kept?.human ?? "", note: kept?.note ?? "", answered_at: kept?.answered_at ?? "" };
}

function keepLabel(id, changes) {
  const { answer, note, answered_at: before } = { ...labelFor(id), ...changes };
  // Later than the answer that it replaces, even if that was given by a clock that runs ahead.
  const time = new Date(Math.max(Date.now(), Date.parse(before) + 1 || 0));
  const label = { human: answer, note, answered_at: time.toISOString() };
  if (remembered(`label.${id}`, JSON.stringify(label))) unsavedLabels.delete(id);
  else unsavedLabels.set(id, label);
}

const isLabelled = ({ id }) => ["pass", "fail"].includes(labelFor(id).answer);

/** With the rows of `--labels` that are outside this sample, so that the download can replace those files. */
function labelsCsv() {
  const guarded = (text, guards = "") => (new RegExp(`^${guards}(?:${report.formula})`).test(text) ? `'${text}` : text);
  const inSample = new Map(report.items.map((item) => [item.id, item.cells]));
  const row = (id) => {
    const [{ answer, note, answered_at: time }, inFile] = [labelFor(id), labelsInFiles.get(id)];
    const size = inFile?.sample_size ?? (inSample.has(id) ? report.sample_size : "");
    // The reader takes one guard off a note, so a note that starts with one gets another.
    return [id, answer, guarded(note, "'*"), ...(inSample.get(id) ?? inFile.cells), `${size}`, time];
  };
  const rows = [...new Set([...inSample.keys(), ...labelsInFiles.keys()])].map(row);
  const columns = ["id", "human", "note", ...report.describing_columns, "sample_size", "answered_at"];
  const line = (cells) => `${cells.map((text) => `"${guarded(text).replaceAll('"', '""')}"`).join(",")}\r\n`;
  return `\ufeff${[columns, ...rows.filter(([, answer, note]) => answer || note)].map(line).join("")}`;
}

function downloadLabels() {
  const href = URL.createObjectURL(new Blob([labelsCsv()], { type: "text/csv" }));
  h("a", { href, download: "labels.csv" }).click();
}
