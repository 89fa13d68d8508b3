"""apt, through its command line: Ansible's apt module needs python3-apt, and a network to install it."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Collection

from ...model.settings import ChangeSettings
from ...system import atomic, commands, files
from ...text import MASK, with_urls_masked
from .. import credentials
from ..locks import Locked, check_free, once_unlocked
from ..transaction import Effects, Request, StandIn
from . import dpkg
from .files import login_entry

_OPTIONS = (
    "-qq",
    "-oAPT::Install-Recommends=false",
    "-oAPT::Get::AutomaticRemove=false",
    "-oAPT::Cmd::Pattern-Only=true",  # An unknown name must not be tried as a regular expression.
    "-oDpkg::Use-Pty=0",
    "-oDpkg::Options::=--force-confdef",
    "-oDpkg::Options::=--force-confold",
)
# Nothing may ask a question, and Ubuntu's needrestart may not restart services.
_QUIET = {"DEBIAN_FRONTEND": "noninteractive", "APT_LISTCHANGES_FRONTEND": "none", "NEEDRESTART_SUSPEND": "1"}
_LOCKED = re.compile(r"^E: Could not get lock |^dpkg: error: .* lock", re.MULTILINE)
_LOCKS = ("/var/lib/dpkg/lock-frontend", "/var/lib/dpkg/lock")
ANY_RUNTIME = "opencl-icd"
STAND_IN = StandIn("gpuhost-opencl-icd", f"an empty provider of {ANY_RUNTIME}")
_CONTROL = f"""\
Package: {STAND_IN.name}
Version: 1
Architecture: all
Maintainer: root <root@localhost>
Provides: {ANY_RUNTIME}
Description: stands for an OpenCL runtime that apt cannot see
 Empty. It keeps apt from removing applications that depend on {ANY_RUNTIME},
 and from installing another runtime for them.
 Installed by the Ansible collection gpuhost.opencl.
"""


def _build_stand_in(scratch: Path) -> str:
    """The empty package that tells apt of a runtime that no package provides."""
    tree, package = scratch / STAND_IN.name, scratch / f"{STAND_IN.name}.deb"
    if not package.exists():
        (tree / "DEBIAN").mkdir(parents=True)
        (tree / "DEBIAN/control").write_text(_CONTROL)
        commands.run("dpkg-deb", "--root-owner-group", "--build", str(tree), str(package))
    return str(package)


def parse_simulation(printed: str) -> Effects:
    return Effects(
        installed=dict(re.findall(r"^Inst (\S+) (?:\[\S+\] )?\((\S+)", printed, re.MULTILINE)),
        removed=re.findall(r"^(?:Remv|Purg) (\S+)", printed, re.MULTILINE),
    )


def _shown(printed: str) -> str:
    """apt names each list after its URL, with _ for /."""
    return re.sub(r"(/lists/(?:partial/)?[^\s_/]*_)\S+", rf"\1{MASK}", with_urls_masked(printed))


class AptCommandLine:
    """Uses the lists that the host has, and fetches new ones only when those do not do."""

    def __init__(self, scratch: str, settings: ChangeSettings) -> None:
        self.scratch = Path(scratch)
        self.options = list(_OPTIONS)
        self.lists_are_fresh = False
        self.refresh_errors: list[str] = []
        self._settings = settings
        self._logins = b""
        proxy, login = credentials.split(settings.proxy, "opencl_proxy")
        self._environment = {**_QUIET, **(dict.fromkeys(("http_proxy", "https_proxy"), proxy) if proxy else {})}
        if login:
            self.use_logins(login_entry(login).encode())

    def use_logins(self, entries: bytes) -> None:
        """In a private file that stands in for auth.conf, so that they are in no argument and no variable."""
        path = self.scratch / "auth.conf"
        self.options += [] if self._logins else [f"-oDir::Etc::netrc={path}"]
        self._logins = entries + self._logins
        atomic.write(str(path), self._logins + files.read_bytes("/etc/apt/auth.conf"), 0o600)

    def run_waiting(self, *argv: str) -> str:
        """apt has a time limit of its own only for dpkg's locks, and not for those of its lists and archives."""

        def attempt() -> str:
            try:
                return commands.run(*argv, environment=self._environment)
            except commands.CommandFailed as failure:
                if _LOCKED.search(failure.output):
                    raise Locked(failure.output) from None
                raise commands.CommandFailed(argv, _shown(failure.output)) from None

        return once_unlocked(attempt, self._settings)

    def run(self, program: str, *arguments: str) -> str:
        return self.run_waiting(program, *self.options, *arguments)

    def carry_out(self, request: Request, *flags: str) -> str:
        wanted = [*request.install, *([_build_stand_in(self.scratch)] if request.stand_in else [])]
        switches = {
            "--purge": bool(request.purge),
            "--reinstall": request.reinstall,
            "--allow-downgrades": request.forced,
            "--allow-change-held-packages": request.forced,
            "--ignore-hold": request.forced,  # Or a held package would move only if it were named.
        }
        chosen = [switch for switch, on in switches.items() if on]
        # With install, a trailing minus removes; --purge then also reaches packages that were removed earlier.
        return self.run("apt-get", *flags, *chosen, "install", *wanted, *(f"{name}-" for name in request.purge))

    def simulate(self, request: Request, *flags: str) -> Effects:
        effects = parse_simulation(self.carry_out(request, "--simulate", "-oDir::Log::Planner=", *flags))
        # apt reports success for a reinstallation that it has no download for.
        skipped = [name for name in request.install if request.reinstall and name not in effects.installed]
        if skipped:
            raise commands.CommandFailed(["apt-get", "reinstall", *skipped], "no source has the installed version")
        return effects

    def update(self, *flags: str) -> None:
        """A source that fails is remembered, not fatal: it may have nothing to do with the request."""
        self.lists_are_fresh = True
        try:
            printed = self.run("apt-get", *flags, "update")
        except commands.CommandFailed as failure:
            printed = failure.output
        self.refresh_errors = re.findall(r"^(?:E: .*|W: Failed to fetch .*)", _shown(printed), re.MULTILINE)[:3]

    def obstacle(self, own: Collection[str]) -> str | None:
        """apt configures every package that waits for it. One that another apt is still working on is waited for."""

        def at_rest() -> str | None:
            left = _left_unfinished(own)
            check_free(*_LOCKS)
            return left

        left = _left_unfinished(own) and once_unlocked(at_rest, self._settings)
        return left and f"another operation left {left}. Settle that first, with `sudo dpkg --configure --pending`"


def _left_unfinished(own: Collection[str]) -> str | None:
    others = [each.spec for each in dpkg.known() if each.unfinished and each.spec not in own]
    if others:
        return f"{', '.join(others)} unfinished"
    return "dpkg interrupted" if not own and dpkg.has_open_journal() else None
