"""A run: its cases, its totals, and when and where it was made."""

from collections.abc import Iterable, Iterator
from typing import Any, Literal

from pydantic import ConfigDict, Field, model_validator

from deepeval_ext.results.case import SavedCase
from deepeval_ext.results.escapes import unescaped
from deepeval_ext.results.rows import flatten, records
from deepeval_ext.results.saved_object import Moment, Number, SavedObject, Text

SCHEMA_VERSION = 1


class Git(SavedObject):
    """The checkout that a run was made from."""

    commit: str
    branch: str | None = None
    dirty: bool | None = None


class RunInfo(SavedObject):
    """When and where a run was made. For a stock file, `status` and `finishedAt` come from its name."""

    model_config = ConfigDict(json_schema_extra={"required": ["id", "status"]})

    id: str | None = None
    status: Literal["complete", "interrupted"] = "complete"
    started_at: Moment = None
    finished_at: Moment = None
    git: Git | None = None
    versions: dict[str, str | None] | None = None
    merged_from: list[dict[str, Any]] | None = Field(
        default=None, description="In a merged run: each shard's file, less its cases and totals."
    )


class FailedTest(SavedObject):
    """A test that failed with no failed or errored case to show for it, or a file that could not be collected."""

    node_id: str
    outcome: str = Field(description="failed, or error for a fixture or for collection")
    error: Text = None

    @property
    def name(self) -> str:
        """The node ID without pytest's escapes."""
        return unescaped(self.node_id)


class MetricScores(SavedObject):
    """DeepEval's tally of one metric."""

    metric: str
    scores: list[Number]
    passes: int | None = None
    fails: int | None = None
    errors: int | None = None


class SavedRun(SavedObject):
    """One run: DeepEval's own JSON, with keys added and none renamed."""

    model_config = ConfigDict(json_schema_extra={"required": ["schemaVersion", "run", "testCases"]})

    schema_version: Literal[1] | None = Field(default=None, description="Absent from a stock DeepEval file.")
    info: RunInfo = Field(default_factory=RunInfo, alias="run")
    test_cases: list[SavedCase] = Field(default_factory=list)
    conversational_test_cases: list[SavedCase] = Field(default_factory=list)
    superseded_test_cases: list[SavedCase] = Field(
        default_factory=list, description="Attempts that a rerun replaced. They are not counted."
    )
    failed_tests: list[FailedTest] = Field(
        default_factory=list, description="For an older file, worked out from each case's `pytest.outcome`."
    )
    metrics_scores: list[MetricScores] = Field(default_factory=list)
    identifier: Text = None
    hyperparameters: dict[str, Any] | None = None
    test_passed: int | None = None
    test_failed: int | None = None
    run_duration: Number = None
    evaluation_cost: Number = None

    @model_validator(mode="after")
    def _fill_in_for_older_files(self) -> "SavedRun":
        if "failed_tests" not in self.model_fields_set:
            tests = [case.pytest for case in self.cases if case.pytest and case.pytest.outcome in ("failed", "error")]
            failures = (FailedTest.model_validate({"nodeId": test.node_id, "outcome": test.outcome}) for test in tests)
            self.__dict__["failed_tests"] = unexplained(failures, self.cases)  # which does not count as set
        return self

    @property
    def cost(self) -> float | None:
        """What all its results cost, those of superseded attempts too. `evaluationCost` may lack some of them."""
        costs = [cost for case in self.cases + self.superseded_test_cases if (cost := case.cost) is not None]
        return sum(costs) if costs else self.evaluation_cost

    @property
    def cases(self) -> list[SavedCase]:
        """The cases that count: single-turn ones, then conversations."""
        return self.test_cases + self.conversational_test_cases

    @property
    def errored_cases(self) -> list[SavedCase]:
        return [case for case in self.cases if case.is_error]

    @property
    def is_stock(self) -> bool:
        """Whether DeepEval made it without the layer, so that it has no params and one set of hyperparameters."""
        shards = self.info.merged_from
        return all("schemaVersion" not in shard for shard in shards) if shards else self.schema_version is None

    def hyperparameters_of(self, case: SavedCase) -> dict[str, Any]:
        return case.hyperparameters or self.hyperparameters or {}

    def rows(self) -> list[dict[str, Any]]:
        """One flat dict per metric result, for `pandas.DataFrame(run.rows())`."""
        return [flatten(record) for record in self.records()]

    def records(self) -> Iterator[dict[str, Any]]:
        """`rows()`, with `params`, `extra`, `metadata`, `hyperparameters` and `pytest` as dicts."""
        return records(self.cases, self.info.id, self.hyperparameters_of)


Run = SavedRun  # the name under which live/ and storage/ import it


def unexplained(failures: Iterable[FailedTest], cases: list[SavedCase]) -> list[FailedTest]:
    """The first failure of each test that has no failed or errored case. A flaky case fails no test."""
    known = {c.pytest.node_id for c in cases if c.pytest and c.status in ("failed", "errored") and not c.flaky}
    first: dict[str, FailedTest] = {}
    for failure in failures:
        if failure.node_id not in known:
            first.setdefault(failure.node_id, failure)
    return list(first.values())
