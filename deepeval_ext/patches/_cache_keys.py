"""What goes into the cache key of a DeepEval case, metric, classifier and run."""

import sys
from typing import Any

from deepeval_ext.cache.fingerprint import MAX_OBJECTS, fingerprint
from deepeval_ext.measuring.objects import attributes
from deepeval_ext.measuring.record import OUTCOME, RUN_MODES, configuration_of, record_of

_NOT_THE_QUESTION = {"_identifier", "_dataset_rank", "_dataset_alias", "_dataset_id", "_dataset_version"}
_CLASSIFIER_STATE = OUTCOME | RUN_MODES | {"label", "confidence", "evaluation_cost", "input_tokens", "output_tokens"}
# Each `assert_test` takes fingerprints, and DeepEval writes the cache by default. A metric that refers to a whole
# dataset of objects would make that quadratic for users who never read the cache.
_MAX_OBJECTS_UNASKED = 2_000

_named_as_uncached: set[type] = set()


class BatchKeys:
    """The parts of a key, for one executor call. A part is None if it cannot be fingerprinted."""

    def __init__(self, metrics: list[Any], classifiers: list[Any], hyperparameters: list[Any], reads: bool) -> None:
        self._run = fingerprint([dict(each) for each in hyperparameters if each], _prompt_text)
        limit = MAX_OBJECTS if reads else _MAX_OBJECTS_UNASKED
        self._metrics = {id(metric): fingerprint(metric, configuration_of, limit) for metric in metrics}
        for metric in metrics:
            if reads and self._metrics[id(metric)] is None and type(metric) not in _named_as_uncached:
                _named_as_uncached.add(type(metric))
                print(
                    f"deepeval-ext: {type(metric).__name__} cannot be fingerprinted, so it is not cached",
                    file=sys.stderr,
                )
        self.of_classifiers = fingerprint([(type(each), _classifier_settings(each)) for each in classifiers])

    def of_metric(self, metric: Any) -> str | None:
        origin = record_of(metric).origin
        for known in (metric, origin and origin.metric):
            if id(known) in self._metrics:
                return self._metrics[id(known)]
        return fingerprint(metric, configuration_of)  # one that DeepEval made for a case's expectations

    def of_case(self, test_case: Any) -> str | None:
        fields = attributes(test_case) | (getattr(test_case, "__pydantic_private__", None) or {})
        content = {name: value for name, value in fields.items() if name not in _NOT_THE_QUESTION and value is not None}
        has_input = "input" in getattr(test_case, "model_fields_set", ["input"])
        images = test_case._get_images_mapping() if getattr(test_case, "multimodal", False) else None
        return self._run and fingerprint([self._run, type(test_case).__qualname__, content, has_input, images])


def _classifier_settings(classifier: Any) -> dict[str, Any]:
    state = attributes(classifier)
    names = sorted(name for name in state.keys() - _CLASSIFIER_STATE if not name.startswith("_system_one"))
    return {name: state[name] for name in names if state[name] is not None}


def _prompt_text(value: Any) -> dict[str, Any] | None:
    """A DeepEval `Prompt` also holds its polling tasks and the state of its last pull."""
    if type(value).__name__ != "Prompt" or not type(value).__module__.startswith("deepeval."):
        return None
    return {name: item for name, item in vars(value).items() if not name.startswith("_")}
