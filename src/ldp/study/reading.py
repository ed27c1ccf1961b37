"""A YAML or JSON file as plain data, with the line of every key.

Every scalar stays text, so `on`, `N`, `007` and `1e-3` reach the schema as they were typed.
"""

import re
from itertools import pairwise
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError
from ruamel.yaml.nodes import MappingNode, Node, SequenceNode
from ruamel.yaml.reader import ReaderError

from ldp.model.errors import Key, ModelError
from ldp.model.options import DECIMAL_COMMA

MAX_BYTES = 2_000_000
MAX_VALUES = 200_000
MAX_NESTING = 20
_PASTED_SPACE = "\N{NO-BREAK SPACE}".encode()


class Document:
    """`data` holds the file's contents, and `located` adds the file and line to an error about one of its keys."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._lines: dict[Key, int] = {}
        self._values = 0
        root = self._compose()
        try:
            self.data = self._convert(root, ())
        except ModelError as error:
            raise self.located(error) from None

    def located(self, error: ModelError) -> ModelError:
        known = (error.key[:length] for length in range(len(error.key), 0, -1))
        line = next((f", line {self._lines[key]}" for key in known if key in self._lines), "")
        return ModelError(f"{self.path}{line}: {error}")

    def _compose(self) -> Node:
        try:
            if self.path.stat().st_size > MAX_BYTES:
                raise ModelError(f"{self.path} is too large: the limit is {MAX_BYTES:,} bytes")
            root = YAML(typ="safe", pure=True).compose(self.path.read_bytes().replace(_PASTED_SPACE, b" "))
        except OSError as error:
            raise ModelError(f"{self.path} cannot be read: {error.strerror}") from None
        except ReaderError as error:
            cause = f"{error.reason}, at position {error.position}; save the file as plain text in UTF-8"
            raise ModelError(f"{self.path}: {cause}") from None
        except MarkedYAMLError as error:
            start = f", in what begins on line {error.context_mark.line + 1}" if error.context_mark else ""
            raise ModelError(
                f"{self.path}, line {error.problem_mark.line + 1}: not valid YAML ({error.problem}{start}). "
                "Indent with spaces, close every bracket, and put quotes round a value that holds ': ' or '['"
            ) from None
        except RecursionError:
            raise ModelError(f"{self.path} is nested too deeply: the limit is {MAX_NESTING} levels") from None
        if not isinstance(root, MappingNode):
            raise ModelError(f"{self.path} holds no keys, and a study needs `systems:`; `ldp init` writes an example")
        return root

    def _convert(self, node: Node, key: Key) -> Any:
        self._values += 1
        self._lines.setdefault(key, node.start_mark.line + 1)
        if self._values > MAX_VALUES or len(key) > MAX_NESTING:
            limits = f"{MAX_VALUES:,} values and {MAX_NESTING} levels of nesting"
            raise ModelError(f"with its aliases written out, the file passes the limits of {limits}", key[:2])
        if isinstance(node, MappingNode):
            return self._mapping(node, key)
        if isinstance(node, SequenceNode):
            _check_commas(node, key)
            return [self._convert(item, (*key, i)) for i, item in enumerate(node.value)]
        return None if node.tag == "tag:yaml.org,2002:null" else node.value

    def _mapping(self, node: MappingNode, key: Key) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for name_node, value in node.value:
            name, line = name_node.value, name_node.start_mark.line + 1
            if not isinstance(name, str):
                raise ModelError(f"a list or mapping stands in place of a key on line {line}", key)
            first, self._lines[*key, name] = self._lines.get((*key, name)), line
            if name in found:
                raise ModelError(f"this key is given twice, first on line {first}; remove or rename one", (*key, name))
            found[name] = self._convert(value, (*key, name))
            if found[name] is None and node.flow_style:
                _check_split(name, key)
        merged = found.pop("<<", [])
        for inherited in merged if isinstance(merged, list) else [merged]:
            if not isinstance(inherited, dict):
                raise ModelError("only mappings can be merged", (*key, "<<"))
            found = inherited | found
        return found


def _check_split(name: str, key: Key) -> None:
    """A key with no value inside { } is most often the piece of an entry that YAML read otherwise."""
    if ":" in name:
        raise ModelError(f"a space is missing; write '{name.replace(':', ': ', 1)}'", (*key, name))
    if name.count(")") > name.count("("):
        raise ModelError("inside { }, a comma ends a value; put quotes round the expression", (*key, name))
    if name[:1].isdigit():
        raise ModelError(f"a comma has cut a value in two; {DECIMAL_COMMA}", (*key, name))


def _check_commas(node: SequenceNode, key: Key) -> None:
    """`[1,5, 2,5]` and `[1,05]` read as more numbers than were probably meant."""
    pairs = list(pairwise(node.value))
    tight = [(u, v) for u, v in pairs if v.start_mark.index - u.end_mark.index == 1]
    for u, v in tight:
        joined = f"{u.value},{v.value}"
        if re.fullmatch(r"[-+]?\d+,\d+([eE][-+]?\d+)?", joined) and (
            len(tight) < len(pairs) or re.match(r"0\d", v.value)
        ):
            raise ModelError(f"'{joined}' is ambiguous; for a decimal comma write a point, else add a space", key)
