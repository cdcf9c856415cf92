// The page as a review: one result at a time, for a person to pass or fail without seeing the judge's verdict.

const CHOICES = { pass: ["P", "passed"], fail: ["F", "failed"], skip: ["S", "skipped"] };
const LONGEST_NOTE = 2000;
const { items } = report;

/** The next result with no answer, going round from a position. Past the last one is the closing card. */
function nextOpen(from) {
  const open = [...items.keys()].filter((index) => !labelFor(items[index].id).human);
  return open.find((index) => index >= from) ?? open[0] ?? items.length;
}

const linked = items.findIndex((item) => `#${item.id}` === location.hash);
let position = linked >= 0 ? linked : nextOpen(0);

function moveTo(target) {
  position = Math.max(0, Math.min(items.length, target));
  history.replaceState(null, "", `#${items[position]?.id ?? ""}`);
  showReview();
  scrollTo(0, 0);
}

function answer(human) {
  if (position === items.length) return;
  const { id } = items[position];
  // Skipping passes over a result, and so does not take back its label.
  if (human !== "skip" || !isLabelled(id)) keepLabel(id, { human });
  moveTo(nextOpen(position + 1));
}

function progress() {
  const metric = ([name, own]) => {
    const first = own.find((item) => !labelFor(item.id).human) ?? own[0];
    const done = t("review.progress", { done: own.filter((item) => isLabelled(item.id)).length, n: own.length });
    const element = button("chip", () => moveTo(items.indexOf(first)), h("strong", null, name), ` ${done}`);
    return fill(element, { "aria-current": name === items[position]?.title && "true" }, []);
  };
  const download = fill(button("action", downloadLabels, t("review.download")), { id: "download" }, []);
  return h("div.hero", null, h("div.chips", null, [...Map.groupBy(items, (item) => item.title)].map(metric)), download);
}

function question({ metric, step, asks }) {
  const known = translated(`asks.${metric}`, null);
  return h(
    "div.padded.block.asks",
    null,
    h("h2", null, metric, step && h("span.muted", null, ` · ${step}`)),
    known && h("p", null, known),
    isEmpty(asks) ? !known && h("p.muted", null, t("review.unknown_question")) : box(tree(asks)),
  );
}

function itemCard(item) {
  const { case: testCase, span } = item;
  const whole = () => [
    caseTexts(testCase),
    !isEmpty(testCase.turns) && conversationBlock({ case: testCase, results: [] }),
    !isEmpty(testCase.trace) && traceBlock(testCase.trace, []),
  ];
  const ofStep = () => [
    h("div.columns", null, stepSides(span)),
    field(t("other_fields"), span.other),
    fold("more", t("review.whole_case"), () => h("div.block", null, whole())),
  ];
  return h("div.card", { id: "item" }, question(item), h("div.padded.block.ruled", null, span ? ofStep() : whole()));
}

function closingCard() {
  const done = items.filter((item) => isLabelled(item.id)).length;
  return h(
    "div.card.padded.block",
    { id: "done" },
    h("h2", null, t("review.done", { done, n: items.length })),
    h("p", null, t("review.next_step")),
    h("code", null, "deepeval-ext agreement RUN --labels labels.csv"),
  );
}

function answerBar(item) {
  const label = item && labelFor(item.id);
  const choice = ([human, [key, tone]]) => {
    const element = button(`action.${tone}`, () => answer(human), t(`review.${human}`), h("kbd", null, key));
    return fill(element, { id: human, "aria-pressed": `${label.human === human}` }, []);
  };
  const step = (name, sign, target) => {
    const properties = { id: name, "aria-label": t(name), disabled: target < 0 || target > items.length };
    return fill(button("action", () => moveTo(target), sign), properties, []);
  };
  const note = () =>
    h("input", {
      id: "note",
      value: label.note,
      placeholder: t("review.note"),
      "aria-label": t("review.note"),
      maxlength: LONGEST_NOTE,
      autocomplete: "off",
      oninput: ({ target }) => keepLabel(item.id, { note: target.value }),
    });
  return h(
    "div.answers",
    null,
    item && [Object.entries(CHOICES).map(choice), note()],
    step("previous", "←", position - 1),
    item && h("span.muted", { id: "position", role: "status" }, `${count(position + 1)} / ${count(items.length)}`),
    step("next", "→", position + 1),
  );
}

function showReview() {
  const item = items[position];
  refill(
    byId("review"),
    progress(),
    unsavedLabels.size > 0 ? problem(t("review.unsaved")) : h("p.muted", null, t("review.blind")),
    item ? itemCard(item) : closingCard(),
    answerBar(item),
  );
}

function showIn(chosen) {
  showHeader(chosen, "review");
  showReview();
}

function onReviewKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.repeat) return;
  if (event.target.id === "note") {
    if (!event.isComposing && ["Enter", "Escape"].includes(event.key)) event.target.blur();
    return;
  }
  const actions = {
    ...Object.fromEntries(Object.entries(CHOICES).map(([human, [key]]) => [key, () => answer(human)])),
    N: () => byId("note")?.focus(),
    ARROWLEFT: () => moveTo(position - 1),
    ARROWRIGHT: () => moveTo(position + 1),
  };
  // With Japanese input on, a letter arrives as "Process", and only its place on the keyboard is known.
  const action = actions[(event.key === "Process" ? event.code.replace("Key", "") : event.key).toUpperCase()];
  if (!action) return;
  event.preventDefault();
  action();
}

refill(document.querySelector("main"), h("div.block", { id: "review" }));
showIn(openingLanguage());
addEventListener("keydown", onReviewKey);
