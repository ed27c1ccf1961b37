"""The error raised for input that cannot be used."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches

Key = tuple[str | int, ...]


class ModelError(ValueError):
    """A fault in what the user wrote: `key` is the path to the setting, and `cause` ends with the likely fix."""

    def __init__(self, cause: str, key: Key = ()) -> None:
        super().__init__(cause, key)
        self.cause, self.key = cause, key

    def __str__(self) -> str:
        place = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in self.key).removeprefix(".")
        return f"{place}: {self.cause}" if place else self.cause


@contextmanager
def within(*key: str | int) -> Iterator[None]:
    """Put `key` in front of the place of any ModelError raised in the block."""
    try:
        yield
    except ModelError as error:
        raise ModelError(error.cause, (*key, *error.key)) from None


def suggestion(word: str, known: Iterable[str]) -> str:
    """The likely fix for a misspelt `word`: the closest known word, or else the list of them."""
    by_case = {name.casefold(): name for name in known}
    if close := get_close_matches(word.casefold(), by_case, n=1):
        return f"did you mean '{by_case[close[0]]}'?"
    names = list(by_case.values())
    return f"known here: {', '.join(names[:20])}{', ...' * (len(names) > 20)}" if names else "no names are known here"
