"""Text as people type it, and text from a host made safe to return."""

from __future__ import annotations

import re
from typing import Any

MASK = "***"
URL = re.compile(
    r"(?P<scheme>(?<![a-z0-9+.-])[a-z0-9+.-]*(?:://|:\\/\\/|%3A%2F%2F))"
    r"(?P<rest>(?:[^\s:/@]*:(?!\d+(?:[/?]|\W?\s))[^\s@]*(?: (?:(?!://)[^\s@])*){1,3}@)?\S+)",
    re.IGNORECASE,
)
"""People paste passwords as they are, so a URL ends only at a space, and not even there in the middle of a login."""
_AFTER_A_URL = "\"'`)>.,:;"
_HOST = re.compile(r"(?:[\w.-]*|\[[0-9a-fA-F:.]+\])(?::\d{1,5})?(?=[/?#]|$)")
_PUBLIC = re.compile(
    r"https://(?:(?:developer\.download|docs)\.nvidia\.com|repo\.radeon\.com|rocm\.docs\.amd\.com"
    r"|repositories\.intel\.com|dl\.fedoraproject\.org)/[\w./+~$-]*\W*"
)
"""The vendors' own sites, whose addresses are in the commands that an operator is given to type."""


def plain(value: Any) -> Any:
    """The same data in JSON's types. Bytes of a file name that are not UTF-8, which Ansible rejects, are escaped."""
    if isinstance(value, str):
        return value.encode(errors="backslashreplace").decode()
    if isinstance(value, dict):
        return {plain(key): plain(item) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [plain(item) for item in value]
    return value


def printable(text: str) -> str:
    """A name from a host can neither start a line of its own nor send escape codes to the terminal."""
    return "".join(char if char.isprintable() else char.encode("unicode_escape").decode() for char in text).rstrip()


def words(value: object) -> list[str]:
    """The items of a list, or of a string however it is separated, bracketed or quoted."""
    items = value if isinstance(value, (list, tuple)) else [value]
    return re.findall(r"[^\s,;\[\]'\"]+", " ".join(str(item) for item in items if item is not None))


def with_urls_masked(text: str) -> str:
    """The one way to show a URL: by its scheme and its host. A token may be in its login, its path or its query."""
    return URL.sub(_masked, text)


def _masked(url: re.Match[str]) -> str:
    if _PUBLIC.fullmatch(url[0]):
        return url[0]
    address = url["rest"].rstrip(_AFTER_A_URL)
    login, at, place = address.rpartition("@")
    host = _HOST.match(place)
    if not host or re.search(r"[/?#]", login):  # That @ may be in the path, and what follows it no host.
        shown = MASK
    else:
        path = place[host.end() :]
        shown = (MASK + at if at else "") + host[0] + (path if path in ("", "/") else f"/{MASK}")
    return url["scheme"] + shown + url["rest"][len(address) :]
