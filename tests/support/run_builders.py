"""Run files made to measure, and the command line run in this process."""

import csv
import gc
import io
import json
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import pytest

from deepeval_ext.cli.app import main
from deepeval_ext.results.run import SavedRun

FIXTURES = Path(__file__).parents[1] / "fixtures"
SHOP_BEFORE, SHOP_AFTER = FIXTURES / "shop" / "before.json", FIXTURES / "shop" / "after.json"
AWKWARD = "</script><img src=x onerror=alert(1)> [/red] `a|b` @team \x1b[2J \x00 \ud83d 返金"


def result(score, name="Tone", threshold=0.5, params=None, **fields):
    extra = {"extra": {"params": params}} if params else {}
    success = None if threshold is None else score is not None and score >= threshold
    return {"name": name, "threshold": threshold, "success": success, "score": score, **extra, **fields}


def judged(score, name="Tone", **fields):
    return result(score, name, evaluationModel="judge", **fields)


def case(question, *results, test=None, repeat=None, params=None, **fields):
    """With `test`, a case as pytest records it: named after the test, unless `name` says otherwise."""
    made = {"name": "test_case_0", "input": question, "actualOutput": "fine", "metricsData": list(results)}
    if test:
        item = {"nodeId": f"test_app.py::{test}", "repeat": repeat, "params": params}
        made |= {"name": test, "pytest": {key: value for key, value in item.items() if value}}
    return made | {"success": all(each["success"] is not False for each in results)} | fields


def pipeline(question, **scores):
    """A traced case with a step for each keyword, which is judged by one metric."""
    steps = [
        {"name": step, "input": f"{step} {question}", "output": f"{step} gave {score}", "metricsData": [judged(score)]}
        for step, score in scores.items()
    ]
    return case(question, trace={"baseSpans": steps}, success=all(scores.values()))


def crashed(test, error="ConnectionError: the app is down"):
    """An entry of `failedTests`. With no test, the file could not be collected."""
    return {"nodeId": f"test_app.py::{test}" if test else "test_app.py", "outcome": "failed", "error": error}


def document(cases, info=None, **fields):
    """A stock file or, with `info`, one of the layer's."""
    ours = {} if info is None else {"schemaVersion": 1, "run": {"id": "r", "status": "complete", **info}}
    return {**ours, "testCases": list(cases), **fields}


def run(cases, info=None, **fields):
    return SavedRun.model_validate(document(cases, info, **fields))


def save(path, cases, info=None, **fields):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(document(cases, info, **fields)), encoding="utf-8")
    return path


class Outcome(NamedTuple):
    out: str
    err: str


def cli(*arguments, status=0):
    out, err = io.StringIO(), io.StringIO()
    with redirect_stdout(out), redirect_stderr(err), patch("sys.argv", ["deepeval-ext", *map(str, arguments)]):
        try:
            with pytest.raises(SystemExit) as stop:
                main()
        finally:
            gc.enable()
    assert "Traceback" not in err.getvalue(), err.getvalue()
    assert stop.value.code == status, out.getvalue() + err.getvalue()
    return Outcome(out.getvalue(), err.getvalue())


def review_data(*arguments):
    """What the page of a review holds."""
    cli("report", *arguments, "-o", "review.html")
    text = Path("review.html").read_text(encoding="utf-8")
    return json.loads(text.partition('type="application/json">')[2].partition("</script>")[0])


def add_labels(run_file, labels):
    """Export the run, and save it as labels.csv with one of these in each row."""
    cli("export", run_file, "-o", "export.csv")
    with open("export.csv", encoding="utf-8-sig", newline="") as file:
        rows = list(csv.reader(file))
    with open("labels.csv", "w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file).writerows([*row, label] for row, label in zip(rows, ["human", *labels], strict=True))
