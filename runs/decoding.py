"""Making dataclasses from stored JSON, in which every field must be there and have its type."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import is_dataclass
from functools import cache
from types import NoneType, UnionType
from typing import Any, Literal, TypeVar, Union, cast, get_args, get_origin, get_type_hints

T = TypeVar("T")
# For each JSON type that an annotation allows, what to do with a value and its field's name.
_Rules = dict[type, Callable[[Any, str], Any] | None]


def decode(kind: type[T], data: Any, name: str = "it") -> T:
    """Call it inside `files.reading`, which adds the place to any error."""
    decoded: T = _apply(_rules(cast(Any, kind)), data, name)
    return decoded


def _apply(rules: _Rules, value: Any, name: str) -> Any:
    if type(value) not in rules:
        raise TypeError(f"{name} cannot be {value!r:.60}")
    rule = rules[type(value)]
    return rule(value, name) if rule else value


@cache
def _rules(kind: Any) -> _Rules:
    origin, arguments = get_origin(kind), get_args(kind)
    if kind is Any:
        return dict.fromkeys((NoneType, bool, int, float, str, list, tuple, dict))
    if origin in (Union, UnionType):
        return {key: rule for option in arguments for key, rule in _rules(option).items()}
    if origin is Literal:
        return {str: lambda value, name: value if value in arguments else _apply({}, value, name)}
    if origin in (list, Sequence):
        item = _rules(arguments[0])
        return {list: lambda values, name: [_apply(item, value, name) for value in values]}
    if origin in (dict, Mapping):
        item = _rules(arguments[1])
        return {dict: lambda data, _: {key: _apply(item, data[key], key) for key in data}}
    if isinstance(kind, type) and is_dataclass(kind):
        fields = [(name, _rules(hint)) for name, hint in get_type_hints(kind).items()]
        return {
            dict: lambda data, _: kind(
                **data | {name: _apply(rules, data[name], name) for name, rules in fields}
            )
        }
    return dict.fromkeys((int, float) if kind is float else (kind,))
