"""The cache, through real runs. tests/cache/ has the fingerprint itself."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from harness import METADATA, Check, Says, answers, evaluate, results, scores
from switches import without

PROMPT = "tea"


def measured():
    """A file, since a list that the metric appends to would be part of its configuration."""
    log = Path("measured")
    inputs = log.read_text().split() if log.exists() else []
    log.unlink(missing_ok=True)
    return inputs


class Logged(Says):
    def holds(self, test_case):
        with open("measured", "a") as log:
            print(test_case.input, file=log)
        self.calls = getattr(self, "calls", 0) + 1
        return super().holds(test_case)


class UsesGlobal(Check):
    def holds(self, test_case):
        return PROMPT in test_case.actual_output


def test_without_the_patch_a_changed_argument_gets_the_old_pass():
    with without("cache"):
        assert [scores(answers("tea"), [Says(word)], use_cache=True) for word in ("tea", "milk")] == [[1], [1]]


@pytest.mark.parametrize("run_async", [True, False], ids=["async", "sync"])
def test_a_hit_restores_the_result_and_is_marked(run_async):
    metric = Logged("tea")
    evaluate(answers("a tea", "milk"), [metric], run_async=run_async)
    assert sorted(measured()) == ["q0", "q1"]
    found = results(answers("a tea", "milk"), [metric], run_async=run_async, use_cache=True)
    assert measured() == []
    assert [(data.success, data.extra["at"], data.extra["cached"]) for data in found] == [
        (True, 2, True),
        (False, -1, True),
    ]
    assert "cached" not in results(answers("a tea"), [metric])[0].extra


def test_result_that_was_stored_with_a_patch_off_is_not_served_with_it_on():
    with without("names"):
        evaluate(answers("a tea"), [Logged("tea")])
    assert measured() == ["q0"]
    evaluate(answers("a tea"), [Logged("tea")], use_cache=True)
    assert measured() == ["q0"]


def test_an_argument_an_edit_and_a_global_each_miss(monkeypatch):
    metric = Says("tea")
    assert scores(answers("tea"), [metric, Says("milk"), UsesGlobal()], use_cache=True) == [1, 0, 1]
    metric.wanted = "milk"
    monkeypatch.setitem(globals(), "PROMPT", "milk")
    assert scores(answers("tea"), [metric, Says("tea"), UsesGlobal()], use_cache=True) == [0, 1, 0]


def test_any_change_to_the_case_or_the_hyperparameters_misses():
    def run(model="a", **fields):
        fields = {"retrieval_context": ["x", "y"], METADATA[0]: {"shop": 1}} | fields
        hyperparameters = {"model": model, "prompt template": "t"}
        evaluate(answers("tea", **fields), [Logged("tea")], use_cache=True, hyperparameters=hyperparameters)
        return len(measured())

    changed = [run(), run(retrieval_context=["y", "x"]), run(**{METADATA[0]: {"shop": 2}}), run(model="b")]
    assert (changed, run()) == ([1, 1, 1, 1], 0)


def test_a_subset_and_a_run_that_does_not_write_evict_nothing():
    evaluate(answers("a", "b"), [Logged("tea")])
    evaluate(answers("a"), [Logged("tea")], use_cache=True)
    evaluate(answers("c"), [Logged("tea")], write_cache=False)
    measured()
    evaluate([*answers("a", "b"), *answers("c")], [Logged("tea")], use_cache=True)
    assert measured() == ["q0"]


def test_what_cannot_be_fingerprinted_is_measured_every_time_and_named_once(capsys):
    metric = Logged("tea")
    metric.stream = (word for word in ["tea"])
    for _ in range(2):
        evaluate(answers("tea"), [metric], use_cache=True)
    assert measured() == ["q0", "q0"]
    assert capsys.readouterr().out.count("Logged cannot be fingerprinted") == 1


def test_an_error_is_not_cached():
    class NeedsFile(Check):
        def holds(self, test_case):
            return bool(Path("needed").read_text())

    assert scores(answers("a"), [NeedsFile()], use_cache=True, ignore_errors=True) == [None]
    Path("needed").write_text("here")
    assert scores(answers("a"), [NeedsFile()], use_cache=True) == [1]


def test_entries_that_have_long_gone_unused_are_dropped():
    evaluate(answers("a"), [Logged("tea")])
    with closing(sqlite3.connect(".deepeval-ext/cache.sqlite3")) as database:
        with database:
            database.execute("UPDATE entries SET used_at = used_at - 31 * 86400")
        evaluate(answers("b"), [Logged("tea")])
        assert database.execute("SELECT count(*) FROM entries").fetchone() == (1,)


def test_a_damaged_cache_is_named_and_replaced(capsys):
    evaluate(answers("tea"), [Says("tea")])
    Path(".deepeval-ext/cache.sqlite3").write_bytes(b"not a database" * 100)
    assert scores(answers("tea"), [Says("tea")], use_cache=True) == [1]
    assert "cache.sqlite3" in capsys.readouterr().out
    evaluate(answers("tea"), [Says("tea")])
    assert results(answers("tea"), [Says("tea")], use_cache=True)[0].extra["cached"]
