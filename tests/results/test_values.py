import collections
import dataclasses
import datetime
import decimal
import enum
import json
import pathlib
import re
import types

import numpy
import pydantic
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from deepeval_ext.results.secrets import Secrets, environment_secrets, is_secret_name
from deepeval_ext.results.values import case_to_json, params_to_json, to_json
from deepeval_ext.results.writer import encode


class Tone(enum.Enum):
    CALM = "calm"


class Verdict(pydantic.BaseModel):
    ok: bool
    reason: str | None = None


class ChatModel(pydantic.BaseModel):
    model: str = "gemini-2.5-flash"
    project: str = "internal"

    def invoke(self): ...


@dataclasses.dataclass
class Span:
    start: int


class Opaque:
    def __init__(self):
        self.visible, self._hidden = 1, 2

    def __repr__(self):
        raise AssertionError("never asked")


class Hostile(dict):
    def items(self):
        raise OSError


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (Verdict(ok=True), {"ok": True, "reason": None}),
        (Span(1), {"start": 1}),
        (Tone.CALM, "calm"),
        (datetime.date(2026, 1, 2), "2026-01-02"),
        ({10, 9}, [9, 10]),
        (pathlib.PurePosixPath("a/b"), "a/b"),
        (re.compile("a+"), "a+"),
        (decimal.Decimal("0.10"), "0.10"),
        (numpy.array([[1.5, numpy.nan]]), [[1.5, "NaN"]]),
        ([numpy.float32(0.5), numpy.bool_(True), numpy.float64(2)], [0.5, True, 2.0]),
        (-float("inf"), "-Infinity"),
        ({(1, 2): 3, None: 4}, {"[1, 2]": 3, "null": 4}),
        (
            [Opaque(), Hostile(), b"\xff", len, Verdict],
            ["Opaque", "Hostile", "bytes", len.__class__.__name__, "Verdict"],
        ),
        (ChatModel(), "gemini-2.5-flash"),
        (pydantic.SecretStr("hunter2"), "***"),
    ],
    ids=lambda value: type(value).__name__,
)
def test_a_value_becomes_its_natural_json(value, expected):
    assert to_json(value, Secrets()) == expected


def test_a_generator_is_not_used_up():
    words = (word for word in "ab")
    assert (to_json(words, Secrets()), next(words)) == ("generator", "a")


def test_a_cycle_is_marked_but_a_repeat_is_not():
    shared, loop = [1], []
    loop.append(loop)
    assert to_json([shared, shared, loop], Secrets()) == [[1], [1], ["<circular>"]]


def test_endless_nesting_is_cut():
    value = []
    for _ in range(5000):
        value = [value]
    assert json.dumps(to_json(value, Secrets())) == "[" * 50 + '"<too large>"' + "]" * 50


def test_in_a_case_an_object_is_its_public_attributes():
    assert case_to_json([Opaque(), datetime.datetime(2026, 1, 2)], Secrets()) == [{"visible": 1}, "2026-01-02 00:00:00"]


def test_a_long_param_becomes_a_preview_that_still_tells_values_apart():
    first, second = (params_to_json({"text": "あ" * 4000 + end}, Secrets())["text"] for end in "ab")
    assert first != second
    assert re.fullmatch("あ{200}… <preview of 12001 bytes, sha256 .{12}>", first)


@pytest.mark.parametrize("name", ["api_key", "x-api-key", "accessToken", "DB_PASSWORD", "Authorization", "APIKey"])
def test_a_string_under_a_secret_name_is_masked_wherever_it_recurs(name):
    value = {"said": "use k-1234567 here", name: "k-1234567"}
    assert to_json(value, Secrets()) == {"said": "use *** here", name: "***"}


@pytest.mark.parametrize("name", ["max_tokens", "token", "key", "secretary", "password_hint", "tokenizer"])
def test_other_names_are_not_secret(name):
    assert not is_secret_name(name)


class Slotted:
    __slots__ = ("api_key",)

    def __init__(self, api_key):
        self.api_key = api_key

    def __repr__(self):
        return self.api_key


@pytest.mark.parametrize("convert", [to_json, case_to_json])
@pytest.mark.parametrize(
    "hold",
    [
        collections.namedtuple("Settings", "api_key"),
        Slotted,
        lambda key: [("Authorization", f"Bearer {key}")],
        lambda key: {"github_token": key},
        lambda key: {"OPENAI_KEY_2": key},
        lambda key: {"credentials": {"value": key}},
        lambda key: [f"refused {key}", types.SimpleNamespace(api_key=key)],
    ],
)
def test_a_key_is_masked_however_it_is_held(convert, hold):
    assert "k-1234567" not in json.dumps(convert(hold("k-1234567"), Secrets()))


def test_words_under_a_secret_name_are_not_cut_out_of_the_answer():
    case = {"credentials": ["Registered Nurse"], "authorization": "manager", "token": "お茶"}
    case |= {"answers": ["Ask a Registered Nurse.", "manager", "x"]}
    assert to_json(case, Secrets()) == case | {"credentials": ["***"], "authorization": "***"}


def test_a_token_is_a_secret_among_params():
    params = {"token": "abc", "github_token": "abc", "eos_token": "</s>", "max_tokens": 5}
    assert list(params_to_json(params, Secrets()).values()) == ["***", "***", "</s>", 5]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("postgres://me:p@ss@db/x", "postgres://me:***@db/x"),
        ("https://ghp_abc@example.com", "https://***@example.com"),
        ("https://example.com/v1?alt=json&key=AIza-1#top", "https://example.com/v1?alt=json&key=***#top"),
        ("https://example.comまたはinfo@example.comへ", None),
        ("https://example.com/@shop?page=2", None),
    ],
)
def test_credentials_in_a_url_are_masked(text, expected):
    assert Secrets().mask(text) == (expected or text)


def test_a_secret_from_the_environment_is_masked_but_a_word_is_left_in_sentences(monkeypatch):
    monkeypatch.setenv("ACME_TOKEN", "t-12345678")
    monkeypatch.setenv("DB_PASSWORD", "postgres")
    texts = ["got t-12345678", "postgres", "we use postgres"]
    assert to_json(texts, Secrets(environment_secrets())) == ["got ***", "***", "we use postgres"]


any_text = st.text(st.characters(codec=None, exclude_categories=()))
leaves = st.one_of(
    *(st.none(), st.booleans(), st.integers(), st.floats(), any_text, st.binary(), st.dates(), st.decimals()),
    *(st.complex_numbers(), st.uuids(), st.builds(Opaque), st.builds(object), st.frozensets(st.integers() | any_text)),
)
keys = any_text | st.integers() | st.floats() | st.tuples(st.integers()) | st.none()
anything = st.recursive(leaves, lambda inner: st.lists(inner) | st.tuples(inner) | st.dictionaries(keys, inner))
seeded = settings(derandomize=True, database=None, deadline=None, max_examples=100)


@seeded
@given(anything, st.sampled_from([to_json, case_to_json]))
def test_anything_becomes_strict_json(value, convert):
    data = convert(value, Secrets())
    json.dumps(data, allow_nan=False)
    assert type(json.loads(encode(data).decode("utf-8"))) is type(data)


plain = (
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text('aあ\ud800"')
)


@seeded
@given(st.recursive(plain, lambda inner: st.lists(inner) | st.dictionaries(st.text("abあ"), inner)))
def test_plain_data_comes_back_unchanged(value):
    assert json.loads(encode(to_json(value, Secrets()), indent=2)) == value
