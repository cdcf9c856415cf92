import concierge
import pytest
from deepeval import assert_test
from deepeval.dataset import EvaluationDataset
from deepeval.metrics import FaithfulnessMetric
from deepeval.test_case import LLMTestCase
from judge import judge

from deepeval_ext import ContainsMetric

dataset = EvaluationDataset()
dataset.add_goldens_from_csv_file("questions.csv")


def metrics_for(case):
    return [FaithfulnessMetric(model=judge), ContainsMetric(case.expected_output, model=judge)]


@pytest.mark.concurrent(20)
@pytest.mark.parametrize("golden", dataset.goldens, ids=lambda golden: golden.name)
def test_answer(golden):
    answer, pages = concierge.answer(golden.input)
    case = LLMTestCase(
        input=golden.input,
        actual_output=answer,
        expected_output=golden.expected_output,
        retrieval_context=pages,
        metadata=golden.additional_metadata,
    )
    assert_test(case, metrics_for(case))
