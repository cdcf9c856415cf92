"""Applying and reverting, in any order and beside other libraries."""

import functools
import importlib
import sys
import types

import deepeval
import pytest
import wrapt
from deepeval.metrics import utils
from harness import Says, answers, scores
from switches import states, without

import deepeval_ext
from deepeval_ext import patches
from deepeval_ext.cli.doctor import diagnose
from deepeval_ext.patching import Patch, PatchError, Seam


@pytest.fixture(autouse=True)
def _leave_the_patches_on(monkeypatch):
    yield
    monkeypatch.undo()
    deepeval_ext.revert()
    deepeval_ext.apply()


def copy_keeps_the_phrase(copy_metrics=None):
    return (copy_metrics or utils.copy_metrics)([Says("tea")])[0].wanted == "tea"


def wrapped_in_deepeval():
    modules = [module for name, module in sys.modules.items() if name.startswith("deepeval.")]
    values = [value for module in modules for value in vars(module).values()]
    values += [member for value in values if type(value) is type for member in vars(value).values()]
    return [value for value in values if type(value) is wrapt.FunctionWrapper]


def test_applying_and_reverting_twice_is_the_same_as_once():
    count = len(wrapped_in_deepeval())
    deepeval_ext.apply()
    assert len(wrapped_in_deepeval()) == count > 0
    deepeval_ext.revert()
    deepeval_ext.revert()
    assert (wrapped_in_deepeval(), set(states().values()), copy_keeps_the_phrase()) == ([], {"off"}, False)
    deepeval_ext.apply()
    assert (len(wrapped_in_deepeval()), copy_keeps_the_phrase()) == (count, True)


def test_a_wrapper_is_taken_off_any_module_of_deepevals_that_copied_it_later(monkeypatch):
    later = types.ModuleType("deepeval.later")
    later.generate_with_schema_and_extract = utils.generate_with_schema_and_extract
    monkeypatch.setitem(sys.modules, later.__name__, later)
    deepeval_ext.revert()
    assert wrapped_in_deepeval() == []


def test_a_name_imported_earlier_is_rebound_and_one_imported_later_is_switched_off(monkeypatch):
    deepeval_ext.revert()
    user = types.ModuleType("user")
    user.duplicate = utils.copy_metrics
    monkeypatch.setitem(sys.modules, "user", user)
    deepeval_ext.apply()
    later = utils.copy_metrics
    assert copy_keeps_the_phrase(user.duplicate)
    deepeval_ext.revert()
    assert not copy_keeps_the_phrase(user.duplicate)
    assert not copy_keeps_the_phrase(later)


@pytest.mark.parametrize("on_wrapt", [True, False], ids=["wrapt", "plain"])
@pytest.mark.parametrize("is_first", [True, False], ids=["beneath ours", "above ours"])
def test_another_librarys_wrapper_keeps_working(monkeypatch, on_wrapt, is_first):
    module, calls = importlib.import_module("deepeval.evaluate.utils"), []
    deepeval_ext.revert()
    monkeypatch.setattr(module, "create_metric_data", module.create_metric_data)
    if not is_first:
        deepeval_ext.apply()
    inner = module.create_metric_data
    if on_wrapt:
        module.create_metric_data = wrapt.FunctionWrapper(inner, lambda f, _, a, k: calls.append(1) or f(*a, **k))
    else:
        module.create_metric_data = functools.wraps(inner)(lambda metric: calls.append(1) or inner(metric))
    for switch, has_extra in [(deepeval_ext.apply, True), (deepeval_ext.revert, False), (deepeval_ext.apply, True)]:
        switch()
        assert (getattr(module.create_metric_data(Says("tea")), "extra", None) is not None) == has_extra
    assert len(calls) == 3
    deepeval_ext.revert()


def with_patch(monkeypatch, moved, **options):
    """Adds a patch with one seam that is there and one that has `moved`. Returns the calls of the first."""
    calls = []
    present = Seam("get_or_create_event_loop", lambda call: calls.append(1) or call.proceed())
    declared = [*patches.discover(), Patch("new", "", seams=(present, moved), **options)]
    monkeypatch.setattr(patches, "discover", lambda: declared)
    deepeval_ext.revert()
    return calls


RESHAPED = Seam("evaluate", print, takes=("oracle",), essential=True)


@pytest.mark.parametrize(
    ("moved", "state", "cause"),
    [
        (RESHAPED, "unavailable", "its evaluate does not take oracle"),
        (Seam("renamed_upstream", print, since="3.0"), "partial", "it has no renamed_upstream"),
    ],
)
def test_a_seam_that_has_moved_is_named_by_doctor_and_by_the_run(monkeypatch, capsys, moved, state, cause):
    calls = with_patch(monkeypatch, moved)
    deepeval_ext.apply()
    assert deepeval_ext.status()[-1].reason == f"DeepEval {deepeval.__version__}: {cause}"
    assert scores(answers("milk"), [Says("tea")]) == [0]
    assert bool(calls) == (state == "partial")
    assert f"does not fit: new ({state})" in capsys.readouterr().out
    assert diagnose() == 1
    assert f"Problem: the new patch is {state}" in capsys.readouterr().out


@pytest.mark.parametrize("releases", [{"since": "99"}, {"until": "1"}])
def test_a_seam_of_other_releases_is_no_news(monkeypatch, capsys, releases):
    with_patch(monkeypatch, Seam("renamed_upstream", print, **releases))
    deepeval_ext.apply()
    scores(answers("milk"), [Says("tea")])
    assert (states()["new"], "Patches" in capsys.readouterr().out, diagnose()) == ("applied", False, 0)


def test_a_required_patch_that_cannot_apply_stops_the_run_with_the_way_out(monkeypatch):
    with_patch(monkeypatch, RESHAPED, required=True)
    with pytest.raises(PatchError, match=rf'"new" patch to DeepEval {deepeval.__version__}.*DEEPEVAL_EXT_DISABLE=new'):
        deepeval_ext.apply()
    assert wrapped_in_deepeval() == []


def test_switching_a_patch_off_takes_those_that_build_on_it():
    with without(" Copying", "names"):
        off = {patch.name: patch.reason for patch in deepeval_ext.status() if patch.state != "applied"}
    assert off == dict.fromkeys(["copying", "names"], "by DEEPEVAL_EXT_DISABLE") | dict.fromkeys(
        ["classifier_copies", "dag_leaves", "span_metrics"], "it builds on copying"
    )


def test_a_misspelt_patch_name_is_refused():
    with pytest.raises(PatchError, match="names cahce, but the choices are all, "), without("cahce"):
        pass


@pytest.mark.ci_only
def test_importing_the_package_imports_neither_deepeval_nor_pydantic(sandbox):
    sandbox.python(
        """
        import sys, deepeval_ext
        assert not {"deepeval", "pydantic", "pytest"} & sys.modules.keys()
        assert {patch.state for patch in deepeval_ext.status()} == {"waiting"}
        deepeval_ext.revert()
        import deepeval
        assert {patch.state for patch in deepeval_ext.status()} == {"off"}
        """
    )


def test_doctor_reports_a_sound_installation(capsys, tmp_path):
    assert diagnose() == 0
    output = capsys.readouterr().out
    assert all(word in output for word in (deepeval.__version__, "recording", str(tmp_path / ".deepeval-ext/runs")))


def test_doctor_names_an_unusable_folder_and_a_required_patch_that_is_off(capsys, monkeypatch, tmp_path):
    (tmp_path / "taken").touch()
    monkeypatch.setenv("DEEPEVAL_RESULTS_FOLDER", "taken")
    with without("recording"):
        assert diagnose() == 1
    output = capsys.readouterr().out
    assert "Problem: the recording patch is off" in output
    assert "taken is not a folder" in output
