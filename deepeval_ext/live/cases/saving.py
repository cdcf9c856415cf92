"""One finished case, from DeepEval's object to a line of the journal."""

import sys
import time
from dataclasses import dataclass, field
from typing import Any

from deepeval_ext.live.cases import traces, unreported
from deepeval_ext.live.cases.traces import AppTrace
from deepeval_ext.live.cleaning import as_saved
from deepeval_ext.live.context import LiveCase
from deepeval_ext.live.measuring.outcomes import NOT_MEASURED, CaseProgress
from deepeval_ext.live.runs import fields as run_fields
from deepeval_ext.live.runs import lifecycle, manager
from deepeval_ext.patching import Symbol
from deepeval_ext.results.case import SavedCase, Turn
from deepeval_ext.results.values import to_json
from deepeval_ext.stock import ORIGIN, ApiCase

_MCP_FIELDS = ("mcp_servers", "mcp_tools_called", "mcp_resources_called", "mcp_prompts_called")
_OF_A_GOLDEN = ("expected_output", "context", "retrieval_context", "expected_tools")
"""A trace's metrics read these from its golden where the trace has none, and DeepEval does not save them."""
CREATE_API_CASE = Symbol("create_api_test_case", "evaluate")
SYMBOLS = (unreported.CREATE_METRIC_DATA, CREATE_API_CASE)
IS_A_RESULT = "_deepeval_ext_is_a_result"
"""An attribute of an exception that a saved case accounts for: its verdict, or its error."""


class Classifications(list[Any]):
    """The labels that DeepEval's classifiers gave a case."""


class OwnHyperparameters(dict[str, str]):
    """Those of one case, such as a contestant's in an arena."""


@dataclass
class BatchProgress:
    indexes: dict[int, list[int]] = field(default_factory=dict)
    """By the ID of each test case that an `evaluate()` was handed, its places there that are not saved, last first."""
    has_saved_a_case: bool = False
    has_saved_an_error: bool = False


def save(case: LiveCase, api_case: ApiCase, raised: BaseException | None = None) -> ApiCase:
    """Journal the case, and return it as DeepEval is to keep it: free of secrets and cycles, for its own files."""
    any_skipped = unreported.add_results(case, api_case, raised)
    app_error = traces.complete(case.state(AppTrace), api_case)
    clean = as_saved(api_case, case)
    saved = _saved_case(case, clean, app_error)
    results = [result for _, result in saved.results()]
    if raised and not any(result.error for result in results):
        saved.error = saved.error or case.secrets.mask_message(f"{type(raised).__name__}: {raised}")
    if saved.error or any(result.error == NOT_MEASURED and not result.flaky for result in results):
        saved.success = api_case.success = clean.success = False  # so that `assert_test` fails too
    for result in results:
        if result.success is False and result.error is None:
            result.score = result.score  # written even if null, which tells it from stock's result that never ran
    saved.status = saved.status_from_results()
    if (cost := saved.cost) is not None:
        saved.evaluation_cost = cost
    if any_skipped and not results and not saved.error:
        # DeepEval's loader wants a bool for a conversation.
        saved.status, saved.success = "skipped", None if saved.turns is None else False
    if (results or any_skipped or saved.trace) and not _was_cut_off_unanswered(case):
        _journal(case, saved)
    return clean


def _was_cut_off_unanswered(case: LiveCase) -> bool:
    """Its batch stopped for another reason, before any of its metrics had an answer."""
    is_stopping = case.batch.is_stopping or isinstance(sys.exc_info()[1], KeyboardInterrupt)
    return is_stopping and not case.state(CaseProgress).is_worth_saving


def _saved_case(case: LiveCase, clean: ApiCase, app_error: str | None) -> SavedCase:
    fields, labels, app = fields_of(case, clean), case.state(Classifications), case.state(AppTrace)
    if labels:  # DeepEval 4.3.1 leaves these out of its run, and out of the `success` that it saves
        fields["classifications"] = [_dump(as_saved(each, case)) for each in labels]
        fields["success"] = clean.success and all(each.success is not False for each in labels)
    if expected := {name: value for name in _OF_A_GOLDEN if (value := getattr(app.golden, name, None))}:
        not_yet_dumped = case.api_case.model_copy(update=expected | {"trace": None, "metrics_data": None})
        fields = _dump(as_saved(not_yet_dumped, case)) | fields
    if hyperparameters := case.state(OwnHyperparameters):
        fields["hyperparameters"] = as_saved(dict(hyperparameters), case)
    if app_error:
        fields["error"] = case.secrets.mask_message(app_error)
    saved = SavedCase.model_validate(fields | {"status": "unjudged"})
    _add_mcp(case, saved)
    if saved.trace:
        traces.time_precisely(app, saved.trace)
    if app.trace and app.trace.tags:
        saved.tags = list(dict.fromkeys([*(saved.tags or ()), *as_saved(app.trace.tags, case)]))
    if app.trace and app.trace.metadata:
        saved.metadata = as_saved(app.trace.metadata, case) | (saved.metadata or {})
    return saved


def fields_of(case: LiveCase, clean: ApiCase) -> dict[str, Any]:
    """DeepEval's, and what else `Run.to_test_cases` needs."""
    own = getattr(case.test_case, "__dict__", {})
    fields = _dump(clean) | dict(own.get(ORIGIN, ()))
    for turn in [fields, *fields.get("testCases", ())]:
        turn.pop("instance_id", None)  # DeepEval 2 removes these two before it saves
        turn.pop("conversational_instance_id", None)
    if own.get("input") == "":
        fields["inputOmitted"] = hasattr(own["input"], "omitted")
    if own.get("chatbot_role"):
        fields["chatbotRole"] = as_saved(own["chatbot_role"], case)
    return fields


def _add_mcp(case: LiveCase, saved: SavedCase) -> None:
    """Judges are given these, and DeepEval does not save them."""
    holders: list[SavedCase | Turn] = [saved, *(saved.turns or ())]
    for given, holder in zip([case.test_case, *getattr(case.test_case, "turns", ())], holders, strict=False):
        if used := {name: value for name in _MCP_FIELDS if (value := getattr(given, "__dict__", {}).get(name))}:
            holder.mcp = to_json(used, case.secrets)


def _dump(model: Any) -> dict[str, Any]:
    fields: dict[str, Any] = model.model_dump(by_alias=True, exclude_none=True, warnings=False)
    return fields


def _journal(case: LiveCase, saved: SavedCase) -> None:
    batch = case.batch
    assert batch.run
    test, progress = lifecycle.note_the_test(case.secrets, saved), batch.state(BatchProgress)
    progress.has_saved_an_error |= saved.status == "errored"
    event = {
        "case": saved.as_written(),
        "position": [test["position"], case.number],
        "attempt": test.get("attempt"),
        "source": batch.state(manager.OwnTestRun).source,
        "index": indexes.pop() if (indexes := progress.indexes.get(id(case.test_case))) else None,
        "at": time.time(),
    }
    for recorder in batch.run.recorders:
        recorder.add(event)
    if not progress.has_saved_a_case:
        progress.has_saved_a_case = True
        manager.global_manager().get_test_run().set_dataset_properties(case.test_case)
        run_fields.journal_those_of_the_batch(batch)
