"""A YAML loader with limits, whose every error names a line."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

import yaml

MAX_DEPTH = 20
MAX_VALUES = 200_000  # with aliases expanded
MAX_CHARACTERS = 50_000_000  # with aliases expanded; a long script shared by 1,000 pools fits
MAX_NUMBER_LENGTH = 256  # the longest tag value; every number this short converts to a float

_CORE_TAG = "tag:yaml.org,2002:"
_TEXT_TAG = f"{_CORE_TAG}str"
_NUMBER_TAGS = (f"{_CORE_TAG}int", f"{_CORE_TAG}float")
_SURROGATE = re.compile("[\ud800-\udfff]")
_NO_BREAK_SPACE = re.compile("(?m)(^ *-?|^ *[\\w-]+:)\N{NO-BREAK SPACE}".encode())
_TOO_DEEP = f"is nested more than {MAX_DEPTH} deep"


class BadYaml(Exception):
    """The file cannot be turned into values. Each problem starts with its line."""

    def __init__(self, *problems: str) -> None:
        super().__init__(*problems)
        self.problems = list(problems)


def load(content: bytes) -> tuple[Any, yaml.Node | None]:
    """The one document in `content`, and the tree of nodes that knows its lines."""
    try:
        loader = _Loader(content)
    except yaml.reader.ReaderError as error:
        line = content.count(b"\n", 0, error.position) + 1
        raise BadYaml(f"line {line}: is not UTF-8 text: {error.reason}") from None
    try:
        if (root := loader.get_single_node()) is None:
            return None, None
        if problems := list(dict.fromkeys(_structure_problems(root))):
            raise BadYaml(*problems)
        return loader.construct_document(root), root
    except BadYaml:
        raise
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark or loader.get_mark()
        problem = _at(mark, f"not valid YAML: {error.problem}")
        raise BadYaml(problem, *_odd_spaces(content)) from None
    except Exception as error:  # the scanner lets Python's own errors out, as for "\UFFFFFFFF"
        raise BadYaml(_at(loader.get_mark(), f"not valid YAML: {error}")) from None


def line_of(root: yaml.Node, path: Sequence[str]) -> int | None:
    """The line of the last key on `path` that the file has, or None if it lacks the first."""
    node, line = root, None
    for part in path:
        entries: dict[str, tuple[yaml.Node, yaml.Node]] = {}
        if isinstance(node, yaml.MappingNode):
            entries = {key.value: (key, child) for key, child in node.value}
            for key, child in node.value:
                if key.tag != _TEXT_TAG:  # such as `~`, which a path spells as Python does
                    entries.setdefault(part, (key, child))
        elif isinstance(node, yaml.SequenceNode):
            entries = {str(index): (child, child) for index, child in enumerate(node.value)}
        if part not in entries:
            break
        start, node = entries[part]
        line = start.start_mark.line + 1
    return line


class _Loader(yaml.SafeLoader):
    _depth = 0

    def check_printable(self, data: str) -> None:
        if match := self.NON_PRINTABLE.search(data):
            line = data.count("\n", 0, match.start()) + 1
            raise BadYaml(f"line {line}: holds the control character U+{ord(match[0]):04X}")

    def compose_node(self, parent: yaml.Node | None, index: Any) -> yaml.Node:
        if self._depth > MAX_DEPTH:
            raise BadYaml(_at(parent and parent.start_mark, _TOO_DEEP))
        self._depth += 1
        node = super().compose_node(parent, index)
        self._depth -= 1
        return node

    def construct_object(self, node: yaml.Node, deep: bool = False) -> Any:
        try:
            return super().construct_object(node, deep)
        except (yaml.MarkedYAMLError, BadYaml):
            raise
        except Exception:  # PyYAML does not check that a value fits its tag, as in `!!int x`
            kind = node.tag.removeprefix(_CORE_TAG)
            found = f"{node.value!r:.60}" if isinstance(node, yaml.ScalarNode) else "this"
            problem = f"not valid YAML: {found} cannot be read as !!{kind}"
            raise BadYaml(_at(node.start_mark, problem)) from None


def _structure_problems(root: yaml.Node) -> Iterator[str]:
    """Walks the tree as it will be once aliases are expanded, and stops at the first limit."""
    pending, characters = [(root, 0)], 0
    checked: set[yaml.Node] = set()
    for node, depth in pending:
        if node not in checked:
            checked.add(node)
            yield from _node_problems(node)
        if isinstance(node, yaml.ScalarNode):
            characters += len(node.value)
        elif isinstance(node, yaml.SequenceNode):
            pending += ((child, depth + 1) for child in node.value)
        else:
            pending += ((child, depth + 1) for _, child in node.value)
        if depth > MAX_DEPTH:
            yield _at(node.start_mark, _TOO_DEEP)
            return
        if len(pending) > MAX_VALUES or characters > MAX_CHARACTERS:
            limits = f"{MAX_VALUES:,} values or {MAX_CHARACTERS:,} characters"
            yield _at(node.start_mark, f"the file has over {limits}, with aliases expanded")
            return


def _node_problems(node: yaml.Node) -> Iterator[str]:
    if isinstance(node, yaml.ScalarNode):
        if problem := _scalar_problem(node):
            yield _at(node.start_mark, problem)
    elif isinstance(node, yaml.MappingNode):
        seen = set()
        for key, _ in node.value:
            if not isinstance(key, yaml.ScalarNode):
                yield _at(key.start_mark, "expected a plain key, not a list or keys and values")
                continue
            if problem := _scalar_problem(key):
                yield _at(key.start_mark, problem)
            elif key.value in seen:  # PyYAML would silently keep the last
                yield _at(key.start_mark, f"{key.value:.60} is given twice")
            seen.add(key.value)


def _scalar_problem(node: yaml.ScalarNode) -> str | None:
    if node.tag in _NUMBER_TAGS and len(node.value) > MAX_NUMBER_LENGTH:
        return f"a number may have at most {MAX_NUMBER_LENGTH} characters"
    if "\0" in node.value:
        return "holds a NUL character"
    if match := _SURROGATE.search(node.value):
        return (
            f"\\u{ord(match[0]):04x} is half of a character; "
            "write the character itself, or its eight-digit escape, such as \\U0001F600"
        )
    return None


def _odd_spaces(content: bytes) -> Iterator[str]:
    """Text that is pasted from a page may have these, which YAML takes for letters."""
    if match := _NO_BREAK_SPACE.search(content):
        line = content.count(b"\n", 0, match.start()) + 1
        yield f"line {line}: has a no-break space where YAML needs a plain one"


def _at(mark: Any, problem: str) -> str:
    return f"line {mark.line + 1}: {problem}"
