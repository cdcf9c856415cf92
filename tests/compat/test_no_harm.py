"""What stock DeepEval gets right stays right."""

import asyncio
import errno
import gc
import json
import logging
import os
import sqlite3
import subprocess
import weakref
from pathlib import Path
from types import MappingProxyType
from unittest import mock

import numpy
import portalocker
import pytest
from deepeval import assert_test
from deepeval.metrics import utils
from deepeval.test_run import global_test_run_manager
from harness import METADATA, RELEASE, Check, Says, answers, evaluate, results, scores

from deepeval_ext.calls import store

KEY = "sk-proj-a1B2c3D4e5F6g7H8i9J0"


class Holds(Check):
    def __init__(self, held=None, **more):
        self.held = held

    def holds(self, test_case):
        return test_case.actual_output in self.held


def test_a_metric_has_only_its_authors_attributes():
    metric = Says("tea")
    assert (type(vars(metric)), json.dumps(vars(metric))) == (dict, '{"wanted": "tea"}')


@pytest.mark.parametrize(
    "use", [lambda metric: metric.measure(*answers("tea")), lambda m: scores(answers("tea"), [m], run_async=False)]
)
def test_a_metric_is_freed_with_its_last_reference(use):
    metric = Says("tea")
    use(metric)
    alive = weakref.ref(metric)
    if metric.async_mode is False:
        gc.collect()  # the closures of DeepEval's own executor hold it in a cycle
    gc.disable()
    try:
        del metric
        assert alive() is None
    finally:
        gc.enable()


def test_overlapping_calls_on_one_object_do_not_clear_each_others_score():
    class Slow(Says):
        async def a_measure(self, test_case, pauses):
            self.score = 1.0
            for _ in range(pauses):
                await asyncio.sleep(0)
            return self.score

    async def serve(metric, limit):
        async def one(pauses):
            async with limit:
                await asyncio.sleep(0)
                return await metric.a_measure(None, pauses), metric.score

        return await asyncio.gather(*(one(number % 5) for number in range(40)))

    loop = asyncio.new_event_loop()
    assert set(loop.run_until_complete(serve(Slow(), asyncio.Semaphore(3)))) == {(1, 1)}
    loop.close()


class Frozen(dict):
    def __setitem__(self, key, value):
        raise TypeError("read-only")


@pytest.mark.parametrize(
    "held", [Frozen(tea=[1]), MappingProxyType({"tea": 1}), numpy.array(["tea", "chai"])], ids=type
)
def test_an_argument_reaches_the_metric_and_its_copies_as_the_very_object(held):
    metric = Holds(held)
    assert (metric.held is held, utils.copy_metrics([metric])[0].held is held) == (True, True)
    assert scores(answers("milk", "tea"), [metric]) == [0, 1]


def test_a_generator_reaches_the_constructor_itself():
    given = (word for word in ["tea"])
    assert Holds(given).held is given


def test_an_array_that_the_constructor_scales_is_not_scaled_twice():
    class Weighs(Check):
        def __init__(self, weights):
            self.weights = numpy.array(weights) / 100
            self.total = self.weights.sum()

    assert utils.copy_metrics([Weighs([25, 75])])[0].total == 1


def test_a_client_that_the_constructor_wraps_is_not_wrapped_twice():
    class Retrying:
        def __init__(self, client):
            self.client = client

    class Asks(Check):
        def __init__(self, client):
            self.client = Retrying(client)

    assert utils.copy_metrics([Asks(print)])[0].client.client is print


def test_a_duplicate_detector_keeps_its_memory_across_copies():
    class Unique(Check):
        def __init__(self, seen=None):
            self.seen = set() if seen is None else seen

        def holds(self, test_case):
            is_new = test_case.actual_output not in self.seen
            self.seen.add(test_case.actual_output)
            return is_new

    assert scores(answers("tea", "milk", "tea"), [Unique()], max_concurrent=1) == [1, 1, 0]


def keyed():
    metric = Says("tea")
    metric.cache_key = "v1"
    return metric


def test_the_log_says_how_a_metric_was_copied_and_why_the_cache_missed(caplog):
    with caplog.at_level(logging.DEBUG, "deepeval_ext"):
        scores(answers("tea"), [keyed()], use_cache=True)
    assert "Says is copied through its constructor" in caplog.text
    assert "Says missed the cache: nothing is stored" in caplog.text


def test_large_arrays_and_arguments_are_described(saved):
    evaluate(answers("a", **{METADATA[0]: {"image": numpy.zeros((512, 512, 3))}}), [Holds(["a"] * 20_000)])
    [case] = saved()[0]["testCases"]
    assert case[METADATA[1]] == {"image": "<ndarray of shape (512, 512, 3)>"}
    assert "<preview of a list of length 20000" in case["metricsData"][0]["extra"]["params"]["held"]


def test_no_credential_is_printed_raised_or_written(capsys, tmp_path, monkeypatch):
    class Quotes(Holds):
        def holds(self, test_case):
            self.reason = f"logged in with {test_case.actual_output} and 7fK2q9Zx41aB"
            return False

    monkeypatch.setenv("COLUMNS", "300")
    cases = answers(KEY, **{METADATA[0]: {"password": "7fK2q9Zx41aB"}})
    metrics = [Quotes(auth=("app", "hunter2")), Quotes(dsn="postgres://app:hunter2@db")]
    markdown = {"file_type": "md", "file_output_dir": "notes"} if RELEASE >= (4,) else {}
    evaluate(cases, metrics, **markdown)
    with pytest.raises(AssertionError, match=r"app:\*\*\*@db") as failure:
        assert_test(cases[0], metrics)
    written = [file.read_bytes().decode(errors="ignore") for file in tmp_path.rglob("*") if file.is_file()]
    everything = "".join([capsys.readouterr().out, str(failure.value), *written])
    assert [secret for secret in (KEY, "7fK2q9Zx41aB", "hunter2") if secret in everything] == []
    assert cases[0].actual_output == KEY


def test_a_credential_under_any_name_reaches_no_file_though_an_error_quotes_it(tmp_path, saved):
    class Posts(Holds):
        def holds(self, test_case):
            raise OSError(f"404 for {self.held}")

    token = "Zq{}x7Lm2Vb9Tr4Kp8Wn3Hd".format
    more = {"header": f"Token {token(0)}", "keys": [token(1)], "run": ["grade", "--api-key", "hunter2"]}
    metrics = [Posts(f"https://hooks.example/{token(n)}", login=("bob", "hunter2"), **more) for n in (2, 3)]
    evaluate(answers("tea"), metrics, ignore_errors=True)
    written = b"".join(file.read_bytes() for file in tmp_path.rglob("*") if file.is_file())
    assert (b"x7Lm2Vb9" in written, b"hunter2" in written) == (False, False)
    assert len({each["extra"]["params"]["held"] for each in saved()[0]["testCases"][0]["metricsData"]}) == 2


def test_the_layers_git_call_does_not_go_through_a_mock(saved):
    subprocess.run(["git", "init"], check=True, capture_output=True)
    with mock.patch("subprocess.run") as run, mock.patch("subprocess.Popen") as start:
        evaluate(answers("tea"), [Says("tea")])
    assert (run.call_count, start.call_count, len(saved())) == (0, 0, 1)


def test_the_global_test_run_is_the_last_evaluates():
    evaluate(answers("tea", "milk"), [Says("tea")])
    assert sorted(case.input for case in global_test_run_manager.get_test_run().test_cases) == ["q0", "q1"]


@pytest.mark.parametrize("folder", ["results", None])
def test_a_checkout_that_cannot_hold_our_folder_runs_and_says_so_once(sandbox, capsys, monkeypatch, folder):
    Path(".deepeval-ext").touch()  # root can write to a read-only folder, but not into a file
    if folder:
        monkeypatch.setenv("DEEPEVAL_RESULTS_FOLDER", folder)
    assert [scores(answers("tea"), [Says("tea")], use_cache=True) for _ in range(2)] == [[1], [1]]
    assert len(sandbox.runs()) == (2 if folder else 0)
    assert capsys.readouterr().out.count("so there is no journal and no cache") == 1


def test_a_folder_with_no_file_locks_runs_and_says_so_once(saved, capsys):
    with mock.patch.object(
        portalocker.portalocker, "lock", side_effect=portalocker.LockException(os.strerror(errno.ENOLCK))
    ):
        assert [scores(answers("tea"), [Says("tea")], write_cache=False) for _ in range(2)] == [[1], [1]]
    assert (len(saved()), capsys.readouterr().out.count("has no file locks")) == (2, 1)


def test_a_cache_that_is_always_locked_is_waited_for_once(capsys, monkeypatch):
    results(answers("tea"), [keyed()], use_cache=True)
    holder = sqlite3.connect(".deepeval-ext/cache.sqlite3")
    holder.execute("BEGIN EXCLUSIVE")
    monkeypatch.setattr(store, "_SECONDS_TO_WAIT", 0)
    with mock.patch("sqlite3.connect", wraps=sqlite3.connect) as connect:
        assert [scores(answers("tea"), [keyed()], use_cache=True) for _ in range(3)] == [[1]] * 3
    holder.close()
    assert (connect.call_count, capsys.readouterr().out.count("Going on without the cache")) == (1, 1)
