// A person's labels: kept in the browser as they are given, and downloaded as a CSV file.

const LABEL_COLUMNS = ["id", "human", "note", "metric", "step", "input", "actual_output"];
const unsavedLabels = new Map();

const labelInFile = (id) => (Object.hasOwn(report.labels, id) ? report.labels[id] : null);

/** Read each time, so that two tabs add to each other's work. A row of `--labels` that changed since is the newer. */
function labelFor(id) {
  const [inFile, kept] = [labelInFile(id), unsavedLabels.get(id) ?? JSON.parse(remembered(`label.${id}`))];
  const isKeptNewer = kept && (!inFile || kept.replaces === JSON.stringify(inFile));
  return (isKeptNewer ? kept : inFile) ?? { human: "", note: "" };
}

function keepLabel(id, changes) {
  const label = { ...labelFor(id), ...changes, replaces: JSON.stringify(labelInFile(id)) };
  if (remembered(`label.${id}`, JSON.stringify(label))) unsavedLabels.delete(id);
  else unsavedLabels.set(id, label);
}

const isLabelled = (id) => ["pass", "fail"].includes(labelFor(id).human);

/** With the labels of `--labels` that are outside this sample, so that the download can replace that file. */
function labelsCsv() {
  const formula = new RegExp(`^(?:${report.formula})`);
  const quoted = (text) => `"${formula.test(text) ? "'" : ""}${text.replaceAll('"', '""')}"`;
  const cells = new Map(report.items.map((item) => [item.id, item.cells]));
  const rows = [...new Set([...cells.keys(), ...Object.keys(report.labels)])]
    .map((id) => [id, isLabelled(id) ? labelFor(id).human : "", labelFor(id).note, ...(cells.get(id) ?? [])])
    .filter(([, human, note]) => human || note);
  const line = (row) => `${LABEL_COLUMNS.map((_, column) => quoted(row[column] ?? "")).join(",")}\r\n`;
  return `\ufeff${[LABEL_COLUMNS, ...rows].map(line).join("")}`;
}

function downloadLabels() {
  const href = URL.createObjectURL(new Blob([labelsCsv()], { type: "text/csv" }));
  h("a", { href, download: "labels.csv" }).click();
}
