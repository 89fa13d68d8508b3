"""Take the login out of a URL as soon as it arrives, so that nothing later can show it."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from urllib.parse import unquote

from ..errors import Refusal


@dataclass(frozen=True)
class Login:
    url: str
    """What it opens. This holds no secret."""
    user: str = field(repr=False)
    """It may be a token."""
    password: str = field(repr=False)


def split(url: str, variable: str) -> tuple[str, Login | None]:
    """The URL without its login, and the login. People paste passwords as they are, so the last @ ends one."""
    found = re.fullmatch(r"(?:([a-zA-Z][\w+.-]*)://)?(.*)@([^@]*)", url.strip(), re.DOTALL)
    if not found or re.match(r"[^:@/]*/", found[2]):  # In the second case, the @ is a part of the path.
        return url.strip(), None
    if re.match(r"[^:@/]+:\d{1,5}/", found[2]):
        raise Refusal(
            f"A URL in {variable} could hold a port and a path with an @, or a password with a /. "
            "Write the @ of a path as %40, or the / of a password as %2F."
        )
    user, _colon, password = map(unquote, found[2].partition(":"))
    if re.search(r"\s", user + password):
        raise Refusal(f"The login in {variable} has a space in it, which the package manager cannot store.")
    bare = f"{(found[1] or 'http').lower()}://{found[3]}"
    return bare, Login(bare, user, password)


def without_logins(content: bytes) -> bytes:
    """For a copy of a file that others wrote, or an earlier release. Its URLs still work, so it is not fit to show."""
    return re.sub(rb"://(?![^\s:@/]*/)\S*@", b"://", content)
