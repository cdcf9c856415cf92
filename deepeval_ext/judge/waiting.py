"""Getting a word in where a client waits by itself: for its rate limiter, and between its retries.

Both happen deep inside `invoke`, with no callback before the request goes out. So one that nobody waits for any more
would be sent and billed, and a 429 would be retried at the client's pace while the other calls run into it too.
The objects are changed in place, because a copy of the chat model would, with some clients, close the original's
connections. Their other users see no change.
"""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.rate_limiters import BaseRateLimiter

from deepeval_ext.judge.provider import sdk_of
from deepeval_ext.judge.quota import TOO_MANY_REQUESTS, status_of
from deepeval_ext.live.context import current_asking


class _NotRetried(Exception):
    """Carries a 429 past the retries of Google's client."""


def take_part_in_waits(chat_model: BaseChatModel) -> None:
    _intercept(chat_model.rate_limiter, "acquire", _acquire)
    _intercept(sdk_of(chat_model), "_should_retry", _should_retry)  # OpenAI and Anthropic
    _intercept(getattr(getattr(chat_model, "client", None), "_api_client", None), "_request_once", _request_once)


def _intercept(owner: Any, method: str, wrapper: Callable[..., Any]) -> None:
    if hasattr(type(owner), method):
        vars(owner).setdefault(method, partial(wrapper, owner))


def _judges_check() -> Callable[[], None] | None:
    asking = current_asking()
    return asking.before_request if asking else None


def _acquire(limiter: BaseRateLimiter, *, blocking: bool = True) -> bool:
    acquire = partial(type(limiter).acquire, limiter)
    if not (blocking and (check := _judges_check())):
        return acquire(blocking=blocking)
    while acquire(blocking=False) is False:
        time.sleep(getattr(limiter, "check_every_n_seconds", 0.1))
        check()
    check()
    return True


def _should_retry(sdk: Any, response: Any, *args: Any, **kwargs: Any) -> Any:
    if response.status_code == TOO_MANY_REQUESTS and _judges_check():
        return False
    return type(sdk)._should_retry(sdk, response, *args, **kwargs)


def _request_once(sdk: Any, *args: Any, **kwargs: Any) -> Any:
    if check := _judges_check():
        check()
    try:
        return type(sdk)._request_once(sdk, *args, **kwargs)
    except Exception as error:
        if check and status_of(error) == TOO_MANY_REQUESTS:
            raise _NotRetried(str(error)) from error
        raise
