"""A run: its cases, its totals, and when and where it was made."""

from collections.abc import Iterable, Iterator
from typing import Any, Literal

from pydantic import ConfigDict, Field, model_validator

from deepeval_ext.results.case import SavedCase
from deepeval_ext.results.node_ids import unescaped
from deepeval_ext.results.rows import flatten, records
from deepeval_ext.results.saved_object import Moment, Number, SavedObject, Text

SCHEMA_VERSION = 1
CASE_LISTS = ("test_cases", "conversational_test_cases", "superseded_test_cases", "unstarted_test_cases")


class Git(SavedObject):
    """The checkout that a run was made from."""

    commit: str
    branch: str | None = None
    dirty: bool | None = None


class Selection(SavedObject):
    """How pytest was told to choose its tests. With neither paths nor options, it ran all that it found."""

    paths: list[str] = Field(default_factory=list, description="Folders, files and node IDs, from pytest's rootdir.")
    options: list[str] = Field(default_factory=list, description="Each that leaves tests out, as `-k refund`.")

    @property
    def arguments(self) -> str:
        return " ".join([*self.paths, *self.options])


class RunInfo(SavedObject):
    """When and where a run was made. For a stock file, `status` and `finishedAt` come from its name."""

    model_config = ConfigDict(json_schema_extra={"required": ["id", "status"]})

    id: str | None = None
    status: Literal["complete", "interrupted"] = "complete"
    started_at: Moment = None
    finished_at: Moment = None
    git: Git | None = None
    versions: dict[str, str | None] | None = None
    selection: Selection | None = Field(default=None, description="Absent if the run did not record it.")
    lists_all_cases: bool | None = Field(
        default=None, description="In an interrupted run: all that it did not come to is in `unstartedTestCases`."
    )
    merged_from: list[dict[str, Any]] | None = Field(
        default=None, description="In a merged run: each shard's file, less its cases and totals."
    )


class FailedTest(SavedObject):
    """A test that failed for some other cause than its cases' results, or a file that could not be collected."""

    node_id: str
    outcome: str = Field(description="failed, or error for a fixture or for collection")
    error: Text = None
    location: Text = Field(default=None, description="The last line of the project's own code: `app.py:12`.")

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
    result_id_version: int = Field(default=1, description="If 1, labels may be filed under IDs of that version.")
    info: RunInfo = Field(default_factory=RunInfo, alias="run")
    test_cases: list[SavedCase] = Field(default_factory=list)
    conversational_test_cases: list[SavedCase] = Field(default_factory=list)
    superseded_test_cases: list[SavedCase] = Field(
        default_factory=list, description="Attempts that a rerun replaced. They are not counted."
    )
    unstarted_test_cases: list[SavedCase] = Field(
        default_factory=list, description="Cases that `evaluate()` was handed and never came to. They are not counted."
    )
    failed_tests: list[FailedTest] = Field(
        default_factory=list, description="For an older file, worked out from each case's `pytest.outcome`."
    )
    skipped_tests: list[str] = Field(default_factory=list, description="The node IDs of those that pytest skipped.")
    metrics_scores: list[MetricScores] = Field(default_factory=list)
    identifier: Text = None
    hyperparameters: dict[str, Any] | None = None
    test_passed: int | None = None
    test_failed: int | None = None
    run_duration: Number = None
    evaluation_cost: Number = None
    cost_outside_cases: Number = Field(
        default=None, description="What judges cost where no case was made of it, as in a direct `measure()`."
    )

    @model_validator(mode="after")
    def _fill_in_for_older_files(self) -> "SavedRun":
        if "failed_tests" not in self.model_fields_set:
            self.__dict__["failed_tests"] = failures_implied_by(self.cases)  # which does not count as set
        return self

    @property
    def cost(self) -> float | None:
        """What its judges cost, in superseded attempts and outside cases too. `evaluationCost` may lack some."""
        costs = [cost for case in self.cases + self.superseded_test_cases if (cost := case.cost) is not None]
        costs += [self.cost_outside_cases] if self.cost_outside_cases else []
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

    def was_merged_from(self, other: "SavedRun") -> bool:
        ids = {shard.get("run", {}).get("id") for shard in self.info.merged_from or ()}
        return bool(other.info.id and other.info.finished_at) and other.info.id in ids

    def hyperparameters_of(self, case: SavedCase) -> dict[str, Any]:
        return case.hyperparameters or self.hyperparameters or {}

    def rows(self) -> list[dict[str, Any]]:
        """One flat dict per metric result, for `pandas.DataFrame(run.rows())`."""
        return [flatten(record) for record in self.records()]

    def records(self) -> Iterator[dict[str, Any]]:
        """`rows()`, with `params`, `extra`, `metadata`, `hyperparameters` and `pytest` as dicts."""
        finished, git = self.info.finished_at, self.info.git
        about = {
            "run_id": self.info.id,
            "finished_at": finished and finished.isoformat(timespec="seconds"),
            "identifier": self.identifier,
            "commit": git and git.commit,
        }
        return records(self.cases, about, self.hyperparameters_of)


def tests_with_failures(cases: Iterable[SavedCase]) -> set[str]:
    """The node IDs of the tests that a failed or errored case would fail. A flaky case fails no test."""
    return {c.pytest.node_id for c in cases if c.pytest and c.status in ("failed", "errored") and not c.flaky}


def failures_implied_by(cases: list[SavedCase]) -> list[FailedTest]:
    """The first release names a failed test only in its cases' `pytest.outcome`."""
    explained = tests_with_failures(cases)
    outcomes = {case.pytest.node_id: case.pytest.outcome for case in cases if case.pytest}
    return [
        FailedTest.model_validate({"nodeId": test, "outcome": outcome})
        for test, outcome in outcomes.items()
        if outcome == "error" or (outcome == "failed" and test not in explained)
    ]
