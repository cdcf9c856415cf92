"""The speed of a run, side by side with stock DeepEval. Takes several minutes, most of them stock's."""

import json
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from isolation import ENVIRONMENT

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
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        shutil.copy(HERE / "workload.py", folder)
        (folder / "pytest.ini").write_text("[pytest]\nasyncio_default_fixture_loop_scope = function\n")
        (folder / "test_suite.py").write_text(SUITE.format(cases=cases))
        with (folder / "output").open("wb") as output:
            started = time.perf_counter()
            subprocess.run(command, cwd=folder, env=ENVIRONMENT, stdin=subprocess.DEVNULL, stdout=output, check=True)
            seconds = time.perf_counter() - started
        runs = [json.loads(file.read_bytes()) for file in folder.glob("results/*.json")]
        saved = sum(
            result["score"] in (0, 1) for run in runs for case in run["testCases"] for result in case["metricsData"]
        )
        if saved != 3 * cases:
            sys.exit(f"{' '.join(command)} saved {saved} of {3 * cases} results")
        return seconds, (folder / "output").read_text(encoding="utf-8").splitlines()[-1]


def evaluate(mode: str, cases: int, *workload: str, rounds: int = ROUNDS) -> dict[str, float]:
    command = [sys.executable, str(HERE / "one_run.py"), mode, str(cases), *workload]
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


def ratio(description: str, value: float) -> None:
    print(f"{description:<62} {value:7.2f}×", flush=True)


ratio("import deepeval_ext ÷ import deepeval", import_seconds("deepeval_ext") / import_seconds("deepeval"))
for workload in ("failing", "passing"):
    layer, uncached = (evaluate(mode, 1000, workload) for mode in ("layer", "stock-no-cache"))
    stock = evaluate("stock", 1000, workload, rounds=1)
    ratio(f"1,000 cases, {workload}: stock's default ÷ layer", stock["seconds"] / layer["seconds"])
    ratio(f"1,000 cases, {workload}: stock with its cache off ÷ layer", uncached["seconds"] / layer["seconds"])
large, large_uncached = evaluate("layer", 10_000, rounds=1), evaluate("stock-no-cache", 10_000, rounds=1)
ratio("layer: time of 10,000 cases ÷ 1,000", large["seconds"] / layer["seconds"])
ratio("10,000 cases: peak memory, layer ÷ stock with its cache off", large["megabytes"] / large_uncached["megabytes"])
for options in ((), ("-n", "2")):
    start_up = min(test_run(1, *options) for _ in range(2))
    small, big = (test_run(cases, *options) - start_up for cases in (1000, 4000))
    ratio(f"{' '.join(['deepeval test run', *options])}: 4,000 tests ÷ 1,000, less start-up", big / small)
