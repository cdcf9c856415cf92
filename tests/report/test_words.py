import re
from importlib.util import find_spec
from pathlib import Path
from string import Formatter
from typing import get_args

import pytest

from deepeval_ext import report
from deepeval_ext.analysis.gates.baseline import ReasonPassedOver
from deepeval_ext.analysis.gates.limits import LimitVerdict
from deepeval_ext.analysis.gates.regression import GateVerdict
from deepeval_ext.analysis.pairing.changes import Movement
from deepeval_ext.analysis.summaries.totals import RunVerdict
from deepeval_ext.cli.options import Language
from deepeval_ext.report.words import LANGUAGES, catalogue
from deepeval_ext.results.case import Status

ENGLISH = catalogue("en")
SOURCE = "\n".join(
    path.read_text(encoding="utf-8")
    for folder in ("report", "analysis")
    for path in (Path(report.__file__).parents[1] / folder).rglob("*")
    if path.suffix in (".py", ".js")
)


def placeholders(entry):
    templates = entry if isinstance(entry, list) else [entry]
    return {name for template in templates for _, name, _, _ in Formatter().parse(template) if name}


@pytest.mark.parametrize("language", [language.value for language in Language])
def test_every_language_has_every_word_with_the_same_placeholders(language):
    assert language in LANGUAGES
    assert {key: placeholders(entry) for key, entry in catalogue(language).items()} == {
        key: placeholders(entry) for key, entry in ENGLISH.items()
    }


def test_every_word_that_the_code_asks_for_is_there():
    asked = set(re.findall(r"\b(?:words|t)\(\s*\"([\w.]+)\"", SOURCE))
    families = {
        "status tile count": get_args(Status),
        "verdict": get_args(RunVerdict),
        "gate": [*get_args(GateVerdict), *(f"passed_over_{reason}" for reason in get_args(ReasonPassedOver))],
        "change": get_args(Movement),
        "check limit": get_args(LimitVerdict),
    }
    asked |= {f"{kind}.{name}" for kinds, names in families.items() for kind in kinds.split() for name in names}
    assert len(asked) > 150 and asked - ENGLISH.keys() == set()


def test_no_word_is_left_over():
    made_up = ("tile.", "sort.", *re.findall(r"""(?:f"|f'|`)(\w+\.\w*)\$?\{""", SOURCE))
    assert [
        key for key in ENGLISH if not re.search(rf"\b{re.escape(key)}\b", SOURCE) and not key.startswith(made_up)
    ] == []


def test_every_built_in_metric_has_a_sentence_that_says_what_it_asks():
    folder = Path(find_spec("deepeval").origin).parent / "metrics"
    source = "".join(path.read_text(encoding="utf-8") for path in folder.rglob("*.py"))
    names = set(re.findall(r'def __name__\(self\).*:\s+return "(?!Base |RAGAS)(.+)"', source))
    assert len(names) > 40 and {name for name in names if f"asks.{name}" not in ENGLISH} == set()
