"""The Python check of shop_rules.yaml."""

import unicodedata


def is_calm(reply: str) -> bool:
    """No exclamation mark of any script."""
    return not any("EXCLAMATION" in unicodedata.name(character, "") for character in reply)
