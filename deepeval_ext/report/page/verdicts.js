// The verdicts in a result's evidence: what each is about, whether it passes, and which turn it judges.
// DeepEval's files say none of this, so it is known here for its own metrics, and never guessed for others.

const YES_PASSES = [
  "Answer Relevancy",
  "Argument Correctness",
  "Contextual Precision",
  "Contextual Recall",
  "Contextual Relevancy",
  "Conversation Completeness",
  "Conversation Relevancy",
  "Faithfulness",
  "Hallucination",
  "Prompt Alignment",
  "Summarization",
  "Turn Faithfulness",
  "Turn Relevancy",
];
const YES_FAILS = ["Bias", "Knowledge Retention", "Misuse", "Non-Advice", "PII Leakage", "Role Violation", "Toxicity"];
const JUDGED_LISTS = [
  "statements",
  "claims",
  "opinions",
  "extracted_pii",
  "advices",
  "misuses",
  "role_violations",
  "user_intentions",
];
const JUDGED_KEYS = ["statement", "claim", "quote", "condition", "question"];

/** "passed", "failed", or "skipped" for a verdict that is neither or whose meaning is not known. */
function statusOfVerdict(word, { name, extra }) {
  const meanings = new Map(Object.entries({ pass: "passed", fail: "failed" }));
  if (YES_PASSES.includes(name)) meanings.set("yes", "passed").set("no", "failed");
  if (YES_FAILS.includes(name)) meanings.set("yes", "failed").set("no", "passed");
  if (name === "Summarization" || extra.params?.penalize_ambiguous_claims) meanings.set("borderline", "failed");
  return meanings.get(plainWord(word)) ?? "skipped";
}

const plainWord = (word) => asText(word)?.trim().toLowerCase().replace(/^idk$/, "borderline");

/** The index of the turn that each verdict judges, in order, for the metrics that give one verdict to a reply. */
function judgedTurns(metric, evidence, turns) {
  const replies = [...turns.keys()].filter((index) => turns[index].role === "assistant");
  if (metric === "Turn Relevancy" || metric === "Conversation Relevancy") {
    // Each verdict is on the last reply before the user speaks again. A greeting before the user's first turn has none.
    const first = turns.findIndex((turn) => turn.role === "user");
    return replies.filter((index) => index > first && (turns[index + 1]?.role ?? "user") === "user");
  }
  if (metric === "Knowledge Retention" && evidence.knowledges?.length === turns.length) {
    const first = Array.from(evidence.knowledges).findIndex((known) => !isEmpty(known?.data));
    return replies.filter((index) => index > first);
  }
  return [];
}

/** The texts that a list of verdicts is about, with their key in the evidence if they are from there. */
function judgedTexts(verdicts, evidence, result, source) {
  const given = new Map([
    ["Contextual Precision", source.retrieval_context],
    ["Hallucination", source.context],
    ["Argument Correctness", source.tools_called],
    ["Prompt Alignment", result.extra.params?.prompt_instructions],
  ]);
  const candidates = [...JUDGED_LISTS.map((key) => [evidence[key], key]), [given.get(result.name)]];
  // With one verdict too few or too many, there is no telling which belongs to which.
  return candidates.find(([texts]) => Array.isArray(texts) && texts.length === verdicts.length) ?? [];
}

/** DeepEval keeps verdicts as a list, in a holder, or as a list of holders. */
function flatVerdicts(value) {
  const isHolder = (each) => isObject(each) && Object.keys(each).length === 1 && Array.isArray(each.verdicts);
  const verdicts = isHolder(value)
    ? value.verdicts
    : isListOf(value, isHolder)
      ? value.flatMap((each) => each.verdicts)
      : value;
  return isListOf(verdicts, isObject) ? verdicts : null;
}

function readVerdict(entry, result, text, turn, turns) {
  if (result.name === "Role Adherence") {
    // It lists only the replies that broke character. The judge counts them itself, and may point at the user.
    const reply = turns[entry.index]?.role === "assistant" ? entry.index : null;
    return { turn: reply, word: t("out_of_character"), status: "failed", reason: entry.reason };
  }
  const subjectKey = JUDGED_KEYS.find((key) => entry[key] != null);
  const wordKey = ["verdict", "summary_verdict", "status"].find((key) => key in entry);
  const { [subjectKey]: subject = text, [wordKey]: word, reason, ...rest } = entry;
  // A question that the original does not answer is not held against its summary.
  const status = rest.original_verdict === "no" ? "skipped" : statusOfVerdict(word, result);
  return { subject, turn, word, status, reason, rest };
}

/** A result's lists of verdicts by key, and the evidence that they leave. `source` is the case or span measured. */
function readEvidence(result, source) {
  const evidence = isObject(result.extra?.evidence) ? result.extra.evidence : {};
  const [lists, left, turns] = [new Map(), new Map(Object.entries(evidence)), source.turns ?? []];
  for (const [key, value] of Object.entries(evidence)) {
    const verdicts = key.includes("verdicts") && flatVerdicts(value);
    if (!verdicts) continue;
    const isNamed = verdicts.every((entry) => JUDGED_KEYS.some((name) => entry[name] != null));
    const [texts, textsKey] = isNamed ? [] : judgedTexts(verdicts, evidence, result, source);
    const indices = judgedTurns(result.name, evidence, turns);
    const turnOf = (position) => (indices.length === verdicts.length ? indices[position] : null);
    lists.set(
      key,
      verdicts.map((entry, i) => readVerdict(entry, result, texts?.[i], turnOf(i), turns)),
    );
    left.delete(key);
    left.delete(textsKey);
  }
  return { lists, left };
}

/** A "yes" or a "no" is shown as what it comes to, since one metric's "yes" is another's "no". */
function verdictWord({ word, status }) {
  if (word == null) return null;
  const [plain, isKnown] = [plainWord(word), status !== "skipped"];
  const isReplaced = isKnown && ["yes", "no", "pass", "fail"].includes(plain);
  const text = isReplaced ? t(`status.${status}`) : translated(`word.${plain}`, asText(word));
  return h(`span.pill.${status}`, null, isKnown && `${MARKS[status]} `, text);
}
