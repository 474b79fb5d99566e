"""Keeping keys out of what is stored and shown."""

import os
import re
from collections.abc import Iterable
from urllib.parse import parse_qsl, urlsplit

_SECRET_NAME = re.compile(r"KEY|TOKEN|SECRET|PASSWORD", re.IGNORECASE)
# Shorter values are placeholders such as "none", and would match ordinary words.
_SHORTEST = 6


def public_url(url: str | None) -> str | None:
    """Without the credentials and query, where keys travel."""
    if not url:
        return None
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path.rstrip('/')}"


def url_secrets(url: str | None) -> list[str]:
    parts = urlsplit(url or "")
    return [parts.username or "", parts.password or "", *dict(parse_qsl(parts.query)).values()]


def redact(text: str, known: Iterable[str] = ()) -> str:
    """Servers quote a rejected key in their errors."""
    in_environment = (value for name, value in os.environ.items() if _SECRET_NAME.search(name))
    for secret in sorted({*known, *in_environment}, key=len, reverse=True):
        if len(secret) >= _SHORTEST:
            text = text.replace(secret, "[hidden]")
    return re.sub(r"\bsk-[\w*-]{8,}|(?<=Bearer )\S+|(?<=Basic )[\w+/=]{12,}", "[hidden]", text)
