import os
import runpy

import pytest
from sandbox import SUPPORT, TELEMETRY_OFF, Sandbox

os.environ["DEEPEVAL_TELEMETRY_OPT_OUT"] = TELEMETRY_OFF
runpy.run_path(str(SUPPORT / "site" / "sitecustomize.py"))


@pytest.fixture
def sandbox(tmp_path):
    return Sandbox(tmp_path)


@pytest.fixture(scope="session")
def new_sandbox(tmp_path_factory):
    return lambda: Sandbox(tmp_path_factory.mktemp("sandbox"))


@pytest.fixture(autouse=True)
def _work_outside_the_checkout(tmp_path, monkeypatch):
    """DeepEval and the layer write to the working directory, and read their settings from the environment."""
    monkeypatch.chdir(tmp_path)
    for name in ("DEEPEVAL_RESULTS_FOLDER", "CONFIDENT_API_KEY"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def saved(tmp_path):
    """Reads the runs that `evaluate()` saved in this test, oldest first."""
    return lambda: Sandbox(tmp_path).runs(".deepeval-ext/runs")
