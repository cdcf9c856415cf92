"""What the layer has to tell the user. It waits for the end of a run, where pytest does not capture it."""

_untold: dict[str, str | None] = {}


def tell_once(text: str, topic: str = "") -> None:
    """Of the texts on one `topic`, a process tells only the first."""
    _untold.setdefault(topic or text, text)


def take_untold() -> list[str]:
    texts = {topic: text for topic, text in list(_untold.items()) if text}
    _untold.update(dict.fromkeys(texts))
    return list(texts.values())
