"""A LangChain chat model behind DeepEval's model interface."""

import threading
from collections.abc import Sequence
from functools import cached_property
from itertools import count
from typing import Any, get_args, overload
from weakref import WeakKeyDictionary

from deepeval.models import DeepEvalBaseLLM
from langchain_core.language_models import BaseChatModel
from pydantic import BaseModel

from deepeval_ext.calls.caller import Caller
from deepeval_ext.calls.pricing import KnownJudge
from deepeval_ext.errors import NoScoreError
from deepeval_ext.judge.binding import Client, Method, bind
from deepeval_ext.judge.delivery import Delivery
from deepeval_ext.judge.language import language_instruction
from deepeval_ext.judge.parsing import Reply, parse
from deepeval_ext.judge.provider import provider_of
from deepeval_ext.judge.replies import BadReply, check_finished, text_of
from deepeval_ext.live.measuring.judges import known_judge_call
from deepeval_ext.threads import in_thread

_binding = threading.Lock()  # it is slow, and changes the process's warning filters for a moment


class LangChainModel(DeepEvalBaseLLM):  # type: ignore[no-untyped-call]
    """Any LangChain chat model as the `model` of a DeepEval metric.

    Args:
        chat_model: The judge, with its own credentials, temperature, limits and transport retries.
        language: The language of the judge's reasons, as a tag ("ja") or a name.
        max_attempts: How often to ask in all, when a reply is empty or off the schema.
        method: How the schema reaches the model: a `method` of its `with_structured_output`, or "prompt".
        max_concurrency: The most requests that this process has in flight to the model at once.
    """

    def __init__(
        self,
        chat_model: BaseChatModel,
        *,
        language: str | None = None,
        max_attempts: int = 3,
        method: Method | None = None,
        max_concurrency: int | None = None,
    ) -> None:
        if not isinstance(chat_model, BaseChatModel):
            raise TypeError(
                f"LangChainModel takes a LangChain chat model, not a {type(chat_model).__name__}. Pass the model "
                "itself, such as ChatGoogleGenerativeAI(model=...), with its settings in its "
                "constructor: LangChain drops those of .bind() and .with_retry() when a schema is added."
            )
        if language is not None and not (isinstance(language, str) and language.strip()):
            raise ValueError(f'language must be a tag such as "ja" or a name such as "Japanese", not {language!r}.')
        if not isinstance(max_attempts, int) or max_attempts < 1:
            raise ValueError(f"max_attempts counts the first request, so it must be 1 or more, not {max_attempts!r}.")
        if method is not None and method not in get_args(Method):
            raise ValueError(f"method must be one of {', '.join(get_args(Method))}, not {method!r}.")
        if max_concurrency is not None and (type(max_concurrency) is not int or max_concurrency < 1):
            raise ValueError(f"max_concurrency must be 1 or more, or None for no limit, not {max_concurrency!r}.")
        self.model: BaseChatModel = chat_model  # type: ignore[assignment]
        self.language = language
        self.max_attempts = max_attempts
        self.method = method
        self.max_concurrency = max_concurrency
        # The one place where every client gives its provider and its model's name.
        about = chat_model._get_ls_params()
        self.provider = provider_of(chat_model, about.get("ls_provider", ""))
        self.name: str = (about.get("ls_model_name") or type(chat_model).__name__).removeprefix("models/")

    @overload
    def generate(self, prompt: str, schema: None = None, *, audio: Sequence[Any] = ()) -> str: ...
    @overload
    def generate(self, prompt: str, schema: type[Reply], *, audio: Sequence[Any] = ()) -> Reply: ...
    def generate(self, prompt: str, schema: type[BaseModel] | None = None, *, audio: Sequence[Any] = ()) -> Any:
        """The judge's whole reply, as text or as a valid `schema`. Raises `JudgeError` if it gives neither."""
        __tracebackhide__ = True
        client, question = self._prepare(prompt, schema)
        with known_judge_call(KnownJudge(self.provider.vendor)) as caller:
            return self._ask(caller, client, question, schema, audio)

    @overload
    async def a_generate(self, prompt: str, schema: None = None, *, audio: Sequence[Any] = ()) -> str: ...
    @overload
    async def a_generate(self, prompt: str, schema: type[Reply], *, audio: Sequence[Any] = ()) -> Reply: ...
    async def a_generate(self, prompt: str, schema: type[BaseModel] | None = None, *, audio: Sequence[Any] = ()) -> Any:
        """`generate`, without blocking the event loop."""
        __tracebackhide__ = True
        client, question = self._prepare(prompt, schema)
        with known_judge_call(KnownJudge(self.provider.vendor)) as caller:
            # Not `ainvoke`: async clients keep connections that die with the loop they were opened on, which under
            # pytest-asyncio is every test's, and some of them block while they fetch an image.
            return await in_thread(self._ask, caller, client, question, schema, audio)

    # DeepEval's own versions of these two drop the schema after any TypeError.
    def generate_with_schema(self, *args: Any, **kwargs: Any) -> Any:
        return self.generate(*args, **kwargs)

    async def a_generate_with_schema(self, *args: Any, **kwargs: Any) -> Any:
        return await self.a_generate(*args, **kwargs)

    def load_model(self) -> BaseChatModel:  # type: ignore[override]
        return self.model

    def get_model_name(self) -> str:
        return self.name

    def supports_multimodal(self) -> bool:
        """True, so that it is the provider that says when a model cannot see."""
        return True

    def __repr__(self) -> str:
        return f"LangChainModel({self.name})"

    def _prepare(self, prompt: str, schema: type[BaseModel] | None) -> tuple[Client, str]:
        """In the caller's thread, where binding cannot interleave with the caller's own `catch_warnings`."""
        if not isinstance(prompt, str):
            raise TypeError(f"The prompt must be a string, not a {type(prompt).__name__}.")
        if schema is not None and not (isinstance(schema, type) and issubclass(schema, BaseModel)):
            raise TypeError(f"schema must be a pydantic model class, not {schema!r}.")
        client, about_schema = self._bound(schema) if schema else (self.model, "")
        about_language = language_instruction(self.language) if self.language else ""
        return client, "\n\n".join(filter(None, (prompt, about_schema, about_language)))

    def _ask(
        self, caller: Caller, client: Client, question: str, schema: type[BaseModel] | None, audio: Sequence[Any]
    ) -> Any:
        __tracebackhide__ = True
        delivery, correction = Delivery(self.provider, self.name, self.max_concurrency), ""
        for attempt in count(1):
            message = delivery.deliver(caller, client, question + correction, audio or ())
            try:
                check_finished(message, text := text_of(message))
                return parse(text, schema) if schema else text
            except BadReply as bad:
                caller.calls[-1].problem = bad.problem
                if not bad.may_recover or attempt >= self.max_attempts:
                    tries = f" in {attempt} attempts" if attempt > 1 else ""
                    raise NoScoreError(f"{self.name} gave no usable reply{tries}: {bad.problem}. {bad.cure}") from None
                # At temperature 0, or behind a cache, the same prompt would get the same reply.
                correction = f"\n\nAttempt {attempt} failed: {bad.problem}. Answer again, in full."

    def _bound(self, schema: type[BaseModel]) -> tuple[Client, str]:
        # A binding holds its chat model, so the id cannot pass to another while the entry lives.
        with _binding:
            bindings, key = self._bindings.setdefault(schema, {}), (id(self.model), self.method)
            if key not in bindings:
                bindings[key] = bind(self.model, self.provider, schema, self.method)
            return bindings[key]

    @cached_property
    def _bindings(self) -> WeakKeyDictionary[type, dict[object, tuple[Client, str]]]:
        return WeakKeyDictionary()  # weak, because a DAG makes new reply models as it runs

    def __getstate__(self) -> dict[str, Any]:
        """A copy makes its own bindings."""
        return {name: value for name, value in vars(self).items() if name != "_bindings"}
