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
    "4.3.7": ["--overrides", "requirements/overrides.txt", "chromadb", "langchain-community", "langchain"],
}
BETWEEN_PINS = ["3.4.0", "3.7.5", "4.2.3"]
EVERYDAY_PIN = "4.3.1"
CLIENTS_TEST = "tests/judge/test_model.py::test_reply_is_text_or_the_schema_and_is_reported"
OTHER_PYTHONS = ["3.10", "3.13", "3.14"]


def run_compat(session, release, *constraints, marks="not slow"):
    packages = [
        f"deepeval=={release}",
        *constraints,
        "pandas",
        "pytest-rerunfailures",
        "-r",
        "requirements/judge-compat.txt",
    ]
    session.install("--quiet", "--compile-bytecode", "--editable", ".", *packages)
    tests = session.posargs or ["tests/compat", "-m", marks]
    session.run("python", "-m", "pytest", "-q", "-n", "2", "--dist", "loadfile", *tests)


# DeepEval 2.0.9 does not install on Python 3.13.
@nox.session(python=None if sys.version_info < (3, 13) else "3.12")
@nox.parametrize("release", list(OTHER_PINS), ids=list(OTHER_PINS))
def pin(session, release):
    run_compat(session, release, *OTHER_PINS[release])


@nox.session
def between(session):
    """Everyday uses on releases that are no pin. Others: `nox -s between -- 3.8.0 4.1.0`."""
    for release in session.posargs or BETWEEN_PINS:
        session.install("--quiet", "--compile-bytecode", "--editable", ".", f"deepeval=={release}")
        session.run("python", "-m", "pytest", "-q", "tests/compat/test_like_stock.py")


@nox.session(python=OTHER_PYTHONS)
def pythons(session):
    run_compat(session, EVERYDAY_PIN, marks="not slow and not ci_only")


def install_lowest(session, extras, *constraints):
    lowest = ["--resolution=lowest-direct", "-r", "pyproject.toml", "-r", "requirements/floors.txt", *constraints]
    session.install("--quiet", "--compile-bytecode", "--editable", ".", *lowest, *(f"--extra={e}" for e in extras))


@nox.session(python=OTHER_PYTHONS[0])
def floors(session):
    """The lowest release of each declared dependency."""
    install_lowest(session, ["openai"], "langchain>=0.3,<1")
    session.run("deepeval-ext", "--help", silent=True)
    tests = ["tests/compat", "tests/storage", "tests/test_cli.py", "tests/analysis", "-m", "not slow and not ci_only"]
    session.run("python", "-m", "pytest", "-q", "-n", "2", "--dist", "loadfile", *(session.posargs or tests))


@nox.session(python=OTHER_PYTHONS[0])
@nox.parametrize(
    ("extras", "clients"),
    [
        (["anthropic", "bedrock", "ollama", "openai", "vertexai"], "not google_ai and not [vertex_ai"),
        (["google"], "google_ai"),
    ],
    ids=["langchain-0", "langchain-1"],
)
def extras_floors(session, extras, clients):
    """The lowest client of each extra answers on loopback. Google's needs a newer LangChain than the others allow."""
    install_lowest(session, extras, f"deepeval=={EVERYDAY_PIN}")
    session.run("python", "-m", "pytest", "-q", CLIENTS_TEST, "-k", clients)
