"""A prompt as LangChain message content, with DeepEval's images and audio in it."""

import base64
import mimetypes
import re
from collections.abc import Sequence
from itertools import count
from typing import Any

from deepeval.test_case import MLLMImage

from deepeval_ext.errors import JudgeError

Content = str | list[str | dict[Any, Any]]

_PLACEHOLDER = re.compile(r"\[DEEPEVAL:(?:IMAGE|PDF):(.*?)\]")
"""How DeepEval writes an attachment into a prompt."""
_ID_OR_URL = re.compile(r"[0-9a-f]{32}|https?://.+")
# OpenAI takes the subtype for the format, and knows only these two names.
_AUDIO_TYPES = {"audio/mpeg": "audio/mp3", "audio/wave": "audio/wav", "audio/vnd.wave": "audio/wav"}


def message_content(prompt: str, audio: Sequence[Any] = ()) -> Content:
    blocks: list[str | dict[Any, Any]] = []
    position, numbers = 0, count(1)
    for placeholder in _PLACEHOLDER.finditer(prompt):
        if _names_an_attachment(placeholder[1]):
            blocks += [*_text(prompt[position : placeholder.start()]), _attachment(placeholder[0], next(numbers))]
            position = placeholder.end()
    if not blocks and not audio:
        return prompt
    return [*blocks, *_text(prompt[position:]), *map(_clip, audio)]


def _names_an_attachment(name: str) -> bool:
    if not hasattr(MLLMImage, "parse_multimodal_string"):  # DeepEval 2 has no placeholders
        return False
    # DeepEval would read any file that a placeholder names, and the text under test can spell one.
    kind = mimetypes.guess_type(name)[0] or ""
    return bool(_ID_OR_URL.fullmatch(name)) or kind.startswith("image/") or kind == "application/pdf"


def _text(text: str) -> list[dict[str, str]]:
    return [{"type": "text", "text": text}] if text.strip() else []  # Anthropic rejects a blank block


def _attachment(placeholder: str, number: int) -> dict[str, Any]:
    try:
        [image] = MLLMImage.parse_multimodal_string(placeholder)
    except (ValueError, OSError) as error:
        raise JudgeError(
            f"The prompt refers to {placeholder}, which is no MLLMImage of this process and no file that can be read. "
            "Make the MLLMImage in the process that measures, and keep it in a variable until then."
        ) from error
    if image.mimeType != "application/pdf":
        return {"type": "image_url", "image_url": {"url": image.as_data_uri() or image.url}}
    if image.dataBase64 is None:
        return {"type": "file", "source_type": "url", "url": image.url, "mime_type": image.mimeType}
    # Bedrock takes `name`, which must be unique, and may hold neither a dot nor Japanese.
    names = {"filename": image.filename or "document.pdf", "name": f"Attachment {number}"}
    return _inline("file", image.dataBase64, image.mimeType) | names


def _clip(audio: Any) -> dict[str, Any]:
    mime_type = audio.mimeType.replace("/x-", "/")  # Python calls a .wav file audio/x-wav, which no provider knows
    return _inline("audio", base64.b64encode(audio.get_bytes()).decode(), _AUDIO_TYPES.get(mime_type, mime_type))


def _inline(kind: str, data: str, mime_type: str) -> dict[str, Any]:
    return {"type": kind, "source_type": "base64", "data": data, "mime_type": mime_type}
