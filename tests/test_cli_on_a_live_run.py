"""From a real pytest run to the gate, so that the writer and the reader cannot drift apart."""

import json

import pytest
from jsonschema import validate
from run_builders import FIXTURES, SHOP_AFTER, SHOP_BEFORE, cli
from run_schema import PUBLISHED

pytestmark = pytest.mark.ci_only


def test_a_run_made_now_is_found_fits_the_schema_and_pairs_with_a_stored_one(sandbox):
    sandbox.write("test_shop.py", (FIXTURES / "shop" / "shop_suite.py").read_text(encoding="utf-8"))
    sandbox.run("deepeval", "test", "run", "test_shop.py", "--ignore-errors", status=1, SHOP_RELEASE="2")
    [run] = sandbox.runs()
    validate(run, json.loads(PUBLISHED.read_bytes()))
    assert "Over 14 paired cases, no metric dropped" in cli("compare", SHOP_AFTER, "--max-errors", 1).out
    assert "Regressed (2)" in cli("compare", SHOP_BEFORE, status=1).out
