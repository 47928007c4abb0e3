"""Dictionaries from words to ids."""

import os
from collections import Counter
from collections.abc import Iterable
from typing import TypeAlias, TypeVar

# In imdb and imikolov, the corpus's words are bytes and the marks that are added are str.
Word: TypeAlias = bytes | str
_W = TypeVar("_W", bound=Word)

UNKNOWN = "<unk>"


def numbered(words: Iterable[_W]) -> dict[_W, int]:
    """Returns the position of each word."""
    return {word: number for number, word in enumerate(words)}


def ranked(counts: Counter[Word], cutoff: int) -> dict[Word, int]:
    """Numbers the words seen more than `cutoff` times, commonest first, and then `UNKNOWN`."""
    words = [word for word, count in counts.items() if count > cutoff]
    words.sort(key=lambda word: (-counts[word], os.fsencode(word)))
    return numbered([*words, UNKNOWN])
