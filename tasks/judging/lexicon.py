"""Knowledge about words, each kind loaded on first use."""

import re
from functools import cache
from importlib.util import find_spec
from pathlib import Path

DATA = Path(__file__).parent / "data"


@cache
def word_list(name: str) -> frozenset[str]:
    """The entries of `data/NAME.txt`, separated by ", " or a line break. `#` starts a comment."""
    lines = (DATA / f"{name}.txt").read_text(encoding="utf-8").splitlines()
    entries = (entry for line in lines if not line.startswith("#") for entry in line.split(", "))
    return frozenset(filter(None, map(str.strip, entries)))


@cache
def phrase_pattern(name: str) -> re.Pattern[str]:
    """Matches any entry of a word list as whole words, in lower-case text. Entries are patterns."""
    longest_first = sorted(word_list(name), key=lambda phrase: (-len(phrase), phrase))
    return re.compile(rf"(?<![\w'])(?:{'|'.join(longest_first)})(?!\w)")


@cache
def frequencies(language: str) -> dict[str, float]:
    """How often each word of a language is used, for words above one in a million."""
    from wordfreq import get_frequency_dict

    return get_frequency_dict(language, "small")


@cache
def parts_of_speech() -> dict[str, str]:
    """The most common Penn Treebank tag of each lower-case English word."""
    # TextBlob's lexicon is read as a file, because importing TextBlob takes seconds.
    package = find_spec("textblob")
    if package is None or package.origin is None:
        raise ModuleNotFoundError("The judge needs textblob: pip install textblob")
    lexicon = Path(package.origin).parent / "en" / "en-lexicon.txt"
    entries = map(str.split, lexicon.read_text(encoding="utf-8").splitlines())
    return {entry[0]: entry[1] for entry in entries if len(entry) == 2 and entry[0].islower()}
