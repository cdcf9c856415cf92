import json
import os
import shutil
import sys
import time
from pathlib import Path

import pytest
from run_builders import AWKWARD, FIXTURES, SHOP_AFTER, SHOP_BEFORE, case, cli, crashed, judged, result, save

from deepeval_ext.storage.folders import DataFolder

COMMANDS = {
    "report": ["report", "{}"],
    "baseline": ["report", SHOP_AFTER, "--baseline", "{}"],
    "before": ["compare", "{}", SHOP_AFTER],
    "after": ["compare", SHOP_AFTER, "{}"],
    "summary": ["summary", SHOP_AFTER, "{}"],
    "check": ["check", "{}"],
    "agreement": ["agreement", "{}", "--labels", "labels.csv"],
    "export": ["export", "{}", "-o", "out.csv"],
    "merge": ["merge", "{}", "-o", "out.json"],
}


def saved(path, day, score=1):
    return save(path, [case("q", result(score))], {"finishedAt": f"2026-12-{day:02}T10:00:00Z"})


def latest():
    return cli("export", "-o", "out.csv").out.split()[3].rstrip(":")


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize(("content", "cause"), [(None, "cannot be read"), ('{"testCases": [{"na', "is cut short")])
def test_a_bad_file_gets_one_line_and_exit_2(command, content, cause):
    if content:
        Path("odd.json").write_text(content)
    elif command in ("baseline", "before"):
        Path("odd.json").write_text("")
        cause = "is empty"
    [line] = cli(*(str(part).replace("{}", "odd.json") for part in COMMANDS[command]), status=2).err.splitlines()
    assert f"odd.json {cause}" in line


@pytest.mark.parametrize(
    "command",
    [
        ["report", "run.md"],
        ["report", SHOP_AFTER, "--baseline", "run.md"],
        ["compare", "run.md", SHOP_AFTER],
        ["summary", "run.md"],
        ["export", "run.md"],
        ["merge", "run.md"],
    ],
    ids=["report", "baseline", "compare", "summary", "export", "merge"],
)
def test_no_command_overwrites_its_input(command):
    content = saved("run.md", 1).read_bytes()
    os.link("run.md", "alias.md")
    for output in ("run.md", "new/../run.md", "alias.md"):
        assert "would be overwritten" in cli(*command, "-o", output, status=2).err
    assert Path("run.md").read_bytes() == content


def test_a_trend_does_not_overwrite_one_of_its_runs():
    saved("runs/new.json", 2)
    assert "would be overwritten" in cli("report", "runs", "-o", saved("runs/old.json", 1), status=2).err


def test_the_latest_run_is_found_wherever_it_was_saved(monkeypatch):
    assert "no run has been saved" in cli("report", status=2).err
    monkeypatch.setenv("DEEPEVAL_RESULTS_FOLDER", "results")
    DataFolder(Path.cwd()).create()
    for day, name in enumerate([".deepeval-ext/runs/20200101_000000", "results/sub/test_run_20200101_000000.json"], 1):
        saved(name, day)
        assert Path(latest()) == Path(name)
    DataFolder(Path.cwd()).remember(saved("elsewhere/mine.json", 9).absolute())
    saved("results/20200102_000000", 3)  # written last, as after a download, but made earlier
    assert Path(latest()) == Path("elsewhere/mine.json")
    assert len(cli("runs").out.splitlines()) == 2 + 4


def test_stocks_snapshot_is_the_latest_unless_it_copies_a_saved_run():
    Path(".deepeval").mkdir()
    snapshot = Path(shutil.copy(FIXTURES / "stock/4.3.1-latest_test_run.json", ".deepeval/.latest_test_run.json"))
    assert Path(latest()) == snapshot
    ours = saved(".deepeval-ext/runs/20200101_000000", 1)
    snapshot.touch()
    assert Path(latest()) == ours
    os.utime(ours, (0, time.time() - 3600))
    os.utime(snapshot, (0, max(time.time(), 2e9)))
    assert Path(latest()) == snapshot


def test_a_damaged_latest_run_is_not_passed_over_for_an_older_one():
    save("runs/20200101_000000", [case("q", result(1))])
    Path("runs/20200102_000000").write_text("")
    Path("runs/settings.json").write_text("{}")
    assert "20200102_000000 is empty" in cli("report", "runs", status=2).err
    listing = cli("runs", "runs")
    assert "20200101_000000" in listing.out
    assert ["20200102_000000 is empty" in line for line in listing.err.splitlines()] == [True]


def test_runs_lists_the_figures_of_each_run_and_the_hyperparameters_that_differ():
    *_, last = cli("runs", SHOP_AFTER.parent).out.splitlines()
    commit = json.loads(SHOP_AFTER.read_bytes())["run"]["git"]["commit"]
    assert last.split()[2:-1] == ["Failed", "11", "4", "1", commit[:7], "prompt=v2"] and "after.json" in last


def test_runs_does_not_call_a_run_with_a_failed_test_passed():
    traced = case("q", trace={"toolSpans": [{"metricsData": [result(1, evaluationCost=0.25)]}]})
    save("runs/a.json", [traced], identifier="nightly", failedTests=[crashed("test_a")], evaluationCost=0.01)
    _, _, row, *listed = cli("runs", "runs").out.splitlines()
    assert row.split()[:-1] == ["Failed", "1", "0", "0", "1", "$0.2500", "nightly"]
    assert listed[-1] == "  test_app.py::test_a — ConnectionError: the app is down"


@pytest.mark.parametrize("command", [["compare", "{}"], ["report", "--baseline", "{}"]], ids=lambda words: words[0])
def test_the_latest_run_is_never_its_own_baseline(command):
    def against(baseline, *after, status):
        return cli(*(part.replace("{}", str(baseline)) for part in command), *after, status=status)

    baseline = saved(".deepeval-ext/runs/20200101_000000", 1)
    for after in ([], [baseline.parent]):
        assert "itself the latest run" in against(baseline, *after, status=2).err
    assert "no complete run from before" in "".join(against(baseline.parent, status=2 * (command[0] == "compare")))
    saved(".deepeval-ext/runs/20200102_000000", 2, score=0)
    for named in (baseline, baseline.parent):
        assert str(baseline) in against(named, status=int(command[0] == "compare")).out


def test_with_no_baseline_yet_there_is_a_report_and_the_gate_says_how_to_make_one():
    advice = "There is no baseline at baseline.json yet. To make one, copy run.json there."
    assert advice in cli("report", saved("run.json", 1), "--baseline", "baseline.json", "-o", "report.html").err
    assert advice in Path("report.html").read_text(encoding="utf-8")
    assert advice in cli("compare", "baseline.json", "run.json", "-o", "out.md", "-o", "out.json", status=2).out
    assert Path("out.md").read_text().startswith("## Inconclusive")
    assert json.loads(Path("out.json").read_bytes())["verdict"] == "inconclusive"


def test_a_damaged_baseline_that_is_named_by_its_identifier_is_not_called_absent():
    baseline = save(".deepeval-ext/runs/20200101_000000", [], identifier="main")
    baseline.write_bytes(baseline.read_bytes()[:-1])
    assert "is cut short" in cli("compare", "main", saved("run.json", 1), status=2).err


def test_compare_calls_a_flip_within_the_noise_changed():
    runs = [save(f"{n}.json", [case(f"q{q}", judged(q != n)) for q in range(20)]) for n in (0, 1)]
    out = cli("compare", *runs, "-o", "out.json").out
    assert "Changed (2)" in out and "Regressed" not in out and "Fixed" not in out
    data = json.loads(Path("out.json").read_bytes())
    assert [case["within_noise"] for case in data["regressed"] + data["fixed"]] == [True, True]


@pytest.mark.parametrize(
    ("big_before", "status", "reason"),
    [(1, 1, "Tone regressed in model=small."), (0, 0, "Tone dropped in model=small, though not over all")],
)
def test_compare_says_which_variant_regressed(big_before, status, reason):
    def models(name, **scores):
        cases = [case(f"q{n}", judged(s), hyperparameters={"model": m}) for m, s in scores.items() for n in range(9)]
        return save(name, cases, {})

    out = cli("compare", models("a.json", big=big_before, small=1), models("b.json", big=1, small=0), status=status).out
    assert reason in out and "q0 (model=small) — Tone passed" in out


def test_a_folder_gives_the_last_whole_run_before_this_one_and_says_which():
    history = [
        (9, "complete"),
        (10, "complete"),
        (2, "complete"),
        (2, "complete"),
        (10, "interrupted"),
        (11, "complete"),
    ]
    for day, (size, status) in enumerate([*history, (11, "complete")], 1):
        info = {"id": str(day), "status": status, "finishedAt": f"2026-12-0{day}T10:00:00Z"}
        save(f"runs/{day}.json", [case(f"q{n}", result(1)) for n in range(size)], info)
    for after in ("runs/6.json", shutil.copy("runs/6.json", "copy.json")):
        out = cli("compare", "runs", after).out
        assert f"Before: {Path('runs/2.json')}" in out
        assert (
            "5.json is not the baseline: it was interrupted" in out
            and "3.json is not the baseline: it has fewer" in out
        )


def test_a_run_that_chose_fewer_tests_is_not_the_baseline_and_one_that_lost_cases_is():
    for day, (size, options) in enumerate([(10, []), (7, []), (2, ["-k q1"]), (10, []), (2, ["--lf"])], 1):
        info = {"id": str(day), "finishedAt": f"2026-12-0{day}T10:00:00Z", "selection": {"options": options}}
        save(f"runs/{day}.json", [case(f"q{n}", result(1)) for n in range(size)], info)
    out = cli("compare", "runs", "runs/4.json").out
    assert f"Before: {Path('runs/2.json')}" in out and "3.json is not the baseline: it ran only a subset" in out
    assert "chosen differently: all tests → --lf" in cli("compare", "runs", "runs/5.json", status=2).out


def test_a_shard_is_not_the_baseline_of_the_run_merged_from_it():
    for day, score in [(1, 1), (2, 0)]:
        save(
            f"runs/{day}.json", [case("q", result(score))], {"id": str(day), "finishedAt": f"2026-12-0{day}T10:00:00Z"}
        )
    cli("merge", "runs/2.json", "-o", "merged.json")
    cli("compare", "runs", "merged.json", status=1)


def test_a_run_may_be_named_by_its_identifier():
    for day, (identifier, score) in enumerate([("本番", 0), ("本番", 1), ("try/2", 0)], 1):
        save(f".deepeval-ext/runs/2020010{day}_000000", [case("q", result(score))], identifier=identifier)
    assert "20200102_000000" in cli("compare", "本番", "try/2", status=1).out
    assert "from 2 files" in cli("merge", "本番", "try/2", "-o", "merged.json").out
    assert "nightly cannot be read" in cli("check", "nightly", status=2).err


def killed_run(lines):
    journals = DataFolder(Path.cwd()).journals
    journals.mkdir(parents=True)
    (journals / "dead.1.jsonl").write_bytes(lines)


@pytest.mark.parametrize("command", ["check", "summary", "runs", "export -o out.csv", "compare old.json"])
def test_a_killed_run_is_the_latest_for_every_command(command):
    shutil.copy(save(".deepeval-ext/runs/20200101_000000", [case("q", result(1))]), "old.json")
    killed_run(json.dumps({"start": {"id": "dead", "at": time.time()}}).encode())
    outcome = cli(*command.split(), status=2 if command.startswith("c") else 0)
    assert "interrupted" in outcome.out.lower() and "Recovered an interrupted run" in outcome.err


def test_a_killed_run_that_cannot_be_recovered_is_not_passed_over():
    save(".deepeval-ext/runs/20200101_000000", [case("q", result(1))])
    killed_run(b'{"start": {"id": "dead", "at": 1}}\n{"case": {"metricsData": 1}, "position": [0]}')
    assert "the latest run was killed" in cli("check", status=2).err


def test_an_errored_case_is_listed_with_its_cause_and_not_with_the_metric_that_this_stopped():
    stopped, cause = result(None, error="Stopped while measuring."), result(None, "Facts", error="503")
    assert "— 503" in cli("check", save("run.json", [case("q", stopped, cause)]), status=2).out


def test_a_merged_run_is_the_latest():
    cli("merge", saved("shard.json", 1), "-o", "merged.json")
    assert latest() == "merged.json"


def test_compare_prints_changes_flips_and_the_way_out():
    out = cli("compare", SHOP_BEFORE, SHOP_AFTER, status=1).out
    assert "-0.111 [-0.808, +0.586]" in out
    assert "test_faq[refund-ja]: 返金の期限は? — Mentions passed (1) → failed (0)" in out
    assert "--noisy Mentions" in out
    assert "pass --max-errors 1" in cli("compare", SHOP_BEFORE, SHOP_AFTER, "--noisy", "Mentions", status=2).out
    assert "No regression" in cli("compare", SHOP_BEFORE, SHOP_AFTER, "--noisy", "Mentions", "--max-errors", 1).out


def test_compare_names_what_vanished():
    command = ["compare", SHOP_AFTER, SHOP_BEFORE, "--noisy", "Mentions", "--max-errors", 1]
    out = cli(*command, status=2).out
    assert "Vanished (1)\n  test_faq[cancel-en]" in out and "--allow-missing" in out
    cli(*command, "--allow-missing")


def test_a_long_hyperparameter_is_cut_to_where_it_changed():
    prompts = [f"{'You are a helpful clerk. ' * 9}Answer {how}. {'Be kind. ' * 9}" for how in ("briefly", "at length")]
    runs = [save(f"{n}.json", [case("q", result(1))], hyperparameters={"prompt": p}) for n, p in enumerate(prompts)]
    [line] = [line for line in cli("compare", *runs).out.splitlines() if "prompt:" in line]
    assert "briefly" in line and "at length" in line and len(line) < 140


def test_min_drop_reaches_the_gate():
    runs = [save(f"{score}.json", [case(f"q{n}", result(score)) for n in range(9)]) for score in (0.9, 0.88)]
    cli("compare", *runs, status=1)
    cli("compare", *runs, "--min-drop", "0.03")


def test_a_misspelt_metric_or_format_is_refused():
    assert (
        "only Brevity, Brevity @ agent, Faith" in cli("compare", SHOP_BEFORE, SHOP_AFTER, "--noisy", "X", status=2).err
    )
    assert ".md or .json" in cli("compare", SHOP_BEFORE, SHOP_AFTER, "-o", "x.txt", status=2).err
    assert ".csv or .jsonl or .md" in cli("export", SHOP_AFTER, "-o", "x.xlsx", status=2).err


def test_an_output_that_cannot_be_written_is_not_taken_for_a_regression():
    Path("taken.md").mkdir()
    assert "taken.md" in cli("compare", SHOP_AFTER, SHOP_AFTER, "-o", "taken.md", status=2).err


def test_users_text_cannot_steer_the_terminal():
    runs = [save(f"[b]{n}.json", [case(AWKWARD, result(n, AWKWARD))], {"git": {"commit": "\x1b[2J"}}) for n in (1, 0)]
    out = cli("compare", *runs, status=1).out + cli("runs", ".").out + cli("summary", *runs).out
    out += cli("check", runs[1], "--min-pass-rate", f"{AWKWARD}=1", status=1).out
    assert "[/red]" in out and "[b]0.json" in out and "\\x1b[2J \\x00 \\ud83d 返金" in out
    assert "\x1b" not in out


@pytest.mark.ci_only
def test_the_commands_run_without_deepeval_and_on_a_console_that_lacks_japanese(sandbox):
    sandbox.write("deepeval.py", "raise SystemExit('deepeval was imported')")
    sandbox.write("scipy.py", "raise SystemExit('scipy was imported')")
    before, after = (save(f"{n}.json", [case("返金", result(n))]) for n in (1, 0))
    python = ("python", "-m", "deepeval_ext")
    assert "\\u8fd4" in sandbox.run(*python, "compare", before, after, status=1, PYTHONIOENCODING="ascii")
    assert "report.html" in sandbox.run(*python, "report", after)
    assert (sandbox.path / ".deepeval-ext/.gitignore").exists()
    sandbox.python("import deepeval_ext; run = deepeval_ext.load_run('0.json'); print(run); run.report('mine.html')")


def test_doctor_exits_with_its_diagnosis(monkeypatch):
    monkeypatch.setitem(sys.modules, "deepeval_ext.cli.doctor", type("Doctor", (), {"diagnose": lambda: 3}))
    cli("doctor", status=3)
