"""apt's configuration files: sources, their keys and logins, and pins."""

from __future__ import annotations

import re
from typing import Iterator
from urllib.parse import urlsplit

from ...model.config_file import ConfigFile, Files
from ..credentials import Login

SOURCES, PREFERENCES, KEYRINGS = "/etc/apt/sources.list.d", "/etc/apt/preferences.d", "/etc/apt/keyrings"
LOGINS = "/etc/apt/auth.conf.d"
SOURCE_PATTERNS = ("/etc/apt/sources.list", f"{SOURCES}/*.list", f"{SOURCES}/*.sources")
ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64"}


def preference(name: str, text: str | None) -> ConfigFile:
    return ConfigFile.managed(f"{PREFERENCES}/gpuhost-opencl-{name}", text)


def pin(packages: str, selector: str, priority: int) -> str:
    return f"Package: {packages}\nPin: {selector}\nPin-Priority: {priority}\n"


def login_entry(login: Login) -> str:
    """As in apt_auth.conf(5). Only an entry that names its protocol is used without encryption."""
    url = urlsplit(login.url)
    password = f" password {login.password}" if login.password else ""
    return f"machine {url.scheme}://{url.netloc}{url.path} login {login.user}{password}\n"


def entries(files: Files) -> Iterator[tuple[str, str]]:
    """Each source of binary packages that is switched on, with its file: a line, or a paragraph of a .sources file."""
    for path, content in files.items():
        text = re.sub(r"(?m)^[ \t]*#.*\n?", "", content.decode(errors="replace"))
        if path.startswith(f"{SOURCES}/") and path.endswith(".sources"):
            paragraphs = (each for each in re.split(r"\n\s*\n", text) if re.search(r"(?im)^Types:.*\bdeb(?!-)", each))
            yield from ((path, each) for each in paragraphs if not re.search(r"(?im)^Enabled:\s*(no|false|off)", each))
        elif path == SOURCE_PATTERNS[0] or (path.startswith(f"{SOURCES}/") and path.endswith(".list")):
            yield from ((path, line) for line in re.findall(r"(?m)^[ \t]*deb[ \t][^#\n]*", text))
