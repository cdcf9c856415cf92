import re

import pytest
from run_builders import AWKWARD, case, judged, result, run

from deepeval_ext.results.result_ids import result_ids

CALL = {"name": "look", "inputParameters": {"a": 1, "b": 2}, "output": "found"}


def ids(*results, question="q", **fields):
    return result_ids(run([case(question, *(results or [result(1)]), **fields)]).cases)


def turns(reply):
    return [{"role": "user", "content": "hi"}, {"role": "assistant", "content": reply}]


def test_the_ids_in_stored_labels_stay_valid():
    assert ids(result(1, params={"fact": "30日"}), toolsCalled=[CALL], context=["c"]) == ["r506176047e6679a7"]


def test_no_spreadsheet_takes_an_id_for_a_number_or_a_date():
    assert all(re.fullmatch("r[0-9a-f]{16}", *ids(question=text)) for text in ("1e5", "", AWKWARD))


@pytest.mark.parametrize(
    "params",
    [
        {"model": "other", "threshold": 0.9, "strict_mode": True},
        {"name": "Tone", "prompt": "Is it kind? {actual_output}", "reply": "Verdict"},
        {"criteria": "Be kind", "evaluation_steps": ["Read"], "evaluation_params": ["input"], "rubric": []},
        {"judge_model": "other", "system_prompt": "Be strict", "llm": "other", "evaluation_template": "Mine"},
    ],
)
def test_an_id_outlasts_the_judge_its_prompt_and_its_threshold(params):
    assert ids(judged(0, threshold=0.9, params={"fact": "a"} | params)) == ids(result(1, params={"fact": "a"}))


def test_an_id_outlasts_the_judge_of_a_metric_inside_another():
    def outer(**inner):
        return ids(result(1, params={"parts": [{"metric": "Contains", "params": inner}]}))

    assert outer(fact="a", model="x") == outer(fact="a", model="y") != outer(fact="b", model="x")


def test_an_id_outlasts_what_differs_between_runs_of_one_output():
    older_call = {"name": "look", "description": None, "output": "found", "input_parameters": {"b": 2, "a": 1}}
    in_pytest = ids(result(1, "Tone [GEval]"), test="test_a[1]", tags=["t"], metadata={"ms": 3}, toolsCalled=[CALL])
    assert in_pytest == ids(result(1, "Tone (GEval)"), context=[], toolsCalled=[older_call])
    assert ids(question=None) == ids(question="")


def test_an_id_changes_with_what_was_judged_or_asked():
    found = [
        *ids(),
        *ids(question="other"),
        *ids(actualOutput="fine."),
        *ids(expectedOutput="fine"),
        *ids(context=["a"]),
        *ids(retrievalContext=["a"]),
        *ids(toolsCalled=[CALL]),
        *ids(toolsCalled=[CALL | {"inputParameters": {"a": 2}}]),
        *ids(turns=turns("yes")),
        *ids(turns=turns("no")),
        *ids(turns=turns("no"), chatbotRole="a clerk"),
        *ids(turns=turns("no"), userDescription="a clerk"),
        *ids(turns=[turn | {"mcp": {"mcp_tools_called": [CALL]}} for turn in turns("no")]),
        *ids(toolsCalled=[CALL | {"reasoning": "to see"}]),
        *ids(result(1, params={"car_model": "Prius"})),
        *ids(result(1, params={"car_model": "Aqua"})),
        *ids(result(1, params={"email_template": "Dear…"})),
        *ids(result(1, params={"evaluation_params": ["metadata"]}), metadata={"plan": "free"}),
        *ids(result(1, params={"prompt": "{metadata}"}), metadata={"plan": "paid"}),
        *ids(result(1, "Other")),
        *ids(result(1, params={"expected_content": "14 days"})),
        *ids(result(1, params={"expected_content": "30 days"})),
        *ids(result(1, params={"prompt_instructions": ["Reply in capitals"]})),
    ]
    assert len(set(found)) == len(found)


def test_namesakes_keep_their_ids_when_reordered_or_joined_by_another():
    a, b, c = (result(1, params={"fact": fact}) for fact in "abc")
    assert ids(c, b, a)[:0:-1] == ids(a, b) == ids(a) + ids(b)
    assert len(set(ids(result(1), result(0)))) == 2  # as in a stock file, which has no params


def test_each_call_of_a_step_goes_by_its_own_output():
    def of_steps(*outputs):
        spans = [{"name": "search", "output": output, "metricsData": [result(1)]} for output in outputs]
        return ids(trace={"baseSpans": spans})

    own, first, second = of_steps("a", "b")
    assert len({own, first, second}) == 3 and of_steps("b") == [own, second] and ids() == [own]


@pytest.mark.parametrize("field", ["expectedOutput", "context", "retrievalContext", "toolsCalled", "expectedTools"])
def test_a_step_goes_by_all_that_it_was_judged_with(field):
    old, new = (ids(trace={"baseSpans": [{field: [days], "metricsData": [result(1)]}]}) for days in ("14", "60"))
    assert old[0] == new[0] and old[1] != new[1]


def test_only_a_metric_that_reads_the_trace_goes_by_the_steps_under_it():
    mine = result(1, "Mine", extra={"readsTrace": True})

    def with_a_tool_that_gave(output):
        steps = [{"uuid": name, "name": name, "metricsData": [mine]} for name in ("above", "beside")]
        tool = {"uuid": output, "parentUuid": "above", "output": output}
        return ids(result(1), result(1, "Task Completion"), mine, trace={"agentSpans": steps, "toolSpans": [tool]})

    pairs = zip(with_a_tool_that_gave("14"), with_a_tool_that_gave("60"), strict=True)
    assert [old == new for old, new in pairs] == [True, False, False, False, True]


def test_namesakes_that_differ_only_in_their_prompts_go_by_them_in_one_case_or_in_two():
    short, formal = (result(1, params={"criteria": text}) for text in ("Short?", "Formal?"))
    apart = result_ids(run([case("q", short), case("q", formal), case("q", short)]).cases)
    assert ids(short, formal) == ids(formal, short)[::-1] == apart[:2] and apart[0] == apart[2] != apart[1]
    assert ids(short) == ids(formal) and ids(short)[0] not in apart
