"""Journalling the cases of an `evaluate()` before it judges any, so that a crash or a kill loses no app's output."""

import inspect
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from deepeval_ext.live.cases import saving
from deepeval_ext.live.cases.saving import BatchProgress
from deepeval_ext.live.cleaning import as_saved
from deepeval_ext.live.context import Batch, LiveCase
from deepeval_ext.live.measuring.copies import original_configuration
from deepeval_ext.live.runs import fields, lifecycle
from deepeval_ext.live.runs.manager import OwnTestRun
from deepeval_ext.metrics.findings import params_of
from deepeval_ext.results.secrets import Secrets

_OF_A_JUDGED_CASE = ("success", "metricsData", "runDuration")


@contextmanager
def journalled_until_judged(batch: Batch, test_cases: Iterable[Any]) -> Iterator[None]:
    __tracebackhide__ = True
    assert batch.run
    own, secrets = batch.state(OwnTestRun), Secrets(batch.secrets)
    for metric in batch.metrics or ():
        params_of(original_configuration(metric), secrets)  # a case may quote a secret among them
    test = lifecycle.note_the_test(secrets)
    name = test["pytest"]["nodeId"].split("::")[-1] if "pytest" in test else None
    event = {"source": own.source, "handed": list(_unjudged(batch, test_cases, name, secrets)), **test}
    for recorder in batch.run.recorders:
        recorder.add(event | {"isWholeRun": own.has_its_own_file and recorder is batch.run.recorder})
    del event  # as large as all the cases
    fields.journal_those_of_the_batch(batch)
    yield
    for recorder in batch.run.recorders:
        recorder.add({"source": own.source, "handed": []})


def _unjudged(batch: Batch, test_cases: Iterable[Any], test: str | None, secrets: Secrets) -> Iterator[dict[str, Any]]:
    as_api_case = inspect.unwrap(saving.CREATE_API_CASE.value)  # its wrapper would open the case
    for index, test_case in enumerate(test_cases):
        batch.state(BatchProgress).indexes.setdefault(id(test_case), []).insert(0, index)
        case = LiveCase(batch, test_case, as_api_case(test_case, index=index))
        case.secrets = Secrets(secrets)
        if test and not test_case.name:
            case.api_case.name = test
        own = saving.fields_of(case, as_saved(case.api_case, case))
        yield {key: value for key, value in own.items() if key not in _OF_A_JUDGED_CASE}
