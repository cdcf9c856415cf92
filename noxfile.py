"""tests/compat on each pinned DeepEval, each in an environment of its own. One of them: `nox -s "pin(3.9.9)"`."""

import sys

import nox

nox.options.default_venv_backend = "uv"
nox.options.reuse_venv = "yes"
nox.options.error_on_missing_interpreters = True

OTHER_PINS = {
    "2.0.9": ["langchain<1"],
    "2.9.7": [],
    "3.9.7": [],
    "3.9.9": [],
    "4.3.7": ["--overrides", "requirements/overrides.txt"],
}
EVERYDAY_PIN = "4.3.1"
CLIENTS_TEST = "tests/judge/test_model.py::test_reply_is_text_or_the_schema_and_is_reported"
OLDEST_AND_NEWEST_PYTHON = ["3.10", "3.13"]


def run_compat(session, release, *constraints):
    packages = [
        f"deepeval=={release}",
        *constraints,
        "pandas",
        "pytest-rerunfailures",
        "-r",
        "requirements/judge-compat.txt",
    ]
    session.install("--quiet", "--compile-bytecode", "--editable", ".", *packages)
    session.run("python", "-m", "pytest", "-q", "-n", "2", "--dist", "loadfile", *(session.posargs or ["tests/compat"]))


# DeepEval 2.0.9 does not install on Python 3.13.
@nox.session(python=None if sys.version_info < (3, 13) else "3.12")
@nox.parametrize("release", list(OTHER_PINS), ids=list(OTHER_PINS))
def pin(session, release):
    run_compat(session, release, *OTHER_PINS[release])


@nox.session(python=OLDEST_AND_NEWEST_PYTHON)
def pythons(session):
    run_compat(session, EVERYDAY_PIN)


def install_lowest(session, extras, *constraints):
    lowest = ["--resolution=lowest-direct", "-r", "pyproject.toml", "-r", "requirements/floors.txt", *constraints]
    session.install("--quiet", "--compile-bytecode", "--editable", ".", *lowest, *(f"--extra={e}" for e in extras))


@nox.session(python=OLDEST_AND_NEWEST_PYTHON[0])
def floors(session):
    """The lowest release of each declared dependency, and of each extra that DeepEval's lowest leaves room for."""
    install_lowest(session, ["anthropic", "bedrock", "ollama", "openai", "vertexai"], "langchain>=0.3,<1")
    session.run("deepeval-ext", "--help", silent=True)
    tests = ["tests/compat", "tests/storage", "tests/test_cli.py", "tests/analysis", "-m", "not slow and not ci_only"]
    session.run("python", "-m", "pytest", "-q", "-n", "2", "--dist", "loadfile", *(session.posargs or tests))
    session.run("python", "-m", "pytest", "-q", CLIENTS_TEST, "-k", "not google_ai and not [vertex_ai")


@nox.session(python=OLDEST_AND_NEWEST_PYTHON[0])
def google_floor(session):
    """That extra needs LangChain 1, and so a newer DeepEval."""
    install_lowest(session, ["google"], f"deepeval=={EVERYDAY_PIN}")
    session.run("python", "-m", "pytest", "-q", CLIENTS_TEST, "-k", "google_ai")
