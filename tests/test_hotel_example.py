"""The hotel example, run as the README and docs/agreement.md say."""

import shutil

import pytest
from run_builders import cli
from sandbox import REPOSITORY


@pytest.fixture(autouse=True)
def _example(_work_outside_the_checkout):
    shutil.copytree(REPOSITORY / "examples/hotel", ".", dirs_exist_ok=True, ignore=shutil.ignore_patterns(".*"))


@pytest.mark.ci_only
def test_the_second_retriever_is_better_and_only_in_japanese(sandbox):
    for name in ("words", "bigrams"):
        sandbox.run("deepeval", "test", "run", "test_concierge.py", "--identifier", name, status=1, RETRIEVER=name)
    assert cli("summary", "words", "bigrams").out.endswith("over 23 cases (better in States, Faithfulness): better\n")
    *_, english, japanese, _ = cli("summary", "words", "bigrams", "--by", "tag").out.splitlines()
    assert english.endswith(": cannot tell") and japanese.endswith(": better")
    cli("check", "bigrams", "--min-pass-rate", "0.85")


@pytest.mark.ci_only
def test_kappa_rises_on_the_same_labels_when_the_prompt_is_mended(sandbox):
    sandbox.run("deepeval", "test", "run", "test_concierge.py", "--identifier", "words", status=1, RETRIEVER="words")
    for prompt, kappa in [("first", "-0.21"), ("mended", "1.00")]:
        sandbox.run("python", "judge_again.py", "words", f"prompts/{prompt}.txt")
        out = cli("agreement", prompt, "--labels", "made_up_labels.csv").out
        assert "Labels used: 20 of 20" in out and f"Cohen's κ: {kappa}" in out
