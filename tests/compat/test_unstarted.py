"""An `evaluate()` that raises keeps the cases that it never came to."""

import pytest
from harness import METADATA, RELEASE, Check, Says, answers, evaluate

from deepeval_ext import load_run

KEY = "Zq8xT4mB7vLr2Kp9Wd3Y"


class Down(Check):
    def __init__(self, api_key=""):
        self.api_key = api_key

    def holds(self, test_case):
        if test_case.actual_output == "crash":
            raise OSError("503")
        return True


@pytest.mark.parametrize("options", [{"run_async": False}, {"max_concurrent": 1}], ids=["sync", "async"])
def test_each_case_is_either_judged_or_kept_to_be_judged(saved, options):
    tea, crash, *others = answers("tea", "crash", *map(str, range(30)))
    with pytest.raises(OSError, match="503"):
        evaluate(
            [tea, crash, *others, tea], [Down()], hyperparameters={"model": "m", "prompt template": "t"}, **options
        )
    [run] = saved()
    outputs = [case["actualOutput"] for case in run["testCases"] + run["unstartedTestCases"]]
    assert sorted(outputs) == sorted(["tea", "crash", *map(str, range(30)), "tea"])
    assert (run["run"]["listsAllCases"], run["hyperparameters"]["model"]) == (True, "m")
    again = load_run().to_test_cases(unfinished=True)
    assert (again[0].actual_output, again[-2].actual_output) == ("crash", "29")


def test_an_unstarted_case_is_saved_and_masked_as_a_judged_one_is(saved):
    text = f'Use {KEY} or sk-proj-{KEY[::-1]}, as in {{"password": "word"}}'
    fields = {METADATA[0]: {"password": "hunter-2", "my_key": 1}, "retrieval_context": [text], "comments": "緑茶"}
    [case] = answers(text, **fields)
    with pytest.raises(OSError, match="503"):
        evaluate([case, *answers("crash"), case], [Down(KEY)], run_async=False)
    [run] = saved()
    [unstarted], judged = run["unstartedTestCases"], run["testCases"][0]
    assert unstarted["actualOutput"] == 'Use *** or ***, as in {"password": "word"}'
    assert unstarted[METADATA[1]] == {"password": "***", "my_key": 1}
    own = {"name", "order", "status", "success", "metricsData", "runDuration"}
    assert {k: v for k, v in unstarted.items() if k not in own} == {k: v for k, v in judged.items() if k not in own}


def test_an_unstarted_conversation_comes_back_whole():
    from deepeval import test_case as stock
    from deepeval.metrics import BaseConversationalMetric

    class Refuses(BaseConversationalMetric):
        threshold = 0.5

        def measure(self, test_case, *args, **kwargs):
            raise OSError("503")

        def is_successful(self):
            return False

    def conversation(reply):
        if RELEASE < (3,):
            return stock.ConversationalTestCase(turns=answers(reply), chatbot_role="host")
        turns = [stock.Turn(role="user", content="q0"), stock.Turn(role="assistant", content=reply)]
        return stock.ConversationalTestCase(turns=turns, chatbot_role="host")

    with pytest.raises(OSError, match="503"):
        evaluate([conversation("first"), conversation("second")], [Refuses()], run_async=False)
    [case] = load_run().unstarted_test_cases
    assert (case.question, case.answer, case.chatbot_role) == ("q0", "second", "host")


def test_a_run_that_ends_well_has_none(saved):
    evaluate(answers("tea", "milk"), [Says("tea")])
    assert "unstartedTestCases" not in saved()[0]
