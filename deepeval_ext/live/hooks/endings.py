"""DeepEval saves, prints and uploads its run."""

from typing import Any

from deepeval_ext.live import context
from deepeval_ext.live.measuring import extra
from deepeval_ext.live.runs import lifecycle, manager
from deepeval_ext.live.runs.manager import OwnTestRun
from deepeval_ext.patching import Call, Parameter, Seam, do_nothing


def _save_test_run(call: Call) -> Any:
    """Only the file that `deepeval view` reads is written. The temp file is what the journal replaces."""
    if call.instance is not manager.global_manager():
        return call.proceed()
    manager.mask_hyperparameters(call.instance.test_run)
    if call["save_under_key"]:
        manager.plain_twin().save_test_run(*call.args, **call.kwargs)
    return None


def _wrap_up_test_run(call: Call) -> Any:
    """The run file is written before DeepEval prints or uploads anything more."""
    if call.instance is not manager.global_manager():
        return call.proceed()
    if (batch := context.current_batch()) and batch.state(OwnTestRun).source:
        lifecycle.end_batch(batch, "complete")
        return call.proceed()
    run = lifecycle.finish_the_shared_run()
    try:
        return call.proceed()
    finally:
        if run:
            lifecycle.announce(run)


def _save_test_run_locally(call: Call) -> None:
    """From 3.9.9 this also feeds `deepeval inspect` and SQLite, so it runs, but sees no folder for a second file."""
    test_run_manager = call.instance
    if test_run_manager is not manager.global_manager() or hasattr(test_run_manager, "results_folder"):
        call.proceed()
    batch = context.current_batch()
    if batch and batch.run and batch.run.recorder.saved_as and not getattr(test_run_manager, "last_saved_run_id", None):
        test_run_manager.last_saved_path = batch.run.recorder.saved_as


def _send_request(call: Call) -> Any:
    return call.proceed(body=extra.without_extra(call["body"])) if isinstance(call["body"], dict) else call.proceed()


SAVING = (
    Seam("TestRunManager.save_test_run", _save_test_run, (Parameter("save_under_key", since="3.9.7"),), essential=True),
    Seam("TestRunManager.wrap_up_test_run", _wrap_up_test_run, essential=True),
    Seam("TestRunManager.save_test_run_locally", _save_test_run_locally, essential=True),
    Seam("resolve_target_dir", do_nothing, within="evaluate.local_store", since="3.9.9"),
)
UPLOADING = tuple(
    Seam(f"Api.{name}", _send_request, takes=("body",), within="confident", essential=True)
    for name in ("send_request", "a_send_request")
)
