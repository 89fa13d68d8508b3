"""What the operator expects of a host, and which findings they have accepted."""

from __future__ import annotations

import datetime
from dataclasses import dataclass
from typing import Sequence

from ..errors import Refusal
from ..model.waiver import Waiver
from ..parsers import kinds, video
from ..parsers.spelling import suggestion

EXPECTATION_UNMET, WAIVER_EXPIRED, WAIVER_UNUSED = "expectation_unmet", "waiver_expired", "waiver_unused"


@dataclass(frozen=True)
class Expectations:
    gpus: int | None = None
    model: str | None = None
    min_driver_version: str | None = None
    min_opencl_version: str | None = None
    extensions: Sequence[str] = ()
    decode: Sequence[str] = ()
    encode: Sequence[str] = ()

    @property
    def given(self) -> dict[str, object]:
        return {key: wanted for key, wanted in vars(self).items() if wanted or wanted == 0}

    @property
    def formats(self) -> dict[str, Sequence[str]]:
        """By video stage, for those that are expected."""
        return {stage: names for stage, names in (("decode", self.decode), ("encode", self.encode)) if names}


def read_expectations(name: str, value: object) -> Expectations:
    readers = {
        "gpus": kinds.count,
        "model": kinds.exact_text,
        "min_driver_version": kinds.version(r"\D*\d.*", 'a version such as "570.86"', kinds.highest_driver_minor),
        "min_opencl_version": kinds.version(r"\D*\d.*", 'a version such as "3.0"', lambda _major: 9),
        "extensions": kinds.word_list,
        **dict.fromkeys(("decode", "encode"), lambda where, given: video.formats(given, where)),
    }
    return Expectations(**kinds.record(name, value, readers))


def waivable() -> list[str]:
    from ..judge.rulebook import RULES  # Without waivers, the probes need not wait for it: see view.py.

    return [*(rule.code for rules in RULES.values() for rule in rules), EXPECTATION_UNMET]


def _code(name: str, value: object) -> str:
    code = kinds.text(name, value).lower().replace("-", "_")
    if code not in waivable():
        raise Refusal(f"The {name} is the unknown code {code!r}. {suggestion(code, waivable())}")
    return code


def _day(name: str, value: object) -> str:
    """Only the order that cannot be misread. YAML may have added a time to it."""
    text = kinds.text(name, value)
    try:
        return (
            datetime.datetime.strptime(text.replace("/", "-").replace("T", " ").split()[0], "%Y-%m-%d")
            .date()
            .isoformat()
        )
    except ValueError:
        raise Refusal(f"{name} must be a date with its year first, such as 2027-03-31, not {text!r}.") from None


def read_waivers(name: str, value: object) -> list[Waiver]:
    readers = {"code": _code, "subject": kinds.exact_text, "reason": kinds.text, "expires": _day}
    waivers = []
    for where, entry in kinds.entries(name, value):
        given = kinds.record(where, entry, readers)
        for key in ("code", "reason"):
            if key not in given:
                raise Refusal(f"The {where} needs a {key}.")
        waivers.append(Waiver(**given))
    return waivers
