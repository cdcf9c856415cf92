"""Running DeepEval with some of the patches off, in this process."""

import os
from contextlib import contextmanager, nullcontext
from unittest import mock

import pytest
from harness import RELEASE

import deepeval_ext


def states():
    return {patch.name: patch.state for patch in deepeval_ext.status()}


def needs(name):
    return pytest.mark.skipif(states()[name] != "applied", reason=f"{name} is {states()[name]} on this DeepEval")


@contextmanager
def without(*names):
    if RELEASE >= (2, 9):
        os.makedirs(".deepeval", exist_ok=True)  # stock makes it on import, and each test has its own directory
    deepeval_ext.revert()
    try:
        with mock.patch.dict(os.environ, DEEPEVAL_EXT_DISABLE=",".join(names)):
            deepeval_ext.apply()
        yield
    finally:
        deepeval_ext.revert()
        deepeval_ext.apply()


def off_and_on(patch, *, stock, ours):
    """Parametrize a test with what it observes without and with a patch."""
    ways = [(lambda: without(patch), stock), (nullcontext, ours)]
    return pytest.mark.parametrize(("layer", "expected"), ways, ids=["patch off", "patch on"])


def observed_without(names, probes):
    """By name, what each probe returns or raises. Turning the patches off and on is slow, so they share one turn."""
    with without(*names):
        return {name: outcome(probe) for name, probe in probes.items()}


def outcome(probe):
    try:
        return probe()
    except Exception as error:
        return type(error).__name__
