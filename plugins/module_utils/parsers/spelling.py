"""Tell a slip of the pen from another name."""

from __future__ import annotations

import difflib
from typing import Collection

_SHORT = 8
"""Names below this length are two slips away from too many others."""


def _slips(word: str, other: str) -> int:
    same = sum(block.size for block in difflib.SequenceMatcher(None, word, other).get_matching_blocks())
    return max(len(word), len(other)) - same


def meant(word: str, known: Collection[str], prefix: str = "") -> str | None:
    """The known name of which the word is a misspelling. The prefix that all share does not count as likeness."""
    spelt = word.lower()
    stems = [each for each in known if spelt.startswith(each) and spelt[len(each) :].isalpha()]
    if prefix and stems:  # Another form of the same word, such as opencl_expectations.
        return max(stems, key=len)
    distance, name = min(
        ((_slips(spelt, each), each) for each in known if abs(len(each) - len(word)) <= 2), default=(3, "")
    )
    return name if distance <= (1 if len(name) - len(prefix) < _SHORT else 2) else None


def suggestion(word: str, known: Collection[str]) -> str:
    """A sentence for a refusal."""
    close = difflib.get_close_matches(word.lower(), known, n=1, cutoff=0.5)
    return f"Did you mean {close[0]}?" if close else f"It takes {', '.join(known)}."
