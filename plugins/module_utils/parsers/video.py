"""The video stages and formats that the operator expects."""

from __future__ import annotations

import re

from ..errors import Refusal
from ..model.video import FORMATS
from ..model.workload import COMPUTE
from ..text import words
from . import workloads

_SYNONYMS = {"h265": "hevc", "avc": "h264", "mjpeg": "jpeg", "mpeg2video": "mpeg2"}


def stages(value: object, variable: str) -> list[str]:
    """Any of decode and encode. Computing is always expected."""
    return [stage for stage in workloads.stages(value, variable) if stage != COMPUTE]


def formats(value: object, variable: str) -> list[str]:
    """In the words of the facts, from spellings such as H.265, hevc_10bit and h264-4:4:4."""
    found = []
    for word in words(value):
        codec, *parts = re.split("[-_]", re.sub(r"[.:]|-?bits?$", "", word.lower()))
        parts = sorted((part for part in parts if part not in ("8", "420")), key=len, reverse=True)
        name = "-".join([_SYNONYMS.get(codec, codec), *parts])
        if name not in FORMATS:
            raise Refusal(f"{variable} names the unknown format {word[:40]!r}. The formats are {', '.join(FORMATS)}.")
        found.append(name)
    return list(dict.fromkeys(found))
