"""From the module's options to what guard.json holds."""

from __future__ import annotations

from datetime import date
from typing import Any, Mapping

from ..errors import Refusal
from ..model.config_file import GUARD_POLICY
from ..model.guard import Policy as Policy
from ..model.need import Need
from ..model.waiver import Waiver
from ..parsers import video
from ..parsers.guard import parse as parse

PATH = GUARD_POLICY
_WAIVER_KEYS = ("code", "reason", "subject", "expires")


def expected(entry: Mapping[str, Any]) -> Need:
    """The other expectations are about the host, and stop no service."""
    formats = (video.formats(entry.get(stage), f"expect.{stage}") for stage in ("decode", "encode"))
    return Need(gpus=int(entry.get("gpus") or 0), decode=next(formats), encode=next(formats))


def waiver(entry: Mapping[str, Any]) -> Waiver:
    """From the module's option. The codes of the controller's own findings mean nothing here, and do no harm."""
    code, reason, subject, expires = (str(entry.get(key) or "").strip() for key in _WAIVER_KEYS)
    if not code or not reason or set(entry) - set(_WAIVER_KEYS):  # A misspelt subject would waive every subject.
        raise Refusal("Each waiver needs code and reason, and may have subject and expires, and nothing else.")
    try:
        last_day = date.fromisoformat(expires[:10]).isoformat() if expires else None
    except ValueError:
        raise Refusal(f"The waiver of {code} must expire on a date such as 2027-03-31, not {expires!r}.") from None
    return Waiver(code.lower(), reason, subject or "*", last_day)


def among(files: Mapping[str, bytes]) -> Policy:
    """Installing the guard again is the remedy for a file that cannot be read."""
    try:
        return parse(files.get(PATH))
    except Refusal:
        return Policy()
