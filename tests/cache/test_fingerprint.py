import datetime
import decimal
import re
import sys
import textwrap
import threading
import types
from unittest import mock

import numpy
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from deepeval_ext.cache import code
from deepeval_ext.cache.fingerprint import fingerprint


def cell(source):
    """The value of `subject` after running code that has no file, as in a notebook."""
    namespace = {"__name__": "__main__"}
    exec(compile(textwrap.dedent(source), "<cell>", "exec"), namespace)
    return namespace["subject"]


CHANGES = {
    "constant": "def subject(): return ?",
    "default": "def subject(limit=?): return limit",
    "keyword default": "def subject(*, limit=?): return limit",
    "global": "LIMIT = ?\ndef subject(): return LIMIT",
    "global in a comprehension": "LIMIT = ?\ndef subject(xs): return [x for x in xs if (lambda: LIMIT)()]",
    "helper's helper": "def inner(): return ?\ndef outer(): return inner()\ndef subject(): return outer()",
    "closure": "def make(n): return lambda: n\nsubject = make(?)",
    "partial": "import functools\nsubject = functools.partial(max, ?)",
    "cached helper": "import functools\n@functools.lru_cache\ndef subject(): return ?",
    "context manager": "import contextlib\n@contextlib.contextmanager\ndef subject(): yield ?",
    "class attribute": "class A: limit = ?\nsubject = A()",
    "inherited method": "class A:\n def f(self): return ?\nclass B(A): pass\nsubject = B()",
    "property": "class A:\n f = property(lambda self: ?)\nsubject = A()",
    "static method": "class A:\n f = staticmethod(lambda: ?)\nsubject = A()",
    "docstring": "class A:\n 'Rate from ?'\nsubject = A()",
    "slot": "class A: __slots__ = ['n']\nsubject = A()\nsubject.n = ?",
    "bound method": "class A:\n def f(self): pass\na = A()\na.n = ?\nsubject = a.f",
    "attribute left out of pickles": "class A:\n def __getstate__(self): return {}\nsubject = A()\nsubject.n = ?",
    "dataclass": "import dataclasses\n@dataclasses.dataclass\nclass A:\n n: int | None\nsubject = A(?)",
    "named tuple": "import typing\nclass A(typing.NamedTuple):\n n: int\nsubject = A(?)",
    "dict subclass": "class A(dict): pass\nsubject = A(n=?)",
    "str subclass": "class A(str): pass\nsubject = A('?')",
    "enum": "import enum\nclass A(enum.Enum):\n X = ?\nsubject = A.X",
    "namespace": "import types\nsubject = types.SimpleNamespace(n=?)",
    "pydantic value": "import pydantic\nclass A(pydantic.BaseModel):\n n: int\nsubject = A(n=?)",
    "pydantic description": "from pydantic import *\nclass subject(BaseModel):\n n: int = Field(description='?')",
    "pydantic bound": "from pydantic import *\nclass subject(BaseModel):\n n: int = Field(le=?)",
    "pydantic literal": "import pydantic, typing\nclass subject(pydantic.BaseModel):\n n: list[typing.Literal[?]]",
    "pydantic made": "import pydantic\nsubject = pydantic.create_model('A', n=(int, ?))",
    "secret": "import pydantic\nsubject = pydantic.SecretStr('?')",
    "string template": "import string\nsubject = string.Template('$a ?')",
    "jinja template": "import jinja2\nsubject = jinja2.Template('{{ a }} ?')",
    "prompt template": "from langchain_core.prompts import *\nsubject = ChatPromptTemplate.from_template('{a} ?')",
    "overload": "import functools\nsubject = functools.singledispatch(lambda x: 0)\nsubject.register(str, lambda x: ?)",
    "dataset": "subject = {str(n): [n, (n, ?)] for n in range(100)}",
    "dataset of objects": "import types\nsubject = [types.SimpleNamespace(n=?) for _ in range(100)]",
    "cycle": "subject = [?]\nsubject.append(subject)",
    "set of objects": "class A:\n def __init__(self, n): self.n = n\nsubject = {A(?), A(7), A(8)}",
    "sentinel": "modes = [None, object(), object()]\nsubject = [modes, modes[?]]",
}


@pytest.mark.parametrize("name", CHANGES)
def test_a_change_changes_the_fingerprint_and_nothing_else_does(name):
    first, changed = (fingerprint(cell(CHANGES[name].replace("?", number))) for number in "12")
    moved = fingerprint(cell("# moved down\n" + CHANGES[name].replace("?", "1")))
    assert first is not None
    assert first == moved != changed


@pytest.mark.parametrize(
    "use", ["import prompts\ndef subject(): return prompts.TEXT", "def subject():\n from prompts import TEXT"]
)
def test_a_users_module_counts_by_what_is_used_of_it(use, tmp_path, monkeypatch):
    (tmp_path / "prompts.py").write_text("TEXT = 'a'\nUNUSED = 1")
    monkeypatch.syspath_prepend(tmp_path)
    subject = cell(use)
    subject()
    before = fingerprint(subject)
    sys.modules["prompts"].UNUSED = 2
    assert fingerprint(subject) == before
    sys.modules["prompts"].TEXT = "b"
    assert fingerprint(subject) != before
    del sys.modules["prompts"]


def test_a_module_that_is_not_loaded_yet_counts_by_its_code_and_is_not_run(tmp_path, monkeypatch):
    (tmp_path / "scoring").mkdir()
    (tmp_path / "scoring/__init__.py").write_text("raise SystemExit('no GPU')")
    (tmp_path / "scoring/gpu.py").write_text("from . import limits")
    monkeypatch.syspath_prepend(tmp_path)
    subject, seen = cell("def subject():\n from scoring import gpu"), []
    for text in ("TOP = 1", "TOP = 1  # the same", "TOP = 2"):
        (tmp_path / "scoring/limits.py").write_text(text)
        seen.append(fingerprint(subject))
    assert seen[0] == seen[1] != seen[2]
    assert "scoring" not in sys.modules


def test_an_objects_own_pickling_code_is_not_run():
    table = cell("class subject(dict):\n def __reduce_ex__(self, _): raise SystemExit")
    assert fingerprint(table()) is None


def test_a_prompt_template_patched_onto_a_built_in_metric_counts(monkeypatch):
    from deepeval.metrics.answer_relevancy import answer_relevancy as module

    before = fingerprint(module.AnswerRelevancyMetric)
    monkeypatch.setattr(module.AnswerRelevancyTemplate, "generate_reason", staticmethod(lambda: "理由"), raising=False)
    assert None is not before != fingerprint(module.AnswerRelevancyMetric)


def test_a_lock_is_no_obstacle():
    assert fingerprint([threading.Lock()]) == fingerprint([threading.Lock()]) is not None


def test_what_cannot_be_read_has_no_fingerprint(tmp_path):
    with (tmp_path / "file").open("w") as file:
        unreadable = [mock.Mock(), file, (n for n in [1]), cell("def subject(name): return globals()[name]")]
        assert [fingerprint(value) for value in unreadable] == [None] * 4


@pytest.mark.ci_only
def test_the_fingerprint_is_the_same_in_another_process(sandbox):
    script = """
        from deepeval_ext.cache.fingerprint import fingerprint
        def subject(word): return word in {"tea", "milk", "water"}
        print(fingerprint([subject, {"a", "b", "c", ("d", 1)}]))
    """
    assert len({sandbox.python(script, PYTHONHASHSEED=seed) for seed in "12"} - {"None\n"}) == 1


scalars = (
    st.none() | st.booleans() | st.integers(-2, 2) | st.sampled_from([0.0, -0.0, 1.0]) | st.text("1a,' ", max_size=3)
)
values = st.one_of(
    *(
        scalars,
        st.binary(max_size=1),
        st.text("a1", max_size=2).map(re.compile),
        st.integers(0, 1).map(decimal.Decimal),
    ),
    *(st.integers(1, 2).map(datetime.date.fromordinal), st.lists(st.integers(0, 1), max_size=2).map(numpy.array)),
)
configurations = st.recursive(
    values,
    lambda inner: st.one_of(
        st.lists(inner, max_size=3),
        st.lists(inner, max_size=3).map(tuple),
        st.dictionaries(scalars, inner, max_size=2),
        st.dictionaries(st.sampled_from("ab"), inner).map(lambda fields: types.SimpleNamespace(**fields)),
    ),
    max_leaves=5,
)


@settings(derandomize=True, database=None, deadline=None, max_examples=100)
@given(st.lists(configurations, min_size=2, max_size=30, unique_by=repr))
def test_different_configurations_never_share_a_fingerprint(distinct):
    assert len(set(map(fingerprint, distinct)) - {None}) == len(distinct)


@pytest.mark.parametrize("provider", ["OpenAIModel", "AnthropicModel", "ChatOpenAI", "ChatGoogleGenerativeAI"])
def test_a_real_judge_is_cached_by_default_and_known_by_its_settings(provider):
    import deepeval.models
    from deepeval.metrics import ToxicityMetric
    from langchain_google_genai import ChatGoogleGenerativeAI
    from langchain_openai import ChatOpenAI

    from deepeval_ext import LangChainModel
    from deepeval_ext.cache.keys import BatchKeys

    def key(temperature):
        options = {"api_key": "not-a-key", "base_url": "http://127.0.0.1:9", "temperature": temperature}
        judge = {
            "OpenAIModel": lambda: deepeval.models.OpenAIModel(model="gpt-4.1", **options),
            "AnthropicModel": lambda: deepeval.models.AnthropicModel(model="claude-sonnet-4-5", **options),
            "ChatOpenAI": lambda: LangChainModel(ChatOpenAI(model="gpt-4.1", **options)),
            "ChatGoogleGenerativeAI": lambda: LangChainModel(
                ChatGoogleGenerativeAI(model="gemini-2.5-flash", vertexai=False, **options)
            ),
        }[provider]()
        metric = ToxicityMetric(model=judge)
        return BatchKeys([metric], [], [], reads=False).of_metric(metric)

    assert None is not key(0) == key(0) != key(0.5)


def test_a_package_from_git_counts_by_its_files(tmp_path, monkeypatch):
    folder = tmp_path / "site-packages"
    (folder / "team-1.0.dist-info").mkdir(parents=True)
    (folder / "team-1.0.dist-info/direct_url.json").write_text("{}")
    (folder / "team.py").write_text("class Polite: pass")
    monkeypatch.syspath_prepend(folder)

    def after_installing(digest):
        (folder / "team-1.0.dist-info/RECORD").write_text(f"team_prompts.py,sha256={digest},9")
        code.installed.cache_clear()
        code._distributions.cache_clear()
        return fingerprint(__import__("team").Polite)

    assert None is not after_installing("a") == after_installing("a") != after_installing("b")
