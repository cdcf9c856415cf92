"""The commands, as ratios to `json.loads` of their input, and the page. Exits 1 if a target is missed."""

import json
import os
import random
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from deepeval_ext.results.building import build_run
from deepeval_ext.results.case import SavedCase
from deepeval_ext.results.reader import load_run
from deepeval_ext.results.writer import write_run

TINY, LARGE, HUGE = 20, 10_000, 100_000
ROUNDS = {TINY: 5, LARGE: 5, HUGE: 2}
# The files that each command reads, the rest of its arguments, and its exit status.
COMMANDS = {
    "report": (["after.json"], "report -o report.html", 0),
    "report, stock file": (["stock.json"], "report -o stock.html", 0),
    "report, two variants": (["before.json", "after.json"], "report -o variants.html", 0),
    "summary": (["after.json"], "summary --by tag", 0),
    "summary, stock file": (["stock.json"], "summary --by tag", 0),
    "summary, two variants": (["before.json", "after.json"], "summary -o summary.md", 0),
    "check": (["after.json"], "check --min-pass-rate 0.9 --min-pass-rate Mentions=0.9 --max-cost 99", 1),
    "check, stock file": (["stock.json"], "check --min-pass-rate 0.9 --min-pass-rate Mentions=0.9 --max-cost 99", 1),
    "compare": (["before.json", "after.json"], "compare -o compare.md", 1),
    "export": (["after.json"], "export -o export.csv", 0),
    "review": (["after.json"], "report --review 60 -o review.html", 0),
    "agreement": (["after.json"], "agreement --labels labels.csv -o agreement.json", 0),
}
SCALED = ("report", "compare")
PARSE = """
import json, pathlib, sys, time
contents = [pathlib.Path(name).read_bytes() for name in sys.argv[1:]]
start = time.process_time()
documents = [json.loads(content) for content in contents]
print(time.process_time() - start)
"""
# Each of these two returns once the browser has drawn the result.
OPEN = """async () => {
  const drawn = () => new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
  while (!document.querySelector(".case")) await drawn();
  document.querySelector(".case > summary").click();
  while (!document.querySelector(".detail")) await drawn();
  await drawn();
}"""
FILTER = """async ([name, value]) => {
  const field = document.querySelector(name === "by" ? "#by" : `#filters [name=${name}]`);
  field.value = value;
  field.dispatchEvent(new Event("input", {bubbles: true}));
  await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
}"""


class Cost(NamedTuple):
    seconds: float
    memory: int


def case(number, drop):
    """Three metrics, one of them judged, with the `extra` that the layer writes. Every other case is Japanese."""
    dice = random.Random(f"{number} {drop}")
    japanese = number % 2
    question = f"注文{number}の返金はいつですか?" if japanese else f"When is order {number} refunded?"
    claims = (
        ["返金は14日以内です。", "送料は無料です。"] if japanese else ["Refunds take 14 days.", "Shipping is free."]
    )
    verdicts = [{"verdict": "yes"}, {"verdict": "no", "reason": "The context does not mention shipping."}]
    scores = {
        "Mentions": float(number % 10 > 0),
        "Brevity": number % 50 / 50,
        "Faithfulness": dice.uniform(0.5, 1) - drop,
    }
    extras = {
        "Mentions": {"params": {"fact": f"fact {number % 100}"}},
        "Brevity": {"params": {"limit": 200}, "characters": 40},
        "Faithfulness": {"params": {"model": "judge"}, "evidence": {"claims": claims, "verdicts": verdicts}},
    }
    results = [
        {"name": name, "threshold": 0.5, "success": score >= 0.5, "score": score, "strictMode": False, "flaky": False}
        | {"reason": f"The score is {score:.2f} because of: {claims[0]}", "extra": extras[name]}
        | ({"evaluationModel": "judge", "evaluationCost": 0.0001} if name == "Faithfulness" else {})
        for name, score in scores.items()
    ]
    passed = all(result["success"] for result in results)
    return {
        "name": f"test_refund[order-{number + 1}]",
        "input": question,
        "actualOutput": " ".join(claims),
        "expectedOutput": claims[0],
        "retrievalContext": claims,
        "tags": ["ja" if japanese else "en"],
        "metadata": {"topic": f"topic {number % 12}", "order": number},
        "success": passed,
        "status": "passed" if passed else "failed",
        "runDuration": dice.random(),
        "order": number,
        "pytest": {"nodeId": f"tests/test_shop.py::test_refund[order-{number + 1}]", "outcome": "passed"},
        "metricsData": results,
    }


def write(folder, size):
    for name, drop in [("before", 0), ("after", 0.2)]:
        cases = [case(number, drop) for number in range(size)]
        fields = {"run": {"id": name, "status": "complete"}, "hyperparameters": {"prompt": name}}
        write_run(build_run(fields, [SavedCase.model_validate(case) for case in cases]), folder / f"{name}.json")
    rows = load_run(folder / "after.json").records()
    labels = (f"{row['id']},{row['success'] != (row['case'] % 9 == 0)}\n" for row in rows if row["case"] <= 1000)
    (folder / "labels.csv").write_text("id,human\n" + "".join(labels), encoding="utf-8")
    # Stock's file holds less for each case, and is not indented, which makes it the hardest test of a ratio.
    for made in cases:
        del made["status"], made["pytest"]
        for result in made["metricsData"]:
            del result["extra"]
    (folder / "stock.json").write_text(json.dumps({"testCases": cases}), encoding="utf-8")


def cost(folder, *arguments, status):
    """The CPU time and peak memory of one command, which a busy machine changes less than its wall time."""
    command = [sys.executable, "-m", "deepeval_ext", *arguments]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL) as process:
        _, waited, usage = os.wait4(process.pid, 0)
    assert os.waitstatus_to_exitcode(waited) == status, f"{arguments} did not exit with {status}"
    return Cost(usage.ru_utime + usage.ru_stime, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024))


def measure(folder, size):
    """Each command's least cost, and the least time to parse its input, over interleaved rounds."""
    folder.mkdir()
    # In another process, because a child's peak memory starts from its parent's.
    subprocess.run([sys.executable, __file__, str(folder), str(size)], check=True)
    commands = {name: command for name, command in COMMANDS.items() if size != HUGE or name in SCALED}
    costs, parses = {name: [] for name in commands}, {name: [] for name in commands}
    for _ in range(ROUNDS[size]):
        for name, (inputs, arguments, status) in commands.items():
            costs[name].append(cost(folder, *arguments.split(), *inputs, status=status))
            parses[name].append(float(subprocess.check_output([sys.executable, "-c", PARSE, *inputs], cwd=folder)))
    if size == LARGE:
        assert "(worse in `Faithfulness`): worse" in (folder / "summary.md").read_text(encoding="utf-8")
    assert f"| `Faithfulness` | {size:,} |" in (folder / "compare.md").read_text(encoding="utf-8")
    return {name: min(costs[name]) for name in commands}, {name: min(parses[name]) for name in commands}


def page_times(folder, chromium):
    """The page's CPU time until a case is open, and for the slowest filter and groupings; each the best of three."""
    from playwright.sync_api import sync_playwright

    cases = json.loads((folder / "after.json").read_bytes())["testCases"]
    steps = [
        ("q", "注文9999の", "1 matching"),
        ("q", "", f"{LARGE:,}"),
        ("sort", "name", f"{LARGE:,}"),
        ("sort", "lowest", f"{LARGE:,}"),
        ("status", "failed", f"{sum(case['status'] == 'failed' for case in cases):,} matching"),
        ("metric", "Mentions", f"{LARGE // 10:,} matching"),
        ("param", "fact=fact 10", f"{LARGE // 100} matching"),
        ("tag", "ja", "0 matching"),
    ]
    groupings = [("by", key, f"{LARGE:,}") for key in ("tag", "metadata.topic", "none")]
    of_variants = [("by", key, f"{LARGE:,}") for key in ("hyperparameters.prompt", "tag", "metadata.topic")]

    def visit(file, steps):
        page = browser.new_page()
        tools = page.context.new_cdp_session(page)
        tools.send("Performance.enable", {"timeDomain": "threadTicks"})

        def busy():
            metrics = tools.send("Performance.getMetrics")["metrics"]
            return next(metric["value"] for metric in metrics if metric["name"] == "TaskDuration")

        page.goto((folder / file).as_uri())
        page.evaluate(OPEN)
        opened, times = busy(), []
        page.evaluate("() => new Promise(requestIdleCallback)")  # it first prepares its search, between other work
        for name, value, shown in steps:
            start = busy()
            page.evaluate(FILTER, [name, value])
            times.append(busy() - start)
            assert page.inner_text("#shown") == shown, f"{name}={value} shows {page.inner_text('#shown')}"
        page.close()
        return opened, max(times)

    with sync_playwright() as playwright:
        offline = [
            "--disable-background-networking",
            "--disable-component-update",
            "--host-resolver-rules=MAP * ~NOTFOUND",
        ]
        browser = playwright.chromium.launch(executable_path=chromium, args=offline)
        visits = [("report.html", steps), ("report.html", groupings), ("variants.html", of_variants)]
        filtered, grouped, variants = ([visit(*each) for _ in range(3)] for each in visits)
    return min(opened for opened, _ in filtered), *(min(time for _, time in of) for of in (filtered, grouped, variants))


def main():
    missed = []

    def show(what, value, limit, unit, detail=""):
        print(f"{what:<54}{value:7.2f}{unit}  (at most {limit:g}{unit})  {detail}".rstrip(), flush=True)
        if value > limit:
            missed.append(what)

    with tempfile.TemporaryDirectory() as scratch:
        folders = {size: Path(scratch, str(size)) for size in ROUNDS}
        (start_up, _), (large, parse), (huge, _) = (measure(folder, size) for size, folder in folders.items())
        print(
            f"{LARGE:,} cases with three metrics: {(folders[LARGE] / 'after.json').stat().st_size / 1e6:.0f} MB a run"
        )
        for name in large:
            seconds, idle = large[name].seconds, start_up[name].seconds
            detail = f"{seconds:.2f} s and {large[name].memory / 1e6:.0f} MB; "
            detail += f"start-up {idle:.2f} s, json.loads {parse[name]:.2f} s"
            show(f"{name}, less start-up, to json.loads", (seconds - idle) / parse[name], 10, "×", detail)
        for name in SCALED:
            show(f"{name}, time of {HUGE:,} cases to {LARGE:,}", huge[name].seconds / large[name].seconds, 12, "×")
            show(f"{name}, memory of {HUGE:,} cases to {LARGE:,}", huge[name].memory / large[name].memory, 12, "×")
        if chromium := os.environ.get("CHROMIUM") or shutil.which("chromium"):
            usable, slowest_filter, grouping, grouping_variants = page_times(folders[LARGE], chromium)
            show("page, until a case is open", usable, 2, " s")
            show("page, slowest filter", slowest_filter, 0.2, " s")
            show("page, slowest grouping", grouping, 0.2, " s")
            show("page, slowest grouping of two variants", grouping_variants, 0.2, " s")
        else:
            print("The page was not measured: put chromium on PATH, or name it in CHROMIUM.")
    return f"Missed: {'; '.join(missed)}" if missed else 0


if __name__ == "__main__":
    if len(sys.argv) > 1:
        write(Path(sys.argv[1]), int(sys.argv[2]))
    else:
        sys.exit(main())
