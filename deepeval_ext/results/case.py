"""One case of a run with its results, and the one rule for its status."""

import re
from itertools import groupby
from typing import Any, Literal

from pydantic import AliasChoices, ConfigDict, Field, model_validator

from deepeval_ext.results.captions import captions, needs_captions
from deepeval_ext.results.node_ids import unescaped
from deepeval_ext.results.saved_object import Number, SavedObject, Text, as_text

Status = Literal["passed", "failed", "errored", "skipped", "unjudged"]
SPAN_KINDS = ("agent", "tool", "retriever", "llm", "base")
STOPPED = "Stopped while measuring."
"""The error of a result that was cut short, as when another metric of its case raised."""
CONTESTANTS = "arenaContestants"
"""The key of `extra` that only an arena's results have."""
_GENERATED_NAME = re.compile(r"(conversational_)?test_case_(\d+|None)")


class MetricResult(SavedObject):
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
        description="The layer's keys, such as `params` and `evidence`, under the metric's own `extra`, "
        "whose keys win and may have any shape.",
    )

    @property
    def status(self) -> Status:
        if self.error is not None:
            return "errored"
        if self.success is None or (self.score is None and not self.success and "score" not in self.model_fields_set):
            return "unjudged"  # stock saves a metric that never ran as not successful, with no score
        return "passed" if self.success else "failed"

    @property
    def has_no_answer(self) -> bool:
        """Whether the metric raised or, in a stock file, never ran."""
        return self.error is not None or (self.success is False and self.status == "unjudged")

    @property
    def params(self) -> dict[str, Any]:
        """The constructor arguments of the metric; empty in a stock file."""
        return self.noted("params")

    def noted(self, key: str) -> dict[str, Any]:
        """One of the layer's keys of `extra`. Empty if it is absent, or the metric put something else in its place."""
        value = self.extra.get(key) if self.extra else None
        return value if isinstance(value, dict) else {}

    @property
    def nothing_judged(self) -> bool:
        """Whether the metric found nothing to judge, such as no claims in a refusal, and gave its default score."""
        return self.extra is not None and self.extra.get("nothingJudged") is True


class DerivedResult(MetricResult):
    """A verdict that the file holds outside `metricsData`, in the form of a metric's result."""


class WithResults(SavedObject):
    metrics_data: list[MetricResult] | None = Field(
        default=None, validation_alias=AliasChoices("metricsData", "metricsMetadata")
    )


class Span(WithResults):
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
    expected_output: Text = None
    context: Any = None
    retrieval_context: Any = None
    tools_called: Any = None
    expected_tools: Any = None
    metadata: Any = None
    error: Text = None

    @property
    def question(self) -> str:
        return "" if self.input is None else as_text(self.input)

    @property
    def answer(self) -> str:
        return "" if self.output is None else as_text(self.output)


class Trace(WithResults):
    """The steps that produced a case's output. Its `metricsData` repeats the case's."""

    status: str | None = None
    agent_spans: list[Span] | None = None
    tool_spans: list[Span] | None = None
    retriever_spans: list[Span] | None = None
    llm_spans: list[Span] | None = None
    base_spans: list[Span] | None = None

    def spans_of(self, kind: str) -> list[Span]:
        return getattr(self, f"{kind}_spans") or []

    @property
    def spans(self) -> list[Span]:
        """Spans of every kind, in the order in which they started."""
        return sorted((span for kind in SPAN_KINDS for span in self.spans_of(kind)), key=lambda s: s.start_time or "")

    def tree(self, root: Span | None = None) -> list[tuple[Span, int]]:
        """Each span with its depth, parents before their children. With a `root`, only that and what is under it.

        DeepEval saves times to the millisecond. Of two steps that start in one, the first to end came first.
        """
        spans = sorted(self.spans, key=lambda span: (span.start_time or "", span.end_time or ""))
        known = {span.uuid for span in spans} - {None}
        children: dict[str | None, list[Span]] = {}
        for span in spans:
            children.setdefault(span.parent_uuid if span.parent_uuid in known else None, []).append(span)
        placed: dict[int, tuple[Span, int]] = {}
        roots = children.pop(None, []) + spans  # a loop of parents has no root
        pending = [(span, 0) for span in ([root] if root else reversed(roots))]
        while pending:
            span, depth = pending.pop()
            if id(span) not in placed:
                placed[id(span)] = span, depth
                pending += [(child, depth + 1) for child in reversed(children.get(span.uuid, ()))]
        return list(placed.values())


class Turn(SavedObject):
    """One message of a conversation."""

    role: str
    content: Text = None
    retrieval_context: list[Any] | None = None
    tools_called: list[Any] | None = None
    mcp: dict[str, Any] | None = None


class TurnPair(WithResults):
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


class Expectations(SavedObject):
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
        return DerivedResult.model_validate({"name": "Expectations", "threshold": 1.0, "extra": extra, **fields})


class Classification(SavedObject):
    """A label that a classifier gave a case. One that gives several has an entry for each, with the same verdict."""

    name: str
    label: Text = None
    expected_label: Any = None
    success: bool | None = None
    reason: Text = None
    evaluation_model: Text = None
    evaluation_cost: Number = None
    error: Text = None

    def as_result(self, labels: list[str]) -> MetricResult:
        """Scores 1 for the expected label and 0 for another. With no label expected, it has no verdict."""
        verdict = {} if self.success is None else {"threshold": 1.0, "score": None if self.error else self.success}
        extra = {"label": ", ".join(labels) or None, "expectedLabel": self.expected_label}
        fields = self.as_written(without={"label", "expected_label"}) | verdict
        return DerivedResult.model_validate(fields | {"extra": {k: v for k, v in extra.items() if v is not None}})


class PytestItem(SavedObject):
    """The test that measured a case."""

    node_id: str
    outcome: str | None = Field(default=None, description="passed, failed, error, skipped, xfailed, xpassed or rerun")
    repeat: int | None = Field(default=None, description="Which repeat of the test this is, from 1.")
    params: dict[str, Any] | None = Field(default=None, description="The test's parameters; an object is its name.")


class SavedCase(WithResults):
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
    user_description: Text = None
    trace: Trace | None = None
    expectations_data: Expectations | None = None
    classifications: list[Classification] | None = None
    tags: list[str] | None = None
    flaky: bool | None = None
    metadata: dict[str, Any] | None = None
    run_duration: Number = None
    evaluation_cost: Number = None
    token_cost: Number = Field(default=None, description="What the app cost, as the test case gave it.")
    completion_time: Number = Field(default=None, description="The app's seconds, as the test case gave them.")
    order: int | None = None
    pytest: PytestItem | None = None
    origin: PytestItem | None = Field(default=None, description="If it was judged again, the test that first made it.")
    origin_id: str | None = Field(default=None, description="If it was judged again, a digest of the first case.")
    input_omitted: bool | None = Field(default=None, description="Beside an empty `input`, whether it was left out.")
    chatbot_role: Text = None
    mcp: dict[str, Any] | None = Field(default=None, description="Its MCP servers and calls.")
    hyperparameters: dict[str, Any] | None = Field(default=None, description="Only where they differ from the run's.")
    additional_metadata: dict[str, Any] | None = Field(default=None, description="`metadata` before DeepEval 3.9.9.")
    turn_pairs: list[TurnPair] | None = Field(default=None, alias="testCases", description="`turns` before DeepEval 3.")
    multimodal_input: list[Any] | None = Field(default=None, description="`input` with images, in DeepEval 2.")
    multimodal_actual_output: list[Any] | None = None

    @model_validator(mode="after")
    def _fill_in_for_older_files(self) -> "SavedCase":
        # Written to __dict__, these do not count as set, so a dump gives back only the keys that the file had.
        if self.additional_metadata is not None and self.metadata is None:
            self.__dict__["metadata"] = self.additional_metadata
        if self.turn_pairs is not None and self.turns is None:
            self.__dict__["turns"] = [turn for pair in self.turn_pairs for turn in pair.as_turns()]
        if self.multimodal_input is not None and self.input is None:
            self.__dict__["input"] = _parts_as_text(self.multimodal_input)
            self.__dict__["actual_output"] = _parts_as_text(self.multimodal_actual_output or [])
        if "status" not in self.model_fields_set:
            self.status = self.status_from_results()
        return self

    def status_from_results(self) -> Status:
        results = [result for _, result in self.results()]
        deciding = {result.status for result in results if not result.flaky}
        app_failed = self.trace and self.trace.status == "ERRORED"
        if self.error is not None or app_failed or "errored" in deciding:
            return "errored"
        if "failed" in deciding:
            return "failed"
        if self.success is False:
            return "unjudged" if any(r.has_no_answer and r.error is None for r in results) else "failed"
        if "passed" in deciding:
            return "passed"
        return "unjudged" if results or self.trace else "skipped"

    @property
    def own_results(self) -> list[MetricResult]:
        """Those of the metrics on the case itself."""
        return self.metrics_data or (self.trace and self.trace.metrics_data) or []

    def results(self) -> list[tuple[str, MetricResult]]:
        """Every result, with the name of the span or turn that it measured ("" for the case itself)."""
        own = self.own_results
        found = [("", result) for result in own]
        if self.expectations_data and all(result.name != "Expectations" for result in own):
            found.append(("", self.expectations_data.as_result()))
        if self.classifications:
            for _, entries in groupby(self.classifications, lambda entry: entry.name):
                first, *others = entries
                found.append(("", first.as_result([entry.label for entry in (first, *others) if entry.label])))
        if self.trace:
            found += [(span.name or "span", result) for span in self.trace.spans for result in span.metrics_data or ()]
        if self.turn_pairs:
            numbered = enumerate(self.turn_pairs, 1)
            found += [(f"turn {number}", result) for number, pair in numbered for result in pair.metrics_data or ()]
        return found

    @property
    def verdict(self) -> Status:
        """Its status as every count and pass rate takes it: a failed result fails it, though another errored."""
        if self.status == "errored" and any(r.status == "failed" and not r.flaky for _, r in self.results()):
            return "failed"
        return self.status

    @property
    def is_error(self) -> bool:
        """Whether the app or a metric raised, or stock saved a metric that never finished. Not so if it is flaky."""
        if self.flaky or self.status == "passed":
            return False
        return self.status == "errored" or any(r.has_no_answer and not r.flaky for _, r in self.results())

    @property
    def first_error(self) -> str | None:
        """The first cause that the case, its results or its steps give. That a metric was stopped comes last."""
        spans = self.trace.spans if self.trace else []
        causes = [self.error, *(result.error for _, result in self.results()), *(span.error for span in spans)]
        return min(filter(None, causes), key=lambda cause: cause == STOPPED, default=None)

    @property
    def cost(self) -> float | None:
        """What all its results cost. Stock's `evaluationCost` leaves out those on spans."""
        costs = [result.evaluation_cost for _, result in self.results() if result.evaluation_cost is not None]
        return sum(costs) if costs else self.evaluation_cost

    def captioned_results(self) -> list[tuple[str, str, MetricResult]]:
        """`results()`, each preceded by a caption that tells it from its namesakes in the same place."""
        found = self.results()
        if not needs_captions([result.name for _, result in found]):
            return [(result.name, step, result) for step, result in found]
        named: dict[str, list[tuple[str, dict[str, Any]]]] = {}
        for step, result in found:
            named.setdefault(step, []).append((result.name, result.params))
        of_step = {step: iter(captions(metrics)) for step, metrics in named.items()}
        return [(next(of_step[step]), step, result) for step, result in found]

    @property
    def first_test(self) -> PytestItem | None:
        """The test by which the case is known from run to run."""
        return self.origin or (None if self.origin_id else self.pytest)

    @property
    def test_params(self) -> dict[str, Any]:
        return (self.first_test and self.first_test.params) or {}

    @property
    def given_name(self) -> str | None:
        """The name without pytest's escapes, unless DeepEval made it up from the case's position."""
        return None if not self.name or _GENERATED_NAME.fullmatch(self.name) else unescaped(self.name)

    def said_by(self, role: str) -> list[str]:
        return [turn.content or "" for turn in self.turns or () if turn.role == role]

    @property
    def expected(self) -> str | None:
        return self.expected_output or self.expected_outcome or None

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
