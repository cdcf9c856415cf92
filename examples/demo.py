"""`make demo`: run the support bot's suite, show the one result that fails, and write the report."""

import json
import os
import subprocess
import sys
from pathlib import Path

SUITE = Path(__file__).parent / "support_bot"
# An empty key and an explicit folder keep the demo local, whatever this shell is set up for.
ENVIRONMENT = os.environ | {
    "DEEPEVAL_TELEMETRY_OPT_OUT": "YES",
    "CONFIDENT_API_KEY": "",
    "DEEPEVAL_RESULTS_FOLDER": ".deepeval-ext/runs",
}


def python(*arguments: str) -> int:
    return subprocess.run([sys.executable, "-m", *arguments], cwd=SUITE, env=ENVIRONMENT).returncode


runs = SUITE / ENVIRONMENT["DEEPEVAL_RESULTS_FOLDER"]
earlier = set(runs.glob("*"))
python("pytest", "-q", "--tb=line", "--show-capture=no", "--disable-warnings")
[run_file] = set(runs.glob("*")) - earlier
run = json.loads(run_file.read_bytes())
failures = [result for case in run["testCases"] for result in case["metricsData"] if not result["success"]]
if len(failures) != 1:
    sys.exit(f"The demo has one deliberate failure, but {len(failures)} results failed.")

print(f"\nThe one deliberate failure, as saved in {os.path.relpath(run_file)}:\n")
print(json.dumps(failures[0], ensure_ascii=False, indent=2), end="\n\n", flush=True)
paths = os.path.relpath(run_file), "-o", os.path.relpath(SUITE / ".deepeval-ext/report.html")
sys.exit(subprocess.run([sys.executable, "-m", "deepeval_ext", "report", *paths]).returncode)
