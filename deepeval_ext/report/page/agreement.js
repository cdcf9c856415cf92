// How far the judges agree with a person's labels.

function agreementSection({ metrics, notes }) {
  const line = ({ row, subject, grounds }) => {
    const open = () => reveal(go({ ...NO_FILTERS, case: row + 1 }));
    return [button("link", open, subject), h("div.muted", null, grounds)];
  };
  const list = ([heading, lines]) =>
    block(
      heading,
      firstFew(lines, 5, (some) => bullets("reasons", some.map(line))),
    );
  const card = (metric) =>
    h(
      "div.padded.block",
      null,
      h("h3", null, metric.name),
      h("div.hero", null, facts("facts", metric.facts), table("matrix", metric.headings, metric.rows)),
      h("div.columns", null, metric.disagreements.map(list)),
    );
  return section("agreement", t("agreement"), null, metrics.map(card), h("div.legend", null, bullets("reasons", notes)));
}
