import concierge
from deepeval import compare
from deepeval.metrics import ArenaGEval
from deepeval.test_case import ArenaTestCase, Contestant, LLMTestCase, SingleTurnParams
from judge import judge
from test_rag import dataset

import deepeval_ext  # noqa: F401


def contestant(retriever, question):
    answer, _ = concierge.answer(question, retriever)
    return Contestant(name=retriever, test_case=LLMTestCase(input=question, actual_output=answer))


pairs = [[contestant("words", golden.input), contestant("bigrams", golden.input)] for golden in dataset.goldens]
contests = [ArenaTestCase([a, b]) for a, b in pairs if a.test_case.actual_output != b.test_case.actual_output]
helpful = ArenaGEval(
    name="Helpful",
    criteria="Which answer helps the guest more?",
    evaluation_params=[SingleTurnParams.INPUT, SingleTurnParams.ACTUAL_OUTPUT],
    model=judge,
)
compare(contests, helpful, name="arena")
