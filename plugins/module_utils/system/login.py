"""The environment of a new login on this host, which the module's own may lag behind."""

from __future__ import annotations

import os
import re

from . import files

FILE = "/etc/environment"
RUSTICL = "RUSTICL_ENABLE"


def parse(text: str) -> dict[str, str]:
    """As pam_env reads it: NAME=value, perhaps after "export" and perhaps quoted."""
    pairs = re.findall(r"^[ \t]*(?:export[ \t]+)?(\w+)=([^#\n]*)", text, re.MULTILINE)
    return {name: value.strip().strip("\"'") for name, value in pairs}


def system_wide() -> dict[str, str]:
    return parse(files.read_text(FILE))


def rusticl_variables() -> dict[str, str]:
    return {name: value for name, value in system_wide().items() if name.startswith("RUSTICL_")}


def environment() -> dict[str, str]:
    """The module's variables, and Rusticl's from FILE: Debian's sudo drops them, and a connection may predate them."""
    return {**rusticl_variables(), **os.environ}
