import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sandbox import REPOSITORY, read_strict

from deepeval_ext import load_run
from deepeval_ext.storage.assembly import Assembly
from deepeval_ext.storage.folders import DataFolder, Destination
from deepeval_ext.storage.recorder import Recorder
from deepeval_ext.storage.recovery import recover


def case_event(number, text="", **more):
    case = {"name": f"case {number}", "input": text, "success": True, "status": "passed", "metricsData": []}
    return {"case": case | more.pop("fields", {}), "position": [0, number], "at": 1.0, **more}


def recorder_in(folder):
    home = DataFolder(folder)
    return Recorder(Destination(home, home.runs, "run.json"))


@settings(derandomize=True, database=None, deadline=None, max_examples=10)
@given(texts=st.lists(st.text('a茶😀\n"}\\\u2028', max_size=8), min_size=1, max_size=3))
def test_a_journal_cut_at_any_byte_gives_exactly_its_whole_cases(tmp_path_factory, texts):
    folder = tmp_path_factory.mktemp("journal")
    recorder, ends = recorder_in(folder), []
    for number, text in enumerate(texts):
        recorder.add(case_event(number, text))
        [journal] = folder.glob(".deepeval-ext/journals/*.jsonl")
        ends.append(journal.stat().st_size)
    whole = journal.read_bytes()
    recorder.finish("complete")
    for cut in range(len(whole) + 1):
        cases = Assembly(whole[:cut].split(b"\n")).run("interrupted", 2.0).cases
        assert [case.input for case in cases] == texts[: sum(end <= cut for end in ends)]


def test_a_live_runs_journal_is_left_alone_and_a_dead_ones_is_saved_once(tmp_path):
    live = recorder_in(tmp_path)
    live.add(case_event(0))
    recover(live.destination)
    assert not DataFolder(tmp_path).runs.exists()
    live._journal.close()  # what the system does when a process dies
    recover(live.destination)
    recover(live.destination)
    [saved] = map(read_strict, DataFolder(tmp_path).runs.iterdir())
    assert (saved["run"]["id"], saved["run"]["status"], saved["testPassed"]) == (live.run_id, "interrupted", 1)
    assert not list(DataFolder(tmp_path).journals.iterdir())


def test_a_run_is_live_while_any_of_its_processes_is(tmp_path):
    crashed = recorder_in(tmp_path)
    working = Recorder(crashed.destination, crashed.run_id)
    crashed.add(case_event(0))
    working.add(case_event(1))
    crashed._journal.close()
    recover(crashed.destination)
    working.finish("complete")
    [saved] = map(read_strict, DataFolder(tmp_path).runs.iterdir())
    assert (saved["run"]["status"], saved["testPassed"]) == ("complete", 2)


def test_a_run_with_no_cases_writes_nothing(tmp_path):
    recorder_in(tmp_path).finish("complete")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(("first_outcome", "counted"), [("rerun", 1), (None, 1), ("failed", 2)])
def test_an_attempt_is_replaced_if_it_was_rerun_or_crashed(first_outcome, counted):
    events = [case_event(n, attempt=f"{n}", fields={"pytest": {"nodeId": "test_a"}}) for n in range(2)]
    events += [{"attempt": "0", "outcome": first_outcome}] if first_outcome else []
    assert Assembly(json.dumps(event).encode() for event in events).run("complete", 2.0).test_passed == counted


def test_a_stored_version_1_file_opens_whole():
    path = REPOSITORY / "tests/fixtures/run_v1.json"
    stored, run = read_strict(path), load_run(path)
    for key in ("startedAt", "finishedAt"):
        stored["run"][key] = stored["run"][key].replace("Z", "000Z")  # a datetime has microseconds
    assert run.model_dump(mode="json", by_alias=True, exclude_unset=True) == stored


def test_a_journal_that_the_first_release_left_is_saved_whole(tmp_path):
    home, stored = DataFolder(tmp_path), (REPOSITORY / "tests/fixtures/journal_v1.jsonl").read_bytes()
    home.journals.mkdir(parents=True)
    (home.journals / "killed.0.jsonl").write_bytes(stored)
    recover(Destination(home, home.runs))
    [run] = map(read_strict, (tmp_path / "results").iterdir())
    assert (run["run"]["status"], run["hyperparameters"]) == ("interrupted", {"model": "small"})
    assert run["failedTests"] == [{"nodeId": "test_shop.py::test_plain_assert", "outcome": "failed"}]
    written = [event["case"]["metricsData"] for event in map(json.loads, stored.split(b"\n")[1:]) if "case" in event]
    replaced, passed, *batch, replaced_too, failed = written
    assert [case["metricsData"] for case in run["testCases"]] == [passed, *batch, failed]
    assert [case["metricsData"] for case in run["supersededTestCases"]] == [replaced, replaced_too]
