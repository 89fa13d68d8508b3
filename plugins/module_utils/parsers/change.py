"""The variables that steer the changes to a host. The controller reads them, and so does opencl_converge when alone."""

from __future__ import annotations

import re
from typing import Any, Mapping

from ..errors import Refusal
from ..model.settings import ChangeSettings
from ..vendors.registry import VENDORS
from . import kinds
from .spelling import suggestion

_REPOSITORIES = ("nvidia", "intel", "amd", "amdgpu", "epel")
_REPOSITORY_KEYS = ("url", "key_url", "fingerprint", "suite", "component")
_MAY_BE_BLANK = ("fingerprint", "component")
"""An empty string, unlike no value, switches these off."""


def _packages(name: str, value: object) -> dict[str, list[str]]:
    packages: dict[str, list[str]] = kinds.record(name, value, dict.fromkeys(VENDORS, kinds.word_list))
    for package in (package for names in packages.values() for package in names):
        # A package manager reads a leading minus as an option, and apt a trailing one as an order to remove.
        if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_+.-]*[A-Za-z0-9]", package):
            raise Refusal(f"{package!r} in {name} is not a package name.")
    return {vendor: names for vendor, names in packages.items() if names}


def _repository(name: str, value: object) -> dict[str, str]:
    given = kinds.mapping(name, value, _REPOSITORY_KEYS)
    texts = {key: kinds.exact_text(f"{key} in {name}", item) for key, item in given.items() if item is not None}
    if "fingerprint" in texts:
        texts["fingerprint"] = re.sub(r"\s|\b0x", "", texts["fingerprint"]).upper()
    for key, text in texts.items():
        if re.search(r"\s", text):
            raise Refusal(f"{key} in {name} has a space or a line break in it.")
    return {key: text for key, text in texts.items() if text or key in _MAY_BE_BLANK}


_SPECIAL: dict[str, kinds.Reader] = {
    "lock_timeout": kinds.matching(r"\d{1,6}", "a whole number of seconds"),
    "purge_method": kinds.choice("purge", "unregister"),
    "purge_vendors": kinds.vendors,
    "runtime_amd_version": kinds.version(r"\d+\.\d+(\.\d+)?", 'a version such as "7.1" or "6.4.3"', lambda _: 19),
    "runtime_nvidia_branch": kinds.matching(r"\d{3}", "a branch such as 580"),
    "runtime_nvidia_cuda": kinds.version(r"auto|\d+\.\d+", 'auto, or a version such as "12.2"', lambda _: 19),
    "runtime_nvidia_module": kinds.choice("auto", "open", "proprietary"),
    "runtime_nvidia_module_options": kinds.matching(
        r"\w+=[^\n\\]+", "options such as NVreg_EnableGpuFirmware=0, on one line"
    ),
    "runtime_nvidia_state": kinds.choice("present", "absent"),
    "runtime_nvidia_version": kinds.version(
        r"\d{3}\.\d+(\.\d+)?", 'a version such as "535.183.01"', kinds.highest_driver_minor
    ),
    "runtime_packages": _packages,
    "runtime_repositories": lambda name, value: kinds.record(name, value, dict.fromkeys(_REPOSITORIES, _repository)),
}
_BY_DEFAULT: dict[type, kinds.Reader] = {bool: kinds.boolean, str: kinds.text, tuple: kinds.name_list}
READERS = {
    f"opencl_{name}": _SPECIAL.get(name) or _BY_DEFAULT[type(default)]
    for name, default in vars(ChangeSettings()).items()
}


def read(variables: Mapping[str, Any]) -> ChangeSettings:
    """Any other name is refused: ignoring a misspelt version pin would install the wrong driver."""
    values = {}
    for name, value in variables.items():
        if name not in READERS:
            raise Refusal(f"There is no variable {name}. {suggestion(name, READERS)}")
        if not kinds.is_empty(value):
            values[name[len("opencl_") :]] = READERS[name](name, value)
    return ChangeSettings(**values)
