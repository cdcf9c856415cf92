"""A saved run's cases as DeepEval's own test cases again, so that they can be judged without running the app."""

import inspect
import json
import re
import warnings
from collections import Counter
from collections.abc import Iterator
from typing import Any

from deepeval import test_case as stock
from pydantic.alias_generators import to_snake

from deepeval_ext.metrics.objects import per_class
from deepeval_ext.results.case import SavedCase, Turn
from deepeval_ext.results.identity import origin_id
from deepeval_ext.results.run import SavedRun
from deepeval_ext.stock import ORIGIN

_PLACEHOLDER = re.compile(r"\*\*\*|<circular>|<too large>|<\w+ of shape \(")
_CONTENT = ["input", "actual_output", "expected_output", "context", "retrieval_context", "metadata", "scenario"]
_CONTENT += ["tools_called", "expected_tools", "expected_outcome", "user_description"]
_OTHER_FIELDS = ["tags", "flaky", "token_cost", "completion_time"]


def restore_cases(run: SavedRun, cases: list[SavedCase]) -> list[Any]:
    """A case that is not whole says so in its `comments`, and one warning counts them all."""
    restored, losses = [], Counter[str]()
    for case in cases:
        lost = list(_losses(case))
        losses.update(lost)
        restored.append(_restored(case, run, lost))
    if losses:
        listed = "; ".join(f"{loss} ({count:,} of {len(restored):,})" for loss, count in losses.items())
        warnings.warn(f"Some cases are not as they were first judged, as their comments say: {listed}.", stacklevel=3)
    return restored


def _losses(case: SavedCase) -> Iterator[str]:
    if case.trace:
        yield "its trace's spans are not restored"
    if case.expectations_data:
        yield "its expectations were not saved"
    if case.multimodal_input is not None:
        yield "its images are only their addresses"
    content = [*(getattr(case, name) for name in _CONTENT), *(turn.as_written() for turn in case.turns or ())]
    if _PLACEHOLDER.search(json.dumps(content, default=str)):
        yield "it holds *** or another stand-in for what was not saved"


def _restored(case: SavedCase, run: SavedRun, lost: list[str]) -> Any:
    fields = _snake_case(case.model_extra or {}) | {name: getattr(case, name) for name in _CONTENT + _OTHER_FIELDS}
    fields |= _tools(fields) | {"name": case.given_name and case.name, "additional_metadata": case.metadata}
    labels = {each.name: each.expected_label for each in case.classifications or () if each.expected_label is not None}
    fields["expected_labels"] = labels or fields.get("expected_labels")
    if lost:
        fields["comments"] = "\n".join(filter(None, [fields.get("comments"), f"Not whole: {'; '.join(lost)}."]))
    if case.input == "" and (not run.is_stock if case.input_omitted is None else case.input_omitted):
        del fields["input"]
    images = [_image(saved) for saved in fields.pop("images_mapping", {}).values()]
    if case.turns is None:
        test_case = _make(stock.LLMTestCase, fields)
    else:
        fields |= {"turns": _turns(case.turns), "chatbot_role": case.chatbot_role}
        test_case = _make(stock.ConversationalTestCase, fields)
    test = case.first_test
    origin = {
        "origin": test and test.as_written({"outcome"}),
        "originId": origin_id(case),
        "hyperparameters": case.hyperparameters or run.hyperparameters,
    }
    vars(test_case)[ORIGIN] = {key: value for key, value in origin.items() if value}
    vars(test_case)["_deepeval_ext_images"] = images  # DeepEval finds an image by its ID only while the object lives
    return test_case


def _turns(turns: list[Turn]) -> list[Any]:
    fields = [_snake_case(turn.as_written()) for turn in turns]
    if hasattr(stock, "Turn"):
        return [_make(stock.Turn, turn | _tools(turn)) for turn in fields]
    # DeepEval 2 takes a conversation as messages, each with its reply.
    return [
        _make(stock.LLMTestCase, reply | _tools(reply) | {"input": said["content"], "actual_output": reply["content"]})
        for said, reply in zip(fields[::2], fields[1::2], strict=True)
    ]


def _tools(fields: dict[str, Any]) -> dict[str, Any]:
    """Before DeepEval 2.1 a tool is just its name."""
    lists = {name: fields[name] for name in ("tools_called", "expected_tools") if fields.get(name)}
    named = {
        name: [tool if isinstance(tool, dict) else {"name": tool} for tool in tools] for name, tools in lists.items()
    }
    if not hasattr(stock, "ToolCall"):
        return {name: [tool["name"] for tool in tools] for name, tools in named.items()}
    return {name: [_make(stock.ToolCall, _snake_case(tool)) for tool in tools] for name, tools in named.items()}


def _image(saved: dict[str, Any]) -> Any:
    """From its saved data if there is any, since its file may be gone."""
    source = ("dataBase64", "mimeType", "filename") if saved.get("dataBase64") else ("url",)
    return _make(stock.MLLMImage, {name: saved.get(name) for name in (*source, "_id")})


def _snake_case(fields: dict[str, Any]) -> dict[str, Any]:
    return {to_snake(name): value for name, value in fields.items()}


def _make(cls: Any, fields: dict[str, Any]) -> Any:
    """With the fields that this release of DeepEval has. Those that it demands and the case lacks are None."""
    given = {
        name: fields.get(name)
        for name, is_demanded in _parameters(cls).items()
        if is_demanded or fields.get(name) is not None
    }
    return cls(**{name: value for name, value in given.items() if name != "input" or value is not None})


@per_class
def _parameters(cls: Any) -> dict[str, bool]:
    if hasattr(cls, "model_fields"):
        return {name: field.is_required() for name, field in cls.model_fields.items()}
    return {name: parameter.default is parameter.empty for name, parameter in inspect.signature(cls).parameters.items()}
