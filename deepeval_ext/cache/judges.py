"""What makes one judge the same as another: its model, endpoint and sampling settings, and a user's own code."""

import re
import threading
import uuid
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any, NamedTuple
from weakref import finalize

from deepeval_ext.cache import code
from deepeval_ext.cache.fingerprint import Limits, fingerprint
from deepeval_ext.metrics.libraries import is_library
from deepeval_ext.metrics.objects import attributes, per_class
from deepeval_ext.results.credentials import Strictness, is_secret

_LIMITS = Limits(20_000, 64 * 2**20)
_ABOUT_DELIVERY = re.compile(r"(^|_)(timeout|retry|retries|rate_limit(er)?|callbacks?|concurrency|max_attempts)(_|$)")
# What the model classes of DeepEval and LangChain hold beside their settings. Some make their clients on first use.
_LIBRARY_PLUMBING = re.compile(
    r".*(client|proxy|session|token_provider|account_key|access_key_id|_per_(in|out)put_token).*"
    r"|cache|verbose|tags|metadata|default_metadata|profile|model_data|_bindings|_serialized|_sdk_retry_mode"
)
_HELPERS = {"BaseRateLimiter", "BaseCallbackHandler", "BaseCallbackManager", "SecretStr"}

Parts = dict[str, str | None]


class Identity(NamedTuple):
    key: str
    is_lasting: bool
    """False for a judge that cannot be fingerprinted, whose key stands only for this one object."""


def judge_settings(value: Any) -> dict[str, Any] | None:
    """For a judge or a chat model, all that can change its replies; None for any other object."""
    kinds = _class_names(type(value))
    if kinds & _HELPERS:
        return {}
    if not kinds & {"DeepEvalBaseLLM", "BaseChatModel"}:
        return None
    settings = attributes(value) | (getattr(value, "__pydantic_private__", None) or {})
    if _is_a_librarys_model(type(value)):
        endpoint = {
            "endpoint": str(getattr(settings.get("root_client"), "base_url", ""))
        }  # it may be the environment's
        return endpoint | _without_delivery({n: v for n, v in settings.items() if not _is_plumbing(n, v)})
    return _without_delivery(settings)


@per_class
def _class_names(cls: type) -> frozenset[str]:
    return frozenset(base.__name__ for base in cls.__mro__ if is_library(base))


@per_class
def _is_a_librarys_model(cls: type) -> bool:
    return any(is_library(base) and _implements_a_model(base) for base in cls.__mro__)


def _implements_a_model(cls: type) -> bool:
    return bool({"load_model", "_generate"} & vars(cls).keys()) and not getattr(cls, "__abstractmethods__", None)


def _is_plumbing(name: str, value: Any) -> bool:
    return bool(_LIBRARY_PLUMBING.fullmatch(name)) and not code.is_mock(value)


def _without_delivery(settings: dict[Any, Any]) -> dict[Any, Any]:
    kept = {name: value for name, value in settings.items() if not _is_about_delivery(str(name), value)}
    return {name: _without_delivery(value) if type(value) is dict else value for name, value in kept.items()}


def _is_about_delivery(name: str, value: Any) -> bool:
    if value is None or _class_names(type(value)) & _HELPERS:
        return True
    if not isinstance(value, int | float) and is_secret(name, value, Strictness.OURS):
        return True
    return not isinstance(value, str) and bool(_ABOUT_DELIVERY.search(name))  # a `retry_prompt` is a setting


def digest(value: Any) -> str | None:
    """A fingerprint that an upgrade leaves as it is."""
    return fingerprint(value, judge_settings, _LIMITS, with_versions=False)


class _Watch:
    """The parts of a judge, or of its class, as they would be had it never been called.

    What changes during a call is its state, such as a list of prompts. What changes between calls is an edit.
    """

    def __init__(self) -> None:
        self.name = uuid.uuid4().hex
        self.configured: Parts = {}
        self._last_seen: Parts = {}
        self._calls = 0
        self._has_run = False
        self._turn = threading.RLock()  # the collector may close an abandoned call while it is held

    @property
    def is_readable(self) -> bool:
        return None not in self.configured.values()

    @contextmanager
    def during_a_call(self, read: Callable[[], Parts], has_run: Callable[[], bool]) -> Iterator[None]:
        with self._turn:
            if not self._calls and self.is_readable:
                now, seen = read(), self._last_seen
                self._last_seen, self._has_run = now, False
                unedited = {name for name in now.keys() | seen.keys() if now.get(name, "") == seen.get(name, "")}
                unedited |= self.configured.keys() - now.keys() - seen.keys()
                self.configured = {name: part for name, part in self.configured.items() if name in unedited} | {
                    name: part for name, part in now.items() if name not in unedited
                }
            self._calls += 1
        try:
            yield
        finally:
            with self._turn:
                self._calls -= 1
                self._has_run |= has_run()
                if not self._calls and self._has_run and self.is_readable:
                    self._last_seen = read()


_watches: dict[int, _Watch] = {}
"""By the ID of a judge or of its class. A judge may not be hashable, and must not gain an attribute."""


def is_watched(judge: Any) -> bool:
    return id(type(judge)) in _watches


@contextmanager
def watching(judge: Any, has_run: Callable[[], bool]) -> Iterator[Identity]:
    """Surrounds a call of the judge, and says which judge it is. It has not run if its reply was replayed."""
    own, shared = _watch_of(judge), _watch_of(type(judge))
    with ExitStack() as call:
        call.enter_context(own.during_a_call(partial(_own_parts, judge), has_run))
        call.enter_context(shared.during_a_call(lambda: {"class": digest(type(judge))}, has_run))
        key = own.is_readable and shared.is_readable and digest([sorted(own.configured.items()), shared.configured])
        yield Identity(key or own.name, bool(key))


def _watch_of(value: Any) -> _Watch:
    if id(value) not in _watches:
        finalize(value, _watches.pop, id(value), None)
    return _watches.get(id(value)) or _watches.setdefault(id(value), _Watch())


def _own_parts(judge: Any) -> Parts:
    # Many judges' `load_model` returns the judge itself.
    return {name: digest(value) for name, value in (judge_settings(judge) or {}).items() if value is not judge}
