"""The verifiers, in one module for each category of conflict."""

from collections.abc import Mapping
from types import MappingProxyType

from ..verifier import Verifier
from . import content, format, language, lexical, syntax, tone

_FOUND = {
    conflict: value
    for module in (content, format, language, lexical, syntax, tone)
    for conflict, value in vars(module).items()
    if isinstance(value, Verifier)
}
VERIFIERS: Mapping[str, Verifier] = MappingProxyType(dict(sorted(_FOUND.items())))
