"""Reading a side's check from a user's suite file."""

import hashlib
import json
import re
from collections.abc import Callable
from typing import Any

from jsonschema import Draft202012Validator, SchemaError, validators
from referencing import Registry
from referencing.exceptions import Unresolvable
from referencing.jsonschema import DRAFT202012

from ..errors import unknown
from ..judging.checks import load_function
from ..judging.languages import LANGUAGES
from ..suite import Check
from .sides import borrowed_side
from .yaml_tree import Value

# Keywords that describe, or that another keyword reads, and so have no validator of their own.
_PASSIVE_KEYWORDS = (
    *("$schema", "$id", "$anchor", "$comment", "$defs", "definitions", "title", "description"),
    *("default", "examples", "deprecated", "readOnly", "writeOnly", "then", "else"),
    *("minContains", "maxContains", "contentEncoding", "contentMediaType"),
)


def read_check(value: Value) -> Check:
    check: dict[str, Any] = {}
    for kind, entry in value.fields(_READERS).items():
        with entry.blamed():
            check[kind] = _READERS[kind](entry)
    if check.get("min_words", 0) > check.get("max_words", float("inf")):
        raise value.error("min_words is above max_words, so no reply could pass.")
    if "python" in check:
        # Stored verdicts must not outlive an edit of the function.
        file = value.path.parent / check["python"].rpartition(":")[0]
        check["source"] = hashlib.sha256(file.read_bytes()).hexdigest()[:16]
    return check


def _verifier(value: Value) -> str:
    borrowed_side(value.text())
    return value.text()


def _texts(value: Value) -> list[str]:
    return [item.text() for item in value.items()]


def _regex(value: Value) -> str:
    if "\b" in value.text():
        raise value.error(r"In double quotes \b is a backspace. Use 'single quotes'.")
    try:
        return re.compile(value.node.value.rstrip("\n")).pattern  # type: ignore[no-any-return]
    except (re.error, OverflowError) as error:
        raise value.error(f"{value.name} is not a valid regular expression: {error}.") from None


def _language(value: Value) -> str:
    if value.text() not in LANGUAGES:
        raise value.error(
            f"language must be one of {', '.join(LANGUAGES)}. Check another with a Python function."
        )
    return value.text()


def _python(value: Value) -> str:
    load_function(value.text(), value.path.parent.resolve())
    return value.text()


def _schema(value: Value) -> Any:
    try:
        schema = json.loads(json.dumps(value.data(), allow_nan=False))
        if not isinstance(schema, dict):
            raise ValueError("write one such as {type: object}")
        kind = validators.validator_for(schema, Draft202012Validator)
        kind.check_schema(schema)
        root = DRAFT202012.create_resource(schema)
        resolver, waiting = Registry().resolver_with_root(root), [root]
        while waiting:
            part = waiting.pop()
            waiting += part.subresources()
            keywords = part.contents if isinstance(part.contents, dict) else {}
            # JSON Schema ignores a mistyped keyword, and would then pass everything.
            for keyword in keywords.keys() - {*kind.VALIDATORS, *_PASSIVE_KEYWORDS}:
                raise unknown("JSON Schema keyword", keyword, kind.VALIDATORS)
            if "$ref" in keywords:
                resolver.lookup(keywords["$ref"])
    except SchemaError as error:
        # Of a keyword's alternative forms, the first is the usual one.
        cause = error.context[0].message if error.context else error.message
        raise value.error(f"The schema is wrong at {error.json_path}: {cause}.") from None
    except Unresolvable as error:
        raise value.error(f"{error.ref} is not in this schema, and nothing is fetched.") from None
    except (TypeError, ValueError) as error:
        raise value.error(f"Cannot use this JSON Schema: {error}") from None
    return schema


_READERS: dict[str, Callable[[Value], Any]] = {
    "contains": _texts,
    "not_contains": _texts,
    "regex": _regex,
    "not_regex": _regex,
    "json_schema": _schema,
    "language": _language,
    "min_words": Value.count,
    "max_words": Value.count,
    "verifier": _verifier,
    "python": _python,
}
