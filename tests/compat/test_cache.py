"""The cache of results, for metrics that have a `cache_key`, through real runs."""

import sqlite3
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import pytest
from harness import METADATA, Check, Says, answers, results, scores
from switches import off_and_on, without

from deepeval_ext.live.measuring import result_cache


def measured():
    log = Path("measured")
    inputs = log.read_text().split() if log.exists() else []
    log.unlink(missing_ok=True)
    return inputs


class Unkeyed(Says):
    def holds(self, test_case):
        with open("measured", "a") as log:
            print(test_case.input, file=log)
        return super().holds(test_case)


class Keyed(Unkeyed):
    cache_key = "v1"


def cached(cases, metrics, **options):
    return results(cases, metrics, use_cache=True, **options)


@off_and_on("cache", stock=[1, 1], ours=[1, 0])
def test_a_changed_argument_does_not_get_the_old_pass(layer, expected):
    with layer():
        assert [cached(answers("tea"), [Says(word)])[0].score for word in ("tea", "milk")] == expected


@pytest.mark.parametrize("run_async", [True, False], ids=["async", "sync"])
def test_a_hit_restores_the_result_and_is_marked(run_async):
    metric = Keyed("tea")
    assert "cached" not in cached(answers("a tea", "milk"), [metric], run_async=run_async)[0].extra
    assert sorted(measured()) == ["q0", "q1"]
    found = cached(answers("a tea", "milk"), [metric], run_async=run_async)
    assert measured() == []
    assert [(data.success, data.extra["at"], data.extra["cached"]) for data in found] == [
        (True, 2, True),
        (False, -1, True),
    ]


def test_a_metric_with_no_key_is_measured_every_time_and_named_once_if_it_is_slow(capsys, monkeypatch):
    cached(answers("tea"), [Unkeyed("tea")])
    assert "cache_key" not in capsys.readouterr().out
    monkeypatch.setattr(result_cache, "SECONDS_WORTH_A_WARNING", 0)
    for _ in range(2):
        cached(answers("tea"), [Unkeyed("tea"), Keyed("tea")])
    output = capsys.readouterr().out
    assert (len(measured()), output.count("give it a cache_key"), "Unkeyed took a second" in output) == (4, 1, True)


def test_result_that_was_stored_with_a_patch_off_is_not_served_with_it_on():
    with without("names"):
        cached(answers("a tea"), [Keyed("tea")])
    cached(answers("a tea"), [Keyed("tea")])
    assert measured() == ["q0", "q0"]


def test_the_key_the_class_an_argument_an_edit_and_the_threshold_each_miss():
    def misses(metric, **changes):
        vars(metric).update(changes)
        cached(answers("tea"), [metric])
        return len(measured())

    changed = [Keyed("tea"), Keyed("milk"), type("Other", (Keyed,), {})("tea")]
    edits = [{"cache_key": "v2"}, {"wanted": "chai"}, {"threshold": 0.9}]
    assert [*map(misses, changed), *(misses(Keyed("tea"), **edit) for edit in edits)] == [1] * 6
    assert misses(Keyed("tea")) == 0


@pytest.mark.parametrize("run_async", [True, False], ids=["async", "sync"])
def test_each_change_in_place_misses(run_async):
    class Holds(Keyed):
        def __init__(self, passed):
            self.wanted, self.passed, self.own, self.helper = "tea", passed, {"a": [1]}, SimpleNamespace(depth=1)

    def misses(edit):
        edit()
        cached(answers("tea"), [metric], run_async=run_async)
        return len(measured())

    metric = Holds(["tea"])
    edits = [
        lambda: metric.passed.append("chai"),
        lambda: metric.own["a"].append(metric.own["a"].pop() + 1),
        lambda: vars(metric.helper).update(depth=2),
        lambda: vars(metric.helper).update(depth=3),
    ]
    assert [misses(edit) for edit in (lambda: None, *edits, lambda: None)] == [1, 1, 1, 1, 1, 0]


def test_a_list_that_is_filled_after_it_was_passed_misses_wherever_the_metric_holds_it():
    class AnyOf(Check):
        cache_key = "v1"

        def __init__(self, words):
            self.table = {"words": words}

        def holds(self, test_case):
            return test_case.actual_output in self.table["words"]

    def score_with(word):
        metric = AnyOf(words := [])
        words.append(word)
        return cached(answers("tea"), [metric])[0].score

    assert [score_with("tea"), score_with("milk")] == [1, 0]


def test_arguments_that_params_show_alike_do_not_share_a_result():
    first, second = (cached(answers("x7Kq2Lm9Zv4B"), [Keyed(code)])[0] for code in ("x7Kq2Lm9Zv4B", "p3Wn8Hd1Tr6C"))
    assert (first.extra["params"], first.score, second.score) == (second.extra["params"], 1, 0)


class Limit:
    def __init__(self, most):
        self.most = most


class Takes(Keyed):
    def __init__(self, argument):
        self.wanted, self.argument = "tea", argument


@pytest.mark.parametrize(
    "argument",
    [Limit, lambda number: [*range(700), number], lambda number: "a" * 50_000 + str(number) + "a" * 50_000, Says],
    ids=["an object", "a long list", "a long text", "a metric"],
)
def test_all_of_an_argument_is_in_the_key(argument):
    for number in (5, 6, 5):
        cached(answers("tea"), [Takes(argument(number))])
    assert len(measured()) == 2


def test_a_metric_that_was_given_a_lambda_is_measured_every_time_and_named(capsys):
    for _ in range(2):
        cached(answers("tea"), [Takes(lambda: 1)])
    assert len(measured()) == 2
    assert "Takes has a cache_key, but its results are not kept" in capsys.readouterr().out


def test_any_change_to_the_case_misses():
    def run(**fields):
        cached(answers("tea", **{"retrieval_context": ["x", "y"], METADATA[0]: {"shop": 1}} | fields), [Keyed("tea")])
        return len(measured())

    changed = [run(), run(retrieval_context=["y", "x"]), run(**{METADATA[0]: {"shop": 2}})]
    unpicklable = [run(**{METADATA[0]: {"shop": lambda: 1}}) for _ in range(2)]
    assert (changed, unpicklable, run()) == ([1, 1, 1], [1, 1], 0)


def test_a_subset_and_a_run_that_does_not_write_evict_nothing():
    cached(answers("a", "b"), [Keyed("tea")])
    cached(answers("a"), [Keyed("tea")])
    cached(answers("c"), [Keyed("tea")], write_cache=False)
    measured()
    cached([*answers("a", "b"), *answers("c")], [Keyed("tea")])
    assert measured() == ["q0"]


def test_an_error_is_not_cached():
    class NeedsFile(Check):
        cache_key = "v1"

        def holds(self, test_case):
            return bool(Path("needed").read_text())

    assert scores(answers("a"), [NeedsFile()], use_cache=True, ignore_errors=True) == [None]
    Path("needed").write_text("here")
    assert scores(answers("a"), [NeedsFile()], use_cache=True) == [1]


def test_entries_that_have_long_gone_unused_are_dropped():
    cached(answers("a"), [Keyed("tea")])
    with closing(sqlite3.connect(".deepeval-ext/cache.sqlite3")) as database:
        with database:
            database.execute("UPDATE entries SET used_at = used_at - 31 * 86400")
        cached(answers("b"), [Keyed("tea")])
        assert database.execute("SELECT count(*) FROM entries").fetchone() == (1,)


def test_a_damaged_cache_is_named_and_replaced(capsys):
    cached(answers("tea"), [Keyed("tea")])
    Path(".deepeval-ext/cache.sqlite3").write_bytes(b"not a database" * 100)
    assert cached(answers("tea"), [Keyed("tea")])[0].score == 1
    assert "cache.sqlite3" in capsys.readouterr().out
    cached(answers("tea"), [Keyed("tea")])
    assert cached(answers("tea"), [Keyed("tea")])[0].extra["cached"]
