"""`deepeval-ext agreement`, on labels added to an export."""

import csv
import json
from pathlib import Path

import pytest
from run_builders import AWKWARD, add_labels, case, cli, judged, result, review_data, save


def agreement(*arguments, run="run.json"):
    out = cli("agreement", run, "--labels", "labels.csv", "-o", "out.json", *arguments).out
    return json.loads(Path("out.json").read_bytes()), out


def labelled(pairs, **fields):
    """Each pair is a judge's score and a person's label."""
    cases = [case(f"q{n}", judged(score, reason=f"why {n}", **fields)) for n, (score, _) in enumerate(pairs)]
    add_labels(save("run.json", cases), [human for _, human in pairs])
    data, out = agreement()
    return data["metrics"][0], out


def test_kappa_and_the_matrix():
    # They agree on 35 of 50, and would on 25 by chance, so κ is (35 − 25) / (50 − 25).
    metric, out = labelled([(1, "pass")] * 20 + [(1, "fail")] * 5 + [(0, "pass")] * 10 + [(0, "fail")] * 15 + [(1, "")])
    assert (metric["labelled"], metric["kappa"], metric["false_passes"], metric["false_fails"]) == (50, 0.4, 5, 10)
    assert (metric["true_passes"], metric["true_fails"], metric["best_threshold"]) == (20, 15, None)
    assert [each["reason"] for each in metric["disagreements"][:6]] == [f"why {n}" for n in range(20, 26)]
    text = " ".join(out.split())
    assert "Judge passed 20 5 Judge failed 10 15" in text and "50 of 51 results" in text
    assert text.index("False passes (5)") < text.index("why 24") < text.index("False fails (10)") < text.index("why 25")
    assert "κ is over the labelled results" in text and "drawn at random within each" in text


def test_the_corrected_rate_is_of_the_whole_run():
    labels = ["fail"] * 2 + ["pass"] * 48 + [""] * 800 + ["pass"] * 15 + ["fail"] * 35 + [""] * 100
    metric, out = labelled([(n < 850, label) for n, label in enumerate(labels)])
    assert metric["corrected_pass_rate"] == pytest.approx({"estimate": 0.8537, "low": 0.7944, "high": 0.9044}, abs=1e-4)
    assert "85.4% [79.4%, 90.4%]" in out


@pytest.mark.parametrize(("score", "missing"), [(1, "failures"), (0, "passes")])
def test_with_one_verdict_unlabelled_there_is_no_corrected_rate_and_it_says_why(score, missing):
    metric, out = labelled([(score, score), (1 - score, "")])
    assert metric["corrected_pass_rate"] is None and metric["kappa"] is None
    assert f"none of the judge's {missing}" in metric["why_uncorrected"] and metric["why_uncorrected"] in out


@pytest.mark.parametrize(
    ("pairs", "best"),
    [
        ([(0.2, 0), (0.55, 0), (0.6, 0), (2 / 3, 1), (0.9, 1)], {"threshold": 0.66, "agreed": 5}),
        ([(0.1, 0), (0.35, 1), (0.4, 0), (0.45, 1), (0.9, 1)], {"threshold": 0.45, "agreed": 4}),
        ([(0.1, 0), (0.9, 1)], {"threshold": 0.5, "agreed": 2}),
        ([(0.1, 1), (0.9, 1)], None),
    ],
    ids=["higher", "nearest-of-a-tie", "kept", "no-failure-labelled"],
)
def test_the_best_threshold(pairs, best):
    metric, out = labelled(pairs)
    assert metric["best_threshold"] == best
    assert ("found on these same labels" in out) == bool(best)


def test_the_best_threshold_where_lower_scores_pass():
    scores = [0.1, 0.25, 0.3, 0.8]
    add_labels(save("run.json", [case(f"{s}", judged(s, success=s <= 0.5)) for s in scores]), [1, 1, 0, 0])
    assert agreement()[0]["metrics"][0]["best_threshold"] == {"threshold": 0.25, "agreed": 4}


def test_labels_follow_the_output_to_another_judge_and_those_left_over_are_said():
    add_labels(save("run.json", [case(question, judged(1)) for question in "abc"]), ["fail"] * 3)
    cases = [
        case("c", result(None, error="429")),
        case("b", judged(1), actualOutput="changed"),
        case("a", result(0.6, threshold=0.7, params={"model": "new", "prompt": "new"}), result(1, "Brevity")),
    ]
    data, out = agreement(run=save("again.json", cases))
    assert [(m["name"], m["labelled"], m["true_fails"]) for m in data["metrics"]] == [("Tone", 1, 1), ("Brevity", 0, 0)]
    assert data["labels"] == {"read": 3, "unmatched": 1, "without_verdict": 1}
    assert "1 label matches no result (row 3)" in out and "No labels for Brevity" in out


def week(name, changed=0, more=0):
    """The judge passes two in three. A person agrees, but fails each answer that has changed."""
    cases = [case(f"q{n}", judged(n % 3 > 0), actualOutput="new" if n < changed else "old") for n in range(300 + more)]
    return save(name, cases)


def review(run, file="labels.csv", answers=None, columns=("id", "human", "sample_size")):
    rows = [
        {"id": item["id"], "human": item["case"]["actual_output"] == "old" and int(item["case"]["input"][1:]) % 3 > 0}
        for item in review_data(run, "--review", 60)["items"][:answers]
    ]
    with open(file, "w", newline="") as opened:
        writer = csv.DictWriter(opened, columns, restval=60)
        writer.writeheader()
        writer.writerows(rows)


@pytest.mark.parametrize("columns", [("id", "human", "sample_size"), ("id", "human")], ids=["download", "bare"])
def test_the_corrected_rate_is_withheld_until_the_runs_own_sample_is_labelled(columns):
    review(week("old.json"), columns=columns)
    assert agreement(run="old.json")[0]["metrics"][0]["corrected_pass_rate"]["estimate"] == pytest.approx(2 / 3, 0.05)
    data, out = agreement(run=week("run.json", changed=150))
    assert data["metrics"][0]["corrected_pass_rate"] is None and data["metrics"][0]["labelled"] > 20
    assert "withheld, as this run's own sample" in out and "--review" in out
    review("run.json", "new.csv")
    data, out = agreement("--labels", "new.csv")
    corrected = data["metrics"][0]["corrected_pass_rate"]
    assert corrected["low"] < 1 / 3 < corrected["high"] < 0.55 and "(rows labels.csv:" in out


def test_neither_part_of_a_review_nor_one_from_before_cases_were_added_is_the_runs_own_sample():
    review(week("run.json"))
    data, _ = agreement(run=week("more.json", more=100))
    assert data["labels"]["unmatched"] == 0 and data["metrics"][0]["corrected_pass_rate"] is None
    review("run.json", answers=59)
    assert "sample of 60 still lacks labels for 1." in agreement()[1]
    with open("labels.csv", "a") as file:
        file.write(f"{review_data('run.json', '--review', 60)['items'][-1]['id']},skip,60\n")
    assert agreement()[0]["metrics"][0]["corrected_pass_rate"]


def test_two_files_count_together_and_a_conflict_names_both():
    first, second = (item["id"] for item in review_data(week("run.json"), "--review", 2)["items"])
    Path("labels.csv").write_text(f"id,human\n{first},pass\n")
    Path("other.csv").write_text(f"id,human\n{second},pass\n{first},pass\n")
    assert agreement("--labels", "other.csv")[0]["metrics"][0]["labelled"] == 2
    Path("other.csv").write_text(f"id,human\n{second},pass\n{first},fail\n")
    error = cli("report", "run.json", "--labels", "labels.csv", "--labels", "other.csv", status=2).err
    assert "other.csv, row 3" in error and "labels.csv, row 2" in error


def test_a_report_does_not_overwrite_the_review():
    add_labels(save("run.json", [case("q", result(1))]), ["pass"])
    assert cli("report", "run.json", "--review", 2).out.endswith("review.html\n")
    assert cli("report", "run.json", "--labels", "labels.csv").out.endswith("report.html\n")


def test_a_disagreement_says_which_of_its_namesakes_it_is():
    namesakes = [judged(1, "Mentions", params={"fact": fact, "model": "judge"}) for fact in ("14日", "30日")]
    add_labels(save("run.json", [case("q", *namesakes)]), ["pass", "fail"])
    assert "q (fact=30日) → fine" in agreement()[1]


def test_repeats_of_one_output_are_one_piece_of_evidence():
    add_labels(save("run.json", [case("q", judged(1), test=f"test[{n}-3]", repeat=n) for n in (1, 2, 3)]), [1, 1, ""])
    data, out = agreement()
    assert (data["metrics"][0]["labelled"], data["metrics"][0]["results"]) == (1, 1) and "2 results repeat" in out


def test_users_text_stays_text_in_japanese_too():
    add_labels(save("run.json", [case(AWKWARD, judged(1, AWKWARD, reason=AWKWARD))]), ["×"])
    _, out = agreement("-o", "out.md", "--lang", "ja")
    markdown = Path("out.md").read_text(encoding="utf-8")
    assert "誤った合格" in out and "[/red]" in out and "\x1b" not in out + markdown
    assert markdown.count("``</script>") == markdown.count("</script>") == 3


def test_every_export_has_the_same_ids():
    save("run.json", [case("q", result(1), result(0, "Other"))])
    for name in ("out.csv", "out.jsonl", "out.md"):
        cli("export", "run.json", "-o", name)
    ids = [row["id"] for row in csv.DictReader(Path("out.csv").read_text(encoding="utf-8-sig").splitlines())]
    assert [json.loads(line)["id"] for line in Path("out.jsonl").read_bytes().splitlines()] == ids
    assert len(set(ids)) == 2 and all(each in Path("out.md").read_text(encoding="utf-8") for each in ids)


@pytest.mark.parametrize("command", [["agreement"], ["report"], ["report", "--review", "2"]], ids=" ".join)
def test_bad_labels_are_exit_2_and_good_ones_are_never_overwritten(command):
    add_labels(save("run.json", [case("q", result(1))]), ["maybe"])
    assert 'labels.csv, row 2: "maybe"' in cli(*command, "run.json", "--labels", "labels.csv", status=2).err
    assert "absent.csv: No such file" in cli(*command, "run.json", "--labels", "absent.csv", status=2).err
    Path("labels.md").write_text("id,human\n")
    assert "overwritten" in cli(*command, "run.json", "--labels", "labels.md", "-o", "labels.md", status=2).err


def test_an_export_does_not_overwrite_the_labels_that_were_added_to_it():
    add_labels(save("run.json", [case("q", result(1))]), ["pass"])
    assert "holds labels" in cli("export", "run.json", "-o", "labels.csv", status=2).err
    assert agreement()[0]["labels"]["read"] == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("run.json other.json --review 2", "one run"),
        ("run.json other.json --labels labels.csv", "one run"),
        ("run.json --review 2 --baseline other.json", "hides the verdicts"),
        ("other.json --review 2", "no result with a verdict"),
    ],
)
def test_what_cannot_be_reviewed_is_refused(arguments, message):
    save("run.json", [case("q", result(1))])
    save("other.json", [case("q", result(None, error="429"))])
    assert message in cli("report", *arguments.split(), status=2).err
