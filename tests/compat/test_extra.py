"""`extra`, names, and how verdicts are printed."""

import collections
import json
import re

import deepeval
import pytest
from deepeval.metrics import AnswerRelevancyMetric
from deepeval.models import DeepEvalBaseLLM
from deepeval.test_run.test_run import TestRun as StockRun
from harness import METADATA, RELEASE, Check, Says, answers, evaluate, results
from sandbox import Sandbox
from switches import off_and_on, without

import deepeval_ext

BOTH_MODES = pytest.mark.parametrize("run_async", [True, False], ids=["async", "sync"])


@BOTH_MODES
def test_extra_is_on_the_result_and_in_the_file(saved, run_async):
    expected = [{"params": {"phrase": "お茶"}, "at": at} for at in (0, -1)]
    assert [data.extra for data in results(answers("お茶です", "水"), [Says("お茶")], run_async=run_async)] == expected
    assert [case["metricsData"][0]["extra"] for case in saved()[0]["testCases"]] == expected


def test_without_the_patch_a_result_has_no_extra():
    with without("extra"):
        assert not hasattr(results(answers("tea"), [Says("tea")])[0], "extra")


@BOTH_MODES
@pytest.mark.parametrize("declared", [{}, {"extra": {}}], ids=["undeclared", "on the class"])
def test_a_dict_that_is_filled_in_place_starts_afresh(run_async, declared):
    def holds(self, test_case):
        self.extra[test_case.actual_output] = True
        return True

    metric = type("Notes", (Check,), {"holds": holds, **declared})()
    assert [data.extra for data in results(answers("a", "b"), [metric], run_async=run_async)] == [
        {"a": True},
        {"b": True},
    ]


def test_the_metrics_own_keys_win_and_a_property_serves():
    class Own(Check):
        extra = property(lambda self: {"params": "mine"})

        def __init__(self, depth):
            pass

        def holds(self, test_case):
            self.score_breakdown = {"style": 0.5}
            return True

    assert results(answers("a"), [Own(3)])[0].extra == {"params": "mine", "breakdown": {"style": 0.5}}


def test_a_property_that_fails_does_not_cost_the_result():
    class Fails(Check):
        extra = property(lambda self: 1 / 0)
        holds = staticmethod(bool)

    [data] = results(answers("a"), [Fails()])
    assert (data.score, data.extra) == (1, {"extraError": "ZeroDivisionError: division by zero"})


def test_params_follow_an_edit_and_leave_out_defaults():
    class Limits(Check):
        def __init__(self, low, *more, high=9, unit="cm", **options):
            self.high = high

        holds = staticmethod(bool)

    metric = Limits(1, 2, 3, strict=True)
    metric.high = 5
    assert results(answers("a"), [metric])[0].extra["params"] == {"low": 1, "more": [2, 3], "strict": True, "high": 5}
    metric.more = [4]
    assert results(answers("a"), [metric])[0].extra["params"]["more"] == [4]


def test_a_score_that_is_not_a_number_is_saved_as_null(saved):
    class Undefined(Check):
        holds = staticmethod(lambda test_case: float("nan"))

    evaluate(answers("a"), [Undefined()])
    assert saved()[0]["testCases"][0]["metricsData"][0]["score"] is None


def test_no_secret_reaches_any_file(tmp_path, monkeypatch):
    class Client:
        def __init__(self):
            self.api_key, self.region = "sk-in-a-c1ient-4x9", "tokyo"

    class Leaks(Check):
        def __init__(self, token, url):
            self.token = token

        def holds(self, test_case):
            self.reason = f"used {self.token}, sk-in-a-c1ient-4x9 and sk-from-the-environment"
            return True

    monkeypatch.setenv("ACME_API_KEY", "sk-from-the-environment")
    settings, loop = collections.namedtuple("Settings", "api_key")("sk-in-a-named-tuple"), {}
    loop["loop"] = loop
    cases = answers("a", **{METADATA[0]: {"client": Client(), "loop": loop, "settings": settings}})
    hyperparameters = {"model": "m", "prompt template": "t", "api_key": "sk-in-a-hyperparameter"}
    evaluate(cases, [Leaks("sk-in-a-p4ram-7k2", "https://me:sk-in-a-url@example.com")], hyperparameters=hyperparameters)
    files = {file: file.read_bytes() for file in tmp_path.rglob("*") if file.is_file()}
    assert [file.name for file, content in files.items() if b"sk-" in content] == []
    [case] = Sandbox(tmp_path).runs(".deepeval-ext/runs")[0]["testCases"]
    assert case[METADATA[1]]["client"] == {"api_key": "***", "region": "tokyo"}
    assert case[METADATA[1]]["loop"] == {"loop": "<circular>"}


def test_deepevals_own_loader_reads_the_file(tmp_path):
    evaluate(answers("tea"), [Says("tea")])
    [path] = Sandbox(tmp_path).run_files(".deepeval-ext/runs")
    with without("all"), path.open(encoding="utf-8") as file:
        assert StockRun.load(file).test_cases[0].metrics_data[0].score == 1
    assert deepeval_ext.load_run(path).test_cases[0].metrics_data[0].extra["at"] == 0


def test_every_key_that_stock_saves_is_kept(tmp_path, monkeypatch):
    def leaves(value, path=""):
        if isinstance(value, dict | list):
            for key, item in value.items() if isinstance(value, dict) else enumerate(value):
                yield from leaves(item, f"{path}/{key}")
        elif not path.endswith("runDuration"):
            yield path, value

    class Word(Check):
        __name__ = "Word"
        holds = staticmethod(lambda test_case: test_case.actual_output == "tea")

    def save_in(folder):
        monkeypatch.setenv("DEEPEVAL_RESULTS_FOLDER", folder)
        cases = answers("tea", "milk", context=["menu"], **{METADATA[0]: {"shop": ["A", None]}})
        evaluate(cases, [Word()], run_async=False, hyperparameters={"model": "m", "prompt template": "t"})
        [file] = Sandbox(tmp_path).run_files(folder)
        return len(file.name), dict(leaves(json.loads(file.read_bytes())))

    with without("all"):
        stocks_name, stock = save_in("stock")
    our_name, ours = save_in("ours")
    assert (our_name, {path: ours.get(path) for path in stock}) == (stocks_name, stock)


def test_an_unnamed_metric_takes_its_class_name():
    with without("names"):
        assert {Says().__name__ for _ in range(100)} == {"Base Metric"}
    assert {Says().__name__ for _ in range(100)} == {"Says"}


def test_namesakes_are_told_apart_in_print_but_add_up_to_one_metric(capsys, monkeypatch, saved):
    monkeypatch.setenv("COLUMNS", "200")
    evaluate(answers("tea"), [Says("tea"), Says("milk")])
    output = capsys.readouterr().out
    assert output.count('Says(phrase="tea")') == output.count('Says(phrase="milk")') == 1
    assert [row["metric"] for row in saved()[0]["metricsScores"]] == ["Says"]


def test_a_label_is_not_cut_in_a_narrow_terminal(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "60")
    evaluate(answers("tea"), [Says("a" * 40 + "茶"), Says("a" * 40 + "乳")])
    assert {"茶", "乳"} <= set(capsys.readouterr().out)


@pytest.mark.parametrize("text", ["[/INST] list[int]", "cut \ud83d", "a:smile:b", "\x1b[2J"], ids=ascii)
def test_text_is_printed_as_text(capsys, monkeypatch, saved, text):
    monkeypatch.setenv("COLUMNS", "200")
    evaluate(answers(text), [Says("tea")])
    shown = text.encode("unicode_escape").decode()
    assert shown in capsys.readouterr().out.replace("\u2060", "")
    assert saved()[0]["testCases"][0]["actualOutput"] == text


def test_without_the_patch_a_closing_tag_crashes_the_printing():
    from rich.errors import MarkupError

    metric = type("Tagged", (Says,), {"__name__": "[/INST]"})
    with without("printing"), pytest.raises(MarkupError):
        evaluate(answers("tea"), [metric("tea")])
    assert results(answers("tea"), [metric("tea")])[0].name == "[/INST]"


@BOTH_MODES
def test_a_built_in_metric_shows_its_working(run_async):
    class Scripted(DeepEvalBaseLLM):
        load_model = get_model_name = lambda self: "scripted"

        def generate(self, prompt, schema):
            statement = "It is tea." if "matcha" in prompt else "It is milk."
            return schema(statements=[statement], verdicts=[{"verdict": "yes", "reason": "r"}], reason="r")

        async def a_generate(self, prompt, schema):
            return self.generate(prompt, schema)

    found = results(answers("matcha", "latte"), [AnswerRelevancyMetric(model=Scripted())], run_async=run_async)
    assert [data.extra["evidence"]["statements"] for data in found] == [["It is tea."], ["It is milk."]]
    assert found[1].extra["evidence"]["verdicts"] == [{"verdict": "yes", "reason": "r"}]
    assert found[1].extra["params"] == {"model": "scripted"}


@pytest.mark.skipif(RELEASE < (3, 9), reason="no ExactMatchMetric yet")
def test_working_that_equals_the_last_cases_is_still_shown():
    from deepeval.metrics import ExactMatchMetric

    found = results(answers("tea", "tea", expected_output="tea"), [ExactMatchMetric()], run_async=False)
    assert [data.extra["evidence"]["precision"] for data in found] == [1, 1]


@pytest.mark.skipif(RELEASE < (4,), reason="earlier releases print no panels")
def test_a_large_batch_prints_its_first_failures_in_full_and_names_the_rest(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "200")
    cases = answers(*["tea", "milk"] * 30)
    evaluate(cases, [Says("tea")])
    output = capsys.readouterr().out
    assert re.findall(r"❌ test_case_(\d+)", output) == [str(number) for number in range(1, 60, 2)]
    assert (output.count("Actual Output:"), output.count(": Says scored 0.0")) == (10, 20)
    assert "30 cases passed" in output
    assert "passed=30 | failed=30" in output
    evaluate(cases, [Says("tea")], truncate_passing_cases=False)
    assert capsys.readouterr().out.count("Actual Output:") == 60


@off_and_on("printing", stock=True, ours=False)
def test_a_failing_assert_test_does_not_show_deepevals_source(layer, expected):
    with layer(), pytest.raises(AssertionError, match=r"Says .* failed") as failure:
        deepeval.assert_test(answers("milk")[0], [Says("tea")])
    assert ("failed_metrics_data" in str(failure.getrepr())) == expected
