import json
import shutil
from pathlib import Path

import pytest
from run_builders import AWKWARD, FIXTURES, SHOP_AFTER, case, cli, crashed, result, save
from sandbox import read_strict


def shard(name, cases, minute=0, status="complete", commit="a" * 40, **fields):
    info = {"id": name, "status": status, "finishedAt": f"2026-12-31T10:{minute:02}:00Z", "git": {"commit": commit}}
    return save(f"shards/{name}.json", cases, info, **fields)


def passing(test, **fields):
    return case(test, result(1), test=test, **fields)


def merged(*shards):
    cli("merge", *shards, "-o", "merged.json")
    return read_strict(Path("merged.json"))


def names(cases):
    return [each["name"] for each in cases]


def test_a_run_split_and_merged_is_the_run_again():
    whole = json.loads(SHOP_AFTER.read_bytes())
    Path("a.json").write_text(json.dumps(whole | {"testCases": whole["testCases"][:6], "conversationalTestCases": []}))
    Path("b.json").write_text(json.dumps(whole | {"testCases": whole["testCases"][6:]}))
    run = merged("a.json", "b.json")
    assert {key: run[key] for key in whole.keys() - {"run", "runDuration"}} == {
        key: whole[key] for key in whole.keys() - {"run", "runDuration"}
    }
    assert run["run"]["git"] == whole["run"]["git"]


def test_a_shard_given_twice_counts_once():
    first = shard("one", [passing("test_a", evaluationCost=0.5)], runDuration=3)
    run = merged(first, shutil.copy(first, "copy.json"), "shards")
    assert (run["testPassed"], run["evaluationCost"], run["runDuration"]) == (1, 0.5, 3)
    assert "supersededTestCases" not in run


def test_a_merged_run_and_its_own_shard_count_once():
    shard("one", [case("", result(1), test="test_a", actualOutput="x")], hyperparameters={"shard": 1}, runDuration=1)
    shard("two", [case("", result(1), test="test_a", actualOutput="y")], hyperparameters={"shard": 2}, runDuration=1)
    cli("merge", "shards", "-o", "first.json")
    run = merged("first.json", "shards")
    assert (run["testPassed"], run["runDuration"]) == (2, 2)


def test_a_retry_replaces_the_earlier_attempt_in_any_order():
    first = shard("one", [case("test_a", test="test_a", status="errored", success=False)], status="interrupted")
    retry = shard("retry", [passing("test_a"), passing("test_b")], minute=5)
    for order in [(first, retry), (retry, first)]:
        run = merged(*order)
        assert (run["testPassed"], run["testFailed"], run["run"]["status"]) == (2, 0, "complete")
        assert [each["status"] for each in run["supersededTestCases"]] == ["errored"]


def failed_tests(run):
    return [test["nodeId"].partition("::")[2] for test in run["failedTests"]]


@pytest.mark.parametrize(("test", "left"), [("test_a", ["test_b"]), (None, [])], ids=["test", "collection"])
def test_a_pass_does_not_stand_where_the_retry_crashed(test, left):
    shard("one", [passing("test_a"), passing("test_b")])
    shard("retry", [], minute=5, failedTests=[crashed(test)])
    out = cli("merge", "shards", "-o", "merged.json").out
    run = read_strict(Path("merged.json"))
    assert (names(run["testCases"]), run["failedTests"]) == (left, [crashed(test)])
    assert "test_a" in names(run["supersededTestCases"]) and "crashed in a later run" in out


@pytest.mark.parametrize("test", ["test_a", None], ids=["test", "collection"])
def test_a_crash_is_cleared_by_a_retry_that_ran_the_test(test):
    shard("one", [], status="interrupted", failedTests=[crashed(test)])
    shard("retry", [passing("test_a")], minute=5)
    run = merged("shards")
    assert (run["failedTests"], run["run"]["status"]) == ([], "complete")


def test_the_last_of_three_attempts_stands():
    shard("one", [passing("test_a", runDuration=1)])
    shard("two", [], minute=1, failedTests=[crashed("test_a")])
    shard("three", [passing("test_a", runDuration=3)], minute=2)
    run = merged("shards")
    assert ([each["runDuration"] for each in run["testCases"]], run["failedTests"]) == ([3], [])


def test_a_test_without_cases_is_cleared_only_by_a_retry_of_its_whole_shard():
    shard("one", [passing("test_a", runDuration=1)], failedTests=[crashed("test_plain")])
    shard("other", [passing("test_b")], minute=1)
    assert failed_tests(merged("shards", shutil.copy("shards/one.json", "copy.json"))) == ["test_plain"]
    shard("retry", [passing("test_a", runDuration=2)], minute=2)
    assert failed_tests(merged("shards")) == []


@pytest.mark.parametrize("minute", [0, 9])
def test_one_models_pass_does_not_clear_anothers_crash(minute):
    shard("x", [], minute=minute, failedTests=[crashed("test_a")], hyperparameters={"model": "x"})
    shard("y", [passing("test_a")], minute=5, hyperparameters={"model": "y"})
    run = merged("shards")
    assert (names(run["testCases"]), failed_tests(run)) == (["test_a"], ["test_a"])


def test_an_interrupted_shard_makes_the_run_interrupted():
    run = merged(shard("one", [passing("test_a")], status="interrupted"), shard("two", [passing("test_b")]))
    assert run["run"]["status"] == "interrupted"


def test_different_cases_under_one_name_all_count():
    def cases(*outputs):
        return [case("", result(1), actualOutput=output) for output in outputs]

    one = save("one.json", [case("q1", result(1)), *cases("a", "a"), case("q", result(1, "A"))])
    two = save("two.json", [case("q2", result(1)), *cases("b"), case("q", result(1, "B"))])
    assert merged(one, two)["testPassed"] == 7


def test_cases_that_share_a_prompt_are_not_taken_for_retries():
    shards = [save(f"{s}.json", [case("Summarise", result(1), actualOutput=f"{s}{n}") for n in (1, 2)]) for s in "ab"]
    assert merged(*shards)["testPassed"] == 4


def test_repeats_split_over_shards_all_count():
    shards = [shard(f"s{n}", [case("q", result(1), test=f"test_a[{n}-2]", repeat=n)]) for n in (1, 2)]
    assert names(merged(*shards)["testCases"]) == ["test_a[1-2]", "test_a[2-2]"]


def test_cases_keep_the_hyperparameters_in_which_their_shards_differ():
    shards = [shard(model, [passing("test_a")], hyperparameters={"model": model, "k": 3}) for model in ("x", "y")]
    run = merged(*shards)
    assert run["hyperparameters"] == {"k": 3}
    assert [each["hyperparameters"]["model"] for each in run["testCases"]] == ["x", "y"]


def test_nothing_that_a_shard_held_is_lost():
    odd = case(AWKWARD, result(float("nan")), later={AWKWARD: float("inf")})
    run = merged(shard("one", [odd], owner="x", supersededTestCases=[passing("test_old")]), shard("two", [], owner="y"))
    assert run["testCases"][0]["later"] == {AWKWARD: "Infinity"}
    assert names(run["supersededTestCases"]) == ["test_old"]
    assert [header["owner"] for header in run["run"]["mergedFrom"]] == ["x", "y"]


def test_the_keys_of_an_older_release_are_not_renamed():
    run = merged(FIXTURES / "stock/2.0.9-single_turn.json", FIXTURES / "stock/2.0.9-conversation.json")
    assert run["testCases"][0]["additionalMetadata"] == {"language": "ja"}
    assert len(run["conversationalTestCases"][0]["testCases"]) == 2


def test_shards_of_different_commits_are_refused():
    shards = shard("one", [passing("test_a")]), shard("two", [passing("test_b")], commit="b" * 40)
    assert "different commits" in cli("merge", *shards, "-o", "merged.json", status=2).err


def test_a_damaged_shard_in_a_folder_stops_the_merge():
    shard("one", [passing("test_a")])
    Path("shards/two.json").write_text('{"testCases": [')
    assert "two.json is cut short" in cli("merge", "shards", "-o", "merged.json", status=2).err
    assert not Path("merged.json").exists()


@pytest.mark.parametrize("minute", [0, 9])
def test_hyperparameters_that_one_shard_logged_hold_for_all(minute):
    shard("logs", [case(f"a{n}", result(1)) for n in range(20)], minute=minute, hyperparameters={"model": "m"})
    shard("silent", [case(f"b{n}", result(n > 1)) for n in range(5)], minute=5)
    run = merged("shards")
    assert run["hyperparameters"] == {"model": "m"} and not any("hyperparameters" in each for each in run["testCases"])
    assert "92% (23 of 25)" in cli("check", "merged.json", "--min-pass-rate", "0.9").out


def test_a_crash_before_the_hyperparameters_were_logged_is_cleared_by_its_retry():
    shard("one", [], failedTests=[crashed(None)])
    shard("retry", [passing("test_a")], minute=5, hyperparameters={"model": "m"})
    assert merged("shards")["failedTests"] == []


def test_a_crash_beside_a_failed_case_is_kept():
    shard("one", [case("q", result(0), test="test_a")], failedTests=[crashed("test_a")])
    shard("two", [passing("test_b")], minute=1)
    assert failed_tests(merged("shards")) == ["test_a"]


def test_a_retry_that_crashed_does_not_clear_the_other_failures_of_its_shard():
    shard("one", [passing("test_a")], failedTests=[crashed("test_plain")])
    shard("retry", [], minute=1, failedTests=[crashed("test_a")])
    shard("other", [passing("test_b")], minute=2)
    assert failed_tests(merged("shards")) == ["test_plain", "test_a"]


def test_a_retry_of_a_simulated_conversation_replaces_it():
    for minute in (0, 1):
        turns = [{"role": "user", "content": f"wording {minute}"}]
        shard(str(minute), [case(None, result(1), test="test_a", scenario="lost key", turns=turns)], minute=minute)
    assert [each["turns"][0]["content"] for each in merged("shards")["conversationalTestCases"]] == ["wording 1"]


def test_a_retry_replaces_only_the_unstarted_cases_that_it_judged():
    unstarted = [{"input": question, "status": "unjudged"} for question in "bc"]
    shard("killed", [case("a", result(1), runDuration=1)], status="interrupted", unstartedTestCases=unstarted)
    shard("retry", [case(question, result(1)) for question in "ab"], minute=1)
    run = merged("shards")
    assert (run["testPassed"], run["run"]["status"], len(run["unstartedTestCases"])) == (2, "interrupted", 1)


@pytest.mark.parametrize(
    ("selections", "joined"),
    [
        ([(["b"], ["-m eval"]), (["a"], ["-m eval"])], {"paths": ["a", "b"], "options": ["-m eval"]}),
        ([([], []), (["a"], ["--lf"])], {"paths": [], "options": []}),
        ([(["a"], []), None], None),
    ],
)
def test_a_merged_run_chose_the_tests_of_all_its_shards(selections, joined):
    for n, chosen in enumerate(selections):
        info = {"selection": {"paths": chosen[0], "options": chosen[1]}} if chosen else {}
        save(f"shards/{n}.json", [passing(f"test_{n}")], info)
    assert merged("shards")["run"].get("selection") == joined


def test_what_shards_spent_outside_their_cases_counts_once():
    for name in ("one", "two"):
        shard(name, [passing(f"test_{name}")], costOutsideCases=0.25)
    cli("merge", "shards", "-o", "first.json")
    assert merged("first.json", "shards")["costOutsideCases"] == 0.5
