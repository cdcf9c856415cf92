"""Over generated metrics: wherever stock's copy scores as the original does, ours does too, with no more loads."""

import inspect
import itertools
import random
import re
from contextlib import suppress
from types import SimpleNamespace

import pytest
from deepeval.metrics import utils
from harness import Check, answers

WORDS = ["tea", "milk", "juice", "water", "coffee"]
CASES = answers(*WORDS, "tea", "TEA", "teas")


def load(loads, words):
    loads.append(1)
    return SimpleNamespace(words=list(words))


# What a constructor makes of its argument, and how `measure` gets the words back out of that.
CONVERSIONS = {
    "kept": (lambda words, loads: words, list),
    "listed": (lambda words, loads: list(words), list),
    "set": (lambda words, loads: set(words), list),
    "upper": (lambda words, loads: [word.upper() for word in words], list),
    "plural": (lambda words, loads: [f"{word}s" for word in words], list),
    "sampled": (lambda words, loads: random.sample(words, 2), list),
    "compiled": (lambda words, loads: re.compile("|".join(words)), lambda regex: regex.pattern.split("|")),
    "loaded": (lambda words, loads: load(loads, words) if type(words) is list else words, lambda table: table.words),
}
# Stock converts these a second time, and may score the same all the same. Finding that out takes one trial.
NOT_IDEMPOTENT = {"plural"}
HISTORIES = {
    "new": lambda metric, name: None,
    "measured": lambda metric, name: metric.measure(CASES[0]),
    "threshold edited": lambda metric, name: setattr(metric, "threshold", 0.9),
    "argument edited": lambda metric, name: setattr(metric, name, getattr(type(metric)(WORDS[3:]), name)),
}
CHOICES = {
    "attribute": ["words", "renamed"],
    "history": list(HISTORIES),
    "loads": ["never", "always", "lazily", "by default"],
    "is_inner": [False, True],
}


def shapes(conversion):
    """Every combination of the choices, each with seeded words."""
    dice = random.Random(conversion)
    for chosen in itertools.product(*CHOICES.values()):
        words = dice.sample(WORDS, dice.randint(2, 5))
        yield dict(
            zip(CHOICES, chosen, strict=True), conversion=conversion, words=words, by_keyword=dice.random() < 0.5
        )


def build(shape, loads):
    convert, read = CONVERSIONS[shape["conversion"]]

    class Generated(Check):
        def __init__(self, words=WORDS, encoder=None, threshold=0.5):
            setattr(self, shape["attribute"], convert(words, loads))
            self.encoder = encoder or (load(loads, ()) if shape["loads"] == "by default" else None)
            self.tokenizer = load(loads, ()) if shape["loads"] == "always" else None
            self.threshold = threshold

        def holds(self, test_case):
            if shape["loads"] == "lazily" and self.encoder is None:
                self.encoder = load(loads, ())
            return test_case.actual_output in read(getattr(self, shape["attribute"]))

    class Outer(Check):
        def __init__(self, inner):
            self.inner = inner

        def holds(self, test_case):
            return self.inner.measure(test_case)

    random.seed(0)
    metric = Generated(words=shape["words"]) if shape["by_keyword"] else Generated(shape["words"])
    HISTORIES[shape["history"]](metric, shape["attribute"])
    return Outer(metric) if shape["is_inner"] else metric


def on_copies(copy_metrics, shape):
    loads = []
    metric = build(shape, loads)
    return [copy_metrics([metric])[0].measure(case) for case in CASES], len(loads)


def loads_in_each_copy(shape):
    """Stock shares an inner metric between the cases, and so its first load. patches.md states the difference."""
    return shape["is_inner"] and shape["loads"] == "lazily"


@pytest.mark.parametrize("conversion", CONVERSIONS)
def test_a_copy_scores_as_the_original_and_loads_no_more_than_stocks(conversion):
    for shape in shapes(conversion):
        original = build(shape, [])
        right = [original.measure(case) for case in CASES]
        scores, loads = on_copies(utils.copy_metrics, shape)
        is_drawn_anew = conversion == "sampled" and shape["attribute"] == "renamed"  # as it is on stock
        assert scores == right or is_drawn_anew, shape
        with suppress(TypeError):  # stock cannot copy it at all
            stocks_scores, stocks_loads = on_copies(inspect.unwrap(utils.copy_metrics), shape)
            if stocks_scores == right:
                assert scores == right, shape
                assert loads <= stocks_loads + (conversion in NOT_IDEMPOTENT) or loads_in_each_copy(shape), shape
