"""Labels that release 0.2.0 made, on its own runs and on today's runs of the same suite."""

import csv
import json
import shutil
from pathlib import Path

import pytest
from run_builders import FIXTURES, cli, review_data

from deepeval_ext import load_run

RELEASED = FIXTURES / "labels_v1"
# Each metric's labels, false passes and false fails, as that release's `agreement` gave them.
FIGURES = {
    "run": {"Polite": (3, 1, 1), "About": (1, 1, 0), "Style": (3, 1, 0), "Task": (1, 0, 0), "Role": (1, 1, 0)},
    "stock": {"Polite": (3, 1, 1), "Style": (3, 1, 0), "Task": (1, 1, 0), "Role": (1, 0, 0)},
}


def agreement(run, labels):
    cli("agreement", run, "--labels", labels, "-o", "out.json")
    return json.loads(Path("out.json").read_bytes())


def ids(run):
    return {(row["name"], row["label"]): row["id"] for row in load_run(run).rows()}


@pytest.mark.parametrize("name", FIGURES)
def test_they_match_the_run_that_they_were_made_on(name):
    found = agreement(RELEASED / f"{name}.json", RELEASED / f"{name}_labels.csv")
    figures = {m["name"].split()[0]: (m["labelled"], m["false_passes"], m["false_fails"]) for m in found["metrics"]}
    assert figures == FIGURES[name] | {"Grounded": (1, 0, 0)} and found["labels"]["unmatched"] == 0
    assert all(metric["corrected_pass_rate"] for metric in found["metrics"])
    assert found["metrics"][0]["disagreements"][0]["note"] == "- too curt"


def test_they_still_match_when_that_run_has_been_merged():
    cli("merge", RELEASED / "run.json", "-o", "merged.json")
    assert agreement("merged.json", RELEASED / "run_labels.csv")["labels"]["unmatched"] == 0


def test_a_label_that_two_results_shared_goes_to_the_one_that_the_review_showed():
    page = review_data(RELEASED / "run.json", "--review", 60, "--labels", RELEASED / "run_labels.csv")
    unlabelled = [item for item in page["items"] if item["id"] not in page["labels"]]
    assert [item["asks"].get("criteria") or item["case"]["chatbot_role"] for item in unlabelled] == [
        "Is it formal?",
        "a mechanic",
    ]


@pytest.mark.ci_only
def test_in_a_new_run_only_plain_results_keep_their_ids_and_none_outlives_its_evidence(sandbox):
    shutil.copy(RELEASED / "dealer_suite.py", sandbox.path)
    for days in ("14", "60"):
        sandbox.run("pytest", "dealer_suite.py", status=1, DAYS=days)
    same, changed = sandbox.run_files()
    with open(RELEASED / "run_labels.csv", encoding="utf-8-sig") as file:
        released = {row["id"] for row in csv.DictReader(file)}
    assert [label for (_, label), each in ids(same).items() if each in released] == ["Polite [GEval]"] * 3
    assert agreement(changed, RELEASED / "run_labels.csv")["labels"] == {
        "read": 10,
        "unmatched": 7,
        "without_verdict": 0,
    }

    assert len(set(ids(same).values())) == 12 and ids(same) == ids(RELEASED / "run.json")
    assert [label for _, label in dict(ids(same).items() - ids(changed).items())] in (
        ["Task Completion", "Grounded [GEval]"],
        ["Grounded [GEval]", "Task Completion"],
    )
    [asks] = [item["asks"] for item in review_data(same, "--review", 60)["items"] if item["metric"] == "About the car"]
    assert asks == {
        "car_model": "Prius",
        "prompt": "Is this about the {car_model}, and in keeping with {policy}? {actual_output}",
        "policy": "our promise of no haggling",
    }
