"""The README's second example, run as the README says."""

import shutil

import pytest
from run_builders import cli
from sandbox import REPOSITORY


@pytest.mark.ci_only
def test_the_second_retriever_is_better_and_only_in_japanese(sandbox):
    shutil.copytree(REPOSITORY / "examples/hotel", ".", dirs_exist_ok=True, ignore=shutil.ignore_patterns(".*"))
    for name in ("words", "bigrams"):
        sandbox.run("deepeval", "test", "run", "test_concierge.py", "--identifier", name, status=1, RETRIEVER=name)
    assert cli("summary", "words", "bigrams").out.endswith("over 23 cases (better in States, Faithfulness): better\n")
    *_, english, japanese, _ = cli("summary", "words", "bigrams", "--by", "tag").out.splitlines()
    assert english.endswith(": cannot tell") and japanese.endswith(": better")
    cli("check", "bigrams", "--min-pass-rate", "0.85")
