"""A run file as typed objects. Attributes are the file's keys in snake case, and unknown keys are kept."""

import json
import math
import re
from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, AliasChoices, BaseModel, BeforeValidator, ConfigDict, Field, model_validator
from pydantic.alias_generators import to_camel

from deepeval_ext.results.labels import labels
from deepeval_ext.results.rows import flatten, records
from deepeval_ext.results.totals import SPAN_KINDS

Status = Literal["passed", "failed", "errored", "skipped", "unjudged"]
_GENERATED_NAME = re.compile(r"(conversational_)?test_case_(\d+|None)")


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


# Stock writes NaN where a metric divided by zero; that is no figure.
Number = Annotated[float, AfterValidator(lambda value: value if math.isfinite(value) else None)] | None
# A traced function may return anything, and stock saves it as the case's output.
Text = Annotated[str, BeforeValidator(as_text)] | None
Moment = Annotated[datetime, AfterValidator(lambda value: value if value.tzinfo else value.astimezone())] | None


class Record(BaseModel):
    model_config = ConfigDict(extra="allow", alias_generator=to_camel, defer_build=True)


class MetricResult(Record):
    """One metric's measurement of one case, span or turn."""

    name: str = Field(validation_alias=AliasChoices("name", "metric"))
    threshold: Number = None
    success: bool | None = None
    score: Number = None
    reason: Text = None
    strict_mode: bool | None = None
    flaky: bool | None = None
    evaluation_model: Text = None
    error: Text = None
    evaluation_cost: Number = None
    verbose_logs: Text = None
    extra: dict[str, Any] | None = Field(
        default=None,
        description="`params`, `breakdown`, `evidence`, `judge` and `cached`, under the metric's own `extra`, "
        "whose keys win and may have any shape.",
    )

    @property
    def status(self) -> Status:
        if self.error is not None:
            return "errored"
        return "unjudged" if self.success is None else "passed" if self.success else "failed"

    @property
    def params(self) -> dict[str, Any]:
        """The constructor arguments of the metric; empty in a stock file."""
        params = self.extra.get("params") if self.extra else None
        return params if isinstance(params, dict) else {}


class Measured(Record):
    metrics_data: list[MetricResult] | None = Field(
        default=None, validation_alias=AliasChoices("metricsData", "metricsMetadata")
    )


class Span(Measured):
    """One step of a trace."""

    uuid: str | None = None
    parent_uuid: str | None = None
    name: Text = None
    type: str | None = None
    status: str | None = None
    start_time: str | None = None
    end_time: str | None = None
    input: Any = None
    output: Any = None
    error: Text = None


class Trace(Measured):
    """The steps that produced a case's output. Its `metricsData` repeats the case's."""

    status: str | None = None
    agent_spans: list[Span] | None = None
    tool_spans: list[Span] | None = None
    retriever_spans: list[Span] | None = None
    llm_spans: list[Span] | None = None
    base_spans: list[Span] | None = None

    @property
    def spans(self) -> list[Span]:
        """Spans of every kind, in the order in which they started."""
        spans = [span for kind in SPAN_KINDS for span in getattr(self, f"{kind}_spans") or ()]
        return sorted(spans, key=lambda span: span.start_time or "")


class Turn(Record):
    """One message of a conversation."""

    role: str
    content: Text = None
    retrieval_context: list[Any] | None = None
    tools_called: list[Any] | None = None


class TurnPair(Measured):
    """A message and its reply, as DeepEval 2 and earlier save a conversation."""

    input: Text = None
    actual_output: Text = None
    retrieval_context: list[Any] | None = None
    tools_called: list[Any] | None = None

    def as_turns(self) -> list[Turn]:
        reply = {"retrievalContext": self.retrieval_context, "toolsCalled": self.tools_called}
        return [
            Turn(role="user", content=self.input),
            Turn.model_validate({"role": "assistant", "content": self.actual_output, **reply}),
        ]


class Expectations(Record):
    """The verdicts on a case's `expectations`, which DeepEval 4 saves apart from its metrics."""

    success: bool | None = None
    score: Number = None
    reason: Text = None
    verdicts: list[Any] | None = None
    evaluation_model: Text = None
    evaluation_cost: Number = None
    error: Text = None

    def as_result(self) -> MetricResult:
        fields = self.model_dump(by_alias=True, exclude={"verdicts"})
        extra = {"evidence": {"verdicts": self.verdicts}} if self.verdicts else None
        return MetricResult.model_validate({"name": "Expectations", "threshold": 1.0, "extra": extra, **fields})


class PytestItem(Record):
    """The test that measured a case."""

    node_id: str
    outcome: str | None = Field(default=None, description="passed, failed, error, skipped, xfailed, xpassed or rerun")
    repeat: int | None = Field(default=None, description="Which repeat of the test this is, from 1.")


class Case(Measured):
    """A single-turn case, or a conversation, which has `turns`."""

    model_config = ConfigDict(json_schema_extra={"required": ["status"]})

    name: Text = None
    status: Status = Field(default="unjudged", description="For a stock file, worked out from the results.")
    success: bool | None = None
    error: Text = Field(default=None, description="Why the case errored, if no metric carries the cause.")
    input: Text = None
    actual_output: Text = None
    expected_output: Text = None
    context: list[Any] | None = None
    retrieval_context: list[Any] | None = None
    tools_called: list[Any] | None = None
    expected_tools: list[Any] | None = None
    turns: list[Turn] | None = None
    scenario: Text = None
    expected_outcome: Text = None
    trace: Trace | None = None
    expectations_data: Expectations | None = None
    tags: list[str] | None = None
    flaky: bool | None = None
    metadata: dict[str, Any] | None = None
    run_duration: Number = None
    evaluation_cost: Number = None
    order: int | None = None
    pytest: PytestItem | None = None
    hyperparameters: dict[str, Any] | None = Field(default=None, description="Only where they differ from the run's.")
    additional_metadata: dict[str, Any] | None = Field(default=None, description="`metadata` before DeepEval 3.9.9.")
    turn_pairs: list[TurnPair] | None = Field(default=None, alias="testCases", description="`turns` before DeepEval 3.")
    multimodal_input: list[Any] | None = Field(default=None, description="`input` with images, in DeepEval 2.")
    multimodal_actual_output: list[Any] | None = None

    @model_validator(mode="after")
    def _fill_in_for_older_files(self) -> "Case":
        # Written to __dict__, these do not count as set, so a dump gives back only the keys that the file had.
        if self.additional_metadata is not None and self.metadata is None:
            self.__dict__["metadata"] = self.additional_metadata
        if self.turn_pairs is not None and self.turns is None:
            self.__dict__["turns"] = [turn for pair in self.turn_pairs for turn in pair.as_turns()]
        if self.multimodal_input is not None and self.input is None:
            self.__dict__["input"] = _parts_as_text(self.multimodal_input)
            self.__dict__["actual_output"] = _parts_as_text(self.multimodal_actual_output or [])
        if "status" not in self.model_fields_set:
            self.status = self._status_from_results()
        return self

    def _status_from_results(self) -> Status:
        results = [result for _, result in self.results()]
        deciding = {result.status for result in results if not result.flaky}
        if "errored" in deciding or (self.trace and self.trace.status == "ERRORED" and not self.success):
            return "errored"
        if "failed" in deciding or self.success is False:
            return "failed"
        if "passed" in deciding:
            return "passed"
        return "unjudged" if results or self.trace else "skipped"

    def results(self) -> list[tuple[str, MetricResult]]:
        """Every metric result, with the name of the span or turn that it measured ("" for the case itself)."""
        own = self.metrics_data or (self.trace and self.trace.metrics_data) or ()
        found = [("", result) for result in own]
        if self.expectations_data and all(result.name != "Expectations" for result in own):
            found.append(("", self.expectations_data.as_result()))
        if self.trace:
            found += [(span.name or "span", result) for span in self.trace.spans for result in span.metrics_data or ()]
        if self.turn_pairs:
            numbered = enumerate(self.turn_pairs, 1)
            found += [(f"turn {number}", result) for number, pair in numbered for result in pair.metrics_data or ()]
        return found

    def labelled_results(self) -> list[tuple[str, str, MetricResult]]:
        """`results()`, each preceded by a label that tells it from its namesakes in the same place."""
        places: dict[str, list[MetricResult]] = {}
        for place, result in self.results():
            places.setdefault(place, []).append(result)
        return [
            (label, place, result)
            for place, results in places.items()
            for label, result in zip(labels([(r.name, r.params) for r in results]), results, strict=True)
        ]

    @property
    def given_name(self) -> str | None:
        """The name, unless DeepEval made it up from the case's position."""
        return None if not self.name or _GENERATED_NAME.fullmatch(self.name) else self.name

    def said_by(self, role: str) -> list[str]:
        return [turn.content or "" for turn in self.turns or () if turn.role == role]

    @property
    def question(self) -> str:
        """The input, or a conversation's user turns, one to a line."""
        return "\n".join(self.said_by("user")) if self.turns else self.input or ""

    @property
    def answer(self) -> str:
        """The output, or a conversation's assistant turns, one to a line."""
        return "\n".join(self.said_by("assistant")) if self.turns else self.actual_output or ""


def _parts_as_text(parts: list[Any]) -> str:
    return "\n".join(f"[image: {part.get('url')}]" if isinstance(part, dict) else as_text(part) for part in parts)


class Git(Record):
    """The checkout that a run was made from."""

    commit: str
    branch: str | None = None
    dirty: bool | None = None


class RunInfo(Record):
    """When and where a run was made. For a stock file, `status` and `finishedAt` come from its name and date."""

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


class MetricScores(Record):
    """DeepEval's tally of one metric."""

    metric: str
    scores: list[Number]
    passes: int | None = None
    fails: int | None = None
    errors: int | None = None


class Run(Record):
    """One run: DeepEval's own JSON, with keys added and none renamed."""

    model_config = ConfigDict(json_schema_extra={"required": ["schemaVersion", "run", "testCases"]})

    schema_version: Literal[1] | None = Field(default=None, description="Absent from a stock DeepEval file.")
    info: RunInfo = Field(default_factory=RunInfo, alias="run")
    test_cases: list[Case] = Field(default_factory=list)
    conversational_test_cases: list[Case] = Field(default_factory=list)
    superseded_test_cases: list[Case] = Field(
        default_factory=list, description="Attempts that a rerun replaced. They are not counted."
    )
    metrics_scores: list[MetricScores] = Field(default_factory=list)
    identifier: Text = None
    hyperparameters: dict[str, Any] | None = None
    test_passed: int | None = None
    test_failed: int | None = None
    run_duration: Number = None
    evaluation_cost: Number = None

    @property
    def cases(self) -> list[Case]:
        """The cases that count: single-turn ones, then conversations."""
        return self.test_cases + self.conversational_test_cases

    def rows(self) -> list[dict[str, Any]]:
        """One flat dict per metric result, for `pandas.DataFrame(run.rows())`."""
        return [flatten(record) for record in records(self)]
