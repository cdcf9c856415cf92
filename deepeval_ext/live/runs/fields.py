"""Journalling a run's own keys, such as its hyperparameters, from DeepEval's test run."""

from dataclasses import dataclass, field
from typing import Any

from deepeval_ext.live.context import Batch, LiveRun
from deepeval_ext.live.runs import manager
from deepeval_ext.live.runs.manager import OwnTestRun
from deepeval_ext.results.secrets import Secrets
from deepeval_ext.results.values import case_to_json


@dataclass
class _GlobalFields:
    """What has been set on DeepEval's global test run."""

    journalled: dict[str, Any] = field(default_factory=dict)
    of_the_last_evaluate: dict[str, Any] = field(default_factory=dict)
    """These are that batch's, and not the run's."""


def journal_those_of_the_batch(batch: Batch) -> None:
    """With its first case, in case the run is killed, and again when it ends."""
    assert batch.run
    own = batch.state(OwnTestRun)
    if not own.source:
        return journal_the_global_ones(batch.run)
    fields = manager.fields_of(manager.global_manager().test_run)
    # DeepEval notes the hyperparameters only once every case is done, and a run may not get that far.
    if early := {key: str(v) for key, v in own.hyperparameters.items() if isinstance(v, str | int | float)}:
        fields.setdefault("hyperparameters", early)
    for recorder in batch.run.recorders:
        if not (recorder.is_finished or recorder.cannot_save):
            recorder.add({"fields": case_to_json(fields, Secrets(batch.secrets)), "source": own.source})
    return None


def journal_the_global_ones(run: LiveRun) -> None:
    known, fields = run.state(_GlobalFields), manager.fields_of(manager.global_test_run())
    new = {
        key: v for key, v in fields.items() if v not in (known.journalled.get(key), known.of_the_last_evaluate.get(key))
    }
    if new and not run.recorder.cannot_save:
        known.journalled |= new
        run.recorder.add({"fields": case_to_json(new, Secrets.of_environment()), "source": None})


def publish_to_global_test_run(evaluated: OwnTestRun, shared_run: LiveRun | None) -> None:
    """Let the code that follows an `evaluate()` read it from DeepEval's global run, as on stock."""
    if shared_run:
        journal_the_global_ones(shared_run)
    manager.copy_into_the_global_run(evaluated)
    if shared_run:
        shared_run.state(_GlobalFields).of_the_last_evaluate = manager.fields_of(manager.global_test_run())
