"""Import this package, before or after DeepEval, and its patches are on."""

from importlib import import_module
from typing import TYPE_CHECKING

from deepeval_ext.lifecycle import apply, revert, status

if TYPE_CHECKING:
    from deepeval_ext.authoring import LLMTestCase, Metric
    from deepeval_ext.judge import ContainsMetric, JudgeError, JudgeMetric, LangChainModel
    from deepeval_ext.saved_run import Run, load_run

__all__ = [
    "ContainsMetric",
    "JudgeError",
    "JudgeMetric",
    "LLMTestCase",
    "LangChainModel",
    "Metric",
    "Run",
    "apply",
    "load_run",
    "revert",
    "status",
]

_LAZY = {
    "ContainsMetric": "judge",
    "JudgeError": "judge",
    "JudgeMetric": "judge",
    "LLMTestCase": "authoring",
    "LangChainModel": "judge",
    "Metric": "authoring",
    "Run": "saved_run",
    "load_run": "saved_run",
}

if not TYPE_CHECKING:  # hidden from type checkers, so that they still catch a misspelt name

    def __getattr__(name):
        if name not in _LAZY:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_LAZY[name]}"), name)


def __dir__() -> list[str]:
    return __all__


apply()
