"""Keep a package out. dnf 4 has no folder for drop-ins, so this is one line of dnf.conf, which others edit too."""

from __future__ import annotations

import re

from ...errors import Refusal
from ...model.config_file import ConfigFile, matching_lines
from .files import sections, unquoted

DNF_CONF = "/etc/dnf/dnf.conf"
_KEYS = ("excludepkgs", "exclude")
_NO_CHANGE = ConfigFile(DNF_CONF, None, own_lines="(?!)")


def _names(value: str) -> list[str]:
    return re.findall(r"[^\s,]+", value)


def _parts(line: str) -> tuple[str, str]:
    key, _equals, value = line.partition("=")
    return key.strip(), unquoted(value)


def _deciding_lines(content: bytes) -> list[str]:
    """For each of the two keys, its last line under [main]."""
    found: dict[str, str] = {}
    in_main = False
    for line in matching_lines(content, ""):
        key = line.partition("=")[0].rstrip()
        if re.match(r"\ufeff?\[", line):
            in_main = bool(re.match(r"\ufeff?\[main]", line))
        elif in_main and key in _KEYS:
            found[key] = line.rstrip()
    return list(found.values())


def _change(content: bytes, old: str | None, new: str | None) -> ConfigFile:
    pattern = rf"({'|'.join(re.escape(line) for line in (old, new) if line)})\s*$"
    if len(matching_lines(content, pattern)) > bool(old):
        change = f"make it `{new}`" if new else "remove it"
        raise Refusal(f"{DNF_CONF} has the line `{old or new}` outside [main] too. Under [main], {change} by hand.")
    return ConfigFile(
        DNF_CONF, new.encode(errors="surrogateescape") if new else None, own_lines=pattern, heading="[main]"
    )


def edit(name: str, excluded: bool, content: bytes) -> ConfigFile:
    """A second line with one key would cancel the first, so a list that is there gains or loses the name."""
    main, lines = sections(content).get("main", {}), _deciding_lines(content)
    if excluded == any(name in _names(main.get(key, "")) for key in _KEYS):
        return _NO_CHANGE
    if excluded and not lines:
        return _change(content, None, f"{_KEYS[0]}={name}")
    if excluded:
        key, listed = _parts(lines[-1])
        comma = "" if not listed or listed.endswith(",") else ","
        return _change(content, lines[-1], f"{key}={listed}{comma}{name}")
    for line in lines:
        key, listed = _parts(line)
        if name in _names(listed):
            rest = re.sub(rf"[\s,]+{name}(?![^\s,])|^{name}([\s,]+|$)", "", listed)
            continued = "\n" in main.get(key, "")
            return _change(content, line, f"{key}={rest}" if rest or continued else None)
    raise Refusal(f"{DNF_CONF} excludes {name}. Take it out of that list by hand.")
