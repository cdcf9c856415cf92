import json
import shutil
from pathlib import Path

from run_builders import AWKWARD, FIXTURES, SHOP_AFTER, case, cli, result, save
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
    crashed = shard("one", [case("test_a", test="test_a", status="errored", success=False)], status="interrupted")
    retry = shard("retry", [passing("test_a"), passing("test_b")], minute=5)
    for order in [(crashed, retry), (retry, crashed)]:
        run = merged(*order)
        assert (run["testPassed"], run["testFailed"], run["run"]["status"]) == (2, 0, "complete")
        assert [each["status"] for each in run["supersededTestCases"]] == ["errored"]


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
