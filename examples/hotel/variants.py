import concierge
from deepeval import evaluate
from deepeval.metrics import AnswerRelevancyMetric, FaithfulnessMetric
from deepeval.test_case import LLMTestCase
from judge import judge
from test_rag import dataset

import deepeval_ext  # noqa: F401

metrics = [FaithfulnessMetric(model=judge), AnswerRelevancyMetric(model=judge)]

for retriever in ["words", "bigrams"]:
    cases = []
    for golden in dataset.goldens:
        answer, pages = concierge.answer(golden.input, retriever)
        cases.append(LLMTestCase(name=golden.name, input=golden.input, actual_output=answer, retrieval_context=pages))
    evaluate(cases, metrics, identifier=retriever, hyperparameters={"retriever": retriever})
