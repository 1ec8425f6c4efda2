"""YAML as plain values, with the line of each.

A scalar stays the text that was written, and the configuration's types convert it, so that `1.10`,
`010`, `no` and `true` reach a variable unchanged. Only free-form settings take YAML's own types.
"""

import json
import math
import re
from types import NoneType

from pydantic import JsonValue
from ruamel.yaml import YAML
from ruamel.yaml.composer import MaxDepthExceededError
from ruamel.yaml.error import MarkedYAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode
from ruamel.yaml.reader import ReaderError

from workcore.cli.configfile.shapes import fields_of, shapes_at
from workcore.contracts.literal_secrets import Location

MAX_BYTES = 128 * 1024
MAX_EXPANDED_CHARACTERS = 2 * MAX_BYTES
MAX_DEPTH = 32

_CORE = "tag:yaml.org,2002:"
_TOO_DEEP = f"this is nested more than {MAX_DEPTH} levels deep, or contains itself; flatten it"
_QUOTE = "check the indentation, and put quotes around text that holds `: ` or starts with punctuation"


class Unreadable(Exception):
    def __init__(self, line: int, cause: str) -> None:
        super().__init__(cause)
        self.line = line


class Document:
    def __init__(self, content: bytes) -> None:
        self._yaml = YAML(typ="safe", pure=True)
        self._yaml.max_depth = MAX_DEPTH
        self._yaml.composer.warn_double_anchors = False
        self._lines: dict[Location, int] = {}
        self._budget = MAX_EXPANDED_CHARACTERS
        self._text = _decoded(content)
        root = self._compose(self._text)
        self.value: JsonValue = {} if root is None or _is(root, "null") else self._value(root, ())

    def line(self, path: Location) -> int:
        """The line of `path`, or of the nearest thing around it that was written."""
        while path and path not in self._lines:
            path = path[:-1]
        return self._lines.get(path, 1)

    def _compose(self, text: str) -> Node | None:
        try:
            root: Node | None = self._yaml.compose(text)
        except MaxDepthExceededError as error:
            raise Unreadable(error.problem_mark.line + 1, _TOO_DEEP) from None
        except MarkedYAMLError as error:
            raise _syntax(error, text) from None
        except ReaderError as error:
            line = text.count("\n", 0, error.position) + 1
            raise Unreadable(
                line, f"there is a control character, U+{error.character:04X}; remove it"
            ) from None
        except (AssertionError, ValueError, OverflowError):
            raise Unreadable(1, "a %YAML directive or a \\U escape is out of range; remove it") from None
        return root

    def _spend(self, node: Node, characters: int, depth: int) -> None:
        self._budget -= characters + 1
        if depth > MAX_DEPTH:
            raise Unreadable(_line(node), _TOO_DEEP)
        if self._budget < 0:
            cause = f"aliases expand to more than {MAX_EXPANDED_CHARACTERS:,} characters; use fewer"
            raise Unreadable(_line(node), cause)

    def _value(self, node: Node, path: Location) -> JsonValue:
        self._lines.setdefault(path, _line(node))
        self._spend(node, len(node.value), len(path))
        # YAML drops a lone `!` without a trace, which would invert a check such as `! grep TODO`.
        tagged = not isinstance(node, MappingNode) and self._text.startswith("!", node.start_mark.index)
        if tagged or not _is(node, "map", "seq", "str", "null", "bool", "int", "float", "timestamp", "value"):
            raise Unreadable(
                _line(node), "YAML tags are not supported; put quotes around text that starts with !"
            )
        if isinstance(node, MappingNode):
            return self._mapping(node, path)
        if isinstance(node, SequenceNode):
            return [self._value(item, (*path, index)) for index, item in enumerate(node.value)]
        if _is(node, "null"):
            return None
        if _is(node, "bool", "int", "float") and JsonValue in shapes_at(path):
            return self._typed(node)
        return str(node.value)

    def _typed(self, node: Node) -> JsonValue:
        try:
            value: float = self._yaml.constructor.construct_object(node)
            if math.isfinite(value) and not re.match(r"[-+]?0\d", node.value):
                return value
        except (ValueError, KeyError, OverflowError):
            pass
        raise Unreadable(_line(node), "this could be a number or text; write a plain number, or use quotes")

    def _mapping(self, node: MappingNode, path: Location) -> dict[str, JsonValue]:
        fields = {name for shape in shapes_at(path) for name in fields_of(shape)}
        values = {}
        for name, (key, inner) in self._entries(node, len(path)).items():
            here = (*path, name)
            self._lines[here] = _line(key)
            if not _is(inner, "null"):
                values[name] = self._value(inner, here)
            elif name not in fields:
                # A name alone, such as a role's, stands for one with no settings.
                values[name] = {} if any(map(fields_of, shapes_at(here)[:1])) else None
            elif inner.value and NoneType in shapes_at(here):
                # Only a spelt-out `null` switches a setting off. An emptied key is one not written.
                values[name] = None
        return values

    def _entries(self, node: Node, depth: int) -> dict[str, tuple[Node, Node]]:
        """A mapping's own entries, over those that `<<` merges in."""
        if not isinstance(node, MappingNode):
            raise Unreadable(_line(node), "`<<` merges only mappings; give it the alias of one")
        self._spend(node, 0, depth)
        inherited: dict[str, tuple[Node, Node]] = {}
        own: dict[str, tuple[Node, Node]] = {}
        for key, inner in node.value:
            if not isinstance(key, ScalarNode):
                raise Unreadable(
                    _line(key), "a key must be a name; put quotes around text that starts with {"
                )
            self._spend(key, len(key.value), depth)
            if _is(key, "merge"):
                for source in inner.value if isinstance(inner, SequenceNode) else [inner]:
                    inherited = self._entries(source, depth + 1) | inherited
            elif key.value in own:
                first = _line(own[key.value][0])
                raise Unreadable(_line(key), f'duplicate key "{key.value}", first on line {first}; keep one')
            else:
                own[key.value] = key, inner
        return inherited | own


def _decoded(content: bytes) -> str:
    if len(content) > MAX_BYTES:
        raise Unreadable(1, f"the file is over {MAX_BYTES:,} bytes; move long instructions into skills")
    try:
        return content.decode(json.detect_encoding(content))
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise Unreadable(line, "this is not UTF-8; save the file as UTF-8") from None


def _syntax(error: MarkedYAMLError, text: str) -> Unreadable:
    """Without the library's excerpt, which could show a secret."""
    mark = error.problem_mark or error.context_mark
    if text[mark.index : mark.index + 1] == "\t":
        return Unreadable(mark.line + 1, "there is a tab where YAML allows only spaces; replace it")
    first = (error.context_mark or mark).line
    for number, line in enumerate(text.splitlines()[max(0, first - 1) : mark.line + 1], max(1, first)):
        if "\xa0" in line:
            return Unreadable(number, "there is a no-break space, as web pages have; type a plain one")
    if error.problem == "but found another document":
        return Unreadable(mark.line + 1, "a second document starts here; remove the `---`")
    begun = error.context_mark and error.context_mark.line != mark.line
    context = f" ({error.context} from line {error.context_mark.line + 1})" if begun else ""
    return Unreadable(mark.line + 1, f"{error.problem}{context}; {_QUOTE}")


def _is(node: Node, *kinds: str) -> bool:
    return str(node.tag).removeprefix(_CORE) in kinds


def _line(node: Node) -> int:
    return int(node.start_mark.line) + 1
