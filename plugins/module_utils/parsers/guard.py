"""From guard.json to the guard's policy."""

from __future__ import annotations

import json

from ..errors import Refusal
from ..model import codec
from ..model.config_file import GUARD_POLICY
from ..model.guard import VERSION, Policy


def parse(content: bytes | None) -> Policy:
    try:
        policy = Policy() if content is None else codec.load(Policy, json.loads(content))
    except (ValueError, TypeError, RecursionError) as error:
        raise Refusal(f"{GUARD_POLICY} cannot be read ({error}). Install the guard again.") from None
    if policy.version != VERSION:
        raise Refusal(f"{GUARD_POLICY} is of format {policy.version}. Install the guard again.")
    return policy
