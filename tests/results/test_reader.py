import json
import shutil
from datetime import datetime
from pathlib import Path

import pandas
import pytest
from run_builders import AWKWARD, FIXTURES, SHOP_AFTER, case, crashed, document, result, save

from deepeval_ext import load_run
from deepeval_ext.results.reader import MAX_BYTES, MAX_DEPTH, RunFileError
from deepeval_ext.results.writer import write_new_run

STOCK = FIXTURES / "stock"
RELEASES = ["2.0.9", "2.9.7", "3.9.7", "3.9.9", "4.3.1"]


def refusal(content):
    Path("odd.json").write_bytes(content)
    with pytest.raises(RunFileError) as error:
        load_run("odd.json")
    assert str(error.value).startswith("odd.json ") and "\n" not in str(error.value)
    return str(error.value)


@pytest.mark.parametrize(
    "name", [*(f"{release}-single_turn.json" for release in RELEASES), "4.3.1-latest_test_run.json"]
)
def test_every_release_reads_the_same(name):
    run = load_run(STOCK / name)
    assert [each.status for each in run.cases] == ["passed", "failed", "errored"]
    assert [each.given_name for each in run.cases] == [None, "refund", None]
    assert (run.cases[0].input, run.cases[0].metadata) == ("返金の期限は?", {"language": "ja"})
    assert [row["label"] for row in run.rows()[:3]] == ["Base Metric #1", "Base Metric #2", "Mentions"]
    assert (run.schema_version, run.info.status, run.hyperparameters["model"]) == (None, "complete", "small")


@pytest.mark.parametrize("release", RELEASES)
def test_a_conversation_has_turns_in_every_release(release):
    [conversation] = load_run(STOCK / f"{release}-conversation.json").cases
    said = [("user", "こんにちは"), ("assistant", "はい"), ("user", "期限は?"), ("assistant", "14日")]
    assert [(turn.role, turn.content) for turn in conversation.turns] == said


def test_a_multimodal_case_reads_as_text():
    [row] = load_run(STOCK / "2.0.9-multimodal.json").rows()
    assert (row["input"], row["actual_output"]) == ("Read this\n[image: https://example.com/receipt.png]", "14 items")


def test_results_on_spans_are_rows():
    rows = load_run(STOCK / "4.3.1-traced.json").rows()
    assert [(row["step"], row["status"]) for row in rows] == [("answer", "failed"), ("search", "passed")]


def test_a_trace_does_not_repeat_the_results_of_its_case():
    path = save("run.json", [case("q", result(1), trace={"metricsData": [result(1)]})])
    assert len(load_run(path).rows()) == 1


def test_expectations_are_a_result():
    expectations = {"success": False, "score": 0.5, "verdicts": [{"condition": "is polite", "status": "fail"}]}
    [row] = load_run(save("run.json", [case("q", expectationsData=expectations)])).rows()
    assert (row["metric"], row["score"], row["case_status"]) == ("Expectations", 0.5, "failed")
    assert "is polite" in row["extra.evidence.verdicts"]


def test_a_file_of_2024_reads_with_results_on_its_turns():
    measured = {
        "input": "q",
        "actualOutput": "a",
        "metricsMetadata": [{"metric": "Bias", "score": 0.9, "success": False}],
    }
    run = load_run(save("20240501_101500", [measured], conversationalTestCases=[{"testCases": [measured]}]))
    assert [(row["metric"], row["step"], row["case_status"]) for row in run.rows()] == [
        ("Bias", None, "failed"),
        ("Bias", "turn 1", "failed"),
    ]
    assert run.info.finished_at == datetime(2024, 5, 1, 10, 15).astimezone()


def test_a_stock_file_with_no_date_in_its_name_claims_none():
    assert load_run(save("baseline.json", [])).info.finished_at is None


def test_a_stock_metric_that_never_ran_has_not_failed():
    never_ran = {"name": "Tone", "threshold": 0.5, "success": False}
    [row] = load_run(save("run.json", [case("q", never_ran)])).rows()
    assert (row["status"], row["case_status"]) == ("unjudged", "unjudged")


def test_a_classifier_is_a_result_with_its_label():
    labels = [{"name": "Intent", "label": "refund", "expectedLabel": "cancel", "success": False, "evaluationCost": 2}]
    run = load_run(save("run.json", [case("q", classifications=labels)]))
    [row] = run.rows()
    assert (row["metric"], row["case_status"], row["extra.label"], run.cost) == ("Intent", "failed", "refund", 2)


@pytest.mark.parametrize("written", ["返品", "café", "😀-ｶﾅ\u3000全角", "a\\b", "\\u8fd4", "x]::y[é"])
def test_pytests_escapes_are_undone_in_names_and_kept_in_node_ids(written):
    test = f"test_faq[{written.encode('unicode_escape').decode()}]"
    run = load_run(save("run.json", [case("q", result(1), test=test)], failedTests=[crashed(f"TestA::{test}")]))
    [row] = run.rows()
    assert (row["name"], row["test"]) == (f"test_faq[{written}]", f"test_app.py::{test}")
    assert run.failed_tests[0].name == f"test_app.py::TestA::test_faq[{written}]"


@pytest.mark.parametrize(
    "name", [r"test_a[\n\x1b\x85\u202e\ud83d]", r"test_a[\xe8\xbf\x94]", r"C:\users\u8fd4", r"test_a[返\u54c1]"]
)
def test_controls_bytes_and_names_that_pytest_did_not_escape_stay_as_they_are(name):
    assert load_run(save("run.json", [case("q", name=name)])).cases[0].given_name == name


def test_a_temp_file_is_an_interrupted_run():
    path = shutil.copy(STOCK / "3.9.9-temp_test_run_data.json", ".temp_test_run_data.json")
    assert load_run(path).info.status == "interrupted"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
def test_a_file_saved_again_reads_the_same(encoding):
    Path("again.json").write_bytes(SHOP_AFTER.read_text(encoding="utf-8").replace("\n", "\r\n").encode(encoding))
    assert load_run("again.json") == load_run(SHOP_AFTER)


def test_nan_is_no_score():
    nan = float("nan")
    run = load_run(save("run.json", [case("q", result(nan), metadata={"x": nan})], evaluationCost=float("inf")))
    assert (run.rows()[0]["score"], run.rows()[0]["metadata.x"], run.evaluation_cost) == (None, "NaN", None)


@pytest.mark.parametrize("path", [SHOP_AFTER, STOCK / "2.0.9-conversation.json", STOCK / "2.9.7-single_turn.json"])
def test_a_dump_gives_back_every_key_of_every_case(path):
    saved = json.loads(path.read_bytes())
    dumped = load_run(path).model_dump(by_alias=True, exclude_unset=True)
    for name in ("testCases", "conversationalTestCases"):
        assert dumped[name] == [
            {"status": new["status"]} | old for old, new in zip(saved[name], dumped[name], strict=True)
        ]


def test_unknown_keys_and_awkward_text_are_kept():
    run = load_run(save("run.json", [case(AWKWARD, result(1, name=AWKWARD, later=1), later=2)], later=3))
    assert (run.later, run.cases[0].later, run.cases[0].metrics_data[0].later) == (3, 2, 1)
    assert run.cases[0].input == run.rows()[0]["metric"] == AWKWARD


def test_rows_are_flat_and_fit_pandas():
    rows = load_run(SHOP_AFTER).rows()
    assert not [value for row in rows for value in row.values() if isinstance(value, dict | list)]
    frame = pandas.DataFrame(rows)
    assert frame.groupby("metric").size().to_dict() == {
        "Brevity": 15,
        "Faithfulness": 10,
        "Mentions": 11,
        "Remembers": 1,
    }
    assert frame[frame["params.fact"] == "30日"]["score"].tolist() == [0]
    assert frame["extra.judge.calls"].max() == 4


def test_a_metric_may_use_the_layers_keys_for_anything():
    [row] = load_run(save("run.json", [case("q", result(1, extra={"params": "mine", "judge": [1]}))])).rows()
    assert (row["extra.params"], row["extra.judge"]) == ("mine", "[1]")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is empty"),
        (b" \r\n", "is empty"),
        (b"name,score\n", "is not valid JSON"),
        (b'{"testCases": []}\n{"testCases": []}', "is not valid JSON: Extra data: line 2"),
        (b'{"testCases": [],\n<<<<<<< HEAD\n}', "is not valid JSON"),
        ('{"testCases": [{"input": "返金"}]}'.encode("cp932"), "is not UTF-8 or UTF-16"),
        (b"[1]", "holds no run"),
        (b'{"name": "my-app"}', "holds no run"),
        (b'{"testRunLink": "https://example.com/1"}', "only a link"),
        (b'{"schemaVersion": 2, "cases": []}', "upgrade deepeval-ext"),
        (b'{"testCases": [{"metricsData": [{"name": "A", "score": "high"}]}]}', "testCases[0].metricsData[0].score"),
        (b"[" * 100_000, f"more than {MAX_DEPTH} levels"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_named_with_its_cause(content, cause):
    assert cause in refusal(content)


def test_a_file_cut_anywhere_is_called_cut_short():
    whole = json.dumps(document([case("返金\x01", result(-1e-7), order=None)]), ensure_ascii=False).encode()
    assert [size for size in range(1, len(whole)) if "cut short" not in refusal(whole[:size])] == []


def test_nesting_is_read_up_to_the_limit():
    def nested(depth):
        return b'{"testCases": [], "deep": %s1%s}' % (b"[" * (depth - 1), b"]" * (depth - 1))

    assert "levels deep" in refusal(nested(MAX_DEPTH + 1))
    Path("deep.json").write_bytes(nested(MAX_DEPTH))
    assert load_run("deep.json").deep


def test_a_file_past_the_size_limit_is_not_read():
    with open("huge.json", "wb") as file:
        file.truncate(MAX_BYTES + 1)
    with pytest.raises(RunFileError, match=r"huge\.json has 4,000,000,001 bytes"):
        load_run("huge.json")
    Path("huge.json").unlink()


def test_runs_that_want_one_name_are_numbered():
    names = [write_new_run(load_run(save("a.json", [])), Path("run.json")).name for _ in range(3)]
    assert names == ["run.json", "run_2.json", "run_3.json"]
