import subprocess
import sys
from pathlib import Path

import pytest
from sandbox import REPOSITORY


@pytest.mark.ci_only
def test_pyright_accepts_the_example_and_refuses_the_mistakes():
    files = [Path(__file__).with_name("mistakes.py"), REPOSITORY / "examples/support_bot"]
    # With `--outputjson`, the wrapper does not ask the network for a newer release.
    command = [sys.executable, "-m", "pyright", "--outputjson", "--pythonpath", sys.executable, *files]
    checked = subprocess.run(command, cwd=REPOSITORY, capture_output=True, text=True, check=False)
    assert checked.returncode == 0, checked.stdout + checked.stderr
