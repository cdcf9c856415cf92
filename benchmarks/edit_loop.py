"""Judge calls and wall time of the edit and rerun loop, on stock DeepEval and on the layer, each with its cache on.

Every edit starts from a copy of the folder that the cold run left. The judge is on loopback, and takes 200 ms.
An argument is the number of cases.
"""

import shutil
import sys
import tempfile
from pathlib import Path

from judge_server import judge_server, seconds_of, start

LATENCY, CASES = 0.2, int(sys.argv[1]) if sys.argv[1:] else 12
EDITS = {
    "cold": "Cold",
    "none": "Unchanged",
    "threshold": "New threshold",
    "metric": "New metric",
    "case": "One changed case",
}


def under_pytest(cold, **settings):
    for edit in EDITS:
        folder = cold if edit == "cold" else shutil.copytree(cold, cold.with_name(edit))
        with start("deepeval test run test_suite.py -c", folder, EDIT=edit, **settings) as process:
            yield seconds_of(process.communicate()[0].splitlines(keepends=True), CASES)


def under_evaluate(cold, **settings):
    with start("python test_suite.py", cold, **settings) as process:
        for edit in EDITS:
            print(edit, file=process.stdin, flush=True)
            yield seconds_of(process.stdout, CASES)


def loop(runner, side):
    with tempfile.TemporaryDirectory() as root, judge_server(LATENCY) as server:
        cold = Path(root, "cold")
        cold.mkdir()
        shutil.copy(Path(__file__).with_name("judged_suite.py"), cold / "test_suite.py")
        for seconds in runner(cold, SIDE=side, JUDGE_URL=server.url, CASES=str(CASES), CACHE="on"):
            yield len(server.requests), seconds
            server.requests.clear()


print("| Runner | Run | Calls, stock | Calls, layer | Seconds, stock | Seconds, layer | Stock ÷ layer |")
print("|---|---|---|---|---|---|---|")
for runner_name, runner in (("`evaluate()`", under_evaluate), ("pytest", under_pytest)):
    sides = [list(loop(runner, side)) for side in ("stock", "layer")]
    for name, (their_calls, theirs), (our_calls, ours) in zip(EDITS.values(), *sides, strict=True):
        figures = f"{their_calls} | {our_calls} | {theirs:.2f} | {ours:.2f} | {theirs / ours:.1f}×"
        print(f"| {runner_name} | {name} | {figures} |", flush=True)
