"""dnf's files for a repository: its source, which also holds any login, and its key."""

from __future__ import annotations

import configparser
import re
from contextlib import suppress

from ...model.config_file import MANAGED, ConfigFile, Files
from ...model.snapshot import System
from ...vendors.releases import major
from .. import openpgp
from ..repository import Repository

SOURCES, KEYS = "/etc/yum.repos.d", "/etc/pki/rpm-gpg"
PATTERNS = (f"{SOURCES}/*.repo",)
OURS = "gpuhost-opencl-"
_DRIVER_PATTERNS = (
    "nvidia-driver* nvidia-kmod* kmod-nvidia* nvidia-open* cuda-drivers* dnf-plugin-nvidia nvidia-modprobe "
    "nvidia-persistenced nvidia-settings nvidia-xconfig nvidia-libXNVCtrl* nvidia-fabric* libnvidia-cfg libnvidia-fbc "
    "libnvidia-gpucomp libnvidia-ml libnvidia-nscq*"
)
_EXTRA_SETTINGS = {
    # No upgrade may replace a working driver with this repository's. Its libraries are taken without a module's stream.
    "nvidia": {"excludepkgs": _DRIVER_PATTERNS, "module_hotfixes": "1"},
    "amd": {"priority": "50"},  # As AMD sets it: EPEL has older packages of the same names.
}


def unquoted(value: str) -> str:
    """dnf takes off one pair of quotes, if they hold the whole value."""
    return re.sub(r"""^(["'])(.*)\1$""", r"\2", value.strip(), flags=re.DOTALL)


def sections(content: bytes) -> dict[str, dict[str, str]]:
    """What can be read of an INI file. As in dnf, the last of two lines with one key counts."""
    parser = configparser.RawConfigParser(strict=False, delimiters="=", default_section="", allow_no_value=False)
    with suppress(configparser.Error):
        parser.read_string(content.decode("utf-8-sig", errors="replace"))
    return {name: {key: unquoted(value) for key, value in parser.items(name)} for name in parser.sections()}


def key(name: str, content: bytes) -> ConfigFile:
    return ConfigFile(f"{KEYS}/RPM-GPG-KEY-{OURS}{name}", openpgp.armoured(content))


def source(name: str, repository: Repository, **more: str) -> bytes:
    """Should it go dead, the host's other updates must go on."""
    settings = {
        "name": f"{name}, for gpuhost.opencl",
        "baseurl": repository.url,
        "gpgcheck": "1",
        "gpgkey": f"file://{key(name, b'').path}",
        "skip_if_unavailable": "1",
        **_EXTRA_SETTINGS.get(name, {}),
        **more,
    }
    return "".join([MANAGED, f"[{OURS}{name}]\n", *(f"{k}={value}\n" for k, value in settings.items())]).encode()


def _place(url: str, system: System) -> str:
    """What is the same in every way to write one address."""
    for variable, value in {"basearch": system.architecture, "releasever": major(system)}.items():
        url = url.replace(f"${variable}", value).replace(f"${{{variable}}}", value)
    return re.sub(r"^\w+://([^/]*@)?", "", url).rstrip("/")


def configured_elsewhere(name: str, repository: Repository, system: System, files: Files) -> bool:
    """EPEL's own file has a list of mirrors and no address, so it is known by its name."""
    others = (content for path, content in files.items() if path.startswith(f"{SOURCES}/") and OURS not in path)
    for title, settings in (pair for content in others for pair in sections(content).items()):
        places = [_place(url, system) for url in re.split(r"[\s,]+", settings.get("baseurl", ""))]
        enabled = settings.get("enabled", "1").lower() in ("1", "yes", "true", "on")
        if enabled and (title == name == "epel" or _place(repository.url, system) in places):
            return True
    return False
