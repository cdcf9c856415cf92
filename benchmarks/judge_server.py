"""A loopback judge with a fixed latency, and running a suite against it in a process of its own."""

import re
import subprocess
import sys
import time
from pathlib import Path

from isolation import ENVIRONMENT

SUPPORT = Path(__file__).resolve().parents[1] / "tests" / "support"
sys.path.insert(0, str(SUPPORT))

import gemini_rules  # noqa: E402
from providers import StandIn, plausible  # noqa: E402

gemini_rules.json_schema_faults = lambda schema: ()  # a hand-written judge sends DeepEval's schemas as they are

_VERDICT = re.compile(r"(\d+) passed.* in ([\d.]+)s")


def judge_server(latency):
    def answer(request):
        """Each text is new, as a real judge's would be, so no two cases ask the same by chance."""
        text = f"wording {time.perf_counter_ns()}"
        time.sleep(latency)
        lists = {name: [text, text] for name in ("truths", "claims", "statements", "steps")}
        if not request.schema:
            return {"score": 8, "reason": text}
        return plausible(request, reason=text, statement=text, score=8, **lists)

    return StandIn(answer)


def start(command, folder, **settings):
    program, *arguments = command.split()
    environment = ENVIRONMENT | settings | {"PYTHONPATH": str(SUPPORT / "site")}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "encoding": "utf-8"}
    return subprocess.Popen([Path(sys.executable).with_name(program), *arguments], cwd=folder, env=environment, **pipes)


def seconds_of(output, cases):
    """As pytest reports them, or the script. Exits unless every case passed."""
    lines = []
    for line in output:
        lines.append(line)
        if verdict := _VERDICT.search(re.sub(r"\x1b\[\d+m", "", line)):
            if int(verdict[1]) == cases:
                return float(verdict[2])
            break
    sys.exit("".join(lines[-60:]))
