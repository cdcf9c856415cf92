import pytest
from deepeval import assert_test
from test_rag import metrics_for

from deepeval_ext import load_run


@pytest.mark.parametrize("case", load_run("broken").to_test_cases(unfinished=True))
def test_again(case):
    assert_test(case, metrics_for(case))
