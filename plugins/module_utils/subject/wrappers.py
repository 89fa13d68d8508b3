"""Look through what a service's command wraps around its program: env, runuser, a start script and their like."""

from __future__ import annotations

import grp
import os
import re
import shlex
import shutil
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Callable, Mapping, Sequence

from ..child.identity import Account
from ..errors import Refusal
from ..system import commands, login
from .service import Service
from .shell.text import UNKNOWN, read

_SHELLS = ("sh", "bash", "dash")
_PASSING_ON = {
    # Each with its options that take a value, and the number of words between the options and the command.
    "nice": ("-n --adjustment", 0),
    "ionice": ("-c -n --class --classdata", 0),
    "chrt": ("", 1),
    "taskset": ("", 1),
    "numactl": ("-N -m -C -i -p --cpunodebind --membind --physcpubind --interleave --preferred", 0),
    "stdbuf": ("-i -o -e", 0),
    "timeout": ("-k -s --kill-after --signal", 1),
    "flock": ("-w -E --timeout", 1),
    **dict.fromkeys(("nohup", "setsid", "tini", "dumb-init", "prlimit"), ("", 0)),
}
_OF_A_DRIVER = ("/dev/", "/sys/", "/proc/driver/")
_DEPTH_LIMIT = 12


@dataclass(frozen=True)
class Launch:
    """A command, as it is started."""

    argv: Sequence[str] = field(repr=False)
    environment: Mapping[str, str] = field(repr=False)
    account: Account | None = None
    """The one that a wrapper has changed to."""
    sets_own_groups: bool = False
    """Whether the wrapper gave it other groups than its account's."""
    scripts: Sequence[str] = ()
    """The files that were read on the way."""
    misses_device: bool = False
    """Whether a script looked in vain for what a driver brings, and so may go another way once that is up."""
    knows_variables: bool = True


def _options(words: Sequence[str], with_value: str, anywhere: bool = False) -> tuple[list[tuple[str, str]], list[str]]:
    """As getopt reads them, and the other words. With `anywhere`, an option may follow another word."""
    valued, rest, others = with_value.split(), list(words), []
    found = []
    while rest and (anywhere or rest[0].startswith("-")):
        word = rest.pop(0)
        name, equals, value = word.partition("=")
        if word == "--":
            break
        if not word.startswith("-"):
            others.append(word)
        elif word.startswith("--") or word == "-":
            found.append((name, value if equals or name not in valued or not rest else rest.pop(0)))
        elif word[:2] in valued:
            found.append((word[:2], word[2:] or (rest.pop(0) if rest else "")))
        else:
            found.append((word[:2], ""))
            rest[:0] = [f"-{word[2:]}"] if word[2:].isalpha() else []
    return found, [*others, *rest]


def _last(options: Sequence[tuple[str, str]], *names: str) -> str | None:
    return next((value for name, value in reversed(options) if name in names), None)


def _assigned(launch: Launch, words: Sequence[str]) -> Launch:
    count = next((index for index, word in enumerate(words) if not re.match(r"\w+=", word)), len(words))
    given = dict(word.split("=", 1) for word in words[:count] if UNKNOWN not in word)
    return replace(launch, argv=words[count:], environment={**launch.environment, **given})


def _gid(group: str) -> int:
    return int(group) if group.isdecimal() else grp.getgrnam(group).gr_gid


def _account(user: str) -> Account:
    """A number need not be anyone's."""
    try:
        return Account.look_up(user)
    except Refusal:
        return Account(user, int(user), int(user), (), "/")


def _as(launch: Launch, user: str, groups: Sequence[str] | None = None) -> Launch:
    """With `groups`, it has only those, and the first is its own."""
    account = _account(user)
    if groups is not None:
        gids = list(map(_gid, groups))
        account = replace(account, gid=gids[0] if gids else account.gid, groups=gids)
    return replace(launch, account=account, sets_own_groups=groups is not None)


def _at_home(launch: Launch, afresh: bool = False) -> Launch:
    """`afresh` is a login, which keeps none of the variables."""
    kept = {"PATH": commands.SYSTEM_PATH, **login.system_wide()} if afresh else launch.environment
    account = launch.account
    own = {"HOME": account.home, "USER": account.name, "LOGNAME": account.name} if account else {}
    return replace(launch, environment={**kept, **own})


def _env(launch: Launch) -> Launch:
    options, rest = _options(launch.argv[1:], "-u --unset -C --chdir -S --split-string")
    unset = [value for name, value in options if name in ("-u", "--unset")]
    emptied = _last(options, "-", "-i", "--ignore-environment") is not None
    kept = {name: value for name, value in launch.environment.items() if name not in unset and not emptied}
    return _assigned(
        replace(launch, environment=kept), [*shlex.split(_last(options, "-S", "--split-string") or ""), *rest]
    )


def _su(launch: Launch) -> Launch:
    valued = "-u --user -c --command --session-command -g --group -G --supp-group -s --shell -w --whitelist-environment"
    options, rest = _options(launch.argv[1:], valued, anywhere=True)
    user, script = _last(options, "-u", "--user"), _last(options, "-c", "--command", "--session-command")
    groups = [
        value for names in (("-g", "--group"), ("-G", "--supp-group")) for name, value in options if name in names
    ]
    argv = rest if user else ["sh", "-c", script or ""]
    moved = _as(replace(launch, argv=argv), user or next(iter(rest), "root"), groups or None)
    if _last(options, "-m", "-p", "--preserve-environment") is not None:
        return moved
    return _at_home(moved, afresh=_last(options, "-", "-l", "--login") is not None)


def _sudo(launch: Launch) -> Launch:
    options, rest = _options(launch.argv[1:], "-u --user -g --group -D --chdir -p --prompt")
    moved, group = _as(launch, _last(options, "-u", "--user") or "root"), _last(options, "-g", "--group")
    if group and moved.account:
        moved = replace(moved, account=replace(moved.account, gid=_gid(group)))
    preserved = _last(options, "-E", "--preserve-env")
    named = [f"{name}={value}" for name, value in launch.environment.items() if name in (preserved or "").split(",")]
    return _assigned(_at_home(moved, afresh=preserved != ""), [*named, *rest])


def _setpriv(launch: Launch) -> Launch:
    valued = "--reuid --ruid --euid --regid --rgid --egid --groups --inh-caps --ambient-caps --bounding-set --pdeathsig"
    options, rest = _options(launch.argv[1:], valued)
    user, group = _last(options, "--reuid", "--euid"), _last(options, "--regid", "--egid")
    if not user:
        return replace(launch, argv=rest)
    account, its_own = _account(user), _last(options, "--init-groups") is not None
    listed = "" if _last(options, "--clear-groups") is not None else _last(options, "--groups")
    groups = os.getgroups() if listed is None else [_gid(each) for each in listed.split(",") if each]
    account = replace(account, gid=_gid(group) if group else os.getegid(), groups=account.groups if its_own else groups)
    moved = replace(launch, argv=rest, account=account, sets_own_groups=not its_own)
    return moved if _last(options, "--reset-env") is None else _at_home(replace(moved, environment={}))


def _gosu(launch: Launch) -> Launch:
    user, *groups = launch.argv[1].split(":")
    return _at_home(_as(replace(launch, argv=launch.argv[2:]), user, groups or None))


def _chpst(launch: Launch) -> Launch:
    options, rest = _options(launch.argv[1:], "-u -U -b -e -n -l -L -m -d -o -p -f -c -/")
    user, *groups = (_last(options, "-u") or "").split(":")
    return _as(replace(launch, argv=rest), user, groups) if user else replace(launch, argv=rest)


def _start_stop_daemon(launch: Launch) -> Launch:
    valued = "-c --chuid -x --exec -a --startas -p --pidfile -u --user -n --name -g --group -d --chdir -N --nicelevel"
    options, rest = _options(launch.argv[1:], valued, anywhere=True)
    started = replace(launch, argv=[_last(options, "-a", "--startas") or _last(options, "-x", "--exec") or "", *rest])
    user = _last(options, "-c", "--chuid")
    return _as(started, user.partition(":")[0]) if user else started


def _in_shell(launch: Launch, text: str, arguments: Sequence[str]) -> Launch:
    from .shell.script import Script  # Few hosts need it, and the others should not wait for it to compile.

    script = Script(launch.environment, arguments, launch.knows_variables)
    program = script.run(text)
    return replace(
        launch,
        argv=program.argv,
        environment=program.environment,
        scripts=[*launch.scripts, *script.sourced],
        misses_device=launch.misses_device or any(path.startswith(_OF_A_DRIVER) for path in script.missed),
    )


def _script(launch: Launch, path: str, arguments: Sequence[str]) -> Launch:
    return _in_shell(replace(launch, scripts=[*launch.scripts, path]), read(path), [path, *arguments])


def _shell(launch: Launch) -> Launch:
    options, rest = _options(launch.argv[1:], "-o")
    if _last(options, "-c") is None:
        return _script(launch, rest[0], rest[1:])
    return _in_shell(launch, rest[0], rest[1:] or launch.argv[:1])


_WRAPPERS: Mapping[str, Callable[[Launch], Launch]] = {
    "env": _env,
    "sudo": _sudo,
    "setpriv": _setpriv,
    "chpst": _chpst,
    "setuidgid": lambda launch: _as(replace(launch, argv=launch.argv[2:]), launch.argv[1], []),
    "start-stop-daemon": _start_stop_daemon,
    **dict.fromkeys(("runuser", "su"), _su),
    **dict.fromkeys(("gosu", "su-exec"), _gosu),
    **dict.fromkeys(_SHELLS, _shell),
}


def _inner(launch: Launch) -> Launch | None:
    name = os.path.basename(launch.argv[0])
    if name in _WRAPPERS:
        return _WRAPPERS[name](launch)
    if name in _PASSING_ON:
        valued, between = _PASSING_ON[name]
        return replace(launch, argv=_options(launch.argv[1:], valued)[1][between:])
    path = shutil.which(launch.argv[0], path=launch.environment.get("PATH", commands.SYSTEM_PATH))
    is_script = path and re.match(rf"#! ?\S*/(env +)?({'|'.join(_SHELLS)})\b", read(path))
    return _script(launch, path, launch.argv[1:]) if path and is_script else None


def unwrapped(launch: Launch) -> Launch:
    """It stops at a wrapper that it cannot read, or that names an account or a group which does not exist."""
    with suppress(IndexError, KeyError, ValueError, OverflowError, RecursionError, OSError, re.error):
        for _level in range(_DEPTH_LIMIT):
            inner = _inner(launch)
            if not inner:
                break
            launch = inner
    return launch


def privileges(service: Service) -> str:
    """The prefix with which its command runs outside its sandbox, or as root: +, ! or nothing."""
    flags = re.match("[-@:+!]*", "".join(service.values("ExecStart")[-1:]))
    return next((each for each in ("+", "!!", "!") if flags and each in flags[0]), "")


def _words(service: Service, environment: Mapping[str, str]) -> list[str]:
    """Of its command, as systemd.service(5) splits and fills them."""
    line = service.expand("".join(service.values("ExecStart")[-1:]))
    command = line.lstrip("-@:+!")
    flags, filled = line[: len(line) - len(command)], []
    known = {
        "%": "%",
        "i": service.instance,
        "I": service.unescaped_instance,
        "t": "/run",
        "S": "/var/lib",
        "E": "/etc",
    }
    for written in shlex.split(command):
        word = re.sub("%(.)", lambda specifier: known.get(specifier[1], UNKNOWN), written)
        if ":" in flags:
            filled.append(word)
        elif re.fullmatch(r"\$\w+", word):
            filled += shlex.split(environment.get(word[1:], ""))
        else:
            filled.append(
                re.sub(r"\$\$|\$\{(\w+)\}", lambda used: environment.get(used[1], "") if used[1] else "$", word)
            )
    return [*filled[:1], *filled[2:]] if "@" in flags else filled


def of(service: Service, environment: Mapping[str, str] | None = None) -> Launch:
    """Its program. `environment` is what systemd gives its command, if that is known."""
    launch = Launch((), environment or {}, knows_variables=environment is not None)
    try:
        return unwrapped(replace(launch, argv=_words(service, launch.environment)))
    except ValueError:
        return launch
