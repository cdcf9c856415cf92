"""Judge calls and wall time of the edit and rerun loop, on stock DeepEval and on the layer, each with its cache on.

Every edit starts from a copy of the folder that the cold run left. The judge is on loopback, and takes 200 ms.
"""

import re
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from isolation import ENVIRONMENT

SUPPORT = Path(__file__).resolve().parents[1] / "tests" / "support"
sys.path.insert(0, str(SUPPORT))

from providers import StandIn, plausible  # noqa: E402

LATENCY = 0.2
EDITS = {
    "cold": "Cold",
    "none": "Unchanged",
    "threshold": "New threshold",
    "metric": "New metric",
    "case": "One changed case",
}
COMMANDS = {
    ("pytest", "stock"): "deepeval test run test_suite.py -c",  # stock's only way to cache under pytest
    ("pytest", "layer"): "pytest test_suite.py --eval-cache",
    ("evaluate()", "stock"): "python test_suite.py",
    ("evaluate()", "layer"): "python test_suite.py",
}


def answer(request):
    """Each text is new, as a real judge's would be, so no two cases ask the same by chance."""
    text = f"wording {time.perf_counter_ns()}"
    time.sleep(LATENCY)
    lists = {name: [text, text] for name in ("truths", "claims", "statements", "steps")}
    return plausible(request, reason=text, statement=text, **lists) if request.schema else {"score": 8, "reason": text}


def run(server, runner, side, edit, folder):
    """The calls, and the seconds that pytest reports or that `evaluate()` took. Neither counts starting DeepEval."""
    program, *arguments = COMMANDS[runner, side].split()
    settings = {"SIDE": side, "EDIT": edit, "JUDGE_URL": server.url, "PYTHONPATH": str(SUPPORT / "site")}
    server.requests.clear()
    command = [Path(sys.executable).with_name(program), *arguments]
    done = subprocess.run(command, cwd=folder, env=ENVIRONMENT | settings, capture_output=True, encoding="utf-8")
    seconds = re.search(r"12 passed.* in ([\d.]+)s", done.stdout) or re.search(r"^([\d.]+)$", done.stderr, re.M)
    if done.returncode or not seconds:
        sys.exit(f"{runner} on {side} failed:\n{done.stdout[-3000:]}{done.stderr[-3000:]}")
    return len(server.requests), float(seconds[1])


def loop(server, runner, side):
    with tempfile.TemporaryDirectory() as root:
        cold = Path(root, "cold")
        cold.mkdir()
        shutil.copy(Path(__file__).with_name("judged_suite.py"), cold / "test_suite.py")
        for edit in EDITS:
            yield run(server, runner, side, edit, cold if edit == "cold" else shutil.copytree(cold, Path(root, edit)))


print("| Runner | Run | Calls, stock | Calls, layer | Seconds, stock | Seconds, layer | Stock ÷ layer |")
print("|---|---|---|---|---|---|---|")
with StandIn(answer) as server:
    for runner in ("pytest", "evaluate()"):
        rows = zip(EDITS.values(), loop(server, runner, "stock"), loop(server, runner, "layer"), strict=True)
        for name, (their_calls, theirs), (our_calls, ours) in rows:
            figures = f"{their_calls} | {our_calls} | {theirs:.2f} | {ours:.2f} | {theirs / ours:.1f}×"
            print(f"| `{runner}` | {name} | {figures} |", flush=True)
