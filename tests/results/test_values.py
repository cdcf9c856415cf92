import dataclasses
import datetime
import decimal
import enum
import json
import pathlib
import re

import numpy
import pydantic
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from deepeval_ext.results.secrets import Secrets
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
            ["Opaque", "Hostile", "bytes", "len", "Verdict"],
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
    first, second = (params_to_json({"text": "あ" * 12000 + end}, Secrets())["text"] for end in "ab")
    assert first != second
    assert re.fullmatch("あ{200}… <preview of a str of length 12001, sha256 .{12}>", first)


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
