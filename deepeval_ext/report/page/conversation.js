// A conversation's turns, numbered, each with the verdicts that are known to be about it.

function verdictsByTurn({ case: testCase, results }) {
  const placed = results.flatMap((result) => {
    // DeepEval 2 measured a single reply with an ordinary metric.
    if (result.turn)
      return [{ result, turn: result.turn - 1, status: result.status, word: outcomeOf(result), reason: result.reason }];
    return [...readEvidence(result, testCase).lists.values()].flat().map((verdict) => ({ ...verdict, result }));
  });
  return Map.groupBy(worstFirst(placed), (verdict) => verdict.turn);
}

function conversationBlock(row, isOpen = false) {
  const verdicts = verdictsByTurn(row);
  const beside = (verdict) =>
    h(
      "li",
      null,
      verdictWord(verdict),
      h("strong", null, ` ${captionOf(verdict.result)} `),
      verdict.status !== "passed" && verdict.reason != null && tree(verdict.reason),
    );
  const turn = ({ role, content, ...rest }, index) => {
    const more = (name) => !isEmpty(rest[name]) && fold("more", fieldName(name), () => fieldsOf(rest, name), isOpen);
    const own = verdicts.get(index) ?? [];
    const hasFailed = own.some((verdict) => verdict.status === "failed");
    return h(
      `li.turn${role === "user" ? ".user" : ""}${hasFailed ? ".failed" : ""}`,
      null,
      h(
        "div.said",
        null,
        h(
          "h4",
          null,
          hasFailed && mark("failed"),
          dotted([t("turn", { n: index + 1 }), translated(`role.${role}`, role)]),
        ),
        prose(content ?? ""),
        MATERIAL.map(more),
      ),
      own.length > 0 && h("ul.beside", null, own.map(beside)),
    );
  };
  return block(t("conversation"), h("ol.turns", null, row.case.turns.map(turn)));
}
