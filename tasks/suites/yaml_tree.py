"""Reading a YAML file value by value, so that every mistake is reported with its place."""

import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import yaml

from ..errors import UsageError, unknown

LARGEST_FILE = 1_000_000
# Aliases can make a small file expand without end.
MOST_VALUES = 100_000
# As in "Where is order #12?", whose end YAML would drop as a comment.
_GLUED_COMMENT = re.compile(r"[ \t]+(#\w+)")
# What comes along from a web page or a chat, and breaks the syntax somewhere further on.
_PASTED_MARKS = {
    r"^ *(-|[\w-]+:)?\xa0": "This line has a no-break space. Type an ordinary one.",
    r"^```": "Remove the code fence around the file.",
}


class PlacedError(UsageError):
    """One whose message already says where."""


@dataclass(frozen=True)
class Value:
    """Scalars stay as they were typed: `no` and `1.10` are text, unless a number is asked for."""

    path: Path
    node: yaml.Node
    name: str

    @classmethod
    def read(cls, path: Path) -> Self:
        if path.stat().st_size > LARGEST_FILE:
            raise UsageError(f"{path} is larger than the limit of {LARGEST_FILE:,} bytes.")
        try:
            source = path.read_text(encoding="utf-8-sig")
            node = yaml.compose(source, yaml.SafeLoader)
        except UnicodeDecodeError:
            raise UsageError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
        except yaml.MarkedYAMLError as error:
            _refuse_pasted_marks(path, source)
            mark = error.problem_mark or error.context_mark
            raise UsageError(
                f"{path}, line {mark.line + 1 if mark else 1}: {error.problem}. Indent with "
                "spaces, and put 'single quotes' around text that holds a colon or a backslash, "
                "or starts with a symbol."
            ) from None
        except (yaml.YAMLError, RecursionError) as error:
            raise UsageError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from None
        if node is None:
            raise UsageError(f"{path} is empty.")
        root = cls(path, node, "the file")
        root._check_nodes()
        return root

    @property
    def is_text(self) -> bool:
        return isinstance(self.node, yaml.ScalarNode)

    def error(self, message: object) -> PlacedError:
        return PlacedError(f"{self.path}, line {self.node.start_mark.line + 1}: {message}")

    @contextmanager
    def blamed(self) -> Iterator[None]:
        """Gives this value's place to an error that has none."""
        try:
            yield
        except UsageError as error:
            raise error if isinstance(error, PlacedError) else self.error(error) from None

    def text(self) -> str:
        if not self.is_text:
            raise self.error(
                f"{self.name} must be text. Put quotes around text that holds a colon or starts "
                "with { or [."
            )
        if not self.node.value.strip():
            raise self.error(f"{self.name} is empty.")
        end: Any = self.node.end_mark
        bare = not getattr(self.node, "style", None)
        if bare and (lost := _GLUED_COMMENT.match(end.buffer, end.pointer)):
            raise self.error(
                f"{lost[1]} starts a comment. Put quotes around the text, or a space after the #."
            )
        return str(self.node.value).strip()

    def count(self) -> int:
        if not (self.text().isdecimal() and len(self.text()) < 10):
            raise self.error(f"{self.name} must be a whole number, not {self.text()!r}.")
        return int(self.text())

    def flag(self) -> bool:
        if not isinstance(flag := self.data(), bool):
            raise self.error(f"{self.name} must be true or false.")
        return flag

    def data(self) -> Any:
        try:
            return yaml.SafeLoader("").construct_document(self.node)
        except (yaml.YAMLError, ValueError) as error:
            raise self.error(f"{self.name} cannot be read: {str(error).splitlines()[0]}") from None

    def items(self) -> list["Value"]:
        """A list's, or the value itself if it is text."""
        if self.is_text:
            return [self]
        if not isinstance(self.node, yaml.SequenceNode) or not self.node.value:
            raise self.error(f"{self.name} must be a list, with '- ' before each entry.")
        return [Value(self.path, node, f"an entry of {self.name}") for node in self.node.value]

    def fields(self, known: Collection[str] = (), *required: str) -> dict[str, "Value"]:
        """With no `known` keys, any are allowed."""
        if not isinstance(self.node, yaml.MappingNode) or not self.node.value:
            raise self.error(
                f"{self.name} must hold lines like '{next(iter(known), 'name')}: ...'."
            )
        fields: dict[str, Value] = {}
        for key_node, node in self.node.value:
            place = Value(self.path, key_node, "a key")
            if known and place.text() not in known:
                raise place.error(unknown("key", place.text(), known))
            fields[place.text()] = Value(self.path, node, place.text())
        if lacking := [key for key in required if key not in fields]:
            raise self.error(f"{self.name} needs '{lacking[0]}:'.")
        return fields

    def _check_nodes(self) -> None:
        waiting = [self.node]
        for _ in range(MOST_VALUES):
            if not waiting:
                return
            node = waiting.pop()
            if node.tag not in yaml.SafeLoader.yaml_constructors and node.value not in ("<<", "="):
                raise Value(self.path, node, "").error(
                    f"The tag {node.tag} is not allowed. Put quotes around text that starts with !."
                )
            if isinstance(node, yaml.SequenceNode):
                waiting += node.value
            elif isinstance(node, yaml.MappingNode):
                seen = set()
                for key, value in node.value:
                    if isinstance(key, yaml.ScalarNode) and key.value in seen:
                        raise Value(self.path, key, "").error(f"{key.value} stands twice.")
                    seen.add(key.value if isinstance(key, yaml.ScalarNode) else None)
                    waiting += [key, value]
        raise UsageError(f"{self.path} expands to more than {MOST_VALUES:,} values.")


def _refuse_pasted_marks(path: Path, source: str) -> None:
    for pattern, remedy in _PASTED_MARKS.items():
        if found := re.search(pattern, source, re.MULTILINE):
            line = source.count("\n", 0, found.start()) + 1
            raise UsageError(f"{path}, line {line}: {remedy}") from None
