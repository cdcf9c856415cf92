"""All that a patch uses of DeepEval is declared, so that a rename upstream is named and breaks nothing in silence."""

import dataclasses
import inspect
import sys
from importlib import import_module

import deepeval  # noqa: F401
import pytest

import deepeval_ext
from deepeval_ext.patches import discover
from deepeval_ext.patching import Call, Symbol, engine, wrapping
from deepeval_ext.patching.calls import places_in
from deepeval_ext.patching.declarations import modules_within
from deepeval_ext.stock import is_deepevals


@pytest.fixture
def stock(monkeypatch):
    deepeval_ext.revert()
    monkeypatch.setattr(wrapping.Bindings, "__init__", lambda self: setattr(self, "_sites", {}))  # it is slow
    yield
    monkeypatch.undo()
    engine.revert()
    deepeval_ext.apply()


def rename(monkeypatch, declared):
    owner, _, member = declared.name.partition(".")
    for module in list(modules_within(declared.within)):
        classes = [cls for cls in getattr(vars(module).get(owner), "__mro__", ()) if member in vars(cls)]
        if classes and all(map(is_deepevals, classes)):
            for cls in classes:
                monkeypatch.delattr(cls, member)
            return
    for module in list(modules_within(declared.within)):
        monkeypatch.delitem(vars(module), owner, raising=False)


def rename_parameter(monkeypatch, seam, name):
    function = Symbol(seam.name, seam.within).value
    function = getattr(function, "__func__", function)
    signature = inspect.signature(function)
    renamed = [each.replace(name="renamed") if each.name == name else each for each in signature.parameters.values()]
    monkeypatch.setattr(function, "__signature__", signature.replace(parameters=renamed), raising=False)


def renamings(patch):
    """For each thing that the patch declares, its name and a way to rename it."""
    for each in (*patch.seams, *patch.uses):
        if each.is_in_this_release:
            yield each.name, each, lambda monkeypatch, each=each: rename(monkeypatch, each)
    for seam in patch.seams:
        for name in [
            parameter.name for parameter in seam.parameters if parameter.is_in_this_release and seam.is_in_this_release
        ]:
            yield name, seam, lambda monkeypatch, seam=seam, name=name: rename_parameter(monkeypatch, seam, name)


@pytest.mark.ci_only
def test_whatever_is_renamed_its_patch_is_named(stock):
    unnoticed, tried = [], 0
    for patch in discover():
        for name, declared, renaming in renamings(patch):
            if getattr(declared, "deferred", False):
                import_module(f"deepeval.{declared.within}")
            alone = {"seams": (), "uses": (declared,)} if isinstance(declared, Symbol) else {"seams": (declared,)}
            with pytest.MonkeyPatch.context() as monkeypatch:
                renaming(monkeypatch)
                engine.apply([dataclasses.replace(patch, needs=(), required=False, setup=lambda undo: None, **alone)])
                reasons = [status.reason for status in engine.incomplete_patches() if status.name == patch.name]
                engine.revert()
            tried += 1
            if not any(name.partition(".")[0] in reason for reason in reasons):
                unnoticed.append((patch.name, name))
    assert unnoticed == [] and tried > 200


def test_a_conversation_is_not_rescaled_to_its_rubric_unless_the_judge_can_be_asked_on_it(stock, monkeypatch):
    rename(monkeypatch, Symbol("ConversationalGEvalTemplate", "metrics"))
    deepeval_ext.apply()
    assert [(each.name, each.state) for each in engine.incomplete_patches()] == [("conversation_rubric", "unavailable")]


def test_a_renamed_setting_is_named(stock, monkeypatch):
    monkeypatch.setattr("deepeval_ext.patches.runs.quota_waits._SWITCH", "RENAMED")
    deepeval_ext.apply()
    [status] = engine.incomplete_patches()
    assert status.name == "quota_waits" and "RENAMED" in status.reason


def test_every_symbol_in_the_package_is_declared_by_a_patch():
    declared = {symbol for patch in discover() for symbol in patch.uses}
    modules = [module for name, module in sys.modules.copy().items() if name.startswith("deepeval_ext.")]
    assert {value for module in modules for value in vars(module).values() if type(value) is Symbol} <= declared


def test_a_wrapper_passes_on_what_it_does_not_know_and_cannot_read_what_it_did_not_declare():
    def upstream(new_first, body, *, new_keyword=None):
        return new_first, body, new_keyword

    places = places_in(upstream, ["body"])
    by_position = Call(upstream, None, (1, "old"), {"new_keyword": 3}, places)
    by_keyword = Call(upstream, None, (1,), {"body": "old", "new_keyword": 3}, places)
    assert [(call["body"], call.proceed(body="new")) for call in (by_position, by_keyword)] == [
        ("old", (1, "new", 3))
    ] * 2
    with pytest.raises(KeyError):
        by_keyword["new_keyword"]
