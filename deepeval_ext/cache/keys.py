"""What goes into the cache key of a DeepEval case, metric, classifier and run."""

from typing import Any

from deepeval_ext.cache.fingerprint import LARGE, SMALL, fingerprint
from deepeval_ext.cache.judges import judge_settings
from deepeval_ext.metrics.configuration import OUTCOME, RUN_MODES
from deepeval_ext.metrics.objects import attributes, is_metric
from deepeval_ext.metrics.record import configuration_of, record_of
from deepeval_ext.patching import applied
from deepeval_ext.stock import ORIGIN, is_deepevals

_FORMAT = 2
"""Entries of the first also held the results of metrics that asked a judge."""
_NOT_THE_QUESTION = {"_identifier", "_dataset_rank", "_dataset_alias", "_dataset_id", "_dataset_version", ORIGIN}
_CLASSIFIER_STATE = OUTCOME | RUN_MODES | {"label", "confidence", "evaluation_cost", "input_tokens", "output_tokens"}


class BatchKeys:
    """The parts of a key, for one executor call. A part is None if it cannot be fingerprinted."""

    def __init__(self, metrics: list[Any], classifiers: list[Any], hyperparameters: list[Any], reads: bool) -> None:
        patches = " ".join(applied())  # some of them change scores
        self._run = fingerprint([_FORMAT, patches, *(dict(each) for each in hyperparameters if each)], _prompt_text)
        # Each `assert_test` takes fingerprints, and DeepEval writes the cache by default. A metric that refers to a
        # whole dataset would make that slow for users who never read the cache.
        limits = LARGE if reads else SMALL
        self._metrics = {id(metric): fingerprint(metric, metric_state, limits) for metric in metrics}
        self.of_classifiers = fingerprint([(type(each), _classifier_settings(each)) for each in classifiers])

    def of_metric(self, metric: Any) -> str | None:
        origin = record_of(metric).origin
        for known in (metric, origin and origin.metric):
            if id(known) in self._metrics:
                return self._metrics[id(known)]
        return fingerprint(metric, metric_state)  # one that DeepEval made for a case's expectations

    def of_case(self, test_case: Any) -> str | None:
        fields = attributes(test_case) | (getattr(test_case, "__pydantic_private__", None) or {})
        content = {name: value for name, value in fields.items() if name not in _NOT_THE_QUESTION and value is not None}
        has_input = "input" in getattr(test_case, "model_fields_set", ["input"])
        images = test_case._get_images_mapping() if getattr(test_case, "multimodal", False) else None
        return self._run and fingerprint([self._run, type(test_case).__qualname__, content, has_input, images])


def metric_state(value: Any) -> dict[str, Any] | None:
    """For a metric or a judge, everything about it that can change its answer; None for any other object."""
    if not is_metric(value):
        return judge_settings(value)
    configuration = configuration_of(value)
    settings = {name: item for name, item in sorted(configuration.settings.items()) if name not in RUN_MODES}
    call = configuration.call
    given = {str(slot): call.as_recorded(slot) for slot in call.given.keys() - call.used_up} if call else {}
    return {"attributes": settings, "arguments": sorted(given.items())}


def _classifier_settings(classifier: Any) -> dict[str, Any]:
    state = attributes(classifier)
    names = sorted(name for name in state.keys() - _CLASSIFIER_STATE if not name.startswith("_system_one"))
    return {name: state[name] for name in names if state[name] is not None}


def _prompt_text(value: Any) -> dict[str, Any] | None:
    """A DeepEval `Prompt` also holds its polling tasks and the state of its last pull."""
    if type(value).__name__ != "Prompt" or not is_deepevals(type(value)):
        return None
    return {name: item for name, item in vars(value).items() if not name.startswith("_")}
