"""Cutting an expression into tokens, whether it was typed or pasted from a paper."""

import re
import unicodedata
from typing import NamedTuple

from ldp.model.errors import ModelError

MAX_CHARACTERS = 500_000

_TYPOGRAPHY = str.maketrans(
    dict.fromkeys("\N{MINUS SIGN}\N{EN DASH}\N{EM DASH}\N{HYPHEN}\N{FIGURE DASH}", "-")
    | dict.fromkeys("\N{MULTIPLICATION SIGN}\N{MIDDLE DOT}\N{DOT OPERATOR}\N{ASTERISK OPERATOR}", "*")
    | dict.fromkeys("\N{DIVISION SIGN}\N{DIVISION SLASH}", "/")
    | dict.fromkeys("\N{GREATER-THAN OR EQUAL TO}\N{GREATER-THAN OR SLANTED EQUAL TO}", ">=")
    | dict.fromkeys("\N{LESS-THAN OR EQUAL TO}\N{LESS-THAN OR SLANTED EQUAL TO}", "<=")
    | dict.fromkeys("\N{ZERO WIDTH SPACE}\N{ZERO WIDTH NO-BREAK SPACE}\N{SOFT HYPHEN}", "")
)
_SUPERSCRIPT = re.compile("[⁺⁻]?[⁰¹²³⁴⁵⁶⁷⁸⁹]+")
_FRACTION = re.compile("[¼-¾⅐-⅞]")
NAME = re.compile(r"[^\W\d]\w*")
_TOKEN = re.compile(
    r"(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)"
    rf"|(?P<name>{NAME.pattern})|(?P<sign>\*\*|[<>=!]=|&&|\|\||\S)"
)


class Token(NamedTuple):
    kind: str
    text: str
    start: int


def plain(text: str) -> str:
    """`text` with typographic signs, superscripts and compatibility letters in their keyboard form."""
    text = _SUPERSCRIPT.sub(lambda power: f"^({power[0]})", text)
    text = _FRACTION.sub(
        lambda part: "({})".format(unicodedata.normalize("NFKC", part[0]).replace("\u2044", "/")), text
    )
    return unicodedata.normalize("NFKC", text).translate(_TYPOGRAPHY)


def tokenize(text: str) -> list[Token]:
    """The tokens of a `plain` text, closed by one of kind `end`."""
    if len(text) > MAX_CHARACTERS:
        raise ModelError(f"the expression is too long: the limit is {MAX_CHARACTERS:,} characters")
    found = [Token(str(match.lastgroup), match[0], match.start()) for match in _TOKEN.finditer(text)]
    return [*found, Token("end", "", len(text))]
