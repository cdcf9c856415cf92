"""`load_run` and its `Run`, as a notebook uses them."""

import json
import pickle
import time
from pathlib import Path

import pytest
from run_builders import AWKWARD, SHOP_AFTER, case, crashed, result, save

from deepeval_ext import Run, load_run
from deepeval_ext.storage.folders import DataFolder


def test_with_no_argument_or_a_folder_it_is_the_latest():
    with pytest.raises(ValueError, match="no run has been saved"):
        load_run()
    for day in (2, 1):
        save(f".deepeval-ext/runs/2020010{day}_000000", [], identifier=f"day {day}")
    assert load_run().identifier == load_run(".deepeval-ext/runs").identifier == "day 2"


def test_a_killed_run_is_the_latest():
    save(".deepeval-ext/runs/20200101_000000", [])
    DataFolder(Path.cwd()).journals.mkdir()
    (DataFolder(Path.cwd()).journals / "dead.1.jsonl").write_text(
        json.dumps({"start": {"id": "dead", "at": time.time()}})
    )
    assert load_run().info.status == "interrupted"


def test_a_run_displays_as_its_summary():
    run = load_run(save("run.json", [case("q", result(1, AWKWARD))], failedTests=[crashed("test_a")]))
    for shown in (repr(run), run._repr_html_()):
        assert "Failed" in shown and "100% [20.7%, 100%]" in shown and "the app is down" in shown
        assert "\x1b" not in shown and shown.encode()
    assert "<img" not in run._repr_html_()


def test_a_run_writes_its_report_but_not_over_itself():
    run = load_run(save("run.json", [case("q", result(1))]))
    assert "<title>合格 · 夜間</title>" in run.report("out/a.html", title="夜間", lang="ja").read_text(encoding="utf-8")
    for wrong, cause in [
        ({"path": "run.json"}, "overwritten"),
        ({"lang": "fr"}, "en or ja"),
        ({"by": "tag"}, "no case"),
    ]:
        with pytest.raises(ValueError, match=cause):
            run.report(**{"path": "b.html"} | wrong)
    assert not Path("b.html").exists()


def test_it_is_still_a_plain_model():
    run = load_run(SHOP_AFTER)
    copies = [
        pickle.loads(pickle.dumps(run)),
        run.model_copy(deep=True),
        Run.model_validate_json(SHOP_AFTER.read_bytes()),
    ]
    assert isinstance(run, Run) and all(each == run and "Faithfulness" in repr(each) for each in copies)
