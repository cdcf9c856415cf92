"""A metric on two steps is two rows in every command."""

import json
from pathlib import Path

import pytest
from run_builders import FIXTURES, add_labels, cli, pipeline, save


def written(name):
    return json.loads(Path(name).read_bytes())


@pytest.fixture(autouse=True)
def _runs():
    for name, first in [("before.json", 1), ("after.json", 0)]:
        save(name, [pipeline(f"q{n}", extract=first, summarise=1 - first) for n in range(12)])


def test_a_step_that_broke_is_a_regression_though_another_got_better():
    assert (
        "Tone @ extract: the pass rate fell"
        in cli("compare", "before.json", "after.json", "-o", "c.json", status=1).out
    )
    found = [(each["name"], each["step"], each["regressed"]) for each in written("c.json")["metrics"]]
    assert found == [("Tone", "extract", True), ("Tone", "summarise", False)]


def test_a_variant_is_weighed_step_by_step():
    out = cli("summary", "before.json", "after.json", "-o", "s.json").out
    assert out.endswith("(better in Tone @ summarise; worse in Tone @ extract): cannot tell\n")
    found = {each["step"]: each["pass_rate"] for each in written("s.json")["groups"][1]["metrics"]}
    assert found == {"extract": 0, "summarise": 1}


@pytest.mark.parametrize(
    ("limit", "status"), [("Tone=0.5", 1), ("Tone@summarise=1", 0), ("Tone @ extract=0.1", 1), ("Tone@search=1", 2)]
)
def test_a_limit_holds_for_each_step_unless_it_names_one(limit, status):
    cli("check", "after.json", "--min-pass-rate", limit, status=status)


def test_a_steps_row_has_its_own_input_and_output():
    cli("export", "after.json", "-o", "rows.jsonl")
    row = json.loads(Path("rows.jsonl").read_bytes().splitlines()[0])
    assert (row["step"], row["input"], row["actual_output"]) == ("extract", "extract q0", "extract gave 0")


def test_each_step_has_its_own_agreement_and_its_own_sample():
    add_labels("after.json", ["pass"] * 24)
    assert "→ extract gave 0" in cli("agreement", "after.json", "--labels", "labels.csv", "-o", "a.json").out
    extract, summarise = written("a.json")["metrics"]
    assert (extract["step"], extract["false_fails"], summarise["false_fails"]) == ("extract", 12, 0)
    assert extract["disagreements"][0]["output"] == "extract gave 0"
    assert "Review of 8 results" in cli("report", "after.json", "--review", 4).out


def test_the_turns_of_an_old_conversation_share_a_row():
    cli("summary", FIXTURES / "stock/2.0.9-conversation.json", "-o", "s.json")
    assert {each["step"] for each in written("s.json")["groups"][0]["metrics"]} == {None}
