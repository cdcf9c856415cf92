"""`Run.to_test_cases()`: a saved run is judged again without the app."""

import base64
import gc

import pytest
from deepeval import test_case as stock
from deepeval.metrics import BaseConversationalMetric
from harness import METADATA, RELEASE, Check, Says, answers, evaluate, scores
from run_builders import FIXTURES, case, cli, result, save

from deepeval_ext import load_run
from deepeval_ext.results.case import MetricResult
from deepeval_ext.results.result_ids import result_ids

STOCK_FILES = sorted((FIXTURES / "stock").glob("*.json"))


class Polite(BaseConversationalMetric):
    threshold = 0.5
    measure, a_measure, is_successful, holds = Check.measure, Check.a_measure, Check.is_successful, staticmethod(bool)


def tools():
    if not hasattr(stock, "ToolCall"):
        return ["search"]
    return [stock.ToolCall(name="search", input_parameters={"maxHits": 3, "都市": "札幌"}, output=["雪"])]


def content(test_case):
    return {name: value for name, value in vars(test_case).items() if not name.startswith("_")}


def test_a_case_comes_back_as_it_was_given():
    fields = {"context": ["a"], "retrieval_context": ["b", "c"], "expected_output": "お茶", "comments": "seen"}
    fields |= {"tools_called": tools(), "expected_tools": tools(), METADATA[0]: {"planName": "free"}, "name": "mine"}
    cases = [*answers("tea", **fields, **({"tags": ["返品"]} if RELEASE >= (3,) else {}))]
    cases += [stock.LLMTestCase(actual_output="milk"), stock.LLMTestCase(input="", actual_output="water")]
    evaluate(cases, [Says("tea")])
    again = load_run().to_test_cases()
    assert list(map(content, again)) == list(map(content, cases))
    assert [hasattr(each.input, "omitted") for each in again] == [False, True, False]
    ids = {row["id"] for row in load_run().rows()}
    evaluate(again, [Says("tea")])
    assert {row["id"] for row in load_run().rows()} == ids
    assert sorted(scores(again, [Says("milk")])) == [0, 0, 1]


def test_a_conversation_comes_back_as_it_was_given():
    if RELEASE >= (3,):
        reply = stock.Turn(role="assistant", content="雪です", retrieval_context=["forecast"], tools_called=tools())
        fields = {"turns": [stock.Turn(role="user", content="天気は?"), reply], "scenario": "travel"}
    else:
        fields = {"turns": [stock.LLMTestCase(input="天気は?", actual_output="雪です", retrieval_context=["forecast"])]}
    chat = stock.ConversationalTestCase(chatbot_role="guide", **fields)
    evaluate([chat], [Polite()])
    [again] = load_run().to_test_cases()
    assert list(map(content, again.turns)) == list(map(content, chat.turns))
    assert content(again) | {"turns": None} == content(chat) | {"turns": None}


@pytest.mark.skipif(RELEASE < (3, 9), reason="a case's text has no images yet")
def test_an_image_comes_back_though_its_file_is_gone(tmp_path):
    (file := tmp_path / "cup.png").write_bytes(b"not really a picture")
    image = stock.MLLMImage(url=str(file))
    evaluate(answers(f"tea {image}"), [Says("tea")])
    file.unlink()
    del image
    gc.collect()
    [again] = load_run().to_test_cases()
    assert (
        base64.b64decode(stock.MLLMImage.parse_multimodal_string(again.actual_output)[1].dataBase64)
        == b"not really a picture"
    )


@pytest.mark.filterwarnings("ignore:Some cases are not as they were")
@pytest.mark.parametrize("path", STOCK_FILES, ids=lambda path: path.stem)
def test_a_file_of_stocks_gives_its_cases(path):
    run = load_run(path)
    for saved, again in zip(run.cases, run.to_test_cases(), strict=True):
        if saved.turns:
            last = again.turns[-1]
            assert (last.content if RELEASE >= (3,) else last.actual_output) == saved.turns[-1].content
        else:
            assert (again.input, again.actual_output) == (saved.input, saved.actual_output)


@pytest.mark.filterwarnings("ignore:Some cases are not as they were")
@pytest.mark.skipif(RELEASE < (3, 9), reason="an older release lacks some of what these files hold")
@pytest.mark.parametrize("path", [p for p in STOCK_FILES if "temp" not in p.name], ids=lambda path: path.stem)
def test_a_result_keeps_its_id_when_it_is_judged_again(path):
    def ids(run):
        asked = {"metrics_data": [MetricResult(name="Tone")]}
        return sorted(result_ids([each.model_copy(update=asked)])[0] for each in run.cases)

    run = load_run(path)
    evaluate(run.to_test_cases(), [Polite() if run.conversational_test_cases else Says("tea")])
    assert ids(load_run()) == ids(run)


def test_a_case_that_is_not_whole_says_so(saved):
    cases = [case("whole", result(1)), case("key: ***", result(1)), case("traced", result(1), trace={"baseSpans": []})]
    with pytest.warns(
        UserWarning, match=r"it holds \*\*\* .* \(1 of 3\); its trace's spans are not restored \(1 of 3\)"
    ):
        again = load_run(save("old.json", cases)).to_test_cases()
    evaluate(again, [Says("fine")])
    assert ["Not whole" in each.get("comments", "") for each in saved()[0]["testCases"]] == [False, True, True]


def test_the_new_run_pairs_with_the_old_one_by_test_repeat_and_model():
    def made_by(test, model, output, repeat=None):
        verdict = result(float(output == "tea"), "Says", params={"phrase": "tea"})
        return case("same", verdict, test=test, repeat=repeat, actualOutput=output, hyperparameters={"model": model})

    repeats = [made_by(f"test_b[{number}-2]", "big", "tea", number) for number in (1, 2)]
    save("old.json", [made_by("test_a", "big", "milk"), made_by("test_a", "small", "tea"), *repeats], info={})
    evaluate(load_run("old.json").to_test_cases()[::-1], [Says("tea")])
    assert "Over 3 paired cases" in cli("compare", "old.json").out
    assert [each.hyperparameters["model"] for each in load_run().cases] == ["big", "big", "small", "big"]
