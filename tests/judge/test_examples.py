"""The examples, as they run with no arguments."""

import pytest
from sandbox import REPOSITORY


@pytest.mark.ci_only
def test_examples_run_against_their_stand_in(sandbox):
    folder = REPOSITORY / "examples" / "judge"
    output = sandbox.python(f"""
        import runpy, sys

        sys.path.insert(0, {str(folder)!r})
        for name in ("contains_ja", "pipeline"):
            runpy.run_module(name, run_name="__main__")
    """)
    assert output.count("No model is called") == 2
    assert "Contains(返送料は店舗が負担する)" in output
    contains, pipeline = sandbox.runs()

    [case] = contains["testCases"]
    assert [metric["success"] for metric in case["metricsData"]] == [True, True, False]
    assert case["metricsData"][2]["reason"] == "返送料を誰が負担するかに触れていません。"
    assert [(total["metric"], total["passes"]) for total in contains["metricsScores"]] == [("Contains", 2)]

    [case] = pipeline["testCases"]
    scores = {span["name"]: [m["score"] for m in span.get("metricsData") or ()] for span in case["trace"]["baseSpans"]}
    assert scores == {"answer": [], "search": [1], "draft": [1], "polish": [0.75]}
