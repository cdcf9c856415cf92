"""The shape of each seam on this release, and what patches.md says about it."""

import pytest
from harness import RELEASE
from patch_table import DOCUMENT, up_to_date
from switches import states

from deepeval_ext.patching import find
from deepeval_ext.patching.engine import declared

# The engine checks the shape of every seam that it finds. These it may do without, so their absence is checked here.
OPTIONAL_SINCE = {
    "TraceManager._convert_span_to_api_span": (2, 9),
    "Api.a_send_request": (2, 0),
    "EvaluationDataset.evals_iterator": (3, 0),
    "resolve_target_dir": (3, 9, 9),
    "deepcopy": (2, 0),
    "get_or_create_event_loop": (3, 0),
    "_a_execute_trace_test_case": (3, 0),
    "TestRunManager._render_prompts_panels": (3, 0),
    "EvaluationConsoleReport._build_display_elements": (4, 0),
    "EvaluationConsoleReport.export_to_markdown": (4, 0),
    "copy_graph": (2, 9),
    "create_classification": (4, 0),
    "Table": (4, 0),
    "extract_span_test_results": (3, 0),
    "print_test_result": (2, 0),
    "write_test_result_to_file": (2, 9),
}


def is_wrapped(seam):
    owner, _, method = seam.name.partition(".")
    found = find(owner, seam.within)
    return type(vars(found).get(method) if found and method else found).__name__ == "FunctionWrapper"


# Read now: once a test has applied the patches again, modules that DeepEval loads late would be there too.
WRAPPED = {seam.name: is_wrapped(seam) for patch in declared() for seam in patch.seams if seam.optional}


@pytest.mark.parametrize("name", OPTIONAL_SINCE)
def test_an_optional_seam_is_wrapped_on_the_releases_that_have_it(name):
    assert WRAPPED[name] == (OPTIONAL_SINCE[name] <= RELEASE)


def test_the_required_patches_apply():
    assert {states()[patch.name] for patch in declared() if patch.required} == {"applied"}


def test_patches_md_is_current():
    text = DOCUMENT.read_text(encoding="utf-8")
    assert text == up_to_date(text), "run tests/support/patch_table.py under this pin"
    assert [patch.name for patch in declared() if f"\n### {patch.name}\n" not in text] == []
