"""Judge calls and wall time of the edit and rerun loop, on stock DeepEval and on the layer, each with its cache on.

Every edit starts from a copy of the folder that the cold run left. The judge is on loopback, and takes 200 ms.
"""

import re
import shutil
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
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
VERDICT = re.compile(r"(\d+) passed.* in ([\d.]+)s")


def answer(request):
    """Each text is new, as a real judge's would be, so no two cases ask the same by chance."""
    text = f"wording {time.perf_counter_ns()}"
    time.sleep(LATENCY)
    lists = {name: [text, text] for name in ("truths", "claims", "statements", "steps")}
    return plausible(request, reason=text, statement=text, **lists) if request.schema else {"score": 8, "reason": text}


def start(command, folder, **settings):
    program, *arguments = command.split()
    environment = ENVIRONMENT | settings | {"PYTHONPATH": str(SUPPORT / "site")}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "encoding": "utf-8"}
    return subprocess.Popen([Path(sys.executable).with_name(program), *arguments], cwd=folder, env=environment, **pipes)


def seconds_of(output):
    """As pytest reports them, or the script. Neither counts starting DeepEval."""
    lines = []
    for line in output:
        lines.append(line)
        if verdict := VERDICT.search(re.sub(r"\x1b\[\d+m", "", line)):
            if verdict[1] == "12":
                return float(verdict[2])
            break
    sys.exit("".join(lines[-60:]))


def under_pytest(cold, **settings):
    for edit in EDITS:
        folder = cold if edit == "cold" else shutil.copytree(cold, cold.with_name(edit))
        with start("deepeval test run test_suite.py -c", folder, EDIT=edit, **settings) as process:
            yield seconds_of(process.communicate()[0].splitlines(keepends=True))


def under_evaluate(cold, **settings):
    with start("python test_suite.py", cold, **settings) as process:
        for edit in EDITS:
            print(edit, file=process.stdin, flush=True)
            yield seconds_of(process.stdout)


def loop(runner, side):
    with tempfile.TemporaryDirectory() as root, StandIn(answer) as server:
        cold = Path(root, "cold")
        cold.mkdir()
        shutil.copy(Path(__file__).with_name("judged_suite.py"), cold / "test_suite.py")
        for seconds in runner(cold, SIDE=side, JUDGE_URL=server.url):
            yield len(server.requests), seconds
            server.requests.clear()


print("| Runner | Run | Calls, stock | Calls, layer | Seconds, stock | Seconds, layer | Stock ÷ layer |")
print("|---|---|---|---|---|---|---|")
for runner_name, runner in (("`evaluate()`", under_evaluate), ("pytest", under_pytest)):
    with ThreadPoolExecutor() as pool:  # side by side, so that both meet the same load
        sides = pool.map(list, [loop(runner, side) for side in ("stock", "layer")])
    for name, (their_calls, theirs), (our_calls, ours) in zip(EDITS.values(), *sides, strict=True):
        figures = f"{their_calls} | {our_calls} | {theirs:.2f} | {ours:.2f} | {theirs / ours:.1f}×"
        print(f"| {runner_name} | {name} | {figures} |", flush=True)
