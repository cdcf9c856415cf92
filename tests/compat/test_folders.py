"""Where a run goes, and DeepEval's own files beside it."""

import json
import os
import subprocess
from pathlib import Path

import pytest
from deepeval.test_run import global_test_run_manager
from harness import RELEASE, Says, answers, evaluate

from deepeval_ext.storage.folders import SaveError

HAS_FOLDER_OPTIONS = pytest.mark.skipif(RELEASE < (3, 9, 9), reason="DisplayConfig has no folders yet")


def test_runs_in_one_second_do_not_overwrite_each_other(saved):
    for _ in range(3):
        evaluate(answers("tea"), [Says("tea")], print_results=False, show_indicator=False)
    assert len({run["run"]["id"] for run in saved()}) == 3
    assert Path(".deepeval-ext/.gitignore").read_text() == "*\n"


def test_a_change_of_directory_during_the_run_moves_nothing(saved, tmp_path):
    class Wanders(Says):
        def holds(self, test_case):
            os.chdir(tmp_path / "away")
            return True

    Path("away").mkdir()
    evaluate(answers("a", "b"), [Wanders()])
    assert len(saved()[0]["testCases"]) == 2
    assert not (tmp_path / "away/.deepeval-ext").exists()


def test_an_unusable_folder_is_refused_before_anything_is_measured(monkeypatch):
    Path("taken").touch()
    monkeypatch.setenv("DEEPEVAL_RESULTS_FOLDER", "taken/results")
    metric = Says("tea")
    with pytest.raises(SaveError, match="taken is not a folder"):
        evaluate(answers("tea"), [metric], run_async=False)
    assert metric.score is None


def test_the_run_names_its_commit(saved):
    Path("prompt.txt").write_text("one")
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
    for command in (["init", "-b", "tuning"], ["add", "."], [*identity, "commit", "-m", "Start"]):
        subprocess.run(["git", *command], check=True, capture_output=True)
    commit = subprocess.check_output(["git", "rev-parse", "HEAD"], text=True).strip()
    evaluate(answers("tea"), [Says("tea")])
    Path("prompt.txt").write_text("two")
    evaluate(answers("tea"), [Says("tea")])
    assert [run["run"]["git"] for run in saved()] == [
        {"commit": commit, "branch": "tuning", "dirty": dirty} for dirty in (False, True)
    ]


@HAS_FOLDER_OPTIONS
def test_the_folder_and_subfolder_of_display_config_are_used(sandbox, monkeypatch):
    monkeypatch.setenv("DEEPEVAL_RESULTS_FOLDER", "overruled")
    evaluate(answers("tea"), [Says("tea")], results_folder="out", results_subfolder="nightly")
    assert [run["schemaVersion"] for run in sandbox.runs("out/nightly")] == [1]
    assert global_test_run_manager.last_saved_path == sandbox.run_files("out/nightly")[0]
    assert not Path("overruled").exists()


@pytest.mark.skipif(RELEASE < (4,), reason="no SQLite mode yet")
def test_in_sqlite_mode_the_results_folder_holds_only_the_database(saved, monkeypatch):
    monkeypatch.setenv("DEEPEVAL_LOCAL_STORE", "sqlite")
    evaluate(answers("tea"), [Says("tea")], results_folder="out")
    assert {path.stem for path in Path("out").iterdir()} == {"deepeval"}
    assert len(saved()) == 1


def test_a_read_only_file_system_gets_nothing_of_ours(monkeypatch):
    monkeypatch.setenv("DEEPEVAL_FILE_SYSTEM", "READ_ONLY")
    assert evaluate(answers("tea"), [Says("tea")], use_cache=True)[0].success
    assert not Path(".deepeval-ext").exists()


@pytest.mark.skipif(RELEASE < (3,), reason="no `deepeval view` yet")
def test_deepeval_view_finds_the_run():
    evaluate(answers("お茶", "milk"), [Says("お茶")])
    assert global_test_run_manager.get_latest_test_run_data().test_passed == 1
    text = Path(".deepeval/.latest_test_run.json").read_text()
    assert text == json.dumps(json.loads(text))
