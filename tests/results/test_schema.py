import json

import pytest
from jsonschema import Draft202012Validator
from run_builders import FIXTURES, SHOP_AFTER, cli
from run_schema import PUBLISHED, schema_text

SCHEMA = json.loads(PUBLISHED.read_bytes())


def faults(document):
    return [error.message for error in Draft202012Validator(SCHEMA).iter_errors(document)]


def test_the_published_schema_is_current():
    Draft202012Validator.check_schema(SCHEMA)
    assert PUBLISHED.read_text(encoding="utf-8") == schema_text(), "run: python tests/support/run_schema.py"


@pytest.mark.parametrize("path", [SHOP_AFTER, *FIXTURES.glob("run_v*.json")], ids=lambda path: path.name)
def test_the_layers_files_fit_the_schema(path):
    assert faults(json.loads(path.read_bytes())) == []


def test_a_merge_of_stock_files_fits_the_schema(tmp_path):
    cli("merge", FIXTURES / "stock", "-o", "merged.json")
    assert faults(json.loads((tmp_path / "merged.json").read_bytes())) == []


@pytest.mark.parametrize(
    "spoil",
    [
        lambda run: run.pop("schemaVersion"),
        lambda run: run["run"].pop("id"),
        lambda run: run["testCases"][0].pop("status"),
        lambda run: run["testCases"][0].update(status="fine"),
        lambda run: run["testCases"][0]["metricsData"][0].update(score="1"),
    ],
)
def test_a_spoilt_file_does_not_fit(spoil):
    run = json.loads(SHOP_AFTER.read_bytes())
    spoil(run)
    assert len(faults(run)) == 1
