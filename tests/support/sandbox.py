"""A folder that stands for a user's project, and real commands run in it."""

import json
import os
import subprocess
import sys
import textwrap
from importlib.metadata import version
from pathlib import Path

from packaging.version import Version

SUPPORT = Path(__file__).parent
REPOSITORY = SUPPORT.parents[1]
_PASSED_ON = ("PATH", "HOME", "LANG", "TMPDIR", "SYSTEMROOT", "TEMP", "COVERAGE_PROCESS_CONFIG")
# Before 3.4.7 DeepEval takes only "YES", and from then until 3.7.0 only "1".
TELEMETRY_OFF = "YES" if Version(version("deepeval")) < Version("3.4.7") else "1"


def _refuse(constant):
    raise ValueError(f"{constant} is not strict JSON")


def read_strict(path):
    return json.loads(path.read_text(encoding="utf-8"), parse_constant=_refuse)


class Sandbox:
    def __init__(self, path, programs=Path(sys.executable).parent):
        self.path = path
        self.programs = programs

    def write(self, name, text):
        file = self.path / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(textwrap.dedent(text), encoding="utf-8")
        return file

    def start(self, program, *args, **env):
        """Start a program with no credentials in reach, telemetry off, and loopback as its only network."""
        base = {name: os.environ[name] for name in _PASSED_ON if name in os.environ}
        base |= {
            "PYTHONPATH": os.pathsep.join([str(SUPPORT / "site"), str(SUPPORT)]),
            "PYTHONUTF8": "1",
            "COLUMNS": "200",
            "DEEPEVAL_TELEMETRY_OPT_OUT": TELEMETRY_OFF,
            "DEEPEVAL_RESULTS_FOLDER": "results",
        }
        return subprocess.Popen(
            [self.programs / program, *map(str, args)],
            cwd=self.path,
            env={name: value for name, value in (base | env).items() if value is not None},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
        )

    def run(self, program, *args, status=0, **env):
        """Run a program to its end, check its exit status (unless `status` is None) and return its output."""
        with self.start(program, *args, **env) as process:
            try:
                output = process.communicate(timeout=600)[0]
            finally:
                process.kill()
        assert status in (None, process.returncode), f"exit status {process.returncode}\n{output[-6000:]}"
        return output

    def python(self, source, status=0, **env):
        self.write("script.py", source)
        return self.run("python", "script.py", status=status, **env)

    def run_files(self, folder="results"):
        """Oldest first."""
        return sorted((self.path / folder).glob("[!.]*"), key=lambda file: file.stat().st_mtime_ns)

    def runs(self, folder="results"):
        return [read_strict(file) for file in self.run_files(folder)]

    def cases(self):
        """The single-turn cases of the only run."""
        [run] = self.runs()
        return run["testCases"]
