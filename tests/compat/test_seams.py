"""The seams on this release, and what patches.md says about them."""

from collections import Counter

import wrapt
from patch_table import DOCUMENT, ROW, up_to_date
from switches import states

from deepeval_ext.patches import discover
from deepeval_ext.patching import Symbol

SEAMS = {seam for patch in discover() for seam in patch.seams if not seam.deferred}


def wrappers_on(seam):
    owner, _, method = seam.name.partition(".")
    found = Symbol(owner, seam.within, since="999").value
    target = vars(found).get(method) if found and method else found
    return sum(type(link) is wrapt.FunctionWrapper for link in wrapt.wrapper_chain(target))


def test_every_patch_applies_in_full_or_is_not_needed():
    assert set(states().values()) <= {"applied", "not needed"}


def test_a_seam_is_due_on_exactly_the_releases_that_have_it():
    assert {seam.name for seam in SEAMS if seam.is_in_this_release != bool(wrappers_on(seam))} == set()


def test_so_is_a_symbol():
    symbols = {symbol for patch in discover() if states()[patch.name] == "applied" for symbol in patch.uses}
    assert {symbol.name for symbol in symbols if symbol.is_in_this_release != (symbol.value is not None)} == set()


def test_no_seam_has_two_wrappers():
    assert max(map(wrappers_on, SEAMS)) == max(Counter((seam.name, seam.within) for seam in SEAMS).values()) == 1


def test_patches_md_is_current():
    text = DOCUMENT.read_text(encoding="utf-8")
    assert text == up_to_date(text), "run tests/support/patch_table.py under this pin"
    listed = [name for name, _ in ROW.findall(text)]
    assert sorted(listed) == sorted(patch.name for patch in discover())
    assert set(listed[:4]) == {patch.name for patch in discover() if patch.required}, "the page calls them the first"
