"""A service's settings from its files alone, for a process inside its sandbox, where systemd may not answer."""

from __future__ import annotations

import glob
import math
import os
import re
from typing import Collection

from ..system import files, systemd
from .service import Service, parse_loaded

_SECONDS = {"us": 1e-6, "ms": 1e-3, "s": 1, "": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}
_USUAL_TIMEOUT = 90


def _paths(name: str) -> list[str]:
    names = list(dict.fromkeys([name, systemd.template_of(name)]))
    main = [
        path for each in names for folder in systemd.UNIT_PATH for path in [f"{folder}/{each}"] if os.path.exists(path)
    ]
    stem = name.partition("@")[0]
    families = [f"{stem[: dash.end()]}.service" for dash in reversed(list(re.finditer("-", stem)))]
    drop_ins: dict[str, str] = {}
    for each in (*names, *families, "service"):
        for path in (
            path for folder in systemd.UNIT_PATH for path in glob.glob(f"{folder}/{glob.escape(each)}.d/*.conf")
        ):
            drop_ins.setdefault(os.path.basename(path), path)
    return [*main[:1], *(drop_ins[file] for file in sorted(drop_ins))]


def read(name: str, without: Collection[str] = ()) -> Service:
    """`without` names drop-ins to leave out. Files with secrets are often root's alone, and then systemd is asked."""
    paths = [path for path in _paths(name) if os.path.basename(path) not in without]
    settings = [each for path in paths for each in systemd.parse_service_settings(files.read_text(path))]
    if not all(os.access(path, os.R_OK) for path in paths):
        settings += [("ExecStart", ""), *parse_loaded(systemd.show_each(name, "ExecStart"))]
    service = Service(name, settings, file="".join(paths[:1]))
    variables = [service.expand(each).lstrip("-") for each in service.values("EnvironmentFile")]
    return Service(name, settings, file=service.file, files=[*paths, *variables])


def parse_seconds(text: str) -> float | None:
    """A time span such as 1min 30s. As a time limit, 0 is none."""
    part = r"([0-9]{1,9}(?:\.[0-9]+)?)\s*(?:(us|ms|s|m|h|d|w)[a-z]*)?\s*"
    if text == "infinity":
        return math.inf
    if not text or re.sub(part, "", text):
        return None
    return sum(float(number) * _SECONDS[unit] for number, unit in re.findall(part, text)) or math.inf


def start_timeout(service: Service) -> float:
    """The seconds that systemd gives each command of its start."""
    given = [parse_seconds(value) for key, value in service.settings if key in ("TimeoutSec", "TimeoutStartSec")]
    usual = math.inf if service.values("Type")[-1:] == ["oneshot"] else _USUAL_TIMEOUT
    return next(filter(None, reversed(given)), usual)
