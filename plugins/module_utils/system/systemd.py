"""The one reader of systemd: whether it runs, and what it knows of a unit."""

from __future__ import annotations

import glob
import os
import re

from . import commands

UNIT_FOLDER = "/etc/systemd/system"
RUNTIME_UNIT_FOLDER = "/run/systemd/system"
UNIT_PATH = (
    *("/etc/systemd/system.control", "/run/systemd/system.control", "/run/systemd/transient"),
    *("/run/systemd/generator.early", UNIT_FOLDER, RUNTIME_UNIT_FOLDER, "/run/systemd/generator"),
    *("/usr/local/lib/systemd/system", "/lib/systemd/system", "/usr/lib/systemd/system", "/run/systemd/generator.late"),
)
"""As in systemd.unit(5). The first that has a name wins."""
_RESTART_SCHEDULED = "5eb03494b6584870a536b337290809b3"


def is_running() -> bool:
    return os.path.isdir(RUNTIME_UNIT_FOLDER)


def service_name(unit: str) -> str:
    """With the ending that people leave out."""
    name = unit.strip()
    return name if name.endswith(".service") else f"{name}.service"


def _is_name(name: str) -> bool:
    """systemctl would take anything else for a pattern or a path."""
    return bool(re.fullmatch(r"[\w:.@\\-]+", name))


def template_of(name: str) -> str:
    """The name itself, unless it is an instance's."""
    return re.sub(r"@.*\.service$", "@.service", name)


def is_installed(name: str) -> bool:
    """Whether it has a unit file, or its template has. This also works where systemd is not running."""
    template = template_of(name)
    listed = commands.ask("systemctl", "list-unit-files", "--no-legend", "--", template) if _is_name(name) else None
    return template in (listed or "").split()


def show_each(name: str, *properties: str) -> list[tuple[str, str]]:
    """What the running systemd has loaded, line by line."""
    printed = commands.ask("systemctl", "show", f"-p{','.join(properties)}", "--", name) if _is_name(name) else None
    pairs = (line.partition("=") for line in (printed or "").split("\n"))
    return [(key, value) for key, _equals, value in pairs if key in properties]


def show(name: str, *properties: str) -> dict[str, str]:
    """The values of a property that it prints several times are joined."""
    shown = dict.fromkeys(properties, "")
    for key, value in show_each(name, *properties):
        shown[key] = f"{shown[key]} {value}".strip()
    return shown


def loaded_services(key: str) -> dict[str, str]:
    """One property of each service that systemd has in memory. Unlike `show`, this loads none."""
    printed = commands.ask("systemctl", "show", "--all", f"-pId,{key}", "--", "*.service") or ""
    blocks = ((re.search(r"^Id=(.+)$", block, re.MULTILINE), block) for block in printed.split("\n\n"))
    return {name[1]: " ".join(re.findall(rf"^{key}=(.*)$", block, re.MULTILINE)) for name, block in blocks if name}


def is_active(name: str) -> bool:
    return show(name, "ActiveState")["ActiveState"] == "active"


def restart_times(name: str, most: int, uid: int | None = None) -> list[float]:
    """When systemd, or that account's own, last started it again because it had ended.

    Empty for an account that may not read the journal.
    """
    unit = ("_PID=1", f"UNIT={name}") if uid is None else (f"_UID={uid}", f"USER_UNIT={name}")
    matches = (*unit, f"MESSAGE_ID={_RESTART_SCHEDULED}")
    printed = commands.ask("journalctl", "--boot", "--quiet", "--output=short-unix", f"--lines={most}", *matches)
    return [float(each) for each in re.findall(r"^[0-9]+\.[0-9]+(?= )", printed or "", re.MULTILINE)]


def restarted_with(name: str) -> list[str]:
    """The units to which systemd passes a restart on."""
    return " ".join(show(name, "RequiredBy", "BoundBy", "ConsistsOf").values()).split()


def parse_service_settings(text: str, wanted: str = "[Service]") -> list[tuple[str, str]]:
    lines = [line.strip() for line in text.split("\n") if not line.lstrip().startswith(("#", ";"))]
    settings, section = [], ""
    for line in "\n".join(lines).replace("\\\n", " ").split("\n"):
        key, equals, value = line.partition("=")
        if line.startswith("["):
            section = line
        elif equals and section == wanted:
            settings.append((key.strip(), value.strip()))
    return settings


def definition(name: str, reloaded: bool = False) -> str:
    """The text of its file and its drop-ins. With `reloaded`, of those that a daemon-reload would find."""
    variables = ["SYSTEMCTL_INSTALL_CLIENT_SIDE=1"] if reloaded else []
    return commands.ask("env", *variables, "systemctl", "cat", "--", name) or ""


def services() -> list[str]:
    """The names of all services that are loaded or installed, without the templates."""
    options = ("--type=service", "--no-legend", "--plain", "--all")
    lines = [
        line.split()
        for listing in ("list-units", "list-unit-files")
        for line in (commands.ask("systemctl", listing, *options) or "").split("\n")
    ]
    return sorted({line[0] for line in lines if line and "not-found" not in line[1:2] and "@." not in line[0]})


def drop_ins_for_all() -> list[str]:
    """The file names of the drop-ins that apply to every service."""
    folders = (commands.ask("systemctl", "show", "--value", "-pUnitPath") or "").split()
    return sorted({os.path.basename(path) for each in folders for path in glob.glob(f"{each}/service.d/*.conf")})


def with_drop_in(file_name: str) -> list[str]:
    """The services to which the administrator's folder adds a drop-in of this name."""
    found = glob.glob(f"{UNIT_FOLDER}/*.service.d/{file_name}")
    return sorted(os.path.basename(os.path.dirname(path))[: -len(".d")] for path in found)
