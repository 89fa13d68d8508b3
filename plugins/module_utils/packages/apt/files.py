"""apt's configuration files: sources, their keys and logins, and pins."""

from __future__ import annotations

import re
from typing import Iterator
from urllib.parse import urlsplit

from ...model.config_file import MANAGED, ConfigFile, Files
from ..credentials import Login
from ..repository import Repository

SOURCES, PREFERENCES, KEYRINGS = "/etc/apt/sources.list.d", "/etc/apt/preferences.d", "/etc/apt/keyrings"
LOGINS = "/etc/apt/auth.conf.d"
SOURCE_PATTERNS = ("/etc/apt/sources.list", f"{SOURCES}/*.list", f"{SOURCES}/*.sources")
ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64"}


def preference(name: str, text: str | None) -> ConfigFile:
    return ConfigFile.managed(f"{PREFERENCES}/gpuhost-opencl-{name}", text)


def pin(packages: str, selector: str, priority: int) -> str:
    return f"Package: {packages}\nPin: {selector}\nPin-Priority: {priority}\n"


def key(name: str, content: bytes) -> ConfigFile:
    return ConfigFile(f"{KEYRINGS}/gpuhost-opencl-{name}.gpg", content)


def login_entry(login: Login) -> str:
    """As in apt_auth.conf(5). Only an entry that names its protocol is used without encryption."""
    url = urlsplit(login.url)
    password = f" password {login.password}" if login.password else ""
    return f"machine {url.scheme}://{url.netloc}{url.path} login {login.user}{password}\n"


def login_file(name: str, login: Login | None) -> ConfigFile:
    content = (MANAGED + login_entry(login)).encode() if login else None
    return ConfigFile(f"{LOGINS}/gpuhost-opencl-{name}.conf", content, mode=0o600, secret=True)


def _source_path(name: str) -> str:
    return f"{SOURCES}/gpuhost-opencl-{name}.sources"


def source(name: str, repository: Repository, architecture: str) -> ConfigFile:
    fields = {
        "Types": "deb",
        "URIs": repository.url,
        "Suites": repository.suite,
        "Components": repository.component,
        "Architectures": ARCHITECTURES.get(architecture, ""),
        "Signed-By": key(name, b"").path,
    }
    return ConfigFile.managed(_source_path(name), "".join(f"{k}: {value}\n" for k, value in fields.items() if value))


def entries(files: Files) -> Iterator[tuple[str, str]]:
    """Each source of binary packages that is switched on, with its file: a line, or a paragraph of a .sources file."""
    for path, content in files.items():
        text = re.sub(r"(?m)^[ \t]*#.*\n?", "", content.decode(errors="replace"))
        if path.startswith(f"{SOURCES}/") and path.endswith(".sources"):
            paragraphs = (each for each in re.split(r"\n\s*\n", text) if re.search(r"(?im)^Types:.*\bdeb(?!-)", each))
            yield from ((path, each) for each in paragraphs if not re.search(r"(?im)^Enabled:\s*(no|false|off)", each))
        elif path == SOURCE_PATTERNS[0] or (path.startswith(f"{SOURCES}/") and path.endswith(".list")):
            yield from ((path, line) for line in re.findall(r"(?m)^[ \t]*deb[ \t][^#\n]*", text))


def configured_elsewhere(name: str, repository: Repository, files: Files) -> bool:
    """apt refuses to work when two sources give one repository different keys."""
    mention = re.compile(re.escape(repository.url.partition("://")[2] or repository.url) + r"/?(\s|$)")
    others = (text for path, text in entries(files) if path != _source_path(name))
    return any(mention.search(text) and (repository.suite == "/" or repository.suite in text) for text in others)
