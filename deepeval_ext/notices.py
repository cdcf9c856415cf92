"""What the layer has to tell the user. It waits for the end of a run, where pytest does not capture it."""

_is_told: dict[str, bool] = {}


def tell_once(text: str) -> None:
    _is_told.setdefault(text, False)


def take_untold() -> list[str]:
    untold = [text for text, is_told in list(_is_told.items()) if not is_told]
    _is_told.update(dict.fromkeys(untold, True))
    return untold
