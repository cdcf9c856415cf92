"""The Synthesizer cuts a document in the middle of a character, and cannot take one that has a Japanese name.

When every document fails, it returns no goldens and raises nothing. Here chunks end between characters, a file may
have any name, and a failure of all is an error that gives the cause.
"""

import logging
import sys
import uuid
from types import SimpleNamespace
from typing import Any

from deepeval_ext.patching import Call, Patch, Seam
from deepeval_ext.patching.twins import twin_seams

_LOG = logging.getLogger("deepeval.synthesizer.chunking.context_generator")


def _split_text(splitter: Any, text: str) -> list[str]:
    """LangChain's chunks, but a character whose tokens fall in two of them goes whole to the later one."""
    size, tokenizer = splitter._chunk_size, splitter._tokenizer
    chunks: list[str] = super(type(splitter), splitter).split_text(text)
    if not any("\ufffd" in chunk for chunk in chunks):
        return chunks
    text, offsets = tokenizer.decode_with_offsets(tokenizer.encode(text))
    offsets += [len(text)] * size
    starts = (number * (size - splitter._chunk_overlap) for number in range(len(chunks)))
    return [chunk for start in starts if (chunk := text[offsets[start] : offsets[start + size]])]


def _get_langchain(call: Call) -> SimpleNamespace:
    classes = call.proceed()
    splitter = type("TokenTextSplitter", (classes.TokenTextSplitter,), {"split_text": _split_text})
    return SimpleNamespace(**vars(classes) | {"TokenTextSplitter": splitter})


def _chunk_doc(call: Call) -> Any:
    """Chroma takes only ASCII in a collection's name, and two files of one name would share theirs."""
    if call["client"] is None or call["collection_name"]:  # one that is kept on disk, and found again by its name
        return call.proceed()
    return call.proceed(collection_name=uuid.uuid4().hex)


async def _generate_contexts(call: Call) -> Any:
    causes: list[BaseException | None] = []

    def note_the_cause(record: logging.LogRecord) -> bool:
        causes.append((record.exc_info or sys.exc_info())[1])
        return True

    _LOG.addFilter(note_the_cause)  # DeepEval catches each document's error, and only logs it
    try:
        contexts, *about_them = await call.proceed()
    finally:
        _LOG.removeFilter(note_the_cause)
    if not contexts:
        cause = next(filter(None, causes), None)
        because = f" The first failed with {type(cause).__name__}: {cause}" if cause else ""
        raise RuntimeError(f"No context could be made from any of the documents.{because}") from cause
    return contexts, *about_them


_CHUNKER: dict[str, Any] = {"within": "synthesizer.chunking.doc_chunker", "since": "3.9.7", "deferred": True}
_CONTEXTS: dict[str, Any] = _CHUNKER | {"within": "synthesizer.chunking.context_generator"}

PATCH = Patch(
    name="document_chunks",
    purpose="The Synthesizer reads Japanese documents whole, and raises if it can use none",
    seams=(
        Seam("_get_langchain", _get_langchain, **_CHUNKER),
        Seam("DocumentChunker.chunk_doc", _chunk_doc, ("client", "collection_name"), **_CHUNKER),
        Seam("DocumentChunker.a_chunk_doc", _chunk_doc, ("client", "collection_name"), **_CHUNKER),
        *twin_seams("ContextGenerator.generate_contexts", _generate_contexts, **_CONTEXTS),
    ),
)
