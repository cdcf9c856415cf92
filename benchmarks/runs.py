"""The speed of a run, side by side with stock DeepEval. Takes several minutes, most of them stock's."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

HERE = Path(__file__).parent
ROUNDS = 3
SUITE = """
import deepeval_ext, pytest
from deepeval import assert_test
from workload import case, metrics

@pytest.mark.parametrize("number", range({cases}))
def test_case(number):
    assert_test(case(number), metrics())
"""


def run(command: list[str], cases: int) -> tuple[float, str]:
    """Wall seconds and the last line of output of a command, after checking that it saved every result."""
    kept = {name: os.environ[name] for name in ("PATH", "HOME", "LANG", "TMPDIR") if name in os.environ}
    environment = kept | {"DEEPEVAL_TELEMETRY_OPT_OUT": "YES", "DEEPEVAL_RESULTS_FOLDER": "results"}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        shutil.copy(HERE / "workload.py", folder)
        (folder / "pytest.ini").write_text("[pytest]\nasyncio_default_fixture_loop_scope = function\n")
        (folder / "test_suite.py").write_text(SUITE.format(cases=cases))
        with (folder / "output").open("wb") as output:
            started = time.perf_counter()
            subprocess.run(command, cwd=folder, env=environment, stdin=subprocess.DEVNULL, stdout=output, check=True)
            seconds = time.perf_counter() - started
        runs = [json.loads(file.read_bytes()) for file in folder.glob("results/*.json")]
        saved = sum(result["score"] == 1 for run in runs for case in run["testCases"] for result in case["metricsData"])
        if saved != 3 * cases:
            sys.exit(f"{' '.join(command)} saved {saved} of {3 * cases} results")
        return seconds, (folder / "output").read_text(encoding="utf-8").splitlines()[-1]


def evaluate(mode: str, cases: int, rounds: int = ROUNDS) -> dict[str, float]:
    command = [sys.executable, str(HERE / "one_run.py"), mode, str(cases)]
    best: dict[str, float] = min(
        (json.loads(run(command, cases)[1]) for _ in range(rounds)), key=lambda r: r["seconds"]
    )
    print(f"  {mode:<15} {cases:>6} cases {best['seconds']:8.2f} s {best['megabytes']:6.0f} MB", flush=True)
    return best


def test_run(cases: int, *options: str) -> float:
    seconds = run([str(Path(sys.executable).parent / "deepeval"), "test", "run", "test_suite.py", *options], cases)[0]
    print(f"  {' '.join(['deepeval test run', *options]):<23} {cases:>6} tests {seconds:8.2f} s", flush=True)
    return seconds


def import_seconds(module: str) -> float:
    code = f"import time; started = time.perf_counter(); import {module}; print(time.perf_counter() - started)"
    return min(float(run([sys.executable, "-c", code], cases=0)[1]) for _ in range(ROUNDS))


def ratio(description: str, value: float, target: str) -> None:
    print(f"{description:<62} {value:7.2f}×  (target {target})", flush=True)


ratio("import deepeval_ext ÷ import deepeval", import_seconds("deepeval_ext") / import_seconds("deepeval"), "< 0.1")
layer, uncached, stock = evaluate("layer", 1000), evaluate("stock-no-cache", 1000), evaluate("stock", 1000, rounds=1)
ratio("1,000 cases: stock's default ÷ layer", stock["seconds"] / layer["seconds"], "≥ 40")
ratio("1,000 cases: stock with its cache off ÷ layer", uncached["seconds"] / layer["seconds"], "≥ 1")
large, large_uncached = evaluate("layer", 10_000), evaluate("stock-no-cache", 10_000, rounds=1)
ratio("layer: time of 10,000 cases ÷ 1,000", large["seconds"] / layer["seconds"], "≤ 12")
ratio(
    "10,000 cases: peak memory, layer ÷ stock with its cache off",
    large["megabytes"] / large_uncached["megabytes"],
    "≤ 1.25",
)
for options in ((), ("-n", "2")):
    start_up = min(test_run(1, *options) for _ in range(2))
    small, big = (test_run(cases, *options) - start_up for cases in (1000, 4000))
    ratio(f"{' '.join(['deepeval test run', *options])}: 4,000 tests ÷ 1,000, less start-up", big / small, "about 4")
