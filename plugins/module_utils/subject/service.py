"""A systemd service: what its files say, and what systemd knows of it now."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass, replace
from typing import Iterable, Iterator, Sequence

from ..system import systemd

_TRUE = ("1", "yes", "y", "true", "t", "on")
_TEXTS = {
    "type": "Type",
    "user": "User",
    "slice": "Slice",
    "file": "FragmentPath",
    "load_state": "LoadState",
    "active_state": "ActiveState",
    "sub_state": "SubState",
    "result": "Result",
    "control_group": "ControlGroup",
}
_PLACES = ("FragmentPath", "DropInPaths", "EnvironmentFiles")
_LOADED = (
    *("ExecCondition", "ExecStartPre", "ExecStart", "User", "Group", "SupplementaryGroups", "DynamicUser"),
    *("Environment", "EnvironmentFiles", "UnsetEnvironment", "WorkingDirectory", "NoNewPrivileges"),
    *("PrivateDevices", "PrivateUsers", "PrivateTmp", "ProtectHome", "ProtectSystem", "ProtectClock"),
    *("DevicePolicy", "DeviceAllow", "ReadWritePaths", "ReadOnlyPaths", "InaccessiblePaths"),
    *("BindPaths", "BindReadOnlyPaths", "TemporaryFileSystem"),
)


def parse_loaded(shown: Iterable[tuple[str, str]]) -> Iterator[tuple[str, str]]:
    """From the properties that `systemctl show` prints to the settings of a unit file."""
    for key, printed in shown:
        value = printed.replace("%", "%%")
        optional = "-" if "ignore_errors=yes" in value else ""
        command = re.match(r"\{ path=(.*?) ; argv\[\]=\S*(.*) ; ignore_errors=", value)
        if command:
            yield key, optional + command[1] + command[2]
        elif key == "EnvironmentFiles":
            yield "EnvironmentFile", optional + value.rpartition(" (")[0]
        elif value:
            yield key, re.sub("^!", "-", value) if key == "WorkingDirectory" else value


def _unescaped(part: str) -> str:
    """As `systemd-escape --unescape` does it."""
    escaped = os.fsencode(part.replace("-", "/"))
    return os.fsdecode(re.sub(rb"\\x([0-9a-fA-F]{2})", lambda code: bytes([int(code[1], 16)]), escaped))


@dataclass(frozen=True)
class Service:
    name: str
    """Its own, even if it was asked for by an alias."""
    settings: Sequence[tuple[str, str]] = ()
    """The assignments of its [Service] sections, in order."""
    type: str = "simple"
    user: str = ""
    slice: str = "system.slice"
    file: str = ""
    files: Sequence[str] = ()
    """That file, its drop-ins and its files of variables."""
    load_state: str = "loaded"
    """Empty if systemd did not answer."""
    active_state: str = "inactive"
    sub_state: str = "dead"
    result: str = "success"
    control_group: str = ""
    """As systemd sees it. Empty while it has none."""
    main_pid: int = 0
    needs_reload: bool = False
    """Its files may have changed since systemd read them."""
    conditions: Sequence[tuple[str, str]] = ()
    """The Condition and Assert settings of its [Unit] sections."""

    @classmethod
    def state_of(cls, unit: str) -> Service:
        """Without its settings, which take another question. It need not exist."""
        name = systemd.service_name(unit)
        shown = systemd.show(name, "Id", "MainPID", "NeedDaemonReload", *_TEXTS.values(), *_PLACES)
        texts = {field: shown[key] for field, key in _TEXTS.items()}
        return cls(
            name=shown["Id"] or name,
            settings=(),
            conditions=(),
            files=[word for key in _PLACES for word in shown[key].split() if word.startswith("/")],
            main_pid=int(shown["MainPID"] or 0),
            needs_reload=shown["NeedDaemonReload"] == "yes",
            **texts,
        )

    def with_settings(self) -> Service:
        """As the files that systemd has loaded are now."""
        return self._defined_by(systemd.definition(self.name))

    def after_reload(self) -> Service:
        """With the drop-ins that were added since."""
        changed = self._defined_by(systemd.definition(self.name, reloaded=True))
        return replace(changed, user="".join(changed.values("User")[-1:]))

    def as_loaded(self) -> Service:
        """Its commands, account, variables and mounts as systemd has them in memory, whatever its files say now."""
        written = self.with_settings()
        kept = [(key, value) for key, value in written.settings if key not in (*_LOADED, "EnvironmentFile")]
        return replace(written, settings=[*kept, *parse_loaded(systemd.show_each(self.name, *_LOADED))])

    def _defined_by(self, text: str) -> Service:
        unit = systemd.parse_service_settings(text, "[Unit]")
        conditions = [(key, value) for key, value in unit if key.startswith(("Condition", "Assert"))]
        return replace(self, settings=systemd.parse_service_settings(text), conditions=conditions)

    @property
    def is_loaded(self) -> bool:
        return self.load_state == "loaded"

    @property
    def state(self) -> str:
        """In one word. One that has failed counts so while it waits to be started again."""
        if self.sub_state.startswith("auto-restart") and self.result != "success":
            return "failed"
        return self.active_state if self.is_loaded else self.load_state

    def values(self, key: str) -> list[str]:
        """What is left of a setting: an empty value takes back those before it."""
        found: list[str] = []
        for value in (value for name, value in self.settings if name == key):
            found = [*found, value] if value else []
        return found

    def is_on(self, key: str) -> bool:
        return any(value.lower() in _TRUE for value in self.values(key)[-1:])

    @property
    def has_own_root(self) -> bool:
        return bool(self.values("RootDirectory") or self.values("RootImage"))

    @property
    def instance(self) -> str:
        return self.name.rpartition(".")[0].partition("@")[2]

    @property
    def unescaped_instance(self) -> str:
        return _unescaped(self.instance)

    def expand(self, value: str) -> str:
        """Spell out the specifiers that would mean something else in a unit of another name.

        The result is still for a unit file. %i and its like stay, since `name_of_copy` keeps the instance.
        """
        stem = self.name.rpartition(".")[0]
        prefix, at, _instance = stem.partition("@")
        last = prefix.rpartition("-")[2]
        meant = {"n": self.name, "N": stem, "p": prefix, "P": _unescaped(prefix), "j": last, "J": _unescaped(last)}
        meant.update({"y": self.file, "Y": os.path.dirname(self.file)}, **({} if at else {"f": f"/{meant['P']}"}))
        written = {letter: text.replace("%", "%%") for letter, text in meant.items()}
        return re.sub("%(.)", lambda specifier: written.get(specifier[1], specifier[0]), value)

    def expanded(self) -> Iterator[tuple[str, str]]:
        """Its settings, for a copy."""
        return ((key, self.expand(value)) for key, value in self.settings)

    def name_of_copy(self, prefix: str) -> str:
        """It keeps the instance, and with that the meaning of %i."""
        _prefix, at, rest = self.name.partition("@")
        return f"{prefix}@{rest}" if at else f"{prefix}.service"
