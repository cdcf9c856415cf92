"""Installed outside the checkout, the package does its main job."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from sandbox import REPOSITORY, Sandbox

pytestmark = pytest.mark.slow


def uv(*arguments):
    subprocess.run([Path(sys.executable).parent / "uv", "--quiet", *arguments], check=True)


def built_wheel(folder):
    uv("build", "--python", sys.executable, "--out-dir", folder, REPOSITORY)  # by way of the source distribution
    [wheel] = folder.glob("*.whl")
    return wheel


def git_url(_folder):
    return f"deepeval-ext @ git+{REPOSITORY.as_uri()}"


@pytest.mark.parametrize("source", [built_wheel, git_url])
def test_a_new_environment_runs_the_example_and_reports_on_it(source, tmp_path):
    environment = tmp_path / "environment"
    uv("venv", "--python", sys.executable, environment)
    pin = REPOSITORY / "requirements/base.txt"
    uv("pip", "install", "--python", environment, "--requirement", pin, source(tmp_path / "dist"))
    project = shutil.copytree(
        REPOSITORY / "examples/support_bot", tmp_path / "project", ignore=shutil.ignore_patterns(".*")
    )
    sandbox = Sandbox(project, programs=environment / "bin")

    sandbox.run("pytest", status=1)
    [failed] = [case for case in sandbox.cases() if case["status"] == "failed"]
    assert failed["metricsData"][0]["extra"] == {"params": {"expected_content": "30日"}, "position": -1}
    assert "No problems found" in sandbox.run("deepeval-ext", "doctor")
    sandbox.run("deepeval-ext", "report")
    assert (project / ".deepeval-ext/report.html").is_file()
    assert len(list(environment.glob("lib/*/site-packages/deepeval_ext/py.typed"))) == 1
