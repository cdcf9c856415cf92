// The page as a review: one result at a time, for a person to pass or fail without seeing the judge's verdict.

const CHOICES = { pass: ["P", "passed"], fail: ["F", "failed"], skip: ["S", "skipped"] };
const LONGEST_NOTE = 2000;
const { items } = report;

const withAnswer = (answer) => [...items.keys()].filter((index) => labelFor(items[index].id).answer === answer);

/** The next result with that answer, going round from a position. Past the last one is the closing card. */
function nextWith(answer, from) {
  const found = withAnswer(answer);
  return found.find((index) => index >= from) ?? found[0] ?? items.length;
}

const linkedPosition = () => (Number(location.hash.slice(1)) >= 1 ? parseInt(location.hash.slice(1), 10) - 1 : null);
let position = Math.min(items.length, linkedPosition() ?? nextWith("", 0));

function moveTo(target) {
  position = Math.max(0, Math.min(items.length, target));
  history.replaceState(null, "", `#${position < items.length ? position + 1 : ""}`);
  showReview();
  scrollTo(0, 0);
}

function give(answer) {
  const item = items[position];
  if (!item) return;
  // Skipping passes over a result, and so does not take back its label.
  if (answer !== "skip" || !isLabelled(item)) keepLabel(item.id, { answer });
  moveTo(answer ? nextWith("", position + 1) : position);
}

const action = (id, tone, onclick, properties, ...children) =>
  fill(button(`action${tone}`, onclick, children), { id, ...properties }, []);

function progress() {
  const metric = ([name, own]) => {
    const first = own.find((item) => !labelFor(item.id).answer) ?? own[0];
    const done = t("review.progress", { done: own.filter(isLabelled).length, n: own.length });
    const element = button("chip", () => moveTo(items.indexOf(first)), h("strong", null, name), ` ${done}`);
    return fill(element, { "aria-current": name === items[position]?.title && "true" }, []);
  };
  const skipped = withAnswer("skip").length;
  const toSkipped = () => moveTo(nextWith("skip", position + 1));
  return h(
    "div.hero",
    null,
    h("div.chips", null, [...Map.groupBy(items, (item) => item.title)].map(metric)),
    h(
      "div.chips",
      null,
      skipped > 0 && action("skipped", "", toSkipped, null, t("review.to_skipped", { n: skipped })),
      action("download", "", downloadLabels, null, t("review.download")),
    ),
  );
}

function question({ metric, step, asks }) {
  const known = translated(`asks.${metric}`, null);
  const shown = ([name, value]) => [
    fieldName(name),
    name === "evaluation_params" && Array.isArray(value) ? value.map(fieldName).join(t("comma")) : tree(value, 1),
  ];
  return h(
    "div.padded.block.asks",
    null,
    h("h2", null, metric, step && h("span.muted", null, ` · ${step}`)),
    known && h("p", null, known),
    isEmpty(asks)
      ? !known && h("p.muted", null, t("review.unknown_question"))
      : box(facts("pairs", Object.entries(asks).map(shown))),
  );
}

function itemCard(item) {
  const { case: testCase, span, trace, reads_trace: readsTrace } = item;
  const whole = () => [
    caseTexts(testCase),
    field(t("tags"), testCase.tags),
    !isEmpty(testCase.turns) && conversationBlock({ case: testCase, results: [] }, true),
    trace.length > 0 && traceBlock(trace, [], readsTrace),
  ];
  const ofStep = () => [
    h("div.columns", null, stepSides(span)),
    field(t("other_fields"), span.other),
    fold("more", t("review.whole_case"), () => h("div.block", null, whole()), readsTrace),
  ];
  return h("div.card", { id: "item" }, question(item), h("div.padded.block.ruled", null, span ? ofStep() : whole()));
}

function closingCard() {
  const command = `deepeval-ext agreement ${report.run_argument} --labels labels.csv`;
  return h(
    "div.card.padded.block",
    { id: "done" },
    h("h2", null, t("review.done", { done: items.filter(isLabelled).length, n: items.length })),
    h("p", null, t("review.next_step")),
    h("code", null, language === "en" ? command : `${command} --lang ${language}`),
  );
}

function answerControls(item) {
  const label = labelFor(item.id);
  const choice = ([answer, [key, tone]]) => {
    // The second click of a double click would land on the next result, which has not been read.
    const onclick = ({ detail }) => detail < 2 && give(answer);
    const properties = { "aria-pressed": `${label.answer === answer}` };
    return action(answer, `.${tone}`, onclick, properties, t(`review.${answer}`), h("kbd", null, key));
  };
  return [
    Object.entries(CHOICES).map(choice),
    action("clear", "", () => give(""), { disabled: !label.answer }, t("review.clear"), h("kbd", null, "C")),
    h("input", {
      id: "note",
      value: label.note,
      placeholder: t("review.note"),
      "aria-label": t("review.note"),
      maxlength: LONGEST_NOTE,
      autocomplete: "off",
      oninput: ({ target }) => keepLabel(item.id, { note: target.value }),
    }),
  ];
}

function positionControls() {
  const step = (name, sign, target) => {
    const properties = { "aria-label": t(name), disabled: target < 0 || target > items.length };
    return action(name, "", () => moveTo(target), properties, sign);
  };
  const jump = (event) => {
    event.preventDefault();
    const typed = parseInt(folded(byId("position").value), 10);
    moveTo(typed >= 1 ? Math.min(typed, items.length) - 1 : position);
  };
  const number = h("input", {
    id: "position",
    value: position < items.length ? position + 1 : "",
    inputmode: "numeric",
    autocomplete: "off",
    title: t("review.go_to"),
    "aria-label": t("review.go_to"),
    onfocus: ({ target }) => target.select(),
  });
  const total = h("span.muted", null, `/ ${count(items.length)}`);
  const [back, on] = [step("previous", "←", position - 1), step("next", "→", position + 1)];
  return h("form", { onsubmit: jump }, back, number, total, on);
}

function showReview() {
  const item = items[position];
  refill(
    byId("review"),
    progress(),
    unsavedLabels.size > 0 ? problem(t("review.unsaved")) : h("p.muted", null, t("review.blind")),
    item ? itemCard(item) : closingCard(),
    h("div.answers", null, item && answerControls(item), positionControls()),
  );
}

function showIn(chosen) {
  showHeader(chosen, "review");
  showReview();
}

function onReviewKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.repeat) return;
  if (event.target.tagName === "INPUT") {
    const isDone = event.key === "Escape" || (event.key === "Enter" && event.target.id === "note");
    if (isDone && !event.isComposing) event.target.blur();
    return;
  }
  const actions = {
    ...Object.fromEntries(Object.entries(CHOICES).map(([answer, [key]]) => [key, () => give(answer)])),
    C: () => give(""),
    G: () => byId("position").focus(),
    N: () => byId("note")?.focus(),
    ARROWLEFT: () => moveTo(position - 1),
    ARROWRIGHT: () => moveTo(position + 1),
  };
  // With Japanese input on, a letter arrives as "Process", and only its place on the keyboard is known.
  const act = actions[(event.key === "Process" ? event.code.replace("Key", "") : event.key).toUpperCase()];
  if (!act) return;
  event.preventDefault();
  act();
}

refill(document.querySelector("main"), h("div.block", { id: "review" }));
showIn(openingLanguage());
addEventListener("keydown", onReviewKey);
addEventListener("hashchange", () => moveTo(linkedPosition() ?? position));
