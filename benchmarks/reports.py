"""How `report` and `compare` scale, as ratios to `json.loads` of their input. Exits 1 if a target is missed."""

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
from deepeval_ext.results.case import Case
from deepeval_ext.results.writer import write_run

TINY, LARGE, HUGE = 20, 10_000, 100_000
ROUNDS = {TINY: 5, LARGE: 5, HUGE: 2}
PARSE = """
import json, pathlib, sys, time
contents = [pathlib.Path(name).read_bytes() for name in sys.argv[1:]]
start = time.process_time()
documents = [json.loads(content) for content in contents]
print(time.process_time() - start)
"""
# Each of these two gives its time once the browser has drawn the result.
OPEN = """async () => {
  const drawn = () => new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
  while (!document.querySelector(".case")) await drawn();
  document.querySelector(".case > summary").click();
  while (!document.querySelector(".detail")) await drawn();
  await drawn();
  return performance.now();
}"""
FILTER = """async ([name, value]) => {
  const field = document.getElementById("filters").elements[name], start = performance.now();
  field.value = value;
  field.dispatchEvent(new Event("input", {bubbles: true}));
  await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
  return performance.now() - start;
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
        "success": passed,
        "status": "passed" if passed else "failed",
        "runDuration": dice.random(),
        "order": number,
        "pytest": {"nodeId": f"tests/test_shop.py::test_refund[order-{number + 1}]", "outcome": "passed"},
        "metricsData": results,
    }


def write(path, size, drop):
    cases = [case(number, drop) for number in range(size)]
    info = {"id": path.stem, "status": "complete"}
    write_run(build_run({"run": info}, [Case.model_validate(case) for case in cases]), path)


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
    commands = {
        "report": (["after.json"], "report.html", 0),
        "compare": (["before.json", "after.json"], "compare.md", 1),
    }
    costs, parses = {name: [] for name in commands}, {name: [] for name in commands}
    for _ in range(ROUNDS[size]):
        for name, (inputs, output, status) in commands.items():
            costs[name].append(cost(folder, name, *inputs, "-o", output, status=status))
            parses[name].append(float(subprocess.check_output([sys.executable, "-c", PARSE, *inputs], cwd=folder)))
    assert f"| `Faithfulness` | {size:,} |" in (folder / "compare.md").read_text(encoding="utf-8")
    return {name: min(costs[name]) for name in commands}, {name: min(parses[name]) for name in commands}


def page_times(folder, chromium):
    """Seconds until the first case can be opened, and for the slowest filter; each the best of three."""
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
    loads, filters = [], []
    with sync_playwright() as playwright:
        offline = [
            "--disable-background-networking",
            "--disable-component-update",
            "--host-resolver-rules=MAP * ~NOTFOUND",
        ]
        browser = playwright.chromium.launch(executable_path=chromium, args=offline)
        for _ in range(3):
            page = browser.new_page()
            page.goto((folder / "report.html").as_uri())
            loads.append(page.evaluate(OPEN) / 1000)
            times = []
            for name, value, shown in steps:
                times.append(page.evaluate(FILTER, [name, value]) / 1000)
                assert page.inner_text("#shown") == shown, f"{name}={value} shows {page.inner_text('#shown')}"
            filters.append(max(times))
            page.close()
    return min(loads), min(filters)


def main():
    missed = []

    def show(what, value, limit, unit, detail=""):
        print(f"{what:<46}{value:7.2f}{unit}  (at most {limit:g}{unit})  {detail}".rstrip(), flush=True)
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
            show(f"{name}, time of {HUGE:,} cases to {LARGE:,}", huge[name].seconds / seconds, 12, "×")
            show(f"{name}, memory of {HUGE:,} cases to {LARGE:,}", huge[name].memory / large[name].memory, 12, "×")
        if chromium := os.environ.get("CHROMIUM") or shutil.which("chromium"):
            usable, slowest_filter = page_times(folders[LARGE], chromium)
            show("page, until a case is open", usable, 2, " s")
            show("page, slowest filter", slowest_filter, 0.2, " s")
        else:
            print("The page was not measured: put chromium on PATH, or name it in CHROMIUM.")
    return f"Missed: {'; '.join(missed)}" if missed else 0


if __name__ == "__main__":
    if len(sys.argv) > 1:
        for file, drop in [("before.json", 0), ("after.json", 0.2)]:
            write(Path(sys.argv[1], file), int(sys.argv[2]), drop)
    else:
        sys.exit(main())
