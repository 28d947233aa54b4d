"""Reading YAML with the line of every key. Scalars follow YAML 1.2, so `010` is ten and `1:30` is text."""

import re
from dataclasses import dataclass, field

import yaml

MAX_BYTES = 1_000_000
MAX_NODES = 100_000
MAX_DEPTH = 32

Where = tuple[str | int, ...]

_TOO_MANY = f"a file holds at most {MAX_NODES:,} values, {MAX_DEPTH} levels deep"
_WORDS = dict.fromkeys(("true", "yes", "on"), True) | dict.fromkeys(("false", "no", "off"), False)
_NULLS = ("null", "~", "")
_INTEGER = re.compile(r"[-+]?[0-9](_?[0-9]){0,30}")
_FLOAT = re.compile(r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?")


class DocumentError(Exception):
    def __init__(self, line: int, problem: str) -> None:
        super().__init__(problem)
        self.line = line


class _Loader(yaml.BaseLoader):
    """Stops at the limit, where composing all of a dense file would take many seconds and hundreds of megabytes."""

    _nodes = 0

    def compose_node(self, parent: yaml.Node | None, index: yaml.Node | int | None) -> yaml.Node:
        self._nodes += index is not None  # keys have none
        if self._nodes > MAX_NODES:
            raise DocumentError(self.line + 1, _TOO_MANY)
        return super().compose_node(parent, index)


@dataclass
class Document:
    value: object = None
    lines: dict[Where, int] = field(default_factory=dict)
    _nodes: int = 0

    def line(self, where: Where) -> int:
        """The line of the key, or of the nearest enclosing key that is in the file."""
        return next((self.lines[where[:n]] for n in range(len(where), 0, -1) if where[:n] in self.lines), 1)

    def convert(self, node: yaml.Node, where: Where) -> object:
        self._nodes += 1
        if self._nodes > MAX_NODES or len(where) > MAX_DEPTH:
            raise DocumentError(_line(node), _TOO_MANY)
        if not node.tag.endswith((":str", ":seq", ":map")):
            raise DocumentError(_line(node), "YAML tags are not supported; quote a value that starts with `!`")
        if isinstance(node, yaml.ScalarNode):
            return node.value if node.style else _plain(node.value)
        if isinstance(node, yaml.SequenceNode):
            self.lines.update({(*where, place): _line(item) for place, item in enumerate(node.value)})
            return [self.convert(item, (*where, place)) for place, item in enumerate(node.value)]
        return self._mapping(node, where)

    def _mapping(self, node: yaml.Node, where: Where) -> dict[str, object]:
        merged: dict[str, object] = {}
        own: dict[str, object] = {}
        first: dict[str, int] = {}
        for key, value in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise DocumentError(_line(key), "a key must be plain text")
            if key.value in first:
                raise DocumentError(_line(key), f"`{key.value}` is repeated; it is first on line {first[key.value]}")
            first[key.value] = self.lines[*where, key.value] = _line(key)
            converted = self.convert(value, (*where, key.value))
            if key.value != "<<":
                own[key.value] = converted
                continue
            for source in converted if isinstance(converted, list) else [converted]:
                if not isinstance(source, dict):
                    raise DocumentError(_line(key), "`<<` merges mappings only")
                merged = source | merged
        return merged | own


def read(content: bytes) -> Document:
    if len(content) > MAX_BYTES:
        raise DocumentError(1, f"the file is larger than {MAX_BYTES:,} bytes")
    try:
        root = yaml.compose(content, _Loader)
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark
        tabs = "; indent with spaces, not tabs" if "'\\t'" in str(error.problem) else ""
        raise DocumentError(mark.line + 1 if mark else 1, f"this is not valid YAML: {error.problem}{tabs}") from None
    except yaml.reader.ReaderError as error:
        line = content.count(b"\n", 0, error.position) + 1
        raise DocumentError(line, f"the file is not UTF-8 text ({error.reason}); save it as UTF-8") from None
    except RecursionError:
        raise DocumentError(1, f"the file is nested more than {MAX_DEPTH} levels deep") from None
    document = Document()
    document.value = None if root is None else document.convert(root, ())
    return document


def _plain(text: str) -> object:
    if _INTEGER.fullmatch(text):
        return int(text)
    if _FLOAT.fullmatch(text):
        return float(text)
    return None if text.lower() in _NULLS else _WORDS.get(text.lower(), text)


def _line(node: yaml.Node) -> int:
    return int(node.start_mark.line) + 1
